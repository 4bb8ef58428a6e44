//! What the journal keeps of each change of a task's state.

use daylily_signal_schema::Fingerprint;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    delegated::StepState,
    id::TaskId,
    run::{Failure, Limit},
    task::TaskStatus,
};

/// The state that a task or one of its steps has entered. It is stored as one word, and a word that both have is read
/// back as the task's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// A step is still running, and has got further.
    Progress,
    #[serde(untagged)]
    Task(TaskStatus),
    #[serde(untagged)]
    Step(StepState),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StateSnapshot {
    pub task: TaskId,
    /// `None` for the task as a whole.
    pub step: Option<String>,
    pub specialist: Option<String>,
    pub time: Timestamp,
    pub state: Phase,
    /// The machine's load for each core, in percent.
    pub cpu: u32,
    /// How much of the machine's memory is in use, in percent.
    pub memory: u32,
    pub network: NetworkUse,
    pub input: Fingerprint,
    /// Redacted.
    pub preview: String,
    pub error: Option<ErrorCode>,
    pub attempt: u8,
    /// Of the procedure, if it is one that runs.
    pub version: Option<u32>,
    pub daylily: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NetworkUse {
    Unused,
    /// Only the model was called.
    Model,
    ModelUnreachable,
    /// A request may have reached the outside world.
    Sent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    Exit,
    Killed,
    Check,
    Timeout,
    Limit,
    Overreach,
    Refused,
    Interrupted,
    Stalled,
    InputChanged,
    Model,
    OutcomeUnknown,
}

impl From<&Failure> for ErrorCode {
    fn from(failure: &Failure) -> Self {
        match failure {
            Failure::Exit(_) => Self::Exit,
            Failure::Killed(_) => Self::Killed,
            Failure::Check(_) | Failure::Unexpected(_) => Self::Check,
            Failure::Limit(Limit::Time(_)) => Self::Timeout,
            Failure::Limit(_) => Self::Limit,
            Failure::Overreach(_) => Self::Overreach,
            Failure::Refused(_) => Self::Refused,
            Failure::Interrupted => Self::Interrupted,
        }
    }
}

/// How one attempt at a step ended. Expected times and the planner's warnings come from these.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepEnd {
    #[serde(flatten)]
    pub snapshot: StateSnapshot,
    /// Redacted.
    pub instruction: String,
    pub took_ms: u64,
    pub peak_memory: u64,
    pub tokens: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stored_word_is_read_and_written_again() {
        for word in "queued pending waiting running progress paused done skipped failed cancelled".split(' ') {
            let phase: Phase = serde_json::from_value(word.into()).unwrap();
            assert_eq!(serde_json::to_value(phase).unwrap(), word);
        }
    }
}
