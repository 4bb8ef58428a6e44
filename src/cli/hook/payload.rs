//! What Claude Code tells a hook.

use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::cli::exec::failure_signal;

#[derive(Deserialize)]
pub struct Payload {
    #[serde(default)]
    hook_event_name: String,
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    error: Option<String>,
    is_interrupt: Option<bool>,
}

impl Payload {
    pub fn signal(&self, now: Timestamp) -> Option<Signal> {
        let input = |field: &str| self.tool_input.get(field).and_then(Value::as_str);
        let target = ["file_path", "notebook_path", "path", "url"].into_iter().find_map(input).unwrap_or_default();
        let subject = input("command").map_or_else(|| format!("{} {target}", self.tool_name), str::to_owned);
        let signal = |kind| Signal::new(kind, Source::Agent, subject.trim(), now);
        match &self.error {
            _ if self.is_interrupt == Some(true) => None,
            Some(error) => {
                Some(failure_signal(signal(SignalKind::TOOL_FAILED), &format!("{} failed", self.tool_name), error))
            }
            None => (self.hook_event_name == "PostToolUse").then(|| signal(SignalKind::TOOL_SUCCEEDED)),
        }
    }
}
