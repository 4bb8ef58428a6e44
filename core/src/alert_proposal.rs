//! Proposed changes to what is sensed, and to what is alarmed about.

use daylily_signal_schema::{Fingerprint, SignalKind, Source};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    config::Rule,
    files::UserPath,
    id::{AlertProposalId, IncidentId, TaskId},
    review::{CaseResult, Decision, Verdict},
};

/// What an alert proposal is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertGoal {
    /// Fewer incidents of a sort that the user keeps dismissing.
    Quieten { kind: SignalKind, source: Source, subject: String },
    /// A sensor for a log that a failure points to.
    Follow { log: UserPath, incident: IncidentId },
    /// A second baseline for a series that has behaved differently since a time.
    Rebase { series: String, since: Timestamp },
    /// A second baseline for a job whose command or configuration is now another.
    Relearn { job: String, workload: Fingerprint, since: Timestamp, change: String },
}

impl AlertGoal {
    pub fn subject(&self) -> &str {
        match self {
            Self::Quieten { subject, .. }
            | Self::Rebase { series: subject, .. }
            | Self::Relearn { job: subject, .. } => subject,
            Self::Follow { log, .. } => log.as_str(),
        }
    }

    pub fn is_baseline(&self) -> bool {
        matches!(self, Self::Rebase { .. } | Self::Relearn { .. })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AlertProposal {
    pub id: AlertProposalId,
    pub task: TaskId,
    pub made_at: Timestamp,
    pub aim: AlertGoal,
    /// It goes before the other rules.
    pub rule: Option<Rule>,
    /// Why it is proposed: a sentence, then the evidence.
    pub reasons: Vec<String>,
    /// One for each past incident that it bears on, under the task that looked into that.
    pub cases: Vec<CaseResult>,
    pub verdict: Verdict,
    pub decision: Decision,
}
