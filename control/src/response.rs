//! How far to go about something: keep watching, prepare in the background, ask, or act.

use std::fmt;

use daylily_core::{incident::Response, words::count};
use daylily_signal_schema::{Signal, SignalKind, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Low,
    Medium,
    High,
}

/// Each level comes with its reason, for `trace`.
#[derive(Clone, Debug)]
pub struct Assessment {
    /// That something is wrong.
    confidence: (Level, String),
    /// Of dealing with it.
    benefit: (Level, &'static str),
    /// Of what Daylily could do by itself.
    risk: (Level, &'static str),
}

/// What is known about a signal besides itself.
#[derive(Clone, Copy, Default)]
pub struct Circumstances {
    pub count: u64,
    /// How many of the latest incidents like it the user dismissed in a row.
    pub dismissals: usize,
    /// A rule of the user's asks for this incident.
    pub is_by_rule: bool,
    /// A new baseline for its subject waits in review, and may explain it.
    pub awaits_baseline: bool,
}

const HOUSEKEEPING: [SignalKind; 3] =
    [SignalKind::PROCEDURE_UNUSED, SignalKind::PREFERENCE_STALE, SignalKind::SIGNAL_UNHANDLED];
const DEVIATIONS: [SignalKind; 3] = [SignalKind::METRIC_ANOMALY, SignalKind::JOB_SLOW, SignalKind::OUTPUT_COLLAPSED];

impl Assessment {
    pub fn of(signal: &Signal, known: Circumstances) -> Self {
        let is_deviation = DEVIATIONS.contains(&signal.kind);
        let is_relied_on = matches!(signal.source, Source::Job | Source::TriggeredRun);
        let confidence = match known {
            Circumstances { awaits_baseline: true, .. } if is_deviation => {
                (Level::Low, "its workload has changed, and a new baseline waits in review".to_owned())
            }
            Circumstances { dismissals: 2.., .. } => {
                (Level::Medium, format!("you dismissed the last {}", count(known.dismissals, "such incident")))
            }
            Circumstances { is_by_rule: true, .. } => (Level::High, "a rule of yours says so".to_owned()),
            _ if signal.kind == SignalKind::JOB_SLOW => (Level::Medium, "it is slow, but may yet end well".to_owned()),
            Circumstances { count: 2.., .. } => (Level::High, format!("it happened {} times", known.count)),
            _ => (Level::High, "Daylily observed it".to_owned()),
        };
        let benefit = match signal.source {
            _ if HOUSEKEEPING.contains(&signal.kind) && !known.is_by_rule => (Level::Low, "nothing is failing"),
            _ if is_relied_on => (Level::High, "you rely on this work, and nobody watches it run"),
            Source::Metrics => (Level::High, "it bears on all that the machine does"),
            _ => (Level::Medium, "it will probably go on"),
        };
        Self { confidence, benefit, risk: (Level::High, "a remedy would change your files or procedures") }
    }

    /// A version on probation has failed where the one before it passes.
    pub fn of_regression() -> Self {
        Self {
            confidence: (Level::High, "the earlier version passes the same input".to_owned()),
            benefit: (Level::High, "the procedure's work is not being done"),
            risk: (Level::Low, "you approved the earlier version, and the newer one can be proposed again"),
        }
    }

    pub fn response(&self) -> Response {
        match (self.confidence.0, self.benefit.0, self.risk.0) {
            (Level::Low, ..) => Response::Watch,
            (Level::Medium, ..) | (_, Level::Low, _) => Response::Prepare,
            (.., Level::Low) => Response::Act,
            _ => Response::Ask,
        }
    }
}

impl fmt::Display for Assessment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let response = match self.response() {
            Response::Watch => "keep watching",
            Response::Prepare => "prepare in the background",
            Response::Ask => "ask",
            Response::Act => "act",
        };
        let word = |level| ["low", "medium", "high"][level as usize];
        let Self { confidence: (confidence, sure), benefit: (benefit, worth), risk: (risk, danger) } = self;
        write!(
            f,
            "response: {response}. Confidence is {} ({sure}), benefit {} ({worth}), risk {} ({danger})",
            word(*confidence),
            word(*benefit),
            word(*risk)
        )
    }
}
