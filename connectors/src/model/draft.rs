//! An answer as it arrives, whatever its wire format.

use serde_json::Value;

#[derive(Default)]
pub struct Draft {
    /// As the model wrote it, perhaps with thinking and tool calls in it.
    pub text: String,
    /// How much thinking came apart from the text.
    pub thought_bytes: usize,
    pub calls: Vec<DraftCall>,
    pub input_tokens: u64,
    /// Those that the server counts apart from the input: read from its cache, and written to it.
    pub cache_tokens: [u64; 2],
    pub output_tokens: u64,
    pub stop: Option<Stop>,
    /// The stream's last event has come.
    pub has_ended: bool,
    /// The answer's blocks or items so far, in formats that have them.
    pub parts: Vec<Value>,
    /// What the server wants back, or null.
    pub reasoning: Value,
}

#[derive(Default)]
pub struct DraftCall {
    /// Its place in the stream, which later pieces refer to.
    pub index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, PartialEq)]
pub enum Stop {
    Finished,
    OutputLimit,
    ContextLimit,
    Refused,
    /// The server's own word for why the answer is not to be used.
    Other(String),
}

impl Draft {
    pub fn bytes(&self) -> usize {
        let calls = self.calls.iter().map(|call| call.id.len() + call.name.len() + call.arguments.len());
        self.text.len() + self.thought_bytes + calls.sum::<usize>()
    }

    pub fn call_at(&mut self, index: Option<u64>) -> Option<&mut DraftCall> {
        self.calls.iter_mut().rfind(|call| call.index == index)
    }
}

/// A string, or nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An array's items, or nothing.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Arguments come as JSON, or as a string that holds JSON.
pub fn arguments_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Adds to a string, which need not be there yet.
pub fn append(value: &mut Value, more: &str) {
    match value {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}

/// For formats that have no mark for a call that failed.
pub fn result_text(text: &str, is_error: bool) -> String {
    format!("{}{text}", if is_error { "Error: " } else { "" })
}

/// Counts are running totals, and an event may leave one out or give it as zero.
pub fn raise(count: &mut u64, reported: &Value) {
    *count = reported.as_u64().unwrap_or_default().max(*count);
}
