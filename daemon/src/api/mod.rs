//! The engine's interface. The answers are also what `--json` prints, so their field names are fixed.

mod review;
mod status;
mod tasks;

use daylily_core::{
    crontab::KnownJob,
    files::FilePath,
    id::{ReviewId, TaskId},
    procedure::ProcedureName,
};
use daylily_signal_schema::Emitted;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

pub use self::{review::*, status::*, tasks::*};
pub use daylily_core::{case::CaseSummary, preferences::Summary, review::Notice};
pub use daylily_store::{Audit, StoredSignal};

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
    /// `()`, once they are stored.
    Emit(Vec<Emitted>),
    /// `Vec<`[`Notice`]`>`
    Notices,

    /// `Vec<`[`TaskRow`]`>`
    Tasks { latest: Option<u32> },
    /// [`Done`]. Only a task that has not started can be cancelled.
    Cancel(TaskId),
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
    Reject(ReviewId),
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

    /// [`Heard`]
    Tell { text: String, lasting: bool },
    /// [`Summary`]
    Consolidate,
    /// `Vec<`[`Preference`]`>`
    Preferences,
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
}

impl From<String> for Done {
    fn from(message: String) -> Self {
        Self { messages: vec![message], tasks: Vec::new() }
    }
}
