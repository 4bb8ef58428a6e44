//! The periodic check, which notices what no sensor reports: time passing, and the machine's own history.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use daylily_perception::context::{Context as MachineContext, Memory};
use daylily_signal_schema::SignalKind;
use daylily_store::{Fact, FactKind};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Sensing;
use crate::Result;

const PACE: Duration = Duration::from_secs(30);
/// A check may be this much early or late, so that it falls in with the machine's gauges and needs no wake of its own.
const LEEWAY: Duration = Duration::from_secs(4);
/// This is how long sensors get to report what happened while they were not running, before their silence counts.
const CATCHING_UP: Duration = Duration::from_secs(3);

pub(super) struct PeriodicCheck {
    due: Cell<Instant>,
    /// This is how long after `due` the engine may leave it.
    slack: Cell<Duration>,
    armed_at: Cell<Option<Instant>>,
    machine: RefCell<MachineContext>,
    /// This is what the timers and the calendar said when they were last compared.
    pub compared_at: Cell<Option<(Instant, Timestamp)>>,
}

impl PeriodicCheck {
    pub fn new(machine: MachineContext) -> Self {
        Self {
            due: Instant::now().into(),
            slack: Cell::default(),
            armed_at: Cell::default(),
            machine: machine.into(),
            compared_at: Cell::default(),
        }
    }

    pub fn note_arming(&self) {
        self.due.set(Instant::now());
        self.slack.take();
        self.armed_at.set(Some(Instant::now()));
    }
}

#[derive(Default, Serialize, Deserialize)]
struct ContextMemory(Memory);

impl Fact for ContextMemory {
    const KIND: FactKind = FactKind::MachineContext;
}

impl Sensing {
    pub fn next_check(&self) -> Instant {
        self.periodic_check.due.get() + self.periodic_check.slack.get()
    }

    /// The simulator makes it due if its pace has `passed`, whatever the real time. Returns whether it is.
    pub fn set_check_due_by(&self, passed: Duration) -> bool {
        let (now, is_due) = (Instant::now(), passed >= PACE);
        self.periodic_check.due.set(if is_due { now } else { now + PACE });
        self.periodic_check.armed_at.set(now.checked_sub(CATCHING_UP));
        is_due
    }

    /// Returns whether it was due.
    pub fn check_if_due(&self) -> Result<bool> {
        let PeriodicCheck { due, slack, armed_at, .. } = &self.periodic_check;
        if Instant::now() < due.get() {
            return Ok(false);
        }
        let is_sensing = armed_at.get().is_some_and(|time| time.elapsed() >= CATCHING_UP);
        let is_catching_up = self.cx.is_daemon() && !is_sensing;
        due.set(Instant::now() + if is_catching_up { CATCHING_UP } else { PACE - LEEWAY });
        slack.set(if is_catching_up { Duration::ZERO } else { LEEWAY * 2 });
        self.look_at_context()?;
        self.check_jobs()?;
        self.report_overdue(is_sensing)?;
        self.close_quiet_incidents(is_sensing)?;
        if is_sensing {
            self.report_dead_sensors()?;
        }
        Ok(true)
    }

    /// Changes to the machine show from the first look on.
    pub(super) fn arm_context(&self) -> Result<()> {
        if self.cx.store.fact::<ContextMemory>("")?.is_none() { self.look_at_context() } else { Ok(()) }
    }

    pub(super) fn look_at_context(&self) -> Result<()> {
        if !self.cx.is_daemon() {
            return Ok(());
        }
        let (ContextMemory(before), now) = (self.cx.store.fact("")?.unwrap_or_default(), self.cx.now());
        let mut memory = before.clone();
        let signals = self.periodic_check.machine.borrow_mut().look(&mut memory, now);
        if memory == before && signals.is_empty() {
            return Ok(());
        }
        let jump = signals.iter().find(|signal| signal.kind == SignalKind::SYSTEM_CLOCK_SET).and_then(|it| it.value);
        self.cx.atomically(|| {
            self.cx.store.set_fact("", &ContextMemory(memory))?;
            jump.map_or(Ok(()), |seconds| self.follow_jump(SignedDuration::from_secs(seconds as i64)))?;
            self.ingest(signals)
        })
    }
}
