//! Cron triggers.

use std::{cell::RefCell, collections::HashMap};

use daylily_control::{
    dispatch::Origin,
    schedule::{self, MAX_COUNTED_MISSES},
};
use daylily_core::{
    crontab::KnownJob,
    id::ProposalId,
    procedure::{Procedure, ProcedureName, Schedule, Switch},
    task::{Run, TaskState, Trigger},
    words::count,
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::Fact;
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::{Error, Result, crontab::Crontab, error::refuse};

#[derive(Serialize, Deserialize)]
pub struct Learned(pub KnownJob);

impl Fact for Learned {
    const KIND: &str = "job";
}

/// Each procedure's next time, which every turn of the loop asks for, and which takes a search through the calendar.
#[derive(Default)]
pub struct Timetable(RefCell<HashMap<ProcedureName, (Basis, Option<Timestamp>)>>);

/// All that a next time depends on, so that none is used once it is stale.
#[derive(PartialEq)]
struct Basis {
    version: ProposalId,
    cursor: Timestamp,
    zone: TimeZone,
}

impl Engine {
    fn zone_of(&self, procedure: &Procedure) -> TimeZone {
        procedure.manifest().on.timezone.as_ref().map_or_else(|| self.zone(), |zone| zone.0.clone())
    }

    pub(super) fn next_time(&self, procedure: &Procedure) -> Option<Timestamp> {
        let cron = procedure.manifest().on.cron.as_ref()?;
        let cursor = schedule::cursor(procedure.scheduled_until, self.now());
        let basis = Basis { version: procedure.live.proposal, cursor, zone: self.zone_of(procedure) };
        let mut known = self.timetable.0.borrow_mut();
        if let Some((_, time)) = known.get(&procedure.name).filter(|(known, _)| *known == basis) {
            return *time;
        }
        let time = cron.after(cursor, &basis.zone).next();
        known.insert(procedure.name.clone(), (basis, time));
        time
    }

    fn next_event(&self, procedure: &Procedure) -> Option<Timestamp> {
        match procedure.switch {
            _ if !self.is_daemon() => None,
            // The clock was set back, and the cursor must follow it at once.
            Switch::On if procedure.scheduled_until != schedule::cursor(procedure.scheduled_until, self.now()) => {
                Some(Timestamp::MIN).filter(|_| procedure.manifest().on.cron.is_some())
            }
            Switch::On => self.next_time(procedure),
            Switch::Off => None,
            Switch::OffUntil(time) => Some(time),
        }
    }

    pub(super) fn next_scheduled(&self) -> Option<Timestamp> {
        self.procedures.values().filter_map(|procedure| self.next_event(procedure)).min()
    }

    pub(super) fn fire_schedules(&mut self) -> Result<()> {
        let (now, crontab) = (self.now(), Crontab::default());
        let due =
            self.procedures.values().filter(|procedure| self.next_event(procedure).is_some_and(|time| time <= now));
        for procedure in due.cloned().collect::<Vec<_>>() {
            let fired = self.atomically(|engine| match procedure.switch {
                Switch::OffUntil(time) => engine.switch_on(procedure, time),
                _ => engine.fire(procedure, now, &crontab),
            });
            self.survive(fired);
        }
        Ok(())
    }

    pub(super) fn fire(&mut self, procedure: Procedure, now: Timestamp, crontab: &Crontab) -> Result<()> {
        let (name, on) = (procedure.name.clone(), &procedure.manifest().on);
        let Some(cron) = &on.cron else { return Ok(()) };
        let cursor = schedule::cursor(procedure.scheduled_until, now);
        let mut due = schedule::due(cron, &self.zone_of(&procedure), cursor, on.catch_up, now);
        let is_held = crontab.holds(&procedure, &self.home.user).is_some();
        self.save_procedure(Procedure { scheduled_until: now, ..procedure })?;
        if is_held {
            return Ok(());
        }
        let mut waiting = self.tickets.values().filter(|ticket| {
            !matches!(ticket.state, TaskState::Running | TaskState::WaitingForUser | TaskState::Paused)
        });
        if waiting.any(|ticket| ticket.origin == Origin::Schedule && ticket.procedure.as_ref() == Some(&name)) {
            due.missed.extend(due.run.take());
        }
        if let Some(first) = due.missed.first() {
            let at_least = if due.missed.len() >= MAX_COUNTED_MISSES { "at least " } else { "" };
            let text = format!("missed {at_least}{}, the first at {first}", count(due.missed.len(), "scheduled run"));
            let signal = Signal::new(SignalKind::SCHEDULE_MISSED, Source::Daylily, name.as_str(), now);
            self.ingest_caused([(signal.with_text(&text).with_value(due.missed.len() as f64), vec![name.clone()])])?;
        }
        due.run.map_or(Ok(()), |due| self.queue_run(Run::new(name, Trigger::Schedule { due }, Vec::new())).map(drop))
    }

    /// Of the live version; or else of a folder that is not live yet, or a job that cron runs.
    pub(super) fn coming_times(&self, name: &ProcedureName, how_many: usize) -> Result<Vec<String>> {
        let (cron, zone) = match (self.procedures.get(name), self.store.fact::<Learned>(name.as_str())?) {
            (None, Some(Learned(job))) if !self.home.procedure(name).is_dir() => {
                let cron = job.schedule.parse::<Schedule>().map_err(|error| Error::Usage(error.to_string()))?;
                (Some(cron), job.timezone.and_then(|name| TimeZone::get(&name).ok()))
            }
            (procedure, _) => {
                let bundle =
                    procedure.map_or_else(|| self.working_copy(name), |procedure| Ok(procedure.live.bundle.clone()))?;
                let on = bundle.manifest().on.clone();
                (on.cron, on.timezone.map(|zone| zone.0))
            }
        };
        let Some(cron) = cron else {
            refuse!("{name} has no schedule; give it one with cron = \"0 9 * * *\" under [on]")
        };
        let zone = zone.unwrap_or_else(|| self.zone());
        let times = cron.after(self.now(), &zone).take(how_many);
        Ok(times.map(|time| time.display_with_offset(zone.to_offset(time)).to_string()).collect())
    }

    pub(super) fn learn_jobs(&mut self, jobs: Vec<KnownJob>) -> Result<()> {
        self.atomically(|engine| {
            jobs.into_iter().try_for_each(|job| engine.store.set_fact(&job.name.to_string(), &Learned(job)))?;
            engine.reconsider_job_deadlines()
        })
    }
}
