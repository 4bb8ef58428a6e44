//! The engine's interface. The answers are also what `--json` prints, so their field names are fixed.

mod agents;
mod details;
mod preferences;
mod review;
mod status;
mod talk;
mod tasks;
mod upkeep;

use daylily_core::{
    config::Reach,
    crontab::KnownJob,
    files::FilePath,
    id::{ApprovalId, IncidentId, ReviewId, TaskId},
    procedure::ProcedureName,
};
use daylily_signal_schema::Emitted;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

pub use self::{agents::*, details::*, preferences::*, review::*, status::*, talk::*, tasks::*, upkeep::*};
pub use daylily_core::{
    case::CaseSummary, chat::Turn, preferences::Summary, procedure::Procedure, review::Notice, snapshot::StepEnd,
};
pub use daylily_store::{Audit, StoredSignal};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taken {
    /// How many of the signals were, from the first on.
    pub stored: usize,
    /// Why the next one was not.
    pub refusal: Option<String>,
}

/// Each names the type of its answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// [`Status`]
    Status,
    /// `Vec<`[`Check`]`>`
    Doctor,
    /// [`Audit`]
    Audit,
    /// `Vec<`[`StoredSignal`]`>`
    Signals { latest: Option<u32> },
    /// [`Taken`], once they are stored.
    Emit(Vec<Emitted>),
    /// `Vec<`[`Notice`]`>`
    Notices,

    /// `Vec<`[`TaskRow`]`>`
    Tasks { latest: Option<u32> },
    /// [`Done`]
    Steer(TaskId, Steer),
    /// [`RunReport`], when the task is over or has to wait, with [`Progress`] before.
    Await(TaskId),
    /// `Vec<`[`StepEnd`]`>`
    Failures,
    /// [`Done`], once every specialist has ended.
    Halt,
    /// [`Done`]
    Resume,

    /// [`Answer`], with [`Progress`] before.
    Ask { text: String, grants: Reach },
    /// [`Today`]
    Today,
    /// `Vec<`[`Turn`]`>`
    SearchDays(String),
    /// `Vec<`[`Check`]`>`
    TestModels,

    /// [`Trace`]
    Trace(TaskId),
    /// [`RunReport`], when the run is over or has to wait.
    Run { name: ProcedureName, file: Option<FilePath> },
    /// [`RunReport`]
    DryRun { name: ProcedureName, file: Option<FilePath> },
    /// `Vec<FilePath>`: the files that match its trigger now, oldest first, without those that it has run on.
    Existing(ProcedureName),
    /// `Vec<`[`EffectRow`]`>`
    Undo(TaskId),
    /// `Vec<String>`: RFC 3339, with the offset of the schedule's zone.
    Schedule { name: ProcedureName, next: usize },

    /// [`TrialReport`]. What the trial suggests is written to the procedure's folder.
    Trial { name: ProcedureName, file: Option<FilePath> },
    /// [`ReviewItem`]. `again` proposes content that was rejected.
    Propose { name: ProcedureName, again: bool },
    /// [`TryReport`]
    Try { name: ProcedureName, case: Option<TaskId> },
    /// `Vec<`[`CaseSummary`]`>`, after the change, if there is one.
    Cases { name: ProcedureName, change: Option<(CaseChange, TaskId)> },
    /// `Vec<`[`ReviewItem`]`>`, without diffs.
    Inbox,
    /// [`ReviewItem`]
    Review(ReviewId),
    /// [`Done`]
    Approve { id: ReviewId, accept_changes: bool },
    /// [`Done`]
    Narrow { id: ApprovalId, steps: Vec<String> },
    /// [`Done`]
    Reject { id: ReviewId, reason: Option<String> },
    /// [`Done`]
    Rollback(ProcedureName),
    /// [`Done`]
    Checkout(ProcedureName),
    /// [`Done`]. `until` is the day on which it is on again.
    Disable { name: ProcedureName, until: Option<Date> },
    /// [`Done`]
    Enable(ProcedureName),
    /// [`Done`]
    Remove(ProcedureName),
    /// `()`
    LearnJobs(Vec<KnownJob>),

    /// `Vec<`[`IncidentRow`]`>`: all that are open and the latest that are closed.
    Incidents,
    /// [`IncidentDetail`]
    Incident(IncidentId),
    /// [`ProcedureDetail`]
    Procedure(ProcedureName),
    /// `Vec<`[`Procedure`]`>`
    LiveProcedures,
    /// See [`AgentRequest`].
    Agent(AgentRequest),
    /// See [`Upkeep`].
    Upkeep(Upkeep),

    /// [`Heard`]
    Tell { text: String, lasting: bool },
    /// [`Summary`]
    Consolidate,
    /// `Vec<`[`Preference`]`>`
    Preferences,
    /// `Vec<`[`Why`]`>`, for each preference that has these words.
    Why(String),
    /// `Vec<`[`PreferenceVersion`]`>`
    PreferenceHistory,
    /// [`Done`]
    RestorePreferences(u32),
    /// [`Done`]
    ForgetPreference(String),
    /// `String`: the file as it is.
    PreferencesText,
    /// [`Done`]. `was` is the text that the editor began from; an edit made on the disk since is kept.
    SavePreferences { was: String, is: String },
    /// [`Done`]
    ImportMemory { source: String, text: String },
    /// [`Done`]. For words that are not the user's, which become a question.
    Suggest { source: String, text: String },
}

impl Request {
    /// Whether it starts a specialist or calls a model.
    pub(crate) fn starts_work(&self) -> bool {
        use Request::*;
        matches!(
            self,
            Run { .. } | DryRun { .. } | Trial { .. } | Propose { .. } | Try { .. } | Ask { .. } | TestModels
        ) || matches!(self, Agent(request) if request.starts_work())
    }
}

/// One line from the engine.
#[derive(Serialize, Deserialize)]
pub(crate) enum Frame {
    Progress(Progress),
    Answer(crate::Result<serde_json::Value>),
}

/// `before` names a step. Without one, a fork keeps all that is done, and a rewind goes back to the start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Steer {
    Pause,
    Resume,
    Cancel,
    Fork { before: Option<String> },
    Rewind { before: Option<String> },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum CaseChange {
    Pin,
    Unpin,
    Drop,
}

/// What a decision did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Done {
    pub messages: Vec<String>,
    /// The tasks that it started.
    pub tasks: Vec<TaskId>,
    /// A task that goes on now, and whose end is worth waiting for.
    pub awaited: Option<TaskId>,
    /// What to say to the coordinator next.
    pub follow_up: Option<String>,
}

impl From<String> for Done {
    fn from(message: String) -> Self {
        Self { messages: vec![message], ..Self::default() }
    }
}
