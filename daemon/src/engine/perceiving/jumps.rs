//! A clock that is set. What waits keeps its pause, and what is kept for a while does not age by it.

use std::time::Instant;

use daylily_core::{
    review::Notice,
    task::{Task, TaskState},
    units::Period,
};
use daylily_signal_schema::SignalKind;
use jiff::{SignedDuration, Timestamp};

use crate::{Result, engine::Engine};

/// Less than this between the calendar and the timers is neither sleep nor a jump.
const LEAST_GAP: SignedDuration = SignedDuration::from_secs(5);
/// Less than this is the clock being kept right.
const LEAST_SETBACK: Period = Period::seconds(60);
const MAX_JUMPS: u32 = 500;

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
        let ahead = self.store.last_entry_time()?.map(|last| Period::between(self.now(), last));
        ahead.filter(|ahead| *ahead >= LEAST_SETBACK).map_or(Ok(()), |ahead| self.put_waits_back(ahead))
    }

    /// Or a retry that is due in a minute would wait for as long as the clock went back, and hold up all behind it.
    pub(super) fn put_waits_back(&mut self, by: Period) -> Result<()> {
        let (now, event) = (self.now(), format!("the clock was put back by {}", by.roughly()));
        let waiting = self.tickets.values().filter_map(|ticket| match ticket.state {
            TaskState::WaitingUntil(time) => Some((ticket.task, by.before(time))),
            _ => None,
        });
        let waiting: Vec<_> = waiting.collect();
        self.outbox.due = Some(now);
        self.atomically(|engine| {
            for (id, time) in waiting {
                let mut task = Task { state: TaskState::WaitingUntil(time), ..engine.find(id)? };
                task.note(now, &event);
                engine.save_task(&task, &event)?;
            }
            for mut notice in engine.store.open_records::<Notice>()? {
                notice.undelivered.iter_mut().for_each(|delivery| delivery.due = by.before(delivery.due));
                engine.store.save(&notice)?;
            }
            Ok(engine.store.journal(now, engine.today(), &event)?)
        })
    }

    /// The time that history ages by. A jump forward may be a mistake, so it counts only once an undo period has passed.
    pub(in crate::engine) fn ageing_time(&self) -> Result<Timestamp> {
        let now = self.now();
        let since = self.host.config.store.undo.before(now);
        let jumps = self.store.signals_of(&SignalKind::SYSTEM_CLOCK_SET, since, MAX_JUMPS)?.into_iter();
        let skipped = jumps
            .filter(|row| row.first_time <= now)
            .map(|row| row.signal.value.unwrap_or_default().max(0.0) * row.count as f64);
        Ok(Period::seconds(skipped.sum::<f64>() as u64).before(now))
    }
}
