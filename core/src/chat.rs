//! A conversation with a model, whatever its wire format.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::id::TaskId;

/// A repairer's tool. Its specialist adds the files of the draft to each call, since nobody else can see them.
pub const RERUN_CASE: &str = "rerun_case";

/// What the user says to the coordinator.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UserMessage {
    pub text: String,
    /// The task whose plan it rejects.
    pub sent_back: Option<TaskId>,
}

impl UserMessage {
    /// The words that can grant what they name. A rejection quotes the model, and names what was wrong.
    pub fn granting_text(&self) -> &str {
        if self.sent_back.is_some() { "" } else { &self.text }
    }
}

impl From<String> for UserMessage {
    fn from(text: String) -> Self {
        Self { text, sent_back: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(String),
    Assistant {
        text: String,
        calls: Vec<ToolCall>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reasoning: Option<Reasoning>,
    },
    /// One follows for each call, before anything else.
    Result {
        call: String,
        text: String,
        is_error: bool,
    },
}

impl Message {
    /// What a model said, with nothing attached.
    pub fn assistant(text: String, calls: Vec<ToolCall>) -> Self {
        Self::Assistant { text, calls, reasoning: None }
    }
}

impl From<Completion> for Message {
    fn from(Completion { text, calls, reasoning, .. }: Completion) -> Self {
        Self::Assistant { text, calls, reasoning }
    }
}

/// What a server attached to an answer, and wants back with the results of its calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reasoning {
    /// The model that it came from. No other can read it.
    pub origin: String,
    /// A hash of the prompt that it answered.
    pub prefix: String,
    /// In the server's own format.
    pub state: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Unique in its conversation.
    pub id: String,
    pub name: String,
    /// Always an object.
    pub arguments: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
}

impl Prompt {
    pub fn bytes(&self) -> u64 {
        serde_json::to_vec(self).map_or(0, |json| json.len() as u64)
    }

    /// On the high side, for budgets: a token is about four bytes of English, and three of Chinese or code.
    pub fn most_tokens(&self) -> u64 {
        const CHAT_TEMPLATE: u64 = 400;
        self.bytes() / 3 + CHAT_TEMPLATE
    }
}

/// In tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    /// Without the model's thinking.
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// As the server counted, or estimated if it did not.
    pub usage: Usage,
    pub reasoning: Option<Reasoning>,
    /// What the user should know, such as that the answer was cut short.
    pub warnings: Vec<String>,
}

/// Why one attempt gave no completion. Each text names the cause and, where there is one, the fix.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    /// No connection, or a server error. Nothing was billed, and trying later may help.
    #[error("{why}")]
    Unavailable { why: String, retry_after: Option<Duration> },
    /// It fell silent or broke off, and may have been billed.
    #[error("{0}")]
    Stalled(String),
    /// The key, the model's name or the request is wrong. Trying again will not help.
    #[error("{0}")]
    Rejected(String),
    /// It answered with something that cannot be used, such as half a tool call.
    #[error("{why}")]
    Unusable { why: String, usage: Usage },
    #[error("the call was interrupted")]
    Interrupted,
}

/// One exchange with the coordinator, as it is kept for searching.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub time: jiff::Timestamp,
    pub said: String,
    pub answer: String,
    pub tasks: Vec<crate::id::TaskId>,
}
