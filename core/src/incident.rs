//! Incidents: signals that belong together.

use daylily_signal_schema::Signal;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    id::{IncidentId, TaskId},
    procedure::ProcedureName,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Incident {
    pub id: IncidentId,
    /// What its signals have in common. No two open incidents have the same key.
    pub key: IncidentKey,
    pub since: Timestamp,
    pub opened_at: Timestamp,
    pub count: u64,
    /// The first signal, and the latest few.
    pub evidence: Vec<Signal>,
    pub procedure: Option<ProcedureName>,
    /// The failed runs whose work is still not done, oldest first.
    pub missed: Vec<TaskId>,
    pub investigation: Option<Investigation>,
    pub findings: Vec<String>,
    /// Why it was closed, once it is.
    pub closed: Option<String>,
    #[serde(default)]
    pub closed_at: Option<Timestamp>,
    /// The user closed it as being of no interest.
    #[serde(default)]
    pub is_dismissed: bool,
    /// What other sensors saw of the same trouble.
    #[serde(default)]
    pub joined: Vec<RelatedSignals>,
    /// Its own signals have ended, and it is open only for what has joined it.
    #[serde(default)]
    pub has_passed: bool,
    /// What changed just before, and what ended it the last time.
    #[serde(default)]
    pub context: Vec<String>,
    /// Whether the first line of `context` names its likely cause.
    #[serde(default)]
    pub has_cause: bool,
    #[serde(default)]
    pub response: Response,
    /// The task in which a model tried to repair it.
    #[serde(default)]
    pub model_repair: Option<TaskId>,
}

/// Alike signals that have joined an incident of another sensor's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RelatedSignals {
    pub key: IncidentKey,
    pub count: u64,
    pub latest: Signal,
    pub has_passed: bool,
}

/// How far Daylily goes about something, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Watch,
    /// Look into it, and leave the result in review without a notice.
    Prepare,
    #[default]
    Ask,
    /// Do what is low-risk and can be undone, and say so.
    Act,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IncidentKey(pub String);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Investigation {
    pub task: TaskId,
    pub started_at: Timestamp,
}

impl Incident {
    pub fn subject(&self) -> &str {
        self.evidence.first().map_or("", |signal| &signal.subject)
    }

    /// The latest signal of each sort in it, its own first.
    pub fn latest_signals(&self) -> impl Iterator<Item = &Signal> {
        self.evidence.last().into_iter().chain(self.joined.iter().map(|related| &related.latest))
    }

    pub fn latest_text(&self) -> &str {
        self.evidence.last().map_or("", |signal| &signal.text)
    }
}
