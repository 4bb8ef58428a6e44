//! Understanding what a program prints, be it to a log or to a pipe.
//!
//! A [`Parser`] takes bytes as they come. They become `lines`; a line that the `verdict` calls an error becomes one of
//! the `events` together with its trace; and the `meter` picks numbers out of every line.

mod events;
mod failures;
mod lines;
mod meter;
mod parser;
mod verdict;

use std::borrow::Cow;

use daylily_signal_schema::{Fingerprint, Signal, SignalKind, Source, redact};
use jiff::Timestamp;
use regex::Regex;

#[cfg(test)]
pub(crate) use self::lines::MAX_LINE_BYTES;
pub use self::parser::Parser;
pub(crate) use self::verdict::is_error;
use self::{events::Event, meter::Sample};
use crate::fingerprint::{Learner, codes};

/// Reading stops at this many findings, or at the end of the line that passes it.
pub(crate) const MAX_FINDINGS: usize = 999;

/// What to look for.
#[derive(Clone, Default)]
pub struct Rules {
    /// Which lines are errors, in place of the default.
    pub errors: Option<Regex>,
    pub metrics: Vec<Regex>,
}

/// The line as it is written if the user's `pattern` matches that, and otherwise as the user would have typed it.
fn spelled_for<'a>(pattern: &Regex, line: &'a str) -> Cow<'a, str> {
    match Fingerprint::spelling(line) {
        Cow::Owned(typed) if !pattern.is_match(line) => Cow::Owned(typed),
        _ => Cow::Borrowed(line),
    }
}

pub enum Finding {
    Error(Event),
    Sample(Sample),
}

impl Finding {
    /// `origin` is the log's path or the stream's command.
    pub fn signal(&self, origin: &str, learner: &mut Learner, now: Timestamp) -> Signal {
        match self {
            Self::Error(event) => {
                // The learner may be stored, so it must not see a secret either.
                let identity = redact(&event.identity()).into_owned();
                let template = learner.learn(&identity).fingerprint.to_string();
                let signal = Signal::new(SignalKind::TOOL_FAILED, Source::Log, origin, now)
                    .with_text(event.text.trim())
                    .alike_by(&[vec![template.as_str()], codes(&identity)].concat().join(" "));
                // It stays alike with the same error in the pattern's other files, such as yesterday's.
                match event.file.as_ref().filter(|_| origin.contains(['*', '?', '[', '{'])) {
                    Some(file) => Signal { subject: redact(&file.to_string_lossy()).into_owned(), ..signal },
                    None => signal,
                }
            }
            Self::Sample(Sample { name, value, line }) => {
                let signal = |kind| Signal::new(kind, Source::Log, &format!("{name} in {origin}"), now);
                if value.is_finite() {
                    return signal(SignalKind::METRIC_SAMPLE).with_value(*value);
                }
                let state = if value.is_nan() { "not a number (nan)" } else { "infinite (inf)" };
                signal(SignalKind::METRIC_ANOMALY).with_text(&format!("{name} has become {state}: {line}"))
            }
        }
    }
}
