//! What waits for the user's decision.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    files::{BlobId, Move},
    id::{ApprovalId, IncidentId, NoticeId, ProposalId, QuestionId, ReviewId, TaskId},
    preferences::Question,
    procedure::{Bundle, ProcedureName},
    run::{Exchange, Observation},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Pending,
    Approved,
    Rejected,
    /// It was overtaken by events before the user decided.
    Withdrawn,
}

impl Decision {
    /// An incident that was closed counts as withdrawn, which nobody would call it.
    pub fn in_hindsight(self) -> String {
        if self == Self::Withdrawn { "settled".to_owned() } else { self.to_string() }
    }
}

/// The user's answer to an item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Approve {
        accept_changes: bool,
    },
    /// Only these steps of a plan, and those that they need.
    ApproveSteps(Vec<String>),
    Reject {
        reason: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RulingKind {
    Approval,
    Rejection,
}

impl Ruling {
    pub fn kind(&self) -> RulingKind {
        if matches!(self, Self::Reject { .. }) { RulingKind::Rejection } else { RulingKind::Approval }
    }
}

/// A change that is not live yet, with its replay results.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub id: ProposalId,
    pub procedure: ProcedureName,
    pub made_at: Timestamp,
    pub change: Change,
    /// The live version that it was replayed against.
    pub base: Option<u32>,
    pub cases: Vec<CaseResult>,
    pub verdict: Verdict,
    /// An approved test against the live service, and what it exchanged.
    pub proof: Option<Proof>,
    pub decision: Decision,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub bundle: Bundle,
    pub author: Author,
    /// Why it is proposed: a sentence, then the evidence.
    pub reasons: Vec<String>,
    /// Moves that it follows, which replay applies to the old cases.
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    User,
    Repair(IncidentId),
    /// For a trigger folder that has moved, which opens no incident because nothing fails.
    TriggerRepair,
    /// For a file that the trigger's pattern has missed, and that came at this time.
    PatternRepair {
        since: Timestamp,
    },
    /// Daylily's own model on request, or another agent.
    Model,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    pub task: TaskId,
    /// The content of the trigger file that it was made with.
    pub input: Option<BlobId>,
    pub exchanges: Vec<Exchange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseResult {
    pub task: TaskId,
    pub trigger: String,
    pub outcome: Outcome,
    /// What differs, or why nothing can be said.
    pub details: Vec<String>,
    /// It failed before and fails for the same reason.
    pub fails_as_before: bool,
    /// Both versions fail, but not with the same status, output or requests.
    pub fails_differently: bool,
    /// Only the live service can tell whether it works now.
    pub needs_service: bool,
    /// What the proposal did. It becomes the case's expectation on approval.
    pub observation: Option<Observation>,
}

impl CaseResult {
    /// A result that counts for nothing until a replay says otherwise.
    pub fn new(task: TaskId, trigger: String) -> Self {
        let (outcome, details) = (Outcome::Unreplayable, Vec::new());
        Self {
            task,
            trigger,
            outcome,
            details,
            fails_as_before: false,
            fails_differently: false,
            needs_service: false,
            observation: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Same,
    Changed,
    Broken,
    Fixed,
    StillFailing,
    Unreplayable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Regressed,
    Unproven,
    Untested,
}

impl Verdict {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Passed => "of the past runs that were replayed, none that worked comes out differently",
            Self::Regressed => "a past run that worked comes out differently, or fails",
            Self::Unproven => "the failure that it is for still fails in replay",
            Self::Untested => "no past run could be replayed",
        }
    }

    /// Judges replay results. `targets` are the failures that the change is for.
    pub fn of(cases: &[CaseResult], targets: &[TaskId]) -> Self {
        let any = |outcome| cases.iter().any(|case| case.outcome == outcome);
        let mut targeted = cases.iter().filter(|case| targets.contains(&case.task));
        // A target that now fails for a new reason, beside one that is fixed, has a second fault of its own.
        let is_unproven =
            |case: &CaseResult| case.outcome == Outcome::StillFailing && (case.fails_as_before || !any(Outcome::Fixed));
        if any(Outcome::Changed) || any(Outcome::Broken) {
            Self::Regressed
        } else if targeted.any(is_unproven) {
            Self::Unproven
        } else if any(Outcome::Same) || any(Outcome::Fixed) {
            Self::Passed
        } else if any(Outcome::StillFailing) {
            Self::Unproven
        } else {
            Self::Untested
        }
    }
}

/// One action that Daylily will not take unasked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub id: ApprovalId,
    /// A procedure's name, or "task" and an id.
    #[serde(alias = "procedure")]
    pub subject: String,
    pub asked_at: Timestamp,
    pub action: Action,
    /// The question, then what the user needs in order to answer it.
    pub reasons: Vec<String>,
    #[serde(default)]
    pub new_grants: Vec<String>,
    pub decision: Decision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Land a run's result over what is on disk now.
    Land(TaskId),
    /// Do again a run that may already have had an effect.
    Rerun(TaskId),
    /// Run a proposal on one failed case against the live service.
    Prove(ProposalId, TaskId),
    /// Replay a proposed skill, which calls the model. The task is its latest case.
    ReplaySkill(ProposalId, TaskId),
    /// Start a run whose effects cannot be held back.
    Start(TaskId),
    /// Land staged changes, if the disk is still as they expect.
    Apply(TaskId),
    /// Take a run that is not as expected for a good one.
    Accept(TaskId),
    /// Carry out a delegated task's plan, with its grants.
    Plan(TaskId),
    /// Carry out what the step at this place has asked to.
    Act(TaskId, usize),
}

impl Action {
    pub fn task(self) -> TaskId {
        match self {
            Self::Land(task) | Self::Rerun(task) | Self::Start(task) | Self::Apply(task) | Self::Plan(task) => task,
            Self::Prove(_, task) | Self::ReplaySkill(_, task) | Self::Act(task, _) | Self::Accept(task) => task,
        }
    }

    /// The proposal that it would test.
    pub fn proposal(self) -> Option<ProposalId> {
        match self {
            Self::Prove(proposal, _) | Self::ReplaySkill(proposal, _) => Some(proposal),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreferenceQuestion {
    pub id: QuestionId,
    pub asked_at: Timestamp,
    pub question: Question,
    pub decision: Decision,
}

/// Something that the user is told once, and need not answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    pub id: NoticeId,
    pub time: Timestamp,
    pub subject: String,
    pub text: String,
    /// The tasks that it tells of. `None` in a notice that was stored without them, where only its words can tell.
    #[serde(default)]
    pub tasks: Option<Vec<TaskId>>,
    /// What a channel that takes replies offers to decide.
    #[serde(default)]
    pub item: Option<ReviewId>,
    /// It answers a reply, and is listed nowhere.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_answer: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_code: bool,
    /// A preference keeps it from being delivered.
    #[serde(default)]
    pub is_muted: bool,
    /// The channels that it has yet to reach.
    #[serde(default)]
    pub undelivered: Vec<Delivery>,
    #[serde(default)]
    pub is_given_up: bool,
}

impl Notice {
    pub fn is_due_by(&self, channel: daylily_signal_schema::Fingerprint) -> bool {
        self.undelivered.iter().any(|delivery| delivery.channel == channel)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub channel: daylily_signal_schema::Fingerprint,
    pub due: Timestamp,
    pub attempts: u32,
    pub problem: Option<String>,
}

macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_serialized!(
    Decision,
    RulingKind,
    Outcome,
    Verdict,
    crate::task::TaskKind,
    crate::task::TaskStatus,
    crate::delegated::StepState,
    crate::preferences::NoteKind
);
