//! Expectations: what a procedure's good runs have in common, and how a new run departs from it.
//!
//! A run is measured into a [`Profile`]. Each thing measured is a [`Subject`], and an expectation is about one subject.

mod profile;
mod words;

use std::{fmt, str::FromStr};

use daylily_signal_schema::Fingerprint;
use serde::{Deserialize, Serialize};

pub use self::{
    profile::{Kind, Measure, Part, Place, Profile, Sort, Value},
    words::number,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subject {
    pub place: Place,
    pub measure: Measure,
}

impl Subject {
    pub fn id(&self) -> ExpectationId {
        let hash = Fingerprint::of([serde_json::to_string(self).unwrap_or_default().as_str()]).to_string();
        ExpectationId(hash.chars().take(ExpectationId::LENGTH).collect())
    }
}

/// It follows from the subject, so it stays the same while the expectation is learned anew.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ExpectationId(String);

impl ExpectationId {
    const LENGTH: usize = 5;
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not the id of an expectation; `daylily expect NAME` lists them")]
pub struct InvalidExpectationId(String);

impl FromStr for ExpectationId {
    type Err = InvalidExpectationId;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_id = text.len() == Self::LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id { Ok(Self(text.to_ascii_lowercase())) } else { Err(InvalidExpectationId(text.to_owned())) }
    }
}

impl fmt::Display for ExpectationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(ExpectationId);

/// One expectation, in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    pub id: ExpectationId,
    pub subject: Subject,
    pub text: String,
    /// Whether a departure from it holds a result by itself.
    pub holds: bool,
    /// The user added it, and it was not learned.
    pub is_added: bool,
}

/// What the user has changed about a procedure's expectations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Adjustments {
    pub dropped: Vec<ExpectationId>,
    /// Each takes the place of what is learned about its subject.
    pub added: Vec<(Subject, Demand)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Demand {
    Between {
        least: Option<f64>,
        most: Option<f64>,
    },
    /// The value must read like this.
    Is(String),
}

/// How one run departs from an expectation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub subject: Subject,
    /// A whole sentence, with what came and what was usual.
    pub text: String,
    /// It is reason enough to hold the result.
    pub is_gross: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    pub standing: Standing,
    /// The most telling come first. There are none for a usual run.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Usual,
    /// The input has another form, and the result is plausible.
    Changed,
    /// The input has another form, and the result is somewhat off.
    Doubtful,
    /// The input lacks its facts, or the result is far off, or both have odd values.
    Broken,
}

impl Judgement {
    /// The best finding about the result, and the best about the input.
    pub fn summary(&self) -> String {
        let first = |is_input| self.findings.iter().find(|finding| finding.subject.place.is_input() == is_input);
        [first(false), first(true)].into_iter().flatten().map(|finding| &*finding.text).collect::<Vec<_>>().join(" ")
    }
}
