//! Growing input has outrun the time or memory limit.

use daylily_core::{
    cancel::CancelToken,
    case::Case,
    files::Entry,
    run::{Failure, Limit},
    units::Size,
};

use super::{Candidate, Evidence, ProofNeeded, Suggestions};
use crate::amend::with_more;

pub(super) fn suggest(evidence: &Evidence<'_>, _: &CancelToken) -> Suggestions {
    let (failure, mut found) = (evidence.failure, Suggestions::default());
    let Some(Failure::Limit(limit @ (Limit::Time(_) | Limit::Memory(_)))) = failure.result.failure else {
        return found;
    };
    let what = if matches!(limit, Limit::Time(_)) { "time" } else { "memory" };
    // With a trigger file, that is the input. A ledger that grows by a line a day explains no sudden hang.
    let size = |case: &Case| case.input().map_or_else(|| case.input_size(), |(_, entry)| Entry::size(entry));
    let Some(largest) = evidence.successes().map(size).max() else { return found };
    if size(failure) <= largest && !failure.snapshot.is_partial() {
        found.findings.push(format!("Its input is no larger than one that worked, so more {what} is not the cure."));
        return found;
    }
    let growth = match failure.snapshot.is_partial() {
        true => "Its grants hold more than a case can record.".to_owned(),
        false => format!(
            "{} had {} of input; the most that worked was {}.",
            failure.task,
            Size(size(failure)),
            Size(largest)
        ),
    };
    found.findings.push(growth.clone());
    for factor in [2, 4] {
        let reasons =
            [format!("Its input has outgrown the {what} limit, and needs {factor} times as much."), growth.clone()];
        found.candidates.push(Candidate::new(
            with_more(evidence.host, evidence.live(), limit, factor),
            ProofNeeded::FixesAndKeeps,
            reasons,
        ));
    }
    found
}
