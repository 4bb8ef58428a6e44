//! Following log files, and turning their errors and numbers into signals.
//!
//! One thread serves every source. File events only wake it: what is new is always decided by looking at the files.
//! A source's `Follower` holds a `Tail` for each of its files. A tail's bytes go through the parser that
//! streams use too.

mod bookmark;
mod follower;
mod lines;
#[doc(hidden)]
pub mod pattern;
mod tail;
#[cfg(test)]
mod tests;
mod watch;
mod worker;

use std::{
    io,
    path::PathBuf,
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver},
    },
    thread,
    time::{Duration, SystemTime},
};

use daylily_signal_schema::Signal;
use serde::{Deserialize, Serialize};

pub(crate) use self::bookmark::Bookmark;
use self::{watch::Waker, worker::Worker};
use crate::{Clock, Health, fingerprint::Learner};

/// How long a drop waits for the thread, which may be blocked in a report to the very thread that drops it.
const STOP_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct LogSource {
    /// Absolute. Any part may be a glob.
    pub path: PathBuf,
    /// Which lines are errors, in place of the default.
    pub errors: Option<regex::Regex>,
    /// Each named capture that holds a number is a sample of the series with that name.
    pub metrics: Vec<regex::Regex>,
}

/// Whatever lets one source resume.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    files: Vec<Bookmark>,
    /// A file that existed by this time may have been passed over, so what it holds is not news.
    horizon: Option<SystemTime>,
    learner: Learner,
}

#[derive(Debug)]
pub enum LogReport {
    /// Store the signals and the position together, and no error is lost or told twice.
    Read {
        source: PathBuf,
        signals: Vec<Signal>,
        position: Position,
    },
    Health(Health),
}

/// Follows logs until it is dropped.
pub struct LogSensor {
    _running: Option<Running>,
}

struct Running {
    waker: Arc<Waker>,
    /// Disconnects when the thread ends.
    ended: Mutex<Receiver<()>>,
}

impl LogSensor {
    /// Whatever is written after this returns will be read. `report` is called on the sensor's thread, and may block.
    pub fn start(
        sources: Vec<(LogSource, Option<Position>)>,
        clock: Clock,
        report: impl FnMut(LogReport) + Send + 'static,
    ) -> io::Result<Self> {
        if sources.is_empty() {
            return Ok(Self { _running: None });
        }
        let waker = Arc::new(Waker::default());
        let worker = Worker::arm(sources, clock, Arc::clone(&waker));
        let (alive, ended) = mpsc::channel();
        thread::Builder::new().name("logs".into()).spawn(move || {
            worker.run(report);
            drop(alive);
        })?;
        Ok(Self { _running: Some(Running { waker, ended: Mutex::new(ended) }) })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.waker.stop();
        if let Ok(ended) = self.ended.get_mut() {
            let _ = ended.recv_timeout(STOP_WAIT);
        }
    }
}
