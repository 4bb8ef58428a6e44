pub use daylily_core::task::TaskStatus;
use daylily_core::{
    files::{Effect, Op, telling},
    id::TaskId,
    procedure::{Grants, ProcedureName},
    task::{Package, Task, TaskKind},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::CaseRow;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskRow {
    pub id: TaskId,
    pub kind: TaskKind,
    pub state: TaskStatus,
    pub procedure: Option<ProcedureName>,
    pub created_at: Timestamp,
    pub objective: String,
    /// Why it is waiting, or was cancelled.
    pub reason: Option<String>,
    /// For a delegated task: how many of its steps are done.
    pub progress: Option<String>,
}

impl From<&Task> for TaskRow {
    fn from(task: &Task) -> Self {
        Self {
            id: task.id,
            kind: task.kind(),
            state: task.state.into(),
            procedure: task.procedure().cloned(),
            created_at: task.created_at,
            objective: task.package.objective.clone(),
            progress: task.delegated().map(|delegated| delegated.progress()),
            reason: task.why_not_run().map(str::to_owned),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    #[serde(flatten)]
    pub row: TaskRow,
    pub package: Package,
    pub steps: Vec<TraceStep>,
    pub run: Option<RunReport>,
    /// From the journal.
    pub snapshots: Vec<daylily_core::snapshot::StateSnapshot>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunReport {
    /// `None` for a dry run or a trial, which is no task.
    pub task: Option<TaskId>,
    pub state: TaskStatus,
    pub stdout: String,
    pub stderr: String,
    /// What landed; in a dry run, what would.
    pub effects: Vec<EffectRow>,
    /// What it wrote that did not land.
    pub held_back: Vec<EffectRow>,
    pub requests: Vec<String>,
    pub notices: Vec<String>,
    /// Why it is not done.
    pub reasons: Vec<String>,
    pub remarks: Vec<String>,
    /// What it is waiting for the user to decide.
    pub approvals: Vec<daylily_core::id::ApprovalId>,
}

impl RunReport {
    pub fn is_done(&self) -> bool {
        self.state == TaskStatus::Done
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EffectRow {
    pub op: Op,
    pub path: String,
    /// For a change that is not on the disk to be looked at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl EffectRow {
    pub fn of(effects: &[Effect]) -> Vec<Self> {
        telling(effects).map(|effect| Self { op: effect.op(), path: effect.path.to_string(), diff: None }).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrialReport {
    pub run: RunReport,
    pub grants: Grants,
    /// What the trial added to procedure.toml.
    pub suggested: Vec<String>,
    /// The user agreed to a real run, and `run` is that one.
    pub was_real: bool,
    /// The hosts and sockets that it would have sent something to.
    pub unsent: Vec<String>,
    /// What it was refused and was not granted, each with what would allow it.
    pub denied: Vec<String>,
    pub protection: ProtectionLevel,
    /// Why it is not [`ProtectionLevel::Protected`].
    pub fallback: Option<String>,
}

impl TrialReport {
    /// Whether it waited for an answer that a trial cannot have.
    pub fn is_cut_short(&self) -> bool {
        !self.unsent.is_empty() && self.fallback.is_none()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProtectionLevel {
    /// Confined, with undo.
    Protected,
    ConfinedOnly,
    WatchedOnly,
}

impl std::fmt::Display for ProtectionLevel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Protected => "protected",
            Self::ConfinedOnly => "confined, no undo",
            Self::WatchedOnly => "watched only",
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TryReport {
    #[serde(flatten)]
    pub case: CaseRow,
    pub run: RunReport,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TraceStep {
    pub time: Timestamp,
    pub text: String,
}
