//! Reads what the user said, in English or Chinese, with no model: is it a preference, and for how long?
//!
//! A message is cut into clauses. Each has a mood (question, order, remark and so on) and a force: how strongly it
//! is worded as a rule. Apart from that, the message may have a horizon, such as "until Friday". Force without a
//! horizon is lasting, force with one is temporary, and weak force is a question for the user. A wrong "lasting" is
//! the costly mistake, so any sign of an end outweighs any sign of permanence.

mod clause;
mod dates;
mod horizon;
pub(crate) mod lexicon;
pub(crate) mod numbers;
pub(crate) mod phrases;
mod piece;
pub(crate) mod sentences;
mod split;
#[cfg(test)]
mod tests;
mod verdict;
pub(crate) mod words;

use daylily_core::preferences::{Binding, NoteKind};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

pub use self::split::preferences_in;
use self::{
    clause::{Clause, Force, Mood, clauses},
    horizon::horizon,
    lexicon::time::PASSING,
    sentences::sentences,
    verdict::{verdict, verdict_on_rule},
};
use crate::preferences::{Force as Enforcement, force_of, rules::is_only_quiet_hours};

/// A longer message is taken for pasted material, and holds no preference.
pub const MAX_NOTE_BYTES: usize = 8 * 1024;
/// So is one with more parts between its commas and full stops.
const MAX_PARTS: usize = 200;

/// What a message amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub kind: NoteKind,
    /// The last day on which a temporary note holds, if it names one.
    pub until: Option<Date>,
}

impl Reading {
    pub fn undated(kind: NoteKind) -> Self {
        Self { kind, until: None }
    }
}

/// One of the preferences in a message, in the user's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preference {
    pub text: String,
    pub reading: Reading,
}

/// Reads `text` as a whole, as said on `today`.
pub fn classify(text: &str, today: Date) -> Reading {
    let clauses = read(text);
    let reading = verdict(&clauses, today);
    if clauses.is_empty() {
        return reading;
    }
    if reading.kind == NoteKind::Temporary {
        // The "until" in "from 10pm until 7am" is no end.
        return if is_only_quiet_hours(text) { Reading::undated(NoteKind::Lasting) } else { reading };
    }
    let is_enforced = |(_, force): &(_, Enforcement)| matches!(force, Enforcement::Enforced(_));
    let rules = sentences(text).into_iter().map(|sentence| (sentence.said, force_of(sentence.said)));
    let Some(rule) = rules.filter(|(_, force)| *force != Enforcement::Advice).max_by_key(is_enforced) else {
        return reading;
    };
    let mutes_all = matches!(&rule.1, Enforcement::Enforced(all) if all.contains(&Binding::Mute { subject: None }));
    // Silence for ever has to be asked for in so many words.
    if mutes_all && clauses.iter().all(|clause| clause.force < Force::Firm) {
        let until = horizon(&clauses.iter().collect::<Vec<_>>(), today).and_then(|horizon| horizon.last_day);
        Reading { kind: NoteKind::Temporary, until }
    } else if reading.kind == NoteKind::Lasting {
        reading
    } else {
        verdict_on_rule(&clauses, &read(rule.0), is_enforced(&rule), today).unwrap_or(reading)
    }
}

/// Whether the message is nothing but questions, errands and small talk.
pub(crate) fn is_plain_noise(text: &str) -> bool {
    let is_short = |clause: &Clause| clause.words.len() <= 20;
    read(text).iter().all(|clause| match clause.mood {
        Mood::Question | Mood::Errand => clause.force == Force::None,
        Mood::Remark => is_short(clause),
        _ => false,
    })
}

/// Whether anything in the message hints at an end, or at a circumstance that passes.
pub(crate) fn may_end(text: &str, today: Date) -> bool {
    let clauses = read(text);
    horizon(&clauses.iter().collect::<Vec<_>>(), today).is_some()
        || clauses.iter().any(|clause| !clause.is_request() && PASSING.found_in(&clause.words))
}

/// Pasted material has no clauses.
fn read(text: &str) -> Vec<Clause> {
    let sentences = if text.len() <= MAX_NOTE_BYTES { sentences(text) } else { Vec::new() };
    let is_pasted = sentences.iter().map(|sentence| sentence.parts.len()).sum::<usize>() > MAX_PARTS;
    sentences.iter().filter(|_| !is_pasted).flat_map(clauses).collect()
}
