//! The sensor's hold on a command, which works even while the command's thread is stuck in a report.

use std::{
    io,
    process::ExitStatus,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use super::{StreamSource, pipes::Pipes, process::Process};

/// The sensor was dropped.
pub(super) struct Stopped;

#[derive(Default)]
pub(super) struct ProcessHandle {
    state: Mutex<State>,
    was_stopped: Condvar,
}

#[derive(Default)]
struct State {
    process: Option<Process>,
    is_stopped: bool,
}

impl ProcessHandle {
    pub fn spawn(&self, source: &StreamSource) -> Result<io::Result<Pipes>, Stopped> {
        let mut state = self.held()?;
        Ok(Process::spawn(source).map(|(process, pipes)| {
            state.process = Some(process);
            pipes
        }))
    }

    /// How the command ended, if it has. What it left running is then killed.
    pub fn outcome(&self) -> Result<Option<io::Result<ExitStatus>>, Stopped> {
        let mut state = self.held()?;
        Ok(state.process.as_mut().and_then(Process::outcome).inspect(|_| state.process = None))
    }

    pub fn pause(&self, length: Duration) -> Result<(), Stopped> {
        drop(self.was_stopped.wait_timeout_while(self.lock(), length, |state| !state.is_stopped));
        self.held().map(drop)
    }

    pub fn stop(&self) {
        *self.lock() = State { process: None, is_stopped: true };
        self.was_stopped.notify_all();
    }

    fn held(&self) -> Result<MutexGuard<'_, State>, Stopped> {
        Some(self.lock()).filter(|state| !state.is_stopped).ok_or(Stopped)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
