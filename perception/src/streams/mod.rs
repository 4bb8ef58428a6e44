//! Following what commands print, such as `journalctl -f`.
//!
//! Each source has a thread, its `supervisor`, which starts the command's `process`, reads its `pipes` with the parser
//! that logs use, leaves out the `backlog` that was told before, and starts the command again when it ends.

mod backlog;
mod handle;
mod pipes;
mod process;
mod supervisor;
#[cfg(test)]
mod tests;

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use daylily_signal_schema::Signal;
use regex::Regex;

use self::{
    handle::ProcessHandle,
    supervisor::{Pace, Supervisor},
};
use crate::{Clock, Health};

#[derive(Clone, Debug)]
pub struct StreamSource {
    /// For `/bin/sh -c`.
    pub command: String,
    /// Which lines are errors, in place of the default.
    pub errors: Option<Regex>,
    /// Each named capture that holds a number is a sample of the series with that name.
    pub metrics: Vec<Regex>,
    /// Removed from the command's environment.
    pub hidden_variables: Vec<String>,
}

#[derive(Debug)]
pub enum StreamReport {
    Read(Vec<Signal>),
    /// The subject is the command.
    Health(Health),
}

/// Keeps its commands running until it is dropped. Dropping kills them, and does not wait for a report under way.
pub struct StreamSensor {
    handles: Vec<Arc<ProcessHandle>>,
}

impl StreamSensor {
    /// `report` is called on the sensor's threads, one at a time, and may block.
    pub fn start(
        sources: Vec<StreamSource>,
        clock: Clock,
        report: impl FnMut(StreamReport) + Send + 'static,
    ) -> io::Result<Self> {
        Self::start_at(Pace::REAL, sources, clock, report)
    }

    fn start_at(
        pace: Pace,
        sources: Vec<StreamSource>,
        clock: Clock,
        report: impl FnMut(StreamReport) + Send + 'static,
    ) -> io::Result<Self> {
        let report = Arc::new(Mutex::new(report));
        // If one cannot be started, dropping this ends those before it.
        let mut sensor = Self { handles: Vec::new() };
        for source in sources {
            let (handle, report) = (Arc::new(ProcessHandle::default()), Arc::clone(&report));
            let report = move |news| report.lock().unwrap_or_else(PoisonError::into_inner)(news);
            let supervisor = Supervisor::new(source, pace, Arc::clone(&handle), Arc::clone(&clock), report);
            thread::Builder::new().name("stream".into()).spawn(move || supervisor.run())?;
            sensor.handles.push(handle);
        }
        Ok(sensor)
    }
}

impl Drop for StreamSensor {
    fn drop(&mut self) {
        self.handles.iter().for_each(|handle| handle.stop());
    }
}
