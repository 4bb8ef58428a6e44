//! How much protection a job can have, judged by its trial.

use daylily_core::{
    procedure::Manifest,
    run::{Failure, Feature, Limit, Observation, Obstacle},
};

/// Why a job cannot have all of it.
#[derive(Debug, PartialEq)]
pub enum Fallback<'a> {
    /// It cannot be staged, for this reason, and can still be confined.
    Direct(&'a str),
    Lacks(&'a Obstacle),
    Fails(&'a Failure),
}

/// An adopted job worked unconfined until now, so it must go on working. A new one that fails may just be unfinished.
/// `hold` says why each of its results would be held, if that is so.
pub fn fallback<'a>(
    manifest: &Manifest,
    seen: &'a Observation,
    obstacles: &'a [Obstacle],
    hold: Option<&'a str>,
) -> Option<Fallback<'a>> {
    let is_final = |obstacle: &&Obstacle| match obstacle {
        // Ending well without these means having done something else.
        Obstacle::Unavailable(Feature::SetId(_) | Feature::MachineState(_)) => true,
        Obstacle::AbsoluteWrite { .. } | Obstacle::SharedMemory => manifest.has_run_unconfined(),
        Obstacle::Unavailable(_) => !seen.succeeded(),
        Obstacle::Protected { .. } => manifest.has_run_unconfined() && !seen.succeeded() && seen.exchanges.is_empty(),
        _ => false,
    };
    // Any other failure is the job's own, as when `grep` finds nothing, or comes from a request that was not sent.
    obstacles.iter().find(is_final).map(Fallback::Lacks).or_else(|| match &seen.failure {
        _ if !manifest.has_run_unconfined() => None,
        Some(Failure::Limit(Limit::Staged(_))) => {
            Some(Fallback::Direct("it writes more than is worth keeping for undo"))
        }
        Some(failure @ (Failure::Refused(_) | Failure::Overreach(_))) => Some(Fallback::Fails(failure)),
        _ => hold.map(Fallback::Direct),
    })
}
