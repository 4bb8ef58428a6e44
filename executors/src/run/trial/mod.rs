//! Finding out what a script needs by trying it, with writes discarded and nothing sent.

use std::path::Path;

use daylily_core::{
    files::UserPath,
    procedure::Bundle,
    run::{Failure, Limit},
};
use toml_edit::{Array, value};

use super::{Job, Ran};
use crate::amend::{edit, with_grants_for, with_more};

const MAX_ROUNDS: usize = 8;

pub struct Trial {
    /// With the grants and limits that the trial suggests.
    pub bundle: Bundle,
    pub last_round: Ran,
}

/// Each round is granted what the round before was denied. A protected path never is.
pub fn trial(job: Job<'_>) -> Trial {
    let mut trial = Trial { bundle: job.bundle.clone(), last_round: job.traced(Vec::new()) };
    for _ in 1..MAX_ROUNDS {
        let mut next = with_grants_for(job.host, &trial.bundle, &trial.last_round.obstacles);
        if let Some(Failure::Limit(limit @ Limit::Memory(_))) = trial.last_round.observation.failure {
            next = with_more(job.host, &next, limit, 2);
        }
        if next == trial.bundle {
            break;
        }
        trial.last_round = Job { bundle: &next, ..job }.traced(Vec::new());
        trial.bundle = next;
    }
    let narrower = narrowed(job, &trial);
    if narrower != trial.bundle {
        let last_round = Job { bundle: &narrower, ..job }.traced(Vec::new());
        if last_round.observation.succeeded() {
            trial = Trial { bundle: narrower, last_round };
        }
    }
    // A run that uses half of a limit today will soon outgrow it.
    let (limits, seen) = (trial.bundle.manifest().limits(), &trial.last_round.observation);
    if seen.took > limits.timeout.0 / 2 {
        trial.bundle = with_more(job.host, &trial.bundle, Limit::Time(limits.timeout), 4);
    }
    if seen.peak_memory > limits.memory.0 / 2 {
        trial.bundle = with_more(job.host, &trial.bundle, Limit::Memory(limits.memory), 2);
    }
    trial
}

/// With each write grant that the trial added cut down to the existing folder that holds all that was written in it.
fn narrowed(job: Job<'_>, trial: &Trial) -> Bundle {
    let (given, effects) = (&job.bundle.manifest().grants.write, &trial.last_round.observation.effects);
    let narrow = |grant: &UserPath| {
        let root = grant.resolve(&job.host.home);
        let written: Vec<_> = effects
            .iter()
            .filter(|effect| !effect.is_incidental())
            .map(|effect| &effect.path)
            .filter(|path| path.starts_with(&root))
            .collect();
        let mut folders = written.first()?.ancestors().take_while(|folder| folder.starts_with(&root));
        let holds_all = |folder: &&Path| folder.is_dir() && written.iter().all(|path| path.starts_with(folder));
        folders.find(holds_all).filter(|_| !given.contains(grant)).map(|folder| job.host.short(folder))
    };
    let grants = &trial.bundle.manifest().grants.write;
    let mut narrowed: Vec<_> = grants.iter().map(|grant| narrow(grant).unwrap_or_else(|| grant.to_string())).collect();
    narrowed.dedup();
    if narrowed.iter().eq(grants.iter().map(UserPath::as_str)) {
        return trial.bundle.clone();
    }
    edit(job.host, &trial.bundle, |document| document["grants"]["write"] = value(Array::from_iter(&narrowed)))
}
