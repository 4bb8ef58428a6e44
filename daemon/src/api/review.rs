use daylily_core::{
    id::{ReviewId, TaskId},
    review::{CaseResult, Decision, Outcome, Verdict},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReviewItem {
    pub id: ReviewId,
    pub kind: ReviewKind,
    pub subject: String,
    pub state: Decision,
    pub time: Timestamp,
    pub title: String,
    /// The evidence.
    pub reasons: Vec<String>,
    pub verdict: Option<Verdict>,
    pub cases: Vec<CaseRow>,
    /// What it may do that the live version may not.
    pub wider_grants: Vec<String>,
    /// Code that it runs from outside its folder, where a change is not reviewed.
    pub unversioned: Vec<String>,
    /// A unified diff.
    pub diff: Option<String>,
    /// For an incident: the runs whose work is not done.
    pub missed: Vec<TaskId>,
    /// It can also be narrowed, or sent back with a reason.
    pub is_plan: bool,
    /// The decisions that the engine takes for it now. Empty once it is decided.
    pub choices: Vec<Choice>,
    /// Why it cannot be approved now, if it waits and cannot.
    pub objection: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Approve,
    /// Approve, although past runs or incidents would come out differently.
    AcceptChanges,
    /// Approve only some steps of a plan.
    ApproveSteps,
    Reject,
    RejectWithReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewKind {
    Procedure,
    Rule,
    Baseline,
    Preference,
    Approval,
    Incident,
}

impl ReviewKind {
    /// What was replayed, as a heading.
    pub fn replayed_on(self) -> &'static str {
        if self == Self::Procedure { "Replayed on past runs" } else { "Replayed on past incidents" }
    }

    pub fn meaning_of(self, verdict: Verdict) -> &'static str {
        match verdict {
            _ if self == Self::Procedure => verdict.meaning(),
            Verdict::Regressed => "an incident that was real would have been missed",
            Verdict::Untested => "there is no past incident to replay it on",
            Verdict::Passed | Verdict::Unproven => "the incidents that were real are still caught",
        }
    }
}

impl std::fmt::Display for ReviewKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseRow {
    pub task: TaskId,
    pub outcome: Outcome,
    /// For `still_failing`: not as the live version does.
    pub fails_differently: bool,
    pub trigger: String,
    pub details: Vec<String>,
}

impl From<&CaseResult> for CaseRow {
    fn from(case: &CaseResult) -> Self {
        Self {
            task: case.task,
            outcome: case.outcome,
            fails_differently: case.fails_differently,
            trigger: case.trigger.clone(),
            details: case.details.clone(),
        }
    }
}
