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
/// A daemon writes to the journal each night, and a day may have 25 hours.
const LONGEST_SILENCE: Period = Period::hours(26);

/// The key of the jumps that were seen.
const SEEN: &str = "";
/// The key of those together with the times in which no engine ran, each of which may have been a jump.
const POSSIBLE: &str = "possible";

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

    /// A clock that was put forward while no engine ran looks like a machine that was off. So that no file is lost to
    /// it, such a time uses up a day of the undo period at most, or a tenth of a short one.
    pub(in crate::engine) fn look_for_downtime(&mut self) -> Result<()> {
        let Some(last) = self.store.last_entry_time()? else { return Ok(()) };
        let (now, counted) = (self.now(), Period(self.host.config.store.undo.0 / 10).min(LONGEST_SILENCE));
        let doubtful = now - counted.after(last);
        if doubtful < LEAST_SETBACK {
            return Ok(());
        }
        let event = format!("by the clock, {} passed without Daylily", Period::between(last, now).roughly());
        self.atomically(|engine| {
            engine.note_jump(POSSIBLE, doubtful)?;
            Ok(engine.store.journal(now, engine.today(), &event)?)
        })
    }

    fn note_jump(&self, key: &str, by: SignedDuration) -> Result<()> {
        let mut jumps = self.jumps_under(key)?;
        jumps.note(by, self.now());
        Ok(self.store.set_fact(key, &ClockJumps(jumps))?)
    }

    pub(super) fn follow_jump(&mut self, by: SignedDuration) -> Result<()> {
        let now = self.now();
        let direction = if by.is_negative() { "back" } else { "forward" };
        let event = format!("the clock was put {direction} by {}", Period(by.unsigned_abs()).roughly());
        self.atomically(|engine| {
            engine.note_jump(POSSIBLE, by)?;
            engine.note_jump(SEEN, by)?;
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
        self.jumps_under(SEEN)
    }

    /// Until there is a list of possible jumps, it is that of those that were seen.
    fn jumps_under(&self, key: &str) -> Result<Jumps> {
        let known = self.store.fact::<ClockJumps>(key).transpose().or_else(|| self.store.fact(SEEN).transpose());
        Ok(known.transpose()?.unwrap_or_default().0)
    }

    /// The time that things age by. A jump forward may be a mistake, so it counts only once an undo period has passed.
    pub(in crate::engine) fn ageing_time(&self) -> Result<Timestamp> {
        self.time_without(SEEN)
    }

    /// The same for what is deleted when it is old, which a jump that is only possible does not age either.
    pub(in crate::engine) fn retention_time(&self) -> Result<Timestamp> {
        self.time_without(POSSIBLE)
    }

    fn time_without(&self, key: &str) -> Result<Timestamp> {
        let now = self.now();
        Ok(self.jumps_under(key)?.skipped_since(self.host.config.store.undo.before(now)).before(now))
    }
}
