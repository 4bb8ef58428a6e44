//! Asking replay whether something makes a difference to a script.

use daylily_core::{
    cancel::CancelToken,
    case::Case,
    files::{BlobId, Content},
    procedure::Bundle,
    run::Observation,
};

use super::inputs::with_content;
use crate::{
    Host,
    broker::Network,
    replay::compare::{Comparison, Facets},
    run::Job,
};

/// So many more runs of the live version show what varies by itself.
const MORE_LIVE_RUNS: usize = 2;

#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub host: &'a Host,
    pub live: &'a Bundle,
    pub cancel: &'a CancelToken,
}

impl Probe<'_> {
    pub fn run(self, bundle: &Bundle, case: &Case) -> Observation {
        let job = Job { host: self.host, bundle, trigger: &case.trigger, cancel: self.cancel };
        job.rerun(&case.snapshot, Network::Recorded(case.result.exchanges.clone())).0.observation
    }

    /// Whether `other` differs from what the live version does with the case, which `first` shows from before it ran.
    /// `None` if that cannot be told.
    pub fn differs(self, case: &Case, first: &Observation, other: &Observation) -> Option<bool> {
        if first.failure != other.failure {
            return Some(true);
        }
        let facets = |seen: &Observation| Facets::of(self.host, seen, &[]);
        let (other, mut references) = (facets(other), vec![facets(first)]);
        loop {
            match other.compare(&references) {
                Comparison::Same => return Some(false),
                _ if references.len() <= MORE_LIVE_RUNS => {
                    references.push(facets(&Some(self.run(self.live, case)).filter(|it| it.failure == first.failure)?));
                }
                Comparison::Different(_) => return Some(true),
                Comparison::Unsteady(_) => return None,
            }
        }
    }

    /// Whether a good case is shown to end the same with `other` in place of its input `blob`.
    pub fn is_indifferent(self, case: &Case, blob: BlobId, other: &[u8]) -> bool {
        let Ok(stored) = self.host.blobs.put(other) else { return false };
        let first = self.run(self.live, case);
        let mut varied = self.run(self.live, &with_content(case, blob, stored, other.len() as u64));
        // A script that archives its input has not used what is in it, unless the copy is all that it makes.
        let moves_it =
            varied.effects.iter().any(|it| it.after.is_none() && it.entries().any(|it| it.blob() == Some(stored)));
        for entry in varied.effects.iter_mut().flat_map(|effect| &mut effect.after).filter(|_| moves_it) {
            if let Content::File { blob: found, .. } = &mut entry.content
                && *found == stored
            {
                *found = blob;
            }
        }
        first.succeeded() && self.differs(case, &first, &varied) == Some(false)
    }
}
