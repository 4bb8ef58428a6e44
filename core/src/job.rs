//! What `exec --name` says about a job that runs elsewhere.

use daylily_signal_schema::Signal;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::units::Period;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobEvent {
    pub name: String,
    /// Tells this run from others of the same job.
    pub run: String,
    pub time: Timestamp,
    pub news: JobNews,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobNews {
    Started {
        command: String,
    },
    /// `is_by_default` if the user set no limit, so that the job's past may excuse it.
    Stalled {
        quiet: Period,
        is_by_default: bool,
    },
    Resumed,
    Succeeded {
        /// Bytes, to its output and to files alike.
        written: Option<u64>,
    },
    Failed(Signal),
    /// The user stopped it.
    Abandoned,
}
