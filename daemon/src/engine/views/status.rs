use std::collections::BTreeSet;

use daylily_core::{
    procedure::{Procedure, ProcedureName, Switch},
    review::Notice,
    task::Task,
    units::Period,
    words::count,
};

use crate::{
    Result,
    api::{DayStatus, JobStatus, ProcedureStatus, Status, TaskRow},
    crontab::held_by_cron,
    engine::{Engine, Role, perceiving::jobs::Watched, schedules::Learned},
};

const MAX_LISTED: usize = 10;

impl Engine {
    pub(in crate::engine) fn status(&self) -> Result<Status> {
        let (now, day, config) = (self.now(), self.day()?, &self.host.config);
        let names: BTreeSet<_> =
            self.home.procedure_names().into_iter().chain(self.procedures.keys().cloned()).collect();
        let mut notices = self.store.latest::<Notice>(Some(MAX_LISTED as u32))?;
        notices.retain(|notice| !notice.is_muted && notice.time > Period::hours(24).before(now));
        let page = match &self.role {
            Role::Daemon { page } => Some(page.clone()),
            Role::Command | Role::Simulation(_) => None,
        };
        Ok(Status {
            running: self.is_daemon(),
            pid: self.is_daemon().then(std::process::id),
            page,
            now,
            halted_since: self.halt.map(|halt| halt.since),
            spending: config.model.as_ref().map(|_| self.spending()).transpose()?,
            day: DayStatus {
                date: day.date,
                notes_today: day.notes.iter().filter(|note| note.said_on == day.date).count(),
                brief: day.brief.into_iter().map(|preference| preference.text).collect(),
                last_night: day.last_night,
            },
            gauges: self.senses.gauges.clone(),
            watching: config
                .watch
                .iter()
                .map(|watch| &watch.path)
                .chain(config.log.iter().map(|log| &log.path))
                .map(ToString::to_string)
                .chain(config.stream.iter().map(|stream| format!("`{}`", stream.command)))
                .collect(),
            problems: [self.problems(), self.outages()?, self.delivery_problems()?].concat(),
            procedures: names.iter().map(|name| self.procedure_status(name)).collect::<Result<_>>()?,
            jobs: self
                .store
                .facts()?
                .into_iter()
                .map(|Learned(job)| job)
                .filter(|job| !names.contains(&job.name))
                .collect(),
            watched_jobs: (self.store.facts()?.into_iter())
                .map(|Watched(job)| JobStatus {
                    running_since: job.running.first().map(|run| run.since),
                    name: job.name,
                    last_end: job.last_end,
                })
                .collect(),
            open_tasks: self
                .tickets
                .keys()
                .take(MAX_LISTED)
                .map(|id| Ok(TaskRow::from(&self.find::<Task>(*id)?)))
                .collect::<Result<_>>()?,
            waiting: self.inbox()?,
            notices,
        })
    }

    fn problems(&self) -> Vec<String> {
        let mut problems: Vec<_> = self
            .trouble
            .iter()
            .map(|(trouble, _)| trouble.clone())
            .chain(self.senses.config_problem.clone())
            .chain(self.mind.night_problem.clone())
            .collect();
        problems.extend(
            self.senses
                .problems
                .iter()
                .map(|(subject, problem)| format!("cannot sense {}: {problem}", self.host.short(subject))),
        );
        problems.extend(
            self.home.procedure_names().iter().filter_map(|name| Some(self.working_copy(name).err()?.to_string())),
        );
        match self.preferences() {
            Ok(document) => {
                problems.extend(document.problems().into_iter().map(|problem| format!("preferences.md, {problem}")))
            }
            Err(error) => problems.push(error.to_string()),
        }
        problems
    }

    pub(super) fn procedure_status(&self, name: &ProcedureName) -> Result<ProcedureStatus> {
        let last_run = self.store.latest_about::<Task>(name.as_str(), 1)?.pop();
        let mut status = ProcedureStatus {
            name: name.clone(),
            version: None,
            triggers: String::new(),
            last_run: last_run.map(|task| TaskRow::from(&task)),
            next_run: None,
            remarks: Vec::new(),
        };
        let Some(procedure) = self.procedures.get(name) else {
            let pending = self.pending_proposals(name)?.pop();
            let next = pending.map_or_else(
                || format!("daylily propose {name}"),
                |proposal| format!("daylily review {}", proposal.id),
            );
            return Ok(ProcedureStatus { remarks: vec![format!("not live yet; see `{next}`")], ..status });
        };
        let off = match procedure.switch {
            _ if self.is_on(procedure) => held_by_cron(procedure, &self.home.user),
            Switch::OffUntil(time) => Some(format!("disabled until {}", time.to_zoned_datetime(self.zone()).date())),
            _ => Some("disabled".to_owned()),
        };
        status.next_run = self.next_time(procedure).filter(|_| off.is_none());
        status.remarks.extend(off);
        status.remarks.extend(self.remark_on_folder(procedure)?);
        status.remarks.extend(
            (procedure.probation > 0)
                .then(|| format!("on probation for {}", count(procedure.probation.into(), "more run"))),
        );
        status.remarks.extend((!procedure.manifest().sandbox).then(|| "runs outside the sandbox".to_owned()));
        Ok(ProcedureStatus {
            version: Some(procedure.live.number),
            triggers: procedure.manifest().on.to_string(),
            ..status
        })
    }

    /// Says so if what the user sees in the folder is not what runs.
    pub(super) fn remark_on_folder(&self, procedure: &Procedure) -> Result<Option<String>> {
        let (name, folder) = (&procedure.name, self.working_copy(&procedure.name).ok());
        if folder.as_ref() == Some(&procedure.live.bundle) {
            return Ok(None);
        }
        let pending =
            self.pending_proposals(name)?.into_iter().find(|proposal| Some(&proposal.change.bundle) == folder.as_ref());
        let edit = pending.map_or_else(
            || format!("its folder differs, and waits for `daylily propose {name}` and your review"),
            |proposal| format!("your edit waits for review as {}", proposal.id),
        );
        Ok(Some(format!("the old version ({}) is running: {edit}", procedure.live.number)))
    }
}
