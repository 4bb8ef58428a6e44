//! The engine's interface. The answers are also what `--json` prints, so their field names are fixed.

mod agents;
mod details;
mod expectations;
mod fleet;
mod preferences;
pub mod request;
mod review;
mod status;
mod talk;
mod tasks;
mod upkeep;

use daylily_core::id::TaskId;
use serde::{Deserialize, Serialize};

pub use self::{
    agents::*, details::*, expectations::*, fleet::*, preferences::*, request::Request, review::*, status::*, talk::*,
    tasks::*, upkeep::*,
};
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
    pub follow_up: Option<daylily_core::chat::UserMessage>,
}

impl From<String> for Done {
    fn from(message: String) -> Self {
        Self { messages: vec![message], ..Self::default() }
    }
}
