//! The kill switch.

use daylily_control::notices::is_halt_reminder_due;
use daylily_core::units::Period;

use super::{
    Engine,
    shared::{HALTED, Halt},
};
use crate::{Result, api::Done, error::refuse, reply::Reply};

impl Engine {
    /// It is answered when all has ended.
    pub(super) fn halt(&mut self, reply: &Reply<Done>) -> Result<()> {
        // This comes first, so that the halt works even if the store does not.
        self.pool.cancel_all();
        self.parts.coordinator.refuse_waiting(HALTED);
        let halt = self.cx.halt().unwrap_or(Halt::new(self.cx.now(), None));
        self.cx.set_halt(Some(halt));
        self.halting.push(reply.clone());
        self.cx.atomically(|| {
            self.cx.store.set_fact("", &halt)?;
            self.cx.journal("daylily", "halted")
        })
    }

    pub(super) fn keep_halted(&mut self) -> Result<()> {
        if !self.halting.is_empty() && self.pool.is_idle() {
            self.parts.proposals.drop_replays();
            self.recover_interrupted()?;
            let done = Done::from(
                "Halted. Every specialist has ended, and nothing runs until `daylily resume`. Sensors go on."
                    .to_owned(),
            );
            self.halting.drain(..).for_each(|reply| reply.answer(done.clone()));
        }
        let now = self.cx.now();
        let Some(halt) = self.cx.halt().filter(|halt| is_halt_reminder_due(halt.reminded_at, now)) else {
            return Ok(());
        };
        let halt = Halt { reminded_at: now, ..halt };
        self.cx.set_halt(Some(halt));
        self.cx.atomically(|| {
            self.cx.store.set_fact("", &halt)?;
            self.parts.notices.notify(
                "halted",
                format!("nothing has run for {}. {HALTED}", Period::between(halt.since, now).roughly()),
            )
        })
    }

    pub(super) fn resume(&mut self) -> Result<Done> {
        if !self.cx.is_halted() {
            return Ok("Daylily is not halted.".to_owned().into());
        }
        if !self.halting.is_empty() {
            refuse!("Daylily is still halting; try again in a moment");
        }
        self.cx.atomically(|| {
            self.cx.store.clear_fact::<Halt>("")?;
            self.cx.journal("daylily", "resumed")
        })?;
        self.cx.set_halt(None);
        self.parts.proposals.catch_up_on_all()?;
        Ok("Resumed.".to_owned().into())
    }
}
