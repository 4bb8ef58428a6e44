//! What happened to the machine: packages that changed, reboots, sleep, and a clock that was set.
//!
//! None of this is trouble. It is what an incident names as having changed just before. There is no thread: the
//! caller looks now and then, and stores the [`Memory`] together with the signals.

#[doc(hidden)]
pub mod entry;
mod packages;
mod system;
#[cfg(test)]
mod tests;
#[doc(hidden)]
pub mod version;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use daylily_signal_schema::Signal;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::system::Uptime;
use self::{
    packages::{LOGS, Progress},
    system::Boot,
};

/// The rest wait for the next look.
const MAX_PACKAGES_A_LOOK: usize = 2000;

/// What must outlast a restart. It stays the same while nothing happens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    boot: Option<Boot>,
    /// By the log's path below the root. A log that is not here has never been looked for.
    logs: BTreeMap<String, Progress>,
}

pub struct Context {
    root: PathBuf,
    uptime: Box<dyn Fn() -> Uptime + Send + Sync>,
    /// At the last look. It is not remembered, since a sleep between two distant looks cannot be dated.
    earlier: Option<(Uptime, Timestamp)>,
}

impl Context {
    /// `root` is `/`, except in tests.
    pub fn new(root: &Path) -> Self {
        Self::with_uptime(root, Uptime::now)
    }

    pub fn with_uptime(root: &Path, uptime: impl Fn() -> Uptime + Send + Sync + 'static) -> Self {
        Self { root: root.to_owned(), uptime: Box::new(uptime), earlier: None }
    }

    /// What has happened since the last look, oldest first. The first look ever finds nothing.
    pub fn look(&mut self, memory: &mut Memory, now: Timestamp) -> Vec<Signal> {
        let mut signals = Vec::new();
        for log in LOGS {
            log.read(&self.root, &mut memory.logs, now, &mut signals);
        }
        let uptime = (self.uptime)();
        if let Some(boot) = Boot::read(&self.root) {
            signals.extend(memory.boot.as_ref().and_then(|earlier| boot.news(earlier, uptime, now)));
            memory.boot = Some(boot);
        }
        if let Some(earlier) = self.earlier.replace((uptime, now)) {
            signals.extend(uptime.sleep_since(earlier.0, now).into_iter().flatten());
            signals.extend(uptime.clock_set_since(earlier, now));
        }
        signals.sort_by_key(|signal| signal.time);
        signals
    }
}
