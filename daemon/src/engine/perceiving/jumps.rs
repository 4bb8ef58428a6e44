//! A clock that is set. What waits keeps its pause, and what is kept for a while does not age by it.

use std::time::Instant;

use daylily_control::jumps::{Jumps, moved};
use daylily_core::{
    review::Notice,
    task::{Task, TaskState},
    units::Period,
};
use daylily_store::Fact;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Result, engine::Engine};

/// Less than this between the calendar and the timers is neither sleep nor a jump.
const LEAST_GAP: SignedDuration = SignedDuration::from_secs(5);
/// Less than this is the clock being kept right.
const LEAST_SETBACK: SignedDuration = SignedDuration::from_mins(1);

#[derive(Default, Serialize, Deserialize)]
struct ClockJumps(Jumps);

impl Fact for ClockJumps {
    const KIND: &str = "clock-jumps";
}

impl Engine {
    /// Timers miss both sleep and a jump. Either must be on record before anything is judged by the new time.
    pub(in crate::engine) fn look_for_gap(&mut self) -> Result<()> {
        let (instant, now) = (Instant::now(), self.now());
        let is_in_step =
            |(earlier, then): (Instant, Timestamp)| (now - Period(instant - earlier).after(then)).abs() < LEAST_GAP;
        if self.patrol.compared_at.replace((instant, now)).is_some_and(is_in_step) {
            return Ok(());
        }
        self.look_at_context()
    }

    /// A clock that was put back while no engine ran shows as a journal that ends in the future.
    pub(in crate::engine) fn look_for_setback(&mut self) -> Result<()> {
        let ahead = self.store.last_entry_time()?.map(|last| last - self.now());
        ahead.filter(|ahead| *ahead >= LEAST_SETBACK).map_or(Ok(()), |ahead| self.follow_jump(-ahead))
    }

    pub(super) fn follow_jump(&mut self, by: SignedDuration) -> Result<()> {
        let (now, mut jumps) = (self.now(), self.jumps()?);
        let direction = if by.is_negative() { "back" } else { "forward" };
        let event = format!("the clock was put {direction} by {}", Period(by.unsigned_abs()).roughly());
        jumps.note(by, now);
        self.atomically(|engine| {
            engine.store.set_fact("", &ClockJumps(jumps))?;
            engine.move_waiting_tasks(by, &event)?;
            engine.move_deliveries(by)?;
            engine.move_running_jobs(by)?;
            engine.reconsider_habits()?;
            Ok(engine.store.journal(now, engine.today(), &event)?)
        })
    }

    /// Or a retry that is due in a minute would wait for as long as the clock went back, and hold up all behind it.
    fn move_waiting_tasks(&mut self, by: SignedDuration, event: &str) -> Result<()> {
        for task in self.store.open_records::<Task>()? {
            let TaskState::WaitingUntil(time) = task.state else { continue };
            // Its deadline counts from its creation.
            let (state, created_at) = (TaskState::WaitingUntil(moved(time, by)), moved(task.created_at, by));
            let mut task = Task { state, created_at, ..task };
            task.note(self.now(), event);
            self.record(&task, event)?;
            if !self.looking.contains(&task.id) {
                self.track(&task);
            }
        }
        Ok(())
    }

    fn move_deliveries(&mut self, by: SignedDuration) -> Result<()> {
        self.outbox.due = Some(self.now());
        for mut notice in self.store.open_records::<Notice>()? {
            notice.undelivered.iter_mut().for_each(|delivery| delivery.due = moved(delivery.due, by));
            self.store.save(&notice)?;
        }
        Ok(())
    }

    pub(super) fn jumps(&self) -> Result<Jumps> {
        Ok(self.store.fact::<ClockJumps>("")?.unwrap_or_default().0)
    }

    /// The time that things age by. A jump forward may be a mistake, so it counts only once an undo period has passed.
    pub(in crate::engine) fn ageing_time(&self) -> Result<Timestamp> {
        let now = self.now();
        Ok(self.jumps()?.skipped_since(self.host.config.store.undo.before(now)).before(now))
    }
}
