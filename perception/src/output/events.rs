//! Joining an error's line and its stack trace into one event.

use std::time::{Duration, Instant};

use daylily_signal_schema::{MAX_TEXT_BYTES, is_rust_panic, names_exception};

use super::verdict::TRACEBACK;
use crate::fingerprint::Level;

/// How long an error waits for more of its trace.
const TRACE_WAIT: Duration = Duration::from_millis(300);
/// The same, when the line that names the cause is sure to come.
const CAUSE_WAIT: Duration = Duration::from_secs(5);

pub struct Event {
    /// Where its first line starts in the output.
    pub offset: u64,
    /// When to stop waiting for more lines.
    pub due: Instant,
    pub text: String,
    /// Which file it is from, where a pattern follows several.
    pub file: Option<std::path::PathBuf>,
    head: String,
    /// The line of the trace that says what was thrown.
    cause: Option<String>,
    stage: Stage,
}

/// What the lines so far lead one to expect.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// A logged message, which an exception may follow.
    Message,
    /// Indented frames, then the exception.
    PythonFrames,
    /// Another traceback.
    PythonChain,
    /// A Rust panic's message.
    PanicMessage,
    /// Calls that are not indented, each with its place below it.
    GoFrames,
    /// Indented frames.
    Frames,
}

impl Event {
    pub fn new(text: String, offset: u64) -> Self {
        let stage = if text.ends_with(TRACEBACK) {
            Stage::PythonFrames
        } else if is_rust_panic(&text) && text.ends_with(':') {
            Stage::PanicMessage
        } else if names_exception(&text) {
            Stage::Frames
        } else {
            Stage::Message
        };
        let head = text.lines().next().unwrap_or_default().to_owned();
        // Only a JSON record brings its whole trace at once.
        let cause = text.lines().skip(1).find(|line| names_exception(line)).map(str::to_owned);
        Self { offset, due: stage.due(), text, file: None, head, cause, stage }
    }

    /// Takes `line` if it continues this event.
    pub fn absorb(&mut self, line: &str) -> bool {
        let Some((stage, is_cause)) = self.continuation(line) else { return false };
        self.stage = stage;
        if is_cause {
            self.cause = Some(line.to_owned());
        }
        // A cause is kept however deep the trace, but an endless trace must not put off the report for ever.
        if self.text.len() < MAX_TEXT_BYTES * if is_cause { 2 } else { 1 } {
            self.text.extend(["\n", line]);
            self.due = stage.due();
        }
        true
    }

    /// What makes two events alike: the message and the cause, but not the frames, which change with the code.
    pub fn identity(&self) -> String {
        match &self.cause {
            Some(cause) if self.head.ends_with(TRACEBACK) => cause.clone(),
            Some(cause) => format!("{} {cause}", self.head),
            None => self.head.clone(),
        }
    }

    /// The stage that `line` leads to and whether it names the cause, or `None` if it starts something else.
    fn continuation(&self, line: &str) -> Option<(Stage, bool)> {
        let is_indented = indent(line) > indent(&self.head);
        let is_entry = || Level::of_line(line).is_some() && !names_exception(line.trim_start());
        Some(match self.stage {
            Stage::Message if line.is_empty() => (Stage::Frames, false),
            stage if line.is_empty() => (stage, false),
            Stage::PythonFrames if is_indented => (Stage::PythonFrames, false),
            Stage::PythonFrames if is_python_exception(line) => (Stage::Frames, true),
            Stage::PanicMessage => (Stage::Frames, true),
            Stage::Message | Stage::PythonChain if line == TRACEBACK => (Stage::PythonFrames, false),
            Stage::Message if names_exception(line) && !line.starts_with("Error:") => (Stage::Frames, true),
            Stage::GoFrames if line.ends_with(')') && !is_entry() => (Stage::GoFrames, false),
            Stage::GoFrames if is_indented => (Stage::GoFrames, false),
            _ if line.starts_with("goroutine ") => (Stage::GoFrames, false),
            _ if line.starts_with("During handling of") || line.starts_with("The above exception") => {
                (Stage::PythonChain, false)
            }
            _ if line.starts_with("Caused by:") || line == "stack backtrace:" => (Stage::Frames, false),
            _ if is_indented && (line.trim_start().starts_with("at ") || !is_entry()) => (Stage::Frames, false),
            _ => return None,
        })
    }
}

impl Stage {
    fn due(self) -> Instant {
        let awaits_cause = matches!(self, Self::PythonFrames | Self::PythonChain | Self::PanicMessage);
        Instant::now() + if awaits_cause { CAUSE_WAIT } else { TRACE_WAIT }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Any class may be raised, so this goes by form: a dotted name, alone or before a colon.
fn is_python_exception(line: &str) -> bool {
    let name = line.split(':').next().unwrap_or_default();
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "._<>".contains(c))
        && name.chars().any(char::is_lowercase)
}
