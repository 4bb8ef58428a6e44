//! Finding out what a script needs by trying it, with writes discarded and nothing sent.

use daylily_core::{
    procedure::Bundle,
    run::{Access, Failure, Limit, Obstacle},
    units::{Period, Size},
};
use toml_edit::{Array, DocumentMut, table, value};

use super::{Job, Ran};
use crate::{Host, bundle};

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

pub(crate) fn with_grants_for(host: &Host, bundle: &Bundle, obstacles: &[Obstacle]) -> Bundle {
    edit(host, bundle, |document| {
        for obstacle in obstacles {
            if let Obstacle::Denied { access, grant, .. } = obstacle {
                let (grants, grant) = (document["grants"].or_insert(table()), host.short(grant));
                if let (Access::Write, Some(reads)) =
                    (access, grants.get_mut("read").and_then(|reads| reads.as_array_mut()))
                {
                    reads.retain(|read| read.as_str() != Some(&grant));
                }
                add_once(&mut grants[access.to_string()], grant);
            }
        }
    })
}

pub(crate) fn add_once(list: &mut toml_edit::Item, text: String) {
    if let Some(list) = list.or_insert(value(Array::new())).as_array_mut()
        && !list.iter().any(|item| item.as_str() == Some(&text))
    {
        list.push(text);
    }
}

pub(crate) fn with_more(host: &Host, bundle: &Bundle, limit: Limit, factor: u32) -> Bundle {
    let (key, raised) = match limit {
        Limit::Time(period) => ("timeout", Period(period.0 * factor).to_string()),
        Limit::Memory(size) => ("memory", Size(size.0.saturating_mul(factor.into())).to_string()),
        _ => return bundle.clone(),
    };
    edit(host, bundle, |document| {
        let comments = document.get(key).and_then(|item| item.as_value()).map(|old| old.decor().clone());
        let mut new = toml_edit::Value::from(raised.as_str());
        *new.decor_mut() = comments.unwrap_or_default();
        document[key] = value(new);
    })
}

/// An edit that gives an invalid manifest is no edit.
pub(crate) fn edit(host: &Host, bundle: &Bundle, edit: impl Fn(&mut DocumentMut)) -> Bundle {
    bundle::with_manifest(bundle, &*host.blobs, edit).unwrap_or_else(|_| bundle.clone())
}
