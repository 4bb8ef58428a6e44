//! What `exec --name` says about a job that runs elsewhere.

use daylily_signal_schema::{Fingerprint, Signal};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{id::TaskId, units::Period};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobEvent {
    pub name: String,
    /// Tells this run from others of the same job.
    pub run: String,
    pub time: Timestamp,
    pub news: JobNews,
}

/// How a run has come out so far, be it a job's or a procedure's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEnding {
    Done,
    /// It was not as expected, and could not be held.
    Doubted,
    /// It waits for the user.
    Held,
    Failed,
    Undone,
    Cancelled,
    UnderWay,
}

/// How a job or a procedure is doing. The most urgent come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Failing,
    Waiting,
    Fine,
    Idle,
}

impl Health {
    /// By the latest run that was neither cancelled nor is under way. The runs are oldest first.
    pub fn after(runs: &[RunMark]) -> Self {
        let health = |run: &RunMark| match run.ending {
            RunEnding::UnderWay | RunEnding::Cancelled => None,
            RunEnding::Failed => Some(Self::Failing),
            RunEnding::Held | RunEnding::Doubted => Some(Self::Waiting),
            RunEnding::Done | RunEnding::Undone => Some(Self::Fine),
        };
        runs.iter().rev().find_map(health).unwrap_or(Self::Idle)
    }
}

/// One of the latest runs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RunMark {
    /// `None` for a job that runs elsewhere.
    pub task: Option<TaskId>,
    pub time: Timestamp,
    pub ending: RunEnding,
}

impl RunMark {
    pub const SHOWN: u32 = 20;
}

/// What a run was started with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub command: String,
    /// Each watched file with a hash of its content.
    pub configuration: Vec<(String, String)>,
}

impl Start {
    pub fn workload(&self) -> Fingerprint {
        Fingerprint::of(self.configuration.iter().map(|(_, hash)| hash.as_str()).chain([self.command.as_str()]))
    }

    pub fn change_from(&self, earlier: &Self) -> Option<String> {
        let edited = self
            .configuration
            .iter()
            .find(|(path, hash)| earlier.configuration.iter().any(|old| old.0 == *path && old.1 != *hash));
        let command = (self.command != earlier.command)
            .then(|| format!("its command changed from `{}` to `{}`", earlier.command, self.command));
        edited.map(|(path, _)| format!("{path} changed")).or(command)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobNews {
    Started(Start),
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
