use std::path::Path;

use daylily_core::units::Period;
use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What a habit is of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecurringSource {
    Job(String),
    /// A path with `*` for the numbers in its name.
    File(String),
    Signal(SignalKind, String),
}

impl RecurringSource {
    /// `None` for what nobody would miss, such as a failure.
    pub fn of(signal: &Signal) -> Option<Self> {
        let is_trouble = ["fail", "error", "anomal"].iter().any(|word| signal.kind.as_str().contains(word));
        match signal.source {
            _ if [SignalKind::ABSENCE_OVERDUE, SignalKind::METRIC_SHIFTED].contains(&signal.kind) => None,
            Source::Files if signal.kind != SignalKind::FILE_REMOVED => {
                Some(Self::File(without_numbers(&signal.subject)))
            }
            Source::Emit if !is_trouble => Some(Self::Signal(signal.kind.clone(), signal.subject.clone())),
            _ => None,
        }
    }

    pub fn key(&self) -> String {
        match self {
            Self::Job(name) => format!("job {name}"),
            Self::File(pattern) => format!("file {pattern}"),
            Self::Signal(kind, subject) => format!("signal {kind} {subject}"),
        }
    }

    /// The signal that says it is overdue.
    pub fn overdue(&self, now: Timestamp) -> Signal {
        let (source, subject) = match self {
            Self::Job(name) => (Source::Job, name),
            Self::File(pattern) => (Source::Files, pattern),
            Self::Signal(_, subject) => (Source::Emit, subject),
        };
        Signal::new(SignalKind::ABSENCE_OVERDUE, source, subject, now).alike_by(&self.key())
    }

    /// How long it must have kept coming to be relied on. A training run's samples end when the run does.
    pub(super) fn probation(&self) -> Period {
        match self {
            Self::Job(_) => Period::seconds(0),
            Self::Signal(kind, _) if *kind == SignalKind::METRIC_SAMPLE => Period::hours(48),
            _ => Period::hours(6),
        }
    }
}

fn without_numbers(path: &str) -> String {
    let name = Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let (before, after) = (stem.find(|c: char| c.is_ascii_digit()), stem.rfind(|c: char| c.is_ascii_digit()));
    match (before.zip(after), path.strip_suffix(name)) {
        (Some((first, last)), Some(folder)) => format!("{folder}{}*{}", &name[..first], &name[last + 1..]),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dated_files_are_one_habit() {
        assert_eq!(without_numbers("/b2/dump-2027-03-01.sql.bz2"), "/b2/dump-*.sql.bz2");
        assert_eq!(without_numbers("/b2/notes.mp3"), "/b2/notes.mp3");
    }
}
