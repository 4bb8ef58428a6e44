//! The kill switch.

use std::collections::BTreeSet;

use daylily_core::{review::Proposal, task::Task, units::Period};
use daylily_store::Fact;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::{Result, api::Done, crontab::Crontab, reply::Reply};

pub const HALTED: &str = "Daylily is halted; `daylily resume` releases it";
const REMINDER_PACE: Period = Period::hours(24);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Halt {
    pub since: Timestamp,
    reminded_at: Timestamp,
    /// When the backup was made, if it is a restore that halted Daylily.
    #[serde(default)]
    pub restored_from: Option<Timestamp>,
}

impl Halt {
    pub fn new(since: Timestamp, restored_from: Option<Timestamp>) -> Self {
        Self { since, reminded_at: since, restored_from }
    }
}

impl Fact for Halt {
    const KIND: &str = "halt";
}

impl Engine {
    /// It is answered when all has ended.
    pub(super) fn halt(&mut self, reply: &Reply<Done>) -> Result<()> {
        // First, so that it works even if the store does not.
        self.workers.cancel_all();
        self.turn_away_questions(HALTED);
        let halt = *self.halt.get_or_insert(Halt::new(self.clock.now(), None));
        self.halting.push(reply.clone());
        self.atomically(|engine| {
            engine.store.set_fact("", &halt)?;
            Ok(engine.store.journal(engine.now(), "daylily", "halted")?)
        })
    }

    pub(super) fn keep_halted(&mut self) -> Result<()> {
        if !self.halting.is_empty() && self.workers.is_empty() {
            self.replays = Default::default();
            self.sort_out_interrupted()?;
            let done = Done::from(
                "Halted. Every specialist has ended, and nothing runs until `daylily resume`. Sensors go on."
                    .to_owned(),
            );
            self.halting.drain(..).for_each(|reply| reply.answer(done.clone()));
        }
        let now = self.now();
        let Some(halt) = self.halt.filter(|halt| REMINDER_PACE.after(halt.reminded_at) <= now) else { return Ok(()) };
        let halt = *self.halt.insert(Halt { reminded_at: now, ..halt });
        self.atomically(|engine| {
            engine.store.set_fact("", &halt)?;
            engine.notify(
                "halted",
                format!("nothing has run for {}. {HALTED}", Period::between(halt.since, now).roughly()),
            )
        })
    }

    pub(super) fn restored_from(&self) -> Option<Timestamp> {
        self.halt.and_then(|halt| halt.restored_from)
    }

    /// A restored store does not know of later runs. What it takes to be due becomes tasks, for the user to see and
    /// to cancel before anything runs.
    pub(super) fn queue_what_is_due(&mut self) -> Result<()> {
        let (now, crontab) = (self.now(), Crontab::default());
        let live: Vec<_> = self.procedures.values().filter(|procedure| self.is_on(procedure)).cloned().collect();
        self.atomically(|engine| {
            live.into_iter().try_for_each(|procedure| {
                engine.take_present_files(&procedure.name)?;
                let is_due = engine.next_time(&procedure).is_some_and(|time| time <= now);
                if is_due { engine.fire(procedure, now, &crontab) } else { Ok(()) }
            })
        })?;
        // They are the daemon's to run, like all triggered work.
        self.first_own_task = self.store.next_id::<Task>()?;
        Ok(())
    }

    pub(super) fn resume(&mut self) -> Result<Done> {
        if self.halt.is_none() {
            return Ok("Daylily is not halted.".to_owned().into());
        }
        if !self.halting.is_empty() {
            crate::error::refuse!("Daylily is still halting; try again in a moment");
        }
        self.atomically(|engine| {
            engine.store.clear_fact::<Halt>("")?;
            Ok(engine.store.journal(engine.now(), "daylily", "resumed")?)
        })?;
        self.halt = None;
        self.home.procedure_names().into_iter().for_each(|name| self.replays.note_edit(name));
        let proposed: BTreeSet<_> = self.store.open_records::<Proposal>()?.into_iter().map(|it| it.procedure).collect();
        proposed.iter().try_for_each(|name| self.catch_up_proposals(name))?;
        Ok("Resumed.".to_owned().into())
    }
}
