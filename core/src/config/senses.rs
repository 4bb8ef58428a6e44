//! What is sensed, and when signals become an incident.

use std::path::Path;

use daylily_signal_schema::{SignalKind, Source};
use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use super::Pattern;
use crate::{files::UserPath, units::Period};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    pub path: UserPath,
    #[serde(default)]
    pub ignore: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Log {
    pub path: UserPath,
    pub errors: Option<Pattern>,
    /// Each named capture in these is a series.
    #[serde(default)]
    pub metrics: Vec<Capturing>,
}

impl Log {
    /// Whether it follows this file, by name or by a pattern.
    pub fn covers(&self, file: &Path, home: &Path) -> bool {
        let own = self.path.resolve(home);
        let pattern = GlobBuilder::new(&own.to_string_lossy()).literal_separator(true).build();
        own == file || pattern.is_ok_and(|pattern| pattern.compile_matcher().is_match(file))
    }
}

/// A command whose output is followed like a log.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stream {
    pub command: String,
    pub errors: Option<Pattern>,
    #[serde(default)]
    pub metrics: Vec<Capturing>,
}

/// A regular expression with at least one named capture.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Pattern")]
pub struct Capturing(pub Pattern);

impl TryFrom<Pattern> for Capturing {
    type Error = &'static str;

    fn try_from(pattern: Pattern) -> Result<Self, Self::Error> {
        let has_name = pattern.0.capture_names().flatten().next().is_some();
        has_name.then_some(Self(pattern)).ok_or(r"name the number to capture, like 'loss=(?<loss>\S+)'")
    }
}

/// When alike signals become an incident.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub kind: SignalKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The whole subject; a path may start with `~`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Words that the signal's text must contain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// 0 means never.
    pub count: u16,
    #[serde(default = "Rule::default_window")]
    pub within: Period,
}

impl Rule {
    pub const fn default_window() -> Period {
        Period::hours(7 * 24)
    }
}

/// What is known beforehand of a job that `exec --name` watches.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Job {
    /// How often it should start. By default that is learned.
    pub every: Option<Period>,
    /// How long it may do nothing before it counts as stalled.
    pub stall: Option<Period>,
    /// Its configuration files. When one changes, so may what is usual for the job.
    pub watch: Vec<UserPath>,
    /// The series that describe it, besides those whose names hold its own.
    pub series: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_star_covers_no_log_in_a_subfolder() {
        let covers = |pattern: &str, file: &str| {
            let log = Log { path: pattern.parse().unwrap(), errors: None, metrics: Vec::new() };
            log.covers(file.as_ref(), "/h".as_ref())
        };
        assert!(covers("~/logs/*.log", "/h/logs/a.log") && covers("~/logs/**/*.log", "/h/logs/old/a.log"));
        assert!(!covers("~/logs/*.log", "/h/logs/old/a.log"));
    }
}
