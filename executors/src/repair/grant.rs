//! The run needs a path that it is not granted.

use daylily_core::{cancel::CancelToken, run::Obstacle, words::list};

use super::{Candidate, Evidence, ProofNeeded, Suggestions};
use crate::{amend::with_grants_for, run::Job};

const MAX_ROUNDS: usize = 4;

pub(super) fn suggest(evidence: &Evidence<'_>, cancel: &CancelToken) -> Suggestions {
    let (host, failure) = (evidence.host, evidence.failure);
    let is_denial = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Denied { .. } | Obstacle::Trigger { .. });
    let mut denials: Vec<_> = evidence.obstacles.iter().filter(|obstacle| is_denial(obstacle)).cloned().collect();
    if denials.is_empty() {
        return Suggestions::default();
    }
    // One denial often hides the next.
    let mut bundle = with_grants_for(host, evidence.live(), &denials);
    for _ in 1..MAX_ROUNDS {
        let ran =
            Job { host, bundle: &bundle, trigger: &failure.trigger, cancel }.traced(failure.result.exchanges.clone());
        let more: Vec<_> = ran.obstacles.into_iter().filter(is_denial).collect();
        if ran.observation.succeeded() || more.is_empty() {
            break;
        }
        bundle = with_grants_for(host, &bundle, &more);
        denials.extend(more);
    }
    let needs = denials.iter().filter_map(|denial| match denial {
        Obstacle::Denied { path, access, .. } => Some(format!("{access} {}", host.short(path))),
        Obstacle::Trigger { .. } => Some("move its trigger file".to_owned()),
        _ => None,
    });
    let reasons = [
        format!("It needs to {}, which is not granted.", list(needs)),
        format!("{} failed after it was refused that. Check that the script has a good reason to ask.", failure.task),
    ];
    Suggestions { candidates: vec![Candidate::new(bundle, ProofNeeded::FixesAndKeeps, reasons)], findings: Vec::new() }
}
