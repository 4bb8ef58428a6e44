//! The real engine on a clock that moves only when it is told to, with its caller in place of the sensors.
//!
//! Every method returns once the engine is idle, so work takes no time on that clock. The program that uses this must
//! hand over to [`crate::sandbox::supervise`] as `daylily` does.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use daylily_control::conversation::Conversation;
use daylily_core::{chat::Prompt, id::Id};
use daylily_perception::{
    context::{Context, Uptime},
    files::{Change, FileChange, FileReport},
    streams::StreamReport,
};
use daylily_signal_schema::Signal;
use daylily_store::Record;
use jiff::Timestamp;

use super::{Engine, Event, Role, perceiving::Report};
use crate::{
    Clock, Error, Home, Result,
    api::Request,
    reply::{AnyReply, Frame},
};

/// Without sensors, none is ever armed anew.
const GENERATION: u32 = 0;
/// How often a file that is settling is looked at, in real time.
const GLANCE: Duration = Duration::from_millis(50);

/// What the patrol sees of the machine.
#[derive(Clone)]
pub struct Machine {
    root: PathBuf,
    uptime: Arc<Mutex<Uptime>>,
}

impl Machine {
    pub(super) fn context(&self) -> Context {
        let uptime = self.uptime.clone();
        Context::with_uptime(&self.root, move || *uptime.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub struct Simulator {
    engine: Engine,
    machine: Machine,
    /// Time awake since the last patrol.
    unpatrolled: Duration,
}

impl Simulator {
    /// Starts as a daemon does when the machine boots. Package logs and the boot id are read from below `root`.
    /// Nothing else may use the home meanwhile.
    pub fn boot(home: Home, root: &Path, now: Timestamp) -> Result<Self> {
        let machine = Machine { root: root.to_owned(), uptime: Arc::default() };
        let (engine, _) = Engine::start(home, Clock::stopped_at(now), Role::Simulation(machine.clone()))?;
        let mut simulator = Self { engine, machine, unpatrolled: Duration::MAX };
        simulator.settle().map(|()| simulator)
    }

    /// The clock says `now`, after the machine has been awake and asleep for so long. It may have been set either way.
    /// What has become due is done once, and not at each moment in between.
    pub fn move_to(&mut self, now: Timestamp, awake: Duration, asleep: Duration) -> Result<()> {
        let mut uptime = self.machine.uptime.lock().unwrap_or_else(PoisonError::into_inner);
        *uptime = Uptime { total: uptime.total + awake + asleep, awake: uptime.awake + awake };
        drop(uptime);
        self.engine.clock = Clock::stopped_at(now);
        self.unpatrolled = self.unpatrolled.saturating_add(awake + asleep);
        self.settle()
    }

    /// As a sensor of logs or streams reports them.
    pub fn sense(&mut self, signals: Vec<Signal>) -> Result<()> {
        self.take(Event::Sensed(GENERATION, Report::Stream(StreamReport::Read(signals))))
    }

    /// As the sensors of files report one that was written.
    pub fn sense_file(&mut self, path: &Path, is_new: bool) -> Result<()> {
        let change = if is_new { Change::Created } else { Change::Modified };
        let report = FileReport::Changed(vec![FileChange { path: path.to_owned(), change }]);
        let report =
            if self.engine.is_watched(path) { Report::Watched(report, Vec::new()) } else { Report::Own(report) };
        self.take(Event::Sensed(GENERATION, report))
    }

    /// As when `exec` or a hook has left something in the home's spool.
    pub fn take_spool(&mut self) -> Result<()> {
        self.engine.drain_spool()?;
        self.settle()
    }

    pub fn ask<R: Request>(&mut self, request: R) -> Result<R::Answer> {
        let (reply, frames) = AnyReply::channel();
        self.take(Event::Request(request.into(), reply))?;
        let answer = frames.try_iter().find_map(|frame| if let Frame::Answer(it) = frame { Some(it) } else { None });
        let answer = answer.ok_or_else(|| Error::Failed("the engine is idle, and has not answered".into()))?;
        answer?.decode()
    }

    /// The record with this number, whether or not it is still open.
    pub fn record<R: Record>(&self, number: u32) -> Result<Option<R>> {
        Ok(self.engine.store.get(R::Id::from_number(number))?)
    }

    /// What the coordinator would be sent with these words, if they were the day's first.
    pub fn frame(&self, words: &str) -> Result<Prompt> {
        self.engine.frame(words, &Conversation::default())
    }

    fn take(&mut self, event: Event) -> Result<()> {
        self.engine.handle(event)?;
        self.settle()
    }

    /// A daemon would outlive trouble and recover. Here it is an error, so that no figure hides it.
    fn settle(&mut self) -> Result<()> {
        let engine = &mut self.engine;
        loop {
            if engine.patrol.set_due_by(self.unpatrolled) {
                self.unpatrolled = Duration::ZERO;
            }
            engine.replays.settle_edits();
            engine.keep_up();
            if let Some((trouble, _)) = &engine.trouble {
                return Err(trouble.clone());
            }
            if engine.workers.is_empty() && engine.workers.untethered == 0 && engine.arrivals.next_due().is_none() {
                return Ok(());
            }
            if let Ok(event) = engine.inbox.recv_timeout(GLANCE) {
                engine.handle(event)?;
            }
        }
    }
}
