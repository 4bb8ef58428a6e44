//! The round that notices what no event announces: time passing, and the machine's own history.

use std::time::{Duration, Instant};

use daylily_core::units::Period;
use daylily_perception::context::{Context, Memory};
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::Fact;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    engine::{Engine, Role},
};

const PACE: Duration = Duration::from_secs(30);
/// How long sensors get to report what happened while they were not running, before their silence counts.
const CATCHING_UP: Duration = Duration::from_secs(3);
/// A folder or a log may be away for a while.
const DEAD_AFTER: Period = Period::hours(1);

pub struct Patrol {
    pub due: Instant,
    armed_at: Option<Instant>,
    context: Context,
    /// What the timers and the calendar said when they were last compared.
    pub(super) compared_at: Option<(Instant, Timestamp)>,
}

impl Patrol {
    pub fn new(role: &Role) -> Self {
        let context = if let Role::Simulation(machine) = role { machine.context() } else { Context::new("/".as_ref()) };
        Self { due: Instant::now(), armed_at: None, context, compared_at: None }
    }

    /// For the simulator: it is due if its pace has `passed`, whatever the real time. Returns whether it is.
    pub fn set_due_by(&mut self, passed: Duration) -> bool {
        let (now, is_due) = (Instant::now(), passed >= PACE);
        (self.due, self.armed_at) = (if is_due { now } else { now + PACE }, now.checked_sub(CATCHING_UP));
        is_due
    }

    pub(super) fn note_arming(&mut self) {
        (self.due, self.armed_at) = (Instant::now(), Some(Instant::now()));
    }
}

#[derive(Default, Serialize, Deserialize)]
struct ContextMemory(Memory);

impl Fact for ContextMemory {
    const KIND: &str = "context";
}

#[derive(Serialize, Deserialize)]
struct Blind {
    subject: String,
    since: Timestamp,
    is_reported: bool,
}

impl Fact for Blind {
    const KIND: &str = "blind";
}

impl Engine {
    pub(in crate::engine) fn patrol_if_due(&mut self) -> Result<()> {
        if Instant::now() < self.patrol.due {
            return Ok(());
        }
        let is_sensing = self.patrol.armed_at.is_some_and(|time| time.elapsed() >= CATCHING_UP);
        self.patrol.due = Instant::now() + if self.is_daemon() && !is_sensing { CATCHING_UP } else { PACE };
        self.look_at_context()?;
        self.look_after_jobs()?;
        self.report_overdue(is_sensing)?;
        self.close_quiet_incidents(is_sensing)?;
        if is_sensing {
            self.report_dead_sensors()?;
        }
        self.send_digest_if_due()
    }

    pub(super) fn look_at_context(&mut self) -> Result<()> {
        if !self.is_daemon() {
            return Ok(());
        }
        let (ContextMemory(before), now) = (self.store.fact("")?.unwrap_or_default(), self.now());
        let mut memory = before.clone();
        let signals = self.patrol.context.look(&mut memory, now);
        if memory == before && signals.is_empty() {
            return Ok(());
        }
        let jump = signals.iter().find(|signal| signal.kind == SignalKind::SYSTEM_CLOCK_SET).and_then(|it| it.value);
        self.atomically(|engine| {
            engine.store.set_fact("", &ContextMemory(memory))?;
            jump.map_or(Ok(()), |seconds| engine.follow_jump(SignedDuration::from_secs(seconds as i64)))?;
            engine.ingest(signals)
        })
    }

    pub(super) fn note_blind(&mut self, subject: &str) -> Result<()> {
        if self.store.fact::<Blind>(subject)?.is_none() {
            self.store
                .set_fact(subject, &Blind { subject: subject.to_owned(), since: self.now(), is_reported: false })?;
        }
        Ok(())
    }

    pub(super) fn note_sight(&mut self, subject: &str) -> Result<()> {
        self.atomically(|engine| {
            engine.store.clear_fact::<Blind>(subject)?;
            engine.end_trouble(
                &Signal::new(SignalKind::SENSOR_DEAD, Source::Daylily, subject, engine.now()),
                "it works again",
            )
        })
    }

    fn report_dead_sensors(&mut self) -> Result<()> {
        for blind in self.store.facts::<Blind>()? {
            let lasted = Period::between(blind.since, self.now());
            match self.senses.problems.get(&blind.subject) {
                None => self.note_sight(&blind.subject)?,
                Some(problem) if !blind.is_reported && lasted >= DEAD_AFTER => {
                    let text = format!("it has not been sensed for {}: {}", lasted.roughly(), problem.words);
                    let signal = Signal::new(SignalKind::SENSOR_DEAD, Source::Daylily, &blind.subject, self.now());
                    self.atomically(|engine| {
                        engine.store.set_fact(&blind.subject.clone(), &Blind { is_reported: true, ..blind })?;
                        engine.ingest([signal.with_text(&text)])
                    })?;
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}
