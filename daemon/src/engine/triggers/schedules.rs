//! Cron triggers.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use daylily_control::{
    dispatch::has_room_for_schedule,
    schedule::{self, MAX_COUNTED_MISSES},
};
use daylily_core::{
    id::ProposalId,
    procedure::{Procedure, ProcedureName, Schedule, Switch},
    task::{Run, Trigger},
    words::count,
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::{Timestamp, tz::TimeZone};

use super::Triggers;
use crate::{Error, Result, crontab::Crontab, engine::sensing::CronJob, error::refuse};

/// Each procedure's next time, which every turn of the loop asks for, and which takes a search through the calendar.
#[derive(Default)]
pub(super) struct NextTimes {
    zone: RefCell<Option<TimeZone>>,
    times: RefCell<HashMap<ProcedureName, (Basis, Option<Timestamp>)>>,
}

/// All that a next time depends on besides the user's zone, so that none is used once it is stale.
#[derive(PartialEq)]
struct Basis {
    version: ProposalId,
    cursor: Timestamp,
}

impl NextTimes {
    fn of(&self, procedure: &Procedure, now: Timestamp, usual_zone: &TimeZone) -> Option<Timestamp> {
        let cron = procedure.manifest().on.cron.as_ref()?;
        let cursor = schedule::cursor(procedure.scheduled_until, now);
        let basis = Basis { version: procedure.live.proposal, cursor };
        let mut known = self.times.borrow_mut();
        if let Some((_, time)) = known.get(&procedure.name).filter(|(known, _)| *known == basis) {
            return *time;
        }
        let time = cron.after(cursor, own_zone(procedure).unwrap_or(usual_zone)).next();
        known.insert(procedure.name.clone(), (basis, time));
        time
    }
}

fn own_zone(procedure: &Procedure) -> Option<&TimeZone> {
    procedure.manifest().on.timezone.as_ref().map(|zone| &zone.0)
}

impl Triggers {
    fn zone_of(&self, procedure: &Procedure) -> TimeZone {
        own_zone(procedure).cloned().unwrap_or_else(|| self.cx.zone())
    }

    /// Returns the user's zone. If that has changed, the known times are dropped.
    fn follow_zone(&self) -> TimeZone {
        let zone = self.cx.zone();
        if self.next_times.zone.replace(Some(zone.clone())).as_ref() != Some(&zone) {
            self.next_times.times.take();
        }
        zone
    }

    pub fn next_time(&self, procedure: &Procedure) -> Option<Timestamp> {
        self.next_times.of(procedure, self.cx.now(), &self.follow_zone())
    }

    /// Each is a scheduled time, or the end of a procedure's time off.
    fn next_events(&self, now: Timestamp) -> impl Iterator<Item = (Timestamp, Rc<Procedure>)> {
        let zone = self.follow_zone();
        self.catalog.all().into_iter().filter(|_| self.cx.is_daemon()).filter_map(move |procedure| {
            let time = match procedure.switch {
                // The clock was set back, and the cursor must follow it at once.
                Switch::On if procedure.scheduled_until != schedule::cursor(procedure.scheduled_until, now) => {
                    Some(Timestamp::MIN).filter(|_| procedure.manifest().on.cron.is_some())
                }
                Switch::On => self.next_times.of(&procedure, now, &zone),
                Switch::Off => None,
                Switch::OffUntil(time) => Some(time),
            };
            Some((time?, procedure))
        })
    }

    pub fn next_scheduled(&self) -> Option<Timestamp> {
        self.next_events(self.cx.now()).map(|(time, _)| time).min()
    }

    pub fn fire_schedules(&self) -> Result<()> {
        let (now, crontab) = (self.cx.now(), Crontab::default());
        let due = self.next_events(now).filter(|(time, _)| *time <= now);
        for procedure in due.map(|(_, procedure)| Rc::unwrap_or_clone(procedure)).collect::<Vec<_>>() {
            let fired = self.cx.atomically(|| match procedure.switch {
                Switch::OffUntil(time) => self.switch_on(procedure, time),
                _ => self.fire(procedure, now, &crontab),
            });
            self.cx.note_fault(fired);
        }
        Ok(())
    }

    fn fire(&self, procedure: Procedure, now: Timestamp, crontab: &Crontab) -> Result<()> {
        let (name, on) = (procedure.name.clone(), &procedure.manifest().on);
        let Some(cron) = &on.cron else { return Ok(()) };
        let cursor = schedule::cursor(procedure.scheduled_until, now);
        let mut due = schedule::due(cron, &self.zone_of(&procedure), cursor, on.catch_up, now);
        let is_held = crontab.holds(&procedure, &self.cx.home.user).is_some();
        self.catalog.save(Procedure { scheduled_until: now, ..procedure })?;
        if is_held {
            return Ok(());
        }
        if !self.tasks.with_tickets(|open| has_room_for_schedule(&name, open)) {
            due.missed.extend(due.run.take());
        }
        if let Some(first) = due.missed.first() {
            let at_least = if due.missed.len() >= MAX_COUNTED_MISSES { "at least " } else { "" };
            let text = format!("missed {at_least}{}, the first at {first}", count(due.missed.len(), "scheduled run"));
            let signal = Signal::new(SignalKind::SCHEDULE_MISSED, Source::Daylily, name.as_str(), now);
            self.sensing
                .ingest_caused([(signal.with_text(&text).with_value(due.missed.len() as f64), vec![name.clone()])])?;
        }
        due.run
            .map_or(Ok(()), |due| self.tasks.queue_run(Run::new(name, Trigger::Schedule { due }, Vec::new())).map(drop))
    }

    /// The times are those of the live version, or else of a folder that is not live yet, or a job that cron runs.
    pub fn coming_times(&self, name: &ProcedureName, how_many: usize) -> Result<Vec<String>> {
        let (cron, zone) = match (self.catalog.get(name), self.cx.store.fact::<CronJob>(name.as_str())?) {
            (None, Some(CronJob(job))) if !self.cx.home.procedure(name).is_dir() => {
                let cron = job.schedule.parse::<Schedule>().map_err(|error| Error::Usage(error.to_string()))?;
                (Some(cron), job.timezone.and_then(|name| TimeZone::get(&name).ok()))
            }
            (procedure, _) => {
                let bundle = procedure
                    .map_or_else(|| self.catalog.working_copy(name), |procedure| Ok(procedure.live.bundle.clone()))?;
                let on = bundle.manifest().on.clone();
                (on.cron, on.timezone.map(|zone| zone.0))
            }
        };
        let Some(cron) = cron else {
            refuse!("{name} has no schedule; give it one with cron = \"0 9 * * *\" under [on]")
        };
        let zone = zone.unwrap_or_else(|| self.cx.zone());
        let times = cron.after(self.cx.now(), &zone).take(how_many);
        Ok(times.map(|time| time.display_with_offset(zone.to_offset(time)).to_string()).collect())
    }

    /// A restored store does not know of later runs. What it takes to be due becomes tasks, for the user to see and
    /// to cancel before anything runs.
    pub fn queue_what_is_due(&self) -> Result<()> {
        let (now, crontab) = (self.cx.now(), Crontab::default());
        let live: Vec<_> = self
            .catalog
            .all()
            .into_iter()
            .filter(|procedure| self.catalog.is_on(procedure))
            .map(Rc::unwrap_or_clone)
            .collect();
        self.cx.atomically(|| {
            live.into_iter().try_for_each(|procedure| {
                self.take_present_files(&procedure.name)?;
                let is_due = self.next_time(&procedure).is_some_and(|time| time <= now);
                if is_due { self.fire(procedure, now, &crontab) } else { Ok(()) }
            })
        })?;
        // They are the daemon's to run, like all triggered work.
        self.tasks.leave_earlier_to_daemon()
    }
}
