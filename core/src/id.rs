//! Short ids that people can type: a letter for the kind of thing, and a number that counts up.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
#[error("`{given}` is not an id like {example}")]
pub struct InvalidId {
    given: String,
    example: &'static str,
}

/// An id that is a row number.
pub trait Id: Copy + fmt::Display {
    fn from_number(number: u32) -> Self;
    fn number(self) -> u32;
}

macro_rules! ids {
    ($($name:ident = $prefix:literal),* $(,)?) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub struct $name(u32);

        impl Id for $name {
            fn from_number(number: u32) -> Self {
                Self(number)
            }

            fn number(self) -> u32 {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!("{}{}", $prefix, self.0))
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                let number = text.strip_prefix($prefix).and_then(|digits| digits.parse().ok());
                number.map(Self).ok_or_else(|| InvalidId { given: text.to_owned(), example: concat!($prefix, "1") })
            }
        }

        serde_as_text!($name);
    )*};
}

ids!(TaskId = "t", NoticeId = "n");

macro_rules! review_ids {
    ($($kind:ident($name:ident) = $prefix:literal,)*) => {
        ids!($($name = $prefix),*);

        /// Anything that can wait for the user.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub enum ReviewId {
            $($kind($name),)*
        }

        impl fmt::Display for ReviewId {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$kind(id) => id.fmt(f),)*
                }
            }
        }

        impl FromStr for ReviewId {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                let found = None$(.or_else(|| text.parse().ok().map(Self::$kind)))*;
                found.ok_or_else(|| InvalidId { given: text.to_owned(), example: "p1" })
            }
        }
    };
}

review_ids! {
    Incident(IncidentId) = "i",
    Proposal(ProposalId) = "p",
    Approval(ApprovalId) = "a",
    Question(QuestionId) = "q",
    AlertProposal(AlertProposalId) = "r",
}

serde_as_text!(ReviewId);
