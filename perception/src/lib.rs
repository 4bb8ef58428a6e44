//! Sensors, fingerprint learning and detectors.
//!
//! Each sensor runs on a thread of its own and hands what it sees to a callback. Sensors decide nothing and store
//! nothing: what must outlast a restart travels with the report, so that it commits together with the signals.
//! A sensor that cannot work says so through [`Health`] and keeps trying, and the others go on.

pub mod context;
pub mod detector;
pub mod files;
pub mod fingerprint;
pub mod logs;
pub mod metrics;
#[doc(hidden)]
pub mod output;
pub mod profile;
pub mod streams;
mod watcher;

use std::sync::Arc;

/// The engine's clock, which need not be the system's.
pub type Clock = Arc<dyn Fn() -> jiff::Timestamp + Send + Sync>;

/// A change in whether a sensor can do its job. Sent on changes only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    /// What is being sensed: a path, a command, or "system metrics".
    pub subject: String,
    /// The cause and the fix, in words for the user. `None` when the sensor has recovered.
    pub problem: Option<String>,
    /// The problem only makes it slower, as when it has to poll.
    pub still_senses: bool,
}
