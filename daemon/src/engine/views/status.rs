use std::collections::{BTreeMap, BTreeSet};

use daylily_core::{
    procedure::{Bundle, Procedure, ProcedureName, Switch},
    review::{Notice, Proposal},
    task::Task,
    units::Period,
    words::count,
};

use crate::{
    Result,
    api::{DayStatus, JobStatus, ProcedureStatus, Status, TaskRow},
    crontab::Crontab,
    engine::{Engine, Role, perceiving::jobs::Watched, schedules::Learned},
};

const MAX_LISTED: usize = 10;
/// More than are listed, since some may be muted.
const NOTICES_SEARCHED: u32 = 500;

impl Engine {
    pub(in crate::engine) fn status(&self) -> Result<Status> {
        let (now, day, config) = (self.now(), self.day()?, &self.host.config);
        let with_folder = self.home.procedure_names();
        let folders: BTreeMap<_, _> = with_folder.iter().map(|name| (name, self.working_copy(name))).collect();
        let names: BTreeSet<_> = with_folder.iter().chain(self.procedures.keys()).collect();
        let (pending, crontab) = (self.store.open_records::<Proposal>()?, Crontab::default());
        let status_of = |name: &&ProcedureName| {
            let folder = folders.get(name).and_then(|read| read.as_ref().ok());
            self.procedure_status(name, folder, &pending, &crontab)
        };
        let mut notices = self.store.latest::<Notice>(Some(NOTICES_SEARCHED))?;
        // The second bound is for a clock that was put back.
        let is_recent = |time| (Period::hours(24).before(now)..Period::hours(24).after(now)).contains(&time);
        notices.retain(|notice| !notice.is_muted && is_recent(notice.time));
        notices.drain(..notices.len().saturating_sub(MAX_LISTED));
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
            restored_from: self.restored_from(),
            spending: config.model.as_ref().map(|_| self.spending()).transpose()?,
            day: DayStatus {
                date: day.date,
                notes_today: day.notes.iter().filter(|note| note.said_on == day.date).count(),
                brief: day.brief.iter().map(|preference| preference.in_full().to_owned()).collect(),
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
            problems: [self.problems(&folders), self.outages()?, self.delivery_problems()?].concat(),
            procedures: names.iter().map(status_of).collect::<Result<_>>()?,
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
                .take(if self.restored_from().is_some() { usize::MAX } else { MAX_LISTED })
                .map(|id| Ok(TaskRow::from(&self.find::<Task>(*id)?)))
                .collect::<Result<_>>()?,
            waiting: self.inbox_with(&pending)?,
            notices,
        })
    }

    fn problems(&self, folders: &BTreeMap<&ProcedureName, Result<Bundle>>) -> Vec<String> {
        let mut problems: Vec<_> = self
            .trouble
            .iter()
            .map(|(trouble, _)| trouble.to_string())
            .chain(self.senses.config_problem.clone())
            .chain(self.mind.night_problem.clone())
            .collect();
        problems.extend(self.senses.problems.iter().map(|(subject, problem)| {
            let lead = if problem.still_senses { "still sensing" } else { "cannot sense" };
            format!("{lead} {}: {}", self.host.short(subject), problem.words)
        }));
        problems.extend(folders.values().filter_map(|read| read.as_ref().err()).map(ToString::to_string));
        match self.preferences() {
            Ok(document) => {
                problems.extend(document.problems().into_iter().map(|problem| format!("preferences.md, {problem}")))
            }
            Err(error) => problems.push(error.to_string()),
        }
        problems
    }

    /// `pending` may hold the proposals of other procedures too.
    pub(super) fn procedure_status(
        &self,
        name: &ProcedureName,
        folder: Option<&Bundle>,
        pending: &[Proposal],
        crontab: &Crontab,
    ) -> Result<ProcedureStatus> {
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
            let latest = pending.iter().rfind(|proposal| proposal.procedure == *name);
            let next = latest.map_or_else(
                || format!("daylily propose {name}"),
                |proposal| format!("daylily review {}", proposal.id),
            );
            return Ok(ProcedureStatus { remarks: vec![format!("not live yet; see `{next}`")], ..status });
        };
        let off = match procedure.switch {
            _ if self.is_on(procedure) => crontab.holds(procedure, &self.home.user),
            Switch::OffUntil(time) => Some(format!("disabled until {}", time.to_zoned_datetime(self.zone()).date())),
            _ => Some("disabled".to_owned()),
        };
        status.next_run = self.next_time(procedure).filter(|_| off.is_none());
        status.remarks.extend(off);
        status.remarks.extend(remark_on_folder(procedure, folder, pending));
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
}

/// Says so if what the user sees in the folder is not what runs.
pub(super) fn remark_on_folder(procedure: &Procedure, folder: Option<&Bundle>, pending: &[Proposal]) -> Option<String> {
    if folder == Some(&procedure.live.bundle) {
        return None;
    }
    let name = &procedure.name;
    let proposed = pending.iter().find(|it| it.procedure == *name && Some(&it.change.bundle) == folder);
    let edit = proposed.map_or_else(
        || format!("its folder differs, and waits for `daylily propose {name}` and your review"),
        |proposal| format!("your edit waits for review as {}", proposal.id),
    );
    Some(format!("the old version ({}) is running: {edit}", procedure.live.number))
}
