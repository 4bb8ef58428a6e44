//! Tasks, and the packages that say what each is for.

use std::{fmt, path::Path};

use daylily_signal_schema::Signal;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    alert_proposal::AlertGoal,
    delegated::{DelegatedTask, Draft},
    files::{Effect, FilePath, UserPath, abbreviate},
    id::{IncidentId, TaskId},
    preferences::Terms,
    procedure::{Grants, Limits, ProcedureName},
    run::{Exchange, Observation, Obstacle},
    suspicion::Suspicion,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub work: Work,
    pub package: Package,
    pub state: TaskState,
    pub created_at: Timestamp,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Run(Box<Run>),
    /// Find out what is wrong and, for a procedure, prepare a repair.
    Investigate {
        incident: IncidentId,
        procedure: Option<ProcedureName>,
    },
    /// Work out a change to what is sensed or alarmed about, and propose it.
    Tune(AlertGoal),
    #[serde(rename = "errand")]
    Delegated(Box<DelegatedTask>),
    Draft(Draft),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub procedure: ProcedureName,
    pub trigger: Trigger,
    /// The procedures whose runs led to this one. None of them is triggered by it, so no loop can form.
    pub lineage: Vec<ProcedureName>,
    /// Answers to use in place of sending, because an approved test has already sent these requests.
    pub answers: Option<Vec<Exchange>>,
    pub version: Option<u32>,
    pub attempt: u8,
    /// Set before anything leaves, so that it is known after a crash.
    pub may_have_sent: bool,
    pub observation: Option<Observation>,
    pub obstacles: Vec<Obstacle>,
    pub files: Files,
    /// The user wanted to be asked before it starts, and has said yes.
    #[serde(default)]
    pub may_start: bool,
    /// It waits to hear whether it may run outside the sandbox while these paths are banned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asks_about_bans: Vec<UserPath>,
    #[serde(default)]
    pub terms: Terms,
    /// It does the work of another run once more.
    #[serde(default)]
    pub is_repeat: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspicion: Option<Suspicion>,
    /// The held run that must land before this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<TaskId>,
    /// What landed, where that is not simply what was observed.
    landed: Option<Vec<Effect>>,
}

/// What became of a run's changes to files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Files {
    NotLanded,
    Landed,
    /// The run failed, and only the paths in `keep` landed.
    OnlyKept,
    WrittenDirectly,
    Undone,
}

impl Run {
    pub fn new(procedure: ProcedureName, trigger: Trigger, lineage: Vec<ProcedureName>) -> Self {
        Self {
            procedure,
            trigger,
            lineage,
            answers: None,
            version: None,
            attempt: 0,
            may_have_sent: false,
            observation: None,
            obstacles: Vec::new(),
            files: Files::NotLanded,
            may_start: false,
            asks_about_bans: Vec::new(),
            terms: Terms::default(),
            is_repeat: false,
            suspicion: None,
            waits_for: None,
            landed: None,
        }
    }

    /// The same work once more, as a run of its own.
    pub fn again(&self) -> Self {
        let terms = Terms { conditions: self.terms.conditions.clone(), excepted: Vec::new() };
        Self { terms, is_repeat: true, ..Self::new(self.procedure.clone(), self.trigger.clone(), self.lineage.clone()) }
    }

    pub fn with_answers(self, answers: Option<Vec<Exchange>>) -> Self {
        Self { answers, ..self }
    }

    /// The changes that reached the real files, sorted by path.
    pub fn landed(&self) -> &[Effect] {
        match (&self.landed, &self.observation) {
            _ if self.files == Files::NotLanded => &[],
            (Some(landed), _) => landed,
            (None, seen) => seen.as_ref().map_or(&[], |seen| &seen.effects),
        }
    }

    /// Why it is not as expected, unless the user has approved it.
    pub fn open_suspicion(&self) -> Option<&Suspicion> {
        self.suspicion.as_ref().filter(|suspicion| !suspicion.is_approved)
    }

    /// The changes that have yet to land.
    pub fn staged(&self) -> Vec<Effect> {
        let (effects, kept) = (self.observation.iter().flat_map(|seen| &seen.effects), self.kept_while_held());
        effects.filter(|effect| kept.iter().all(|other| other.path != effect.path)).cloned().collect()
    }

    fn kept_while_held(&self) -> &[Effect] {
        if self.files == Files::OnlyKept && self.suspicion.is_some() { self.landed() } else { &[] }
    }

    pub fn set_landed(&mut self, files: Files, mut effects: Vec<Effect>) {
        if files == Files::Landed {
            effects.extend_from_slice(self.kept_while_held());
            effects.sort_by(|a, b| a.path.cmp(&b.path));
        }
        if files != Files::Undone {
            self.landed = self.observation.as_ref().is_none_or(|seen| seen.effects != effects).then_some(effects);
        }
        self.files = files;
    }

    /// Whether doing it again could repeat something that cannot be taken back.
    pub fn left_traces(&self) -> bool {
        self.may_have_sent || self.answers.is_some() || self.files == Files::WrittenDirectly
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Manual { file: Option<FilePath> },
    File { path: FilePath },
    Schedule { due: Timestamp },
    Signal { signal: Signal },
    After { task: TaskId },
}

impl Trigger {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Manual { file } => file.as_deref(),
            Self::File { path } => Some(path),
            _ => None,
        }
    }

    pub fn is_manual(&self) -> bool {
        matches!(self, Self::Manual { .. })
    }

    pub fn describe(&self, home: &Path) -> String {
        match self {
            Self::Manual { file: Some(path) } | Self::File { path } => abbreviate(path, home),
            Self::Manual { file: None } => "by hand".to_owned(),
            Self::Schedule { due } => format!("scheduled for {due}"),
            Self::Signal { signal } => format!("{} of {}", signal.kind, signal.subject),
            Self::After { task } => format!("after {task}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    Episodic,
    Lifecycle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Queued,
    WaitingUntil(Timestamp),
    WaitingForUser,
    Running,
    Paused,
    Done,
    Failed,
    Cancelled,
}

impl TaskState {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }
}

impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        TaskStatus::from(*self).fmt(f)
    }
}

/// A task's state as the user sees it, without what it is waiting for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    #[default]
    Queued,
    Waiting,
    Running,
    Paused,
    Done,
    Failed,
    Cancelled,
}

impl TaskStatus {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }
}

impl From<TaskState> for TaskStatus {
    fn from(state: TaskState) -> Self {
        match state {
            TaskState::Queued => Self::Queued,
            TaskState::WaitingUntil(_) | TaskState::WaitingForUser => Self::Waiting,
            TaskState::Running => Self::Running,
            TaskState::Paused => Self::Paused,
            TaskState::Done => Self::Done,
            TaskState::Failed => Self::Failed,
            TaskState::Cancelled => Self::Cancelled,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub time: Timestamp,
    /// The state that the task entered, for which `text` is then the reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entered: Option<TaskState>,
    pub text: String,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.entered {
            Some(state) => write!(f, "{state}: {}", self.text),
            None => f.write_str(&self.text),
        }
    }
}

/// All that a specialist is told, and all that it is held to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub objective: String,
    pub completion: Vec<String>,
    pub context: Vec<String>,
    pub contract: Contract,
    pub recovery: String,
    pub review: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    pub grants: Grants,
    pub limits: Limits,
    pub dependencies: Vec<String>,
    pub fallback: String,
}

impl Task {
    pub fn kind(&self) -> TaskKind {
        match self.work {
            Work::Run(_) | Work::Delegated(_) => TaskKind::Episodic,
            Work::Investigate { .. } | Work::Tune(_) | Work::Draft(_) => TaskKind::Lifecycle,
        }
    }

    pub fn procedure(&self) -> Option<&ProcedureName> {
        match &self.work {
            Work::Run(run) => Some(&run.procedure),
            Work::Investigate { procedure, .. } => procedure.as_ref(),
            Work::Draft(draft) => Some(&draft.procedure),
            Work::Tune(_) | Work::Delegated(_) => None,
        }
    }

    pub fn run(&self) -> Option<&Run> {
        match &self.work {
            Work::Run(run) => Some(run),
            _ => None,
        }
    }

    pub fn delegated(&self) -> Option<&DelegatedTask> {
        match &self.work {
            Work::Delegated(delegated) => Some(delegated),
            _ => None,
        }
    }

    pub fn terms(&self) -> Option<&Terms> {
        self.run().map(|run| &run.terms).or(self.delegated().map(|delegated| &delegated.terms))
    }

    pub fn run_mut(&mut self) -> Option<&mut Run> {
        match &mut self.work {
            Work::Run(run) => Some(run),
            _ => None,
        }
    }

    /// Why it is waiting, or was cancelled.
    pub fn why_not_run(&self) -> Option<&str> {
        let is_held_up = matches!(
            self.state,
            TaskState::WaitingUntil(_) | TaskState::WaitingForUser | TaskState::Paused | TaskState::Cancelled
        );
        self.steps.iter().rfind(|step| step.entered.is_some()).filter(|_| is_held_up).map(|step| step.text.as_str())
    }

    pub fn enter(&mut self, state: TaskState, time: Timestamp, why: &str) {
        self.state = state;
        self.steps.push(Step { time, entered: Some(state), text: why.to_owned() });
    }

    pub fn note(&mut self, time: Timestamp, text: impl Into<String>) {
        self.steps.push(Step { time, entered: None, text: text.into() });
    }
}
