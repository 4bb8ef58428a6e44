//! A run that is not as expected, and that the user is asked about.

use serde::{Deserialize, Serialize};

use crate::expectation::{Judgement, Profile};

const MISREAD: &str = "The script gives another result for the same facts in their usual form.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suspicion {
    pub caught: Caught,
    pub judgement: Judgement,
    /// Run again with its input in the usual form, the script gave another result.
    pub is_misread: bool,
    /// It has only the inputs if the run has not started.
    pub profile: Profile,
    /// Why its changes could not land unasked even if they were as expected.
    pub conflicts: Vec<String>,
    pub is_approved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caught {
    BeforeStart,
    BeforeLanding,
    /// It has sent something or written directly, so the user can only be told.
    TooLate,
}

impl Suspicion {
    pub fn new(caught: Caught, judgement: Judgement, profile: Profile) -> Self {
        Self { caught, judgement, is_misread: false, profile, conflicts: Vec::new(), is_approved: false }
    }

    pub fn summary(&self) -> String {
        let summary = self.judgement.summary();
        if self.is_misread { format!("{summary} {MISREAD}") } else { summary }
    }

    /// The findings that the summary leaves out.
    pub fn other_findings(&self) -> Vec<String> {
        let summary = self.judgement.summary();
        let texts = self.judgement.findings.iter().map(|finding| &finding.text);
        texts.filter(|text| !summary.contains(*text)).cloned().collect()
    }
}
