use daylily_core::{
    id::{ReviewId, TaskId},
    review::{CaseResult, Decision, Outcome, Verdict},
    run::Observation,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::RunReport;
pub use crate::engine::ReviewKind;

/// All that a face needs in order to show an item and to offer its decisions, whatever its kind.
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
    /// The files that it would delete in a past run, and that the run itself left alone.
    #[serde(default)]
    pub losses: Vec<String>,
    /// For a new procedure: its trial, if this content has had one.
    #[serde(default)]
    pub tried: Option<Tried>,
    /// A unified diff.
    pub diff: Option<String>,
    /// For a result: how the run looks beside a usual one.
    pub side_by_side: Option<SideBySide>,
    /// For an incident: the runs whose work is not done.
    pub missed: Vec<TaskId>,
    /// It can also be narrowed, or sent back with a reason.
    pub is_plan: bool,
    /// The steps of a plan. They are also the last of `reasons`.
    pub steps: Vec<StepRow>,
    /// The decisions that the engine takes for it now. Empty once it is decided.
    pub choices: Vec<Choice>,
    /// Why it cannot be approved now, if it waits and cannot.
    pub objection: Option<String>,
    /// It reports something that went wrong, and proposes nothing. It stands out, and comes after the proposals.
    pub is_trouble: bool,
    pub wording: Wording,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tried {
    pub outcome: TrialOutcome,
    /// `None` in a list of items, and where the item's reasons tell what it did.
    pub run: Option<RunReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialOutcome {
    Worked,
    Failed,
    /// It failed after a request that a trial does not send, which need not be its own fault.
    Unfinished,
}

impl TrialOutcome {
    pub fn of(seen: &Observation) -> Self {
        match seen.succeeded() {
            true => Self::Worked,
            false if seen.exchanges.iter().all(|exchange| exchange.sent) => Self::Failed,
            false => Self::Unfinished,
        }
    }
}

impl std::fmt::Display for TrialOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("trial ").and_then(|()| self.serialize(f))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SideBySide {
    pub this: TaskId,
    pub usual: TaskId,
    pub pairs: Vec<SamplePair>,
}

/// The first lines of one input or result, in both runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SamplePair {
    pub label: String,
    pub this: Vec<String>,
    pub usual: Vec<String>,
}

/// The words and the layout in which kinds of item differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wording {
    /// What such an item is called, as in "Proposal".
    pub name: String,
    /// The subject is left out of lists where the title repeats it.
    pub shows_subject: bool,
    /// How many of the reasons a card shows, if not all.
    pub reasons_on_card: Option<usize>,
    /// The words of a link from the card to a fuller view.
    pub more: Option<String>,
    /// The heading above the cases.
    pub replayed_on: String,
    pub verdict_meaning: String,
    /// What the user is asked, without its question mark.
    pub question: String,
    pub approve: Label,
    pub reject: Label,
    /// `None` if a rejection takes no reason.
    pub reject_with_reason: Option<Label>,
    pub hints: Hints,
}

impl Wording {
    /// Returns the usual words, for an item that is approved or rejected and has no cases.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            shows_subject: true,
            reasons_on_card: None,
            more: None,
            replayed_on: String::new(),
            verdict_meaning: String::new(),
            question: "Approve".to_owned(),
            approve: Label::new("Approve", "approve"),
            reject: Label::new("Reject", "reject"),
            reject_with_reason: None,
            hints: Hints::default(),
        }
    }
}

/// The words for one decision.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    /// They stand on its button, or in its empty box.
    pub control: String,
    /// They explain its key.
    pub help: String,
}

impl Label {
    pub fn new(control: &str, help: &str) -> Self {
        Self { control: control.to_owned(), help: help.to_owned() }
    }
}

/// What to type next, where the usual `approve` and `reject` would not say enough.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hints {
    pub if_open: Option<String>,
    /// This is for an item that waits and has an objection.
    pub if_blocked: Option<String>,
    pub if_decided: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepRow {
    /// `None` once the step can no longer be chosen.
    pub id: Option<String>,
    pub text: String,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseRow {
    pub task: TaskId,
    pub outcome: Outcome,
    /// For `still_failing`: not as the live version does.
    pub fails_differently: bool,
    pub trigger: String,
    pub details: Vec<String>,
    /// These two say in a word or two how it went without the change, and how it goes with it.
    pub before: String,
    pub after: String,
}

impl From<&CaseResult> for CaseRow {
    fn from(case: &CaseResult) -> Self {
        let (before, after) = match case.outcome {
            Outcome::Same => ("worked", "the same"),
            Outcome::Changed => ("worked", "differs"),
            Outcome::Broken => ("worked", "fails"),
            Outcome::Fixed => ("failed", "works"),
            Outcome::StillFailing if case.fails_differently => ("failed", "fails differently"),
            Outcome::StillFailing => ("failed", "still fails"),
            Outcome::Unreplayable => ("unknown", "not checked"),
        };
        Self {
            task: case.task,
            outcome: case.outcome,
            fails_differently: case.fails_differently,
            trigger: case.trigger.clone(),
            details: case.details.clone(),
            before: before.to_owned(),
            after: after.to_owned(),
        }
    }
}
