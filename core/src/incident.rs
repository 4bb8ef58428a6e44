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

    pub fn latest_text(&self) -> &str {
        self.evidence.last().map_or("", |signal| &signal.text)
    }
}
