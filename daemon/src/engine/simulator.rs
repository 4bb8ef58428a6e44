//! The real engine on a clock that moves only when it is told to, with its caller in place of the sensors.
//!
//! Every method returns once the engine is idle, so work takes no time on that clock. The program that uses this must
//! hand over to [`crate::sandbox::supervise`] as `daylily` does.

use std::{
    path::Path,
    sync::{Arc, PoisonError},
    time::Duration,
};

use daylily_control::conversation::Conversation;
use daylily_core::{chat::Prompt, id::Id};
use daylily_perception::{
    context::Uptime,
    files::{Change, FileChange, FileReport},
    streams::StreamReport,
};
use daylily_signal_schema::Signal;
use daylily_store::Record;
use jiff::Timestamp;

use super::{Engine, Role, input::Input, sensing::Report, shared::Machine};
use crate::{
    Clock, Error, Home, Result,
    api::Request,
    reply::{AnyReply, Frame},
};

/// Without sensors, none is ever armed anew.
const GENERATION: u32 = 0;
/// This is how often a file that is settling is looked at, in real time.
const POLL: Duration = Duration::from_millis(50);

pub struct Simulator {
    engine: Engine,
    machine: Machine,
    /// This much time has passed since the last periodic check.
    since_check: Duration,
}

impl Simulator {
    /// Starts as a daemon does when the machine boots. Package logs and the boot id are read from below `root`.
    /// Nothing else may use the home meanwhile.
    pub fn boot(home: Home, root: &Path, now: Timestamp) -> Result<Self> {
        let machine = Machine { root: root.to_owned(), uptime: Arc::default() };
        let (engine, _) = Engine::start(home, Clock::stopped_at(now), Role::Simulation(machine.clone()))?;
        let mut simulator = Self { engine, machine, since_check: Duration::MAX };
        simulator.settle().map(|()| simulator)
    }

    /// The clock says `now`, after the machine has been awake and asleep for so long. It may have been set either way.
    /// What has become due is done once, and not at each moment in between.
    pub fn move_to(&mut self, now: Timestamp, awake: Duration, asleep: Duration) -> Result<()> {
        let mut uptime = self.machine.uptime.lock().unwrap_or_else(PoisonError::into_inner);
        *uptime = Uptime { total: uptime.total + awake + asleep, awake: uptime.awake + awake };
        drop(uptime);
        self.engine.cx.set_clock(Clock::stopped_at(now));
        self.since_check = self.since_check.saturating_add(awake + asleep);
        self.settle()
    }

    /// Takes signals as a sensor of logs or streams reports them.
    pub fn sense(&mut self, signals: Vec<Signal>) -> Result<()> {
        self.report(Report::Stream(StreamReport::Read(signals)))
    }

    /// Takes a file that was written, as the sensors of files report it.
    pub fn sense_file(&mut self, path: &Path, is_new: bool) -> Result<()> {
        let change = if is_new { Change::Created } else { Change::Modified };
        let report = FileReport::Changed(vec![FileChange { path: path.to_owned(), change }]);
        let report = if self.engine.parts.sensing.is_watched(path) {
            Report::Watched(report, Vec::new())
        } else {
            Report::Own(report)
        };
        self.report(report)
    }

    /// Takes in what `exec` or a hook has left in the home's spool.
    pub fn take_spool(&mut self) -> Result<()> {
        self.engine.parts.sensing.drain_spool()?;
        self.settle()
    }

    pub fn ask<R: Request>(&mut self, request: R) -> Result<R::Answer> {
        let (reply, frames) = AnyReply::channel();
        self.engine.handle(Input::Request(request.into(), reply))?;
        self.settle()?;
        let answer = frames.try_iter().find_map(|frame| if let Frame::Answer(it) = frame { Some(it) } else { None });
        let answer = answer.ok_or_else(|| Error::Failed("the engine is idle, and has not answered".into()))?;
        answer?.decode()
    }

    /// Returns the record with this number, whether or not it is still open.
    pub fn record<R: Record>(&self, number: u32) -> Result<Option<R>> {
        Ok(self.engine.cx.store.get(R::Id::from_number(number))?)
    }

    /// Returns what the coordinator would be sent with these words, if they were the day's first.
    pub fn frame(&self, words: &str) -> Result<Prompt> {
        self.engine.parts.coordinator.frame(words, &Conversation::default())
    }

    fn report(&mut self, report: Report) -> Result<()> {
        self.engine.parts.sensing.sensed(GENERATION, report)?;
        self.settle()
    }

    /// A daemon would outlive a fault and recover. Here it is an error, so that no figure hides it.
    fn settle(&mut self) -> Result<()> {
        let engine = &mut self.engine;
        loop {
            if engine.parts.sensing.set_check_due_by(self.since_check) {
                self.since_check = Duration::ZERO;
            }
            engine.parts.proposals.settle_edits();
            engine.do_due_work();
            if let Some(fault) = engine.cx.fault() {
                return Err(fault);
            }
            if engine.pool.is_empty() && engine.parts.triggers.next_settled().is_none() {
                return Ok(());
            }
            if let Ok(input) = engine.inputs.recv_timeout(POLL) {
                engine.handle(input)?;
            }
        }
    }
}
