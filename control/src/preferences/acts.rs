//! Turns what the user does again and again into a suggestion.

use daylily_core::preferences::{ActionKind, Doubt, Question, fold_whitespace};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

const TIMES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// Undid a run of the procedure `subject`.
    Undid { subject: String },
    /// Rejected a proposal about `subject`.
    Rejected { subject: String },
    /// Refused an action of this kind.
    Refused(ActionKind),
}

/// `acts` are those of the last 30 days, oldest first. Only the third alike leads to a question, so a no is respected.
pub fn suggestion(acts: &[Act], today: Date) -> Option<Question> {
    let last = acts.last().filter(|&last| acts.iter().filter(|&act| act == last).count() == TIMES)?;
    let (text, source) = match last {
        Act::Undid { subject } => (format!("Ask before the results of {subject} land"), format!("undos of {subject}")),
        Act::Rejected { subject } => {
            (format!("Do not propose changes to {subject} unless I ask"), format!("rejected proposals about {subject}"))
        }
        Act::Refused(kind) => (format!("Always ask before {kind}"), format!("refusals of {kind}")),
    };
    let source = fold_whitespace(&format!("your {TIMES} {source}"));
    Some(Question { text: fold_whitespace(&text), doubt: Doubt::Suggested { source }, asked_on: today })
}
