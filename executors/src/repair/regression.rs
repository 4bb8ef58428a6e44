//! The version before this one would not have failed.

use daylily_core::cancel::CancelToken;

use super::{Candidate, Evidence, ProofNeeded, Suggestions};

pub(super) fn suggest(evidence: &Evidence<'_>, _: &CancelToken) -> Suggestions {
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
        // Files that were added since, such as notes, stay if they can.
        let with_additions = previous.bundle.with_files_of(evidence.live());
        [with_additions, previous.bundle.clone()]
            .map(|bundle| Candidate::new(bundle, ProofNeeded::Fixes, reasons.clone()))
    });
    let mut candidates: Vec<_> = candidates.into_iter().flatten().collect();
    candidates.dedup_by(|a, b| a.bundle == b.bundle);
    Suggestions { candidates, findings: Vec::new() }
}
