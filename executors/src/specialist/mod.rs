//! Specialists that a model leads.
//!
//! The specialist is a sandboxed process that holds the conversation and works the local tools. All else it asks of
//! its [`ToolProxy`], through the broker: the model, the web, the calendar, an MCP server. The tool proxy is outside the
//! sandbox and believes nothing that it is told, so a specialist that has been talked into something gains nothing.
//!
//! To the rest of this crate such a specialist is a procedure whose folder holds a `SKILL.md` and no script.

mod clock;
mod coding_agent;
mod draft;
mod process;
mod step;
mod tools;

use std::time::Duration;

use daylily_core::{
    cancel::CancelToken,
    chat::{Completion, Message, ToolCall},
    files::{Effect, FilePath},
    units::Period,
};
use serde::{Deserialize, Serialize};

pub(crate) use self::{clock::launch_with_model, process::main};
pub use self::{coding_agent::AgentRound, draft::redraft, step::StepJob};

/// A specialist starts with this the line of its error output that says why it gave up.
pub const FAILURE_MARK: &str = "error: ";
/// The variable in which a specialist finds its tool proxy.
pub(crate) const TOOL_PROXY_VARIABLE: &str = "DAYLILY_ATTENDANT";

pub trait ToolProxy: Send + Sync {
    /// The token is cancelled when the specialist is gone.
    fn attend(&self, call: Call, cancel: &CancelToken) -> Reply;

    /// How long the specialist has waited for answers so far, which is not its own time.
    fn waited(&self) -> Duration;

    /// How long a skill's specialist may work, if that is longer than its procedure says.
    fn lifetime(&self) -> Option<Period>;
}

#[derive(Serialize, Deserialize)]
pub enum Call {
    Begin,
    Think(Vec<Message>),
    /// A tool that is not in the sandbox.
    Use(ToolCall),
    /// A command is still at work.
    Pulse,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Brief(Brief),
    Thought(Completion),
    Result {
        text: String,
        is_error: bool,
    },
    Noted,
    /// The specialist is to give up, for this reason.
    Stop(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Brief {
    /// The names of the tools that it may work itself.
    pub local_tools: Vec<String>,
    pub home: FilePath,
    /// An approved action has succeeded before it started, so it may have nothing left to do.
    pub has_acted: bool,
}

/// The file in a step's folder that holds the [`Effect`]s of earlier steps. Their content is beside it, named by hash.
const STAGED_FILE: &str = "staged.json";

type Staged = Vec<Effect>;
