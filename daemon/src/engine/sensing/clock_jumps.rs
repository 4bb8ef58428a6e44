//! A clock that is set. What waits keeps its pause, and what is kept for a while does not age by it.

use std::time::Instant;

use daylily_control::jumps::Jumps;
use daylily_core::units::Period;
use daylily_store::{Fact, FactKind};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Sensing;
use crate::Result;

/// Less than this between the calendar and the timers is neither sleep nor a jump.
const LEAST_GAP: SignedDuration = SignedDuration::from_secs(5);
/// Less than this is the clock being kept right.
const LEAST_SETBACK: SignedDuration = SignedDuration::from_mins(1);
/// A daemon writes to the journal each night, and a day may have 25 hours.
const LONGEST_SILENCE: Period = Period::hours(26);
/// This is the key of the jumps that were seen.
const SEEN: &str = "";
/// This is the key of those together with the times in which no engine ran, each of which may have been a jump.
const POSSIBLE: &str = "possible";

#[derive(Default, Serialize, Deserialize)]
struct ClockJumps(Jumps);

impl Fact for ClockJumps {
    const KIND: FactKind = FactKind::ClockJumps;
}

impl Sensing {
    /// Timers miss both sleep and a jump. Either must be on record before anything is judged by the new time.
    pub fn look_for_gap(&self) -> Result<()> {
        let (instant, now) = (Instant::now(), self.cx.now());
        let is_in_step =
            |(earlier, then): (Instant, Timestamp)| (now - Period(instant - earlier).after(then)).abs() < LEAST_GAP;
        if self.periodic_check.compared_at.replace(Some((instant, now))).is_some_and(is_in_step) {
            return Ok(());
        }
        self.look_at_context()
    }

    /// A clock that was put back while no engine ran shows as a journal that ends in the future.
    pub fn look_for_setback(&self) -> Result<()> {
        let ahead = self.cx.store.last_entry_time()?.map(|last| last - self.cx.now());
        ahead.filter(|ahead| *ahead >= LEAST_SETBACK).map_or(Ok(()), |ahead| self.follow_jump(-ahead))
    }

    /// A clock that was put forward while no engine ran looks like a machine that was off. So that no file is lost to
    /// it, such a time uses up a day of the undo period at most, or a tenth of a short one.
    pub fn look_for_downtime(&self) -> Result<()> {
        let Some(last) = self.cx.store.last_entry_time()? else { return Ok(()) };
        let (now, counted) = (self.cx.now(), Period(self.cx.host().config.store.undo.0 / 10).min(LONGEST_SILENCE));
        let doubtful = now - counted.after(last);
        if doubtful < LEAST_SETBACK {
            return Ok(());
        }
        let event = format!("by the clock, {} passed without Daylily", Period::between(last, now).roughly());
        self.cx.atomically(|| {
            self.note_jump(POSSIBLE, doubtful)?;
            Ok(self.cx.store.journal(now, self.cx.today(), &event)?)
        })
    }

    fn note_jump(&self, key: &str, by: SignedDuration) -> Result<()> {
        let mut jumps = self.jumps_under(key)?;
        jumps.note(by, self.cx.now());
        Ok(self.cx.store.set_fact(key, &ClockJumps(jumps))?)
    }

    pub(super) fn follow_jump(&self, by: SignedDuration) -> Result<()> {
        let now = self.cx.now();
        let direction = if by.is_negative() { "back" } else { "forward" };
        let event = format!("the clock was put {direction} by {}", Period(by.unsigned_abs()).roughly());
        self.cx.atomically(|| {
            self.note_jump(POSSIBLE, by)?;
            self.note_jump(SEEN, by)?;
            self.tasks.move_waiting_tasks(by, &event)?;
            self.notices.move_deliveries(by)?;
            self.move_running_jobs(by)?;
            self.reconsider_habits()?;
            Ok(self.cx.store.journal(now, self.cx.today(), &event)?)
        })
    }

    pub(super) fn jumps(&self) -> Result<Jumps> {
        self.jumps_under(SEEN)
    }

    /// Until there is a list of possible jumps, it is that of those that were seen.
    fn jumps_under(&self, key: &str) -> Result<Jumps> {
        let known = self.cx.store.fact::<ClockJumps>(key).transpose().or_else(|| self.cx.store.fact(SEEN).transpose());
        Ok(known.transpose()?.unwrap_or_default().0)
    }

    /// Returns the time that things age by. A jump forward may be a mistake, so it counts only once an undo period has
    /// passed.
    pub fn ageing_time(&self) -> Result<Timestamp> {
        self.time_without(SEEN)
    }

    /// Returns the time by which old things are deleted, which a jump that is only possible does not age either.
    pub fn retention_time(&self) -> Result<Timestamp> {
        self.time_without(POSSIBLE)
    }

    fn time_without(&self, key: &str) -> Result<Timestamp> {
        let now = self.cx.now();
        Ok(self.jumps_under(key)?.skipped_since(self.cx.host().config.store.undo.before(now)).before(now))
    }
}
