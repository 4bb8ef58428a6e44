//! The answer to `status`.

use std::collections::{BTreeMap, BTreeSet};

use daylily_control::dispatch::Ticket;
use daylily_core::{
    procedure::{Bundle, ProcedureName, Switch},
    review::Proposal,
    task::Task,
    units::Period,
    words::count,
};

use super::Views;
use crate::{
    Result,
    api::{DayStatus, Health, JobStatus, LeftOut, ProcedureStatus, Status, TaskRow},
    crontab::Crontab,
    engine::{
        runs::remark_on_folder,
        sensing::{CronJob, WatchedJob},
        shared::Role,
    },
};

const MAX_LISTED: usize = 10;
const IN_A_GLANCE: usize = 50;
/// More are searched than are listed, since some may be muted.
const NOTICES_SEARCHED: u32 = 500;

impl Views {
    pub fn glance(&self) -> Result<Status> {
        let mut status = self.status()?;
        status.day.brief.clear();
        // A screen lists procedures in each of these orders, so the first of each are kept.
        let all = &status.procedures;
        let kept: BTreeSet<_> = (first_by(all, |it| it.health))
            .chain(first_by(all, |it| !it.has_failed()))
            .chain(first_by(all, |it| it.remarks.is_empty()))
            .chain(first_by(all, |it| (it.protection.is_empty(), it.protection.iter().map(|it| it.holds).min())))
            .collect();
        let left_out = status.procedures.extract_if(.., |it| !kept.contains(&it.name)).map(|it| LeftOut {
            has_failed: it.has_failed(),
            is_running_here: it.version.is_some() && !it.is_off,
            health: it.health,
            next_run: it.next_run,
            name: it.name,
        });
        status.left_out = left_out.collect();
        Ok(status)
    }

    pub fn status(&self) -> Result<Status> {
        let (now, day, config) = (self.cx.now(), self.preferences.day()?, &self.cx.host().config);
        let with_folder = self.cx.home.procedure_names();
        let folders: BTreeMap<_, _> =
            with_folder.iter().map(|name| (name, self.catalog.working_copy_or_live(name))).collect();
        self.drop_stale_summaries()?;
        let live = self.catalog.names();
        let names: BTreeSet<_> = with_folder.iter().chain(&live).collect();
        let (pending, crontab) = (self.cx.store.open_records::<Proposal>()?, Crontab::default());
        let waiting = self.review.inbox()?;
        let troubled: BTreeSet<_> = waiting.iter().filter(|it| it.is_trouble).map(|it| it.subject.as_str()).collect();
        let status_of = |name: &&ProcedureName| {
            let folder = folders.get(name).and_then(|read| read.as_ref().ok());
            let status = self.procedure_status(name, folder, &pending, &crontab)?;
            // One that is overdue has no failed run, but it has an incident.
            Ok(if troubled.contains(name.as_str()) {
                ProcedureStatus { health: Health::Failing, ..status }
            } else {
                status
            })
        };
        let mut notices = self.notices.latest(NOTICES_SEARCHED)?;
        // The second bound is for a clock that was put back.
        let is_recent = |time| (Period::hours(24).before(now)..Period::hours(24).after(now)).contains(&time);
        notices.retain(|notice| !notice.is_muted && is_recent(notice.time));
        notices.drain(..notices.len().saturating_sub(MAX_LISTED));
        let page = match &self.cx.role {
            Role::Daemon { page } => Some(page.clone()),
            Role::Command | Role::Simulation(_) => None,
        };
        Ok(Status {
            running: self.cx.is_daemon(),
            pid: self.cx.is_daemon().then(std::process::id),
            page,
            now,
            halted_since: self.cx.halt().map(|halt| halt.since),
            restored_from: self.cx.restored_from(),
            spending: config.model.as_ref().map(|_| self.models.spending()).transpose()?,
            day: DayStatus {
                date: day.date,
                notes_today: day.notes.iter().filter(|note| note.said_on == day.date).count(),
                preferences: day.brief.len(),
                brief: day
                    .brief
                    .into_iter()
                    .map(|preference| preference.in_context.unwrap_or(preference.text))
                    .collect(),
                last_night: day.last_night,
            },
            gauges: self.sensing.gauges(),
            watching: config
                .watch
                .iter()
                .map(|watch| &watch.path)
                .chain(config.log.iter().map(|log| &log.path))
                .map(ToString::to_string)
                .chain(config.stream.iter().map(|stream| format!("`{}`", stream.command)))
                .collect(),
            problems: [self.problems(&folders), self.models.outages()?, self.notices.delivery_problems()?].concat(),
            procedures: names.iter().map(status_of).collect::<Result<_>>()?,
            jobs: self
                .cx
                .store
                .facts()?
                .into_iter()
                .map(|CronJob(job)| job)
                .filter(|job| !names.contains(&job.name))
                .collect(),
            watched_jobs: (self.cx.store.facts()?.into_iter())
                .map(|WatchedJob(job)| JobStatus {
                    running_since: job.running.first().map(|run| run.since),
                    name: job.name,
                    last_end: job.last_end,
                    recent: job.recent,
                })
                .collect(),
            open_tasks: self.open_tasks(if self.cx.restored_from().is_some() { usize::MAX } else { MAX_LISTED })?,
            left_out: Vec::new(),
            waiting,
            notices,
        })
    }

    fn problems(&self, folders: &BTreeMap<&ProcedureName, Result<Bundle>>) -> Vec<String> {
        let mut problems = Vec::from_iter(
            [
                self.cx.fault().map(|fault| fault.to_string()),
                self.cx.config_problem(),
                self.preferences.night_problem(),
            ]
            .into_iter()
            .flatten(),
        );
        problems.extend(self.sensing.sensor_problems());
        problems.extend(folders.values().filter_map(|read| read.as_ref().err()).map(ToString::to_string));
        match self.preferences.document() {
            Ok(document) => {
                problems.extend(document.problems().into_iter().map(|problem| format!("preferences.md, {problem}")))
            }
            Err(error) => problems.push(error.to_string()),
        }
        problems
    }

    /// `pending` may hold the proposals of other procedures too. Stale summaries must have been dropped.
    pub(super) fn procedure_status(
        &self,
        name: &ProcedureName,
        folder: Option<&Bundle>,
        pending: &[Proposal],
        crontab: &Crontab,
    ) -> Result<ProcedureStatus> {
        let mut status = self.summary(name)?;
        let Some(procedure) = &self.catalog.get(name) else {
            let latest = pending.iter().rfind(|proposal| proposal.procedure == *name);
            let next = latest.map_or_else(
                || format!("daylily propose {name}"),
                |proposal| format!("daylily review {}", proposal.id),
            );
            return Ok(ProcedureStatus { remarks: vec![format!("not live yet; see `{next}`")], ..status });
        };
        let off = match procedure.switch {
            _ if self.catalog.is_on(procedure) => crontab.holds(procedure, &self.cx.home.user),
            Switch::OffUntil(time) => Some(format!("disabled until {}", time.to_zoned_datetime(self.cx.zone()).date())),
            _ => Some("disabled".to_owned()),
        };
        status.next_run = self.triggers.next_time(procedure).filter(|_| off.is_none());
        status.is_off = off.is_some();
        status.health = if status.is_off { Health::Idle } else { status.health };
        status.remarks.extend(off);
        status.remarks.extend(remark_on_folder(procedure, folder, pending));
        status.remarks.extend(
            (procedure.probation > 0)
                .then(|| format!("on probation for {}", count(procedure.probation.into(), "more run"))),
        );
        status.remarks.extend((!procedure.manifest().sandbox).then(|| "runs outside the sandbox".to_owned()));
        Ok(status)
    }

    fn open_tasks(&self, most: usize) -> Result<Vec<TaskRow>> {
        let row = |ticket: &Ticket| Ok(TaskRow::from(&self.cx.find::<Task>(ticket.task)?));
        self.tasks.with_tickets(|tickets| tickets.take(most).map(row).collect())
    }
}

fn first_by<K: Ord>(all: &[ProcedureStatus], key: fn(&ProcedureStatus) -> K) -> impl Iterator<Item = ProcedureName> {
    let mut sorted = Vec::from_iter(all);
    sorted.sort_by_cached_key(|it| key(it));
    sorted.into_iter().take(IN_A_GLANCE).map(|it| it.name.clone())
}
