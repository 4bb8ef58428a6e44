//! The engine outlives a full disk or a locked store. It says so, and recovers once that has passed.

use std::time::{Duration, Instant};

use daylily_core::words::visible;

use super::{Context, Event};
use crate::{Error, Result};

const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(5);

pub(super) struct Fault {
    error: Error,
    recover_at: Instant,
}

impl Context {
    /// Takes the result of work that nobody is waiting for. If it failed, a recovery becomes due.
    pub fn note_fault(&self, result: Result<()>) {
        let Err(error) = result else { return };
        let known = self.fault.take();
        if known.as_ref().is_none_or(|known| known.error != error) {
            tracing::error!("{}", visible(&error.to_string()));
        }
        let recover_at = known.map_or_else(|| Instant::now() + PAUSE_AFTER_FAULT, |known| known.recover_at);
        self.fault.replace(Some(Fault { error, recover_at }));
        // The recovery that is now due also covers a listener that fails.
        let _ = self.announce(Event::Faulted);
    }

    /// Returns what failed last, until the engine has recovered.
    pub fn fault(&self) -> Option<Error> {
        self.fault.borrow().as_ref().map(|fault| fault.error.clone())
    }

    pub fn recovery_due(&self) -> Option<Instant> {
        self.fault.borrow().as_ref().map(|fault| fault.recover_at)
    }

    /// Returns whether it is time to recover.
    pub fn clear_fault_if_due(&self) -> bool {
        self.fault.borrow_mut().take_if(|fault| fault.recover_at <= Instant::now()).is_some()
    }
}
