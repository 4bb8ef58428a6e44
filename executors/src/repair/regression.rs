//! The version before this one would not have failed.

use super::{Bar, Candidate, Evidence, Leads};
use crate::sandbox::Leash;

pub(super) fn leads(evidence: &Evidence<'_>, _: &Leash) -> Leads {
    let procedure = evidence.procedure;
    let candidates = procedure.earlier.last().map(|previous| {
        let reasons = [
            format!(
                "Go back to version {}, which handles what version {} fails on.",
                previous.number, procedure.live.number
            ),
            format!(
                "Version {} went live with {}, and {} failed after that.",
                procedure.live.number, procedure.live.proposal, evidence.failure.task
            ),
        ];
        Candidate::new(previous.bundle.clone(), Bar::Fixes, reasons)
    });
    Leads { candidates: candidates.into_iter().collect(), findings: Vec::new() }
}
