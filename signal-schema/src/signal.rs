use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fingerprint, SignalKind, redact};

pub const MAX_SUBJECT_BYTES: usize = 4096;
pub const MAX_TEXT_BYTES: usize = 8192;

/// Who reported a signal. Rules use it: a job that the user relies on matters more than a stray log line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Files,
    Metrics,
    Log,
    /// `daylily exec`.
    Command,
    /// `daylily exec --name`.
    Job,
    /// A command typed at an interactive prompt.
    Shell,
    /// A coding agent's tool call.
    Agent,
    Emit,
    /// Package upgrades, reboots and sleep.
    System,
    /// The user's own decisions.
    User,
    /// A procedure's run that the user started.
    ManualRun,
    /// A procedure's run that one of its triggers started.
    TriggeredRun,
    Daylily,
}

/// A typed record of a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Signal {
    pub kind: SignalKind,
    pub source: Source,
    /// What it happened to: a path, a command, a procedure or a series.
    pub subject: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub time: Timestamp,
    pub fingerprint: Fingerprint,
}

impl Signal {
    /// A signal that is alike with every other of its kind and subject, until [`Self::alike_by`] narrows that.
    pub fn new(kind: SignalKind, source: Source, subject: &str, time: Timestamp) -> Self {
        let subject = bounded(&redact(subject), MAX_SUBJECT_BYTES);
        let fingerprint = Fingerprint::of([kind.as_str(), &subject]);
        Self { kind, source, subject, text: String::new(), value: None, time, fingerprint }
    }

    pub fn with_text(mut self, text: &str) -> Self {
        self.text = bounded(&redact(text), MAX_TEXT_BYTES);
        self
    }

    pub fn with_value(mut self, value: f64) -> Self {
        self.value = Some(value);
        self
    }

    /// Makes the signal alike only with those that also share `pattern`, such as an error's template.
    pub fn alike_by(mut self, pattern: &str) -> Self {
        self.fingerprint = Fingerprint::of([self.kind.as_str(), &self.subject, pattern]);
        self
    }
}

/// Keeps both ends of a long text: an error's cause is as often in its last line as in its first.
fn bounded(text: &str, limit: usize) -> String {
    const GAP: &str = " … ";
    if text.len() <= limit {
        return text.to_owned();
    }
    let half = (limit - GAP.len()) / 2;
    [&text[..text.floor_char_boundary(half)], GAP, &text[text.ceil_char_boundary(text.len() - half)..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_keeps_both_ends() {
        let text = format!("first {} last", "é".repeat(MAX_TEXT_BYTES));
        let signal = Signal::new(SignalKind::TOOL_FAILED, Source::Log, "x", Timestamp::UNIX_EPOCH).with_text(&text);
        assert!(signal.text.len() <= MAX_TEXT_BYTES);
        assert!(signal.text.starts_with("first") && signal.text.ends_with("last"));
    }
}
