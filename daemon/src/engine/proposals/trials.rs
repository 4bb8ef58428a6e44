//! A new procedure has no past runs to be replayed on, so its trial is all the evidence that its review has.

use daylily_core::{procedure::Bundle, review::Proposal, units::Period, words::shorten};
use daylily_signal_schema::{Fingerprint, redact};
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Proposals;
use crate::{
    Result,
    api::{RunReport, Tried},
};

/// A trial whose content does not wait for review after this long is dropped.
const KEPT_UNPROPOSED: Period = Period::hours(24);
const MAX_EFFECTS: usize = 1_000;
const MAX_CHARACTERS: usize = 2_000;

#[derive(Serialize, Deserialize)]
struct Trial {
    content: String,
    time: Timestamp,
    tried: Tried,
}

impl Fact for Trial {
    const KIND: FactKind = FactKind::Trial;
}

fn key_of(bundle: &Bundle) -> Result<String> {
    Ok(Fingerprint::of([serde_json::to_string(bundle)?.as_str()]).to_string())
}

impl Proposals {
    pub fn keep_trial(&self, bundle: &Bundle, mut tried: Tried) -> Result<()> {
        tried.run.iter_mut().for_each(abridge);
        let (now, pending) = (self.cx.now(), self.cx.store.open_records::<Proposal>()?);
        let pending = pending.iter().map(|it| key_of(&it.change.bundle)).collect::<Result<Vec<_>>>()?;
        self.cx.atomically(|| {
            for old in self.cx.store.facts::<Trial>()? {
                if KEPT_UNPROPOSED.after(old.time) < now && !pending.contains(&old.content) {
                    self.cx.store.clear_fact::<Trial>(&old.content)?;
                }
            }
            let trial = Trial { content: key_of(bundle)?, time: now, tried };
            Ok(self.cx.store.set_fact(&trial.content, &trial)?)
        })
    }

    /// Returns the trial of exactly the proposed content, if that is a first version.
    pub fn trial_of(&self, proposal: &Proposal) -> Result<Option<Tried>> {
        if proposal.base.is_some() {
            return Ok(None);
        }
        Ok(self.cx.store.fact::<Trial>(&key_of(&proposal.change.bundle)?)?.map(|trial| trial.tried))
    }
}

fn abridge(run: &mut RunReport) {
    run.effects.truncate(MAX_EFFECTS);
    run.held_back.truncate(MAX_EFFECTS);
    let diffs = run.effects.iter_mut().chain(&mut run.held_back).filter_map(|effect| effect.diff.as_mut());
    for text in diffs.chain([&mut run.stdout, &mut run.stderr]) {
        *text = shorten(&redact(text), MAX_CHARACTERS);
    }
}
