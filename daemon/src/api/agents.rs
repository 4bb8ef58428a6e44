//! What another agent may ask. Every answer may reach a model that Daylily did not choose.

use daylily_core::{
    id::{IncidentId, ProposalId, TaskId},
    procedure::ProcedureName,
    review::{Outcome, Verdict},
    task::Package,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A change to a copy of a procedure's live version.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    pub procedure: ProcedureName,
    /// The version that it was written for. Whole files would silently undo what a later one changed.
    pub version: Option<u32>,
    #[serde(default)]
    pub write: Vec<NewFile>,
    #[serde(default)]
    pub delete: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewFile {
    pub path: String,
    pub content: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewProcedure {
    pub name: ProcedureName,
    pub files: Vec<NewFile>,
}

/// The trial ran under grants that nobody has approved, so only the user sees what it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewProposal {
    pub proposal: ProposalId,
    /// `None` if it could not be tried.
    pub trial_succeeded: Option<bool>,
}

/// An agent's own word for who it is and for what its patch does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub agent: String,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenIncident {
    pub id: IncidentId,
    pub procedure: Option<ProcedureName>,
    pub since: Timestamp,
    pub count: u64,
    pub summary: String,
    pub missed_runs: usize,
    /// A repair that waits for the user already.
    pub repair: Option<ProposalId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentTask {
    pub incident: OpenIncident,
    pub package: Package,
    pub findings: Vec<String>,
    pub procedure: Option<LiveFiles>,
    pub failing_case: Option<SharedCase>,
    pub working_case: Option<SharedCase>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiveFiles {
    pub name: ProcedureName,
    pub version: u32,
    pub files: Vec<SharedFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedCase {
    pub task: TaskId,
    pub trigger: String,
    pub failure: Option<String>,
    pub broken_expectations: Vec<String>,
    pub input: Option<SharedFile>,
    pub stdout: String,
    pub stderr: String,
    pub changes: Vec<String>,
    /// How many came before those that are given.
    pub earlier_requests: usize,
    pub requests: Vec<SharedRequest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedRequest {
    pub request: SharedMessage,
    pub answer: SharedMessage,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedMessage {
    /// A method and an address; or a status, or why there is none.
    pub line: String,
    pub headers: Vec<String>,
    pub body: String,
    /// Why `body` is not the body as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// One case, run again with a patch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rerun {
    pub outcome: Outcome,
    pub details: Vec<String>,
    pub run: Option<SharedCase>,
    /// Why there is no more than the outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withheld: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedFile {
    pub path: String,
    pub content: Option<String>,
    /// Why `content` is missing, or is not the file as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PatchReport {
    pub verdict: Verdict,
    pub meaning: String,
    pub cases: Vec<TriedCase>,
    pub wider_grants: Vec<String>,
    /// Why no case has details.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withheld: Option<String>,
    /// It waits for the user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<ProposalId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TriedCase {
    pub task: TaskId,
    pub trigger: String,
    pub outcome: Outcome,
    pub details: Vec<String>,
}
