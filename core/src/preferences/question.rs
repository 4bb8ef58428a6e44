use std::fmt;

use jiff::{ToSpan, civil::Date};
use serde::{Deserialize, Serialize};

const DAYS_OPEN: i64 = 7;

/// Something that only the user can settle. Approving it means yes; a no, or no answer, changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The words that a yes puts in the file or, for [`Doubt::Unused`], takes out of it.
    pub text: String,
    pub doubt: Doubt,
    pub asked_on: Date,
}

/// Why a [`Question`] is asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// The words may or may not be a preference.
    IsLasting,
    /// A temporary note that named no date has had its week.
    StillHolds,
    /// The words may take the place of the line `old`, which a yes removes.
    Replaces { old: String },
    /// The words are not the user's. `source` is an imported file, or acts such as "3 undos of tidy".
    Suggested { source: String },
    /// Nothing has used this line for a long time. A yes removes it.
    Unused,
}

impl Question {
    pub fn subject(&self) -> &str {
        &self.text
    }

    /// The last day on which it waits for an answer.
    pub fn lapses_after(&self) -> Date {
        self.asked_on.saturating_add(DAYS_OPEN.days())
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = &self.text;
        match &self.doubt {
            Doubt::IsLasting => write!(f, "Should \"{text}\" be kept as a lasting preference?"),
            Doubt::StillHolds => write!(f, "\"{text}\" has held for a week: should it stay until you remove it?"),
            Doubt::Replaces { old } => write!(f, "Should \"{text}\" replace \"{old}\"?"),
            Doubt::Suggested { source } => write!(f, "Should \"{text}\" be added? It is suggested by {source}."),
            Doubt::Unused => write!(f, "Remove \"{text}\" from your preferences? It has long gone unused."),
        }
    }
}
