//! Delegated tasks: what the coordinator has delegated, as steps with contracts.

use std::{collections::BTreeSet, fmt};

use daylily_signal_schema::Fingerprint;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::{
    config::TaskGrants,
    files::{Effect, UserPath, merged},
    id::{IncidentId, TaskId},
    preferences::Terms,
    procedure::ProcedureName,
    units::Period,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DelegatedTask {
    /// The user's own words, and their follow-ups.
    pub instructions: Vec<String>,
    /// Of the latest instruction.
    pub fingerprint: Fingerprint,
    /// What the user has granted this delegated task, besides what is in the configuration.
    pub granted: TaskGrants,
    #[serde(default)]
    pub terms: Terms,
    /// The addresses that the user typed, and so has granted.
    pub typed: Vec<Url>,
    /// It had failed with changes staged, so the user sees them before they land.
    pub has_leftovers: bool,
    /// The untrusted sources that were read before its plan was made, or since.
    pub sources: BTreeSet<String>,
    /// Each comes after those that it depends on.
    pub steps: Vec<PlanStep>,
    /// The plan needs no approval, or has it.
    pub is_cleared: bool,
    /// The staged changes that the user has approved, by their fingerprint.
    pub may_land: Option<Fingerprint>,
    /// It pauses when the steps that are running have ended.
    pub is_pausing: bool,
    /// No step starts before this, because the model is out of reach.
    pub rests_until: Option<jiff::Timestamp>,
}

/// What a step must declare in order to be scheduled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub id: String,
    pub specialist: String,
    pub instruction: String,
    pub grants: TaskGrants,
    pub timeout: Period,
    pub after: Vec<String>,
    pub check: Check,
    pub fallback: Fallback,
    /// For the procedure specialist.
    pub run: Option<(ProcedureName, Option<UserPath>)>,
}

/// What the daemon must observe, besides a specialist whose tools succeeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Reported,
    Changed,
    /// It must exit with status 0 on the staged result.
    Command(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fallback {
    Stop,
    Skip,
    Retry,
    Instead(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanStep {
    pub declared: Declaration,
    pub state: StepState,
    pub attempt: u8,
    /// Its first way failed, and this is its fallback.
    pub has_fallen_back: bool,
    /// The specialist's own account, which is only a claim.
    pub report: String,
    /// What the daemon saw go wrong, even if the step succeeded in the end.
    pub faults: Vec<String>,
    /// Relative to what the steps that finished before it left.
    pub effects: Vec<Effect>,
    /// Its place among the steps that have finished.
    pub finished_as: usize,
    pub is_landed: bool,
    /// What it had landed was taken back.
    #[serde(default)]
    pub is_undone: bool,
    /// The user left it out of the plan.
    pub is_declined: bool,
    /// It was over before the latest follow-up.
    pub is_history: bool,
    /// Requests that needed no approval.
    pub requests: Vec<String>,
    pub acts: Vec<Act>,
    /// The procedure's run that it started.
    pub run: Option<TaskId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Pending,
    Running,
    /// For the user's approval of one of its acts.
    Waiting,
    Done,
    Skipped,
    Failed,
}

/// An action outside the sandbox that waits for, or has had, its own approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Act {
    pub action: ExternalAction,
    pub state: ActState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExternalAction {
    Fetch(Url),
    Tool { server: String, tool: String, arguments: Value },
    Run(ProcedureName, Option<UserPath>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActState {
    Asked,
    Approved,
    /// Stored before it leaves. If it stays so, its outcome is unknown.
    Sent,
    Answered {
        text: String,
        is_error: bool,
    },
}

impl PlanStep {
    pub fn new(declared: Declaration) -> Self {
        Self {
            declared,
            state: StepState::Pending,
            attempt: 0,
            has_fallen_back: false,
            report: String::new(),
            faults: Vec::new(),
            effects: Vec::new(),
            finished_as: 0,
            is_landed: false,
            is_undone: false,
            is_declined: false,
            is_history: false,
            requests: Vec::new(),
            acts: Vec::new(),
            run: None,
        }
    }

    pub fn instruction(&self) -> &str {
        match &self.declared.fallback {
            Fallback::Instead(other) if self.has_fallen_back => other,
            _ => &self.declared.instruction,
        }
    }

    /// The approved actions that were carried out, or may have been.
    pub fn performed(&self) -> impl Iterator<Item = String> {
        self.acts.iter().filter(|act| !matches!(act.action, ExternalAction::Run(..))).filter_map(|act| {
            match &act.state {
                ActState::Asked | ActState::Approved => None,
                ActState::Sent => Some(format!("{} (its outcome is unknown)", act.action)),
                ActState::Answered { is_error, .. } => {
                    Some(format!("{}{}", act.action, if *is_error { " (it failed)" } else { "" }))
                }
            }
        })
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, StepState::Done | StepState::Skipped)
    }
}

impl DelegatedTask {
    pub fn new(fingerprint: Fingerprint) -> Self {
        let (instructions, granted, typed, sources, steps) = Default::default();
        Self {
            instructions,
            fingerprint,
            granted,
            terms: Terms::default(),
            typed,
            has_leftovers: false,
            sources,
            steps,
            is_cleared: false,
            may_land: None,
            is_pausing: false,
            rests_until: None,
        }
    }

    pub fn step(&self, id: &str) -> Option<&PlanStep> {
        self.steps.iter().find(|step| step.declared.id == id)
    }

    /// The changes that have not reached the real files.
    pub fn staged(&self) -> Vec<Effect> {
        self.effects_of(|step| !step.is_landed)
    }

    pub fn landed(&self) -> Vec<Effect> {
        self.effects_of(|step| step.is_landed)
    }

    pub fn effects_of(&self, is_wanted: impl Fn(&PlanStep) -> bool) -> Vec<Effect> {
        let mut steps: Vec<_> = self.steps.iter().filter(|step| is_wanted(step)).collect();
        steps.sort_by_key(|step| step.finished_as);
        merged(steps.into_iter().flat_map(|step| &step.effects))
    }

    /// Counted, never guessed.
    pub fn progress(&self) -> String {
        let finished = self.steps.iter().filter(|step| step.state == StepState::Done).count();
        format!("{finished} of {} done", crate::words::count(self.steps.len(), "step"))
    }
}

impl fmt::Display for ExternalAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fetch(url) => write!(f, "fetch {url}"),
            Self::Tool { server, tool, arguments } => write!(f, "call {tool} of {server} with {arguments}"),
            Self::Run(name, None) => write!(f, "run {name}"),
            Self::Run(name, Some(file)) => write!(f, "run {name} on {file}"),
        }
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, specialist, instruction, grants, timeout, after, .. } = self;
        write!(f, "{id} ({specialist}, {timeout} at most): {instruction}")?;
        grants.describe().try_for_each(|grant| write!(f, "; {grant}"))?;
        if !after.is_empty() {
            write!(f, "; after {}", after.join(", "))?;
        }
        match &self.check {
            Check::Reported => Ok(()),
            Check::Changed => write!(f, "; must change a file"),
            Check::Command(command) => write!(f, "; checked by `{command}`"),
        }?;
        match &self.fallback {
            Fallback::Stop => Ok(()),
            Fallback::Skip => write!(f, "; skipped if it fails"),
            Fallback::Retry => write!(f, "; tried again if it fails"),
            Fallback::Instead(other) => write!(f, "; if it fails: {other}"),
        }
    }
}

/// Lifecycle work in which a model or the coding agent writes a version of a procedure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub procedure: ProcedureName,
    pub purpose: Purpose,
    /// How often it has had to wait for the model.
    pub waits: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Repair(IncidentId),
    /// What the user asked for in conversation.
    Request(String),
    /// A lasting preference about the procedure.
    #[serde(rename = "wish")]
    Preference(String),
    /// The repair of a failed run, which the user asked for.
    RepairRun(TaskId),
    /// A new procedure, for a job in the user's very words.
    Job(String),
}

impl Purpose {
    /// Whether the user is waiting for it.
    pub fn is_asked_for(&self) -> bool {
        matches!(self, Self::Request(_) | Self::RepairRun(_) | Self::Job(_))
    }
}
