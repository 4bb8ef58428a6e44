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
mod material;
pub(crate) mod numbers;
pub(crate) mod phrases;
mod piece;
pub mod request;
pub(crate) mod sentences;
mod split;
#[cfg(test)]
mod tests;
mod verdict;
pub(crate) mod words;

use daylily_core::preferences::{Binding, NoteKind};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use self::{
    clause::{Clause, Force, Mood, clauses},
    horizon::{Clarity, horizon},
    lexicon::time::{CONDITION, DAILY_HOURS, PASSING, PLAIN_END, UNTIL_DEED},
    sentences::sentences,
    verdict::{is_surely_passing, verdict, verdict_on_rule},
};
pub use self::{material::own_words, split::preferences_in};
use crate::rules::{Force as Enforcement, force_of_whole, is_only_quiet_hours};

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

/// Reads what the user tells Daylily as a whole, as said on `today`. What it pastes or quotes does not count.
///
/// People tell it things that they want kept, so words that show neither a rule nor a passing remark are a question.
pub fn classify(text: &str, today: Date) -> Reading {
    match by_wording(text, today) {
        Reading { kind: NoteKind::None, .. } if !is_surely_passing(&read(&own_words(text)), today) => {
            Reading::undated(NoteKind::Unsure)
        }
        reading => reading,
    }
}

/// As [`classify`], but words with no sign of a rule are no preference.
pub fn by_wording(text: &str, today: Date) -> Reading {
    let text = &own_words(text);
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
    let rules = sentences(text).into_iter().map(|sentence| (sentence.said, force_of_whole(sentence.said)));
    let Some(rule) = rules.filter(|(_, force)| *force != Enforcement::Advice).max_by_key(is_enforced) else {
        return reading;
    };
    let mutes_all = matches!(&rule.1, Enforcement::Enforced(all) if all.contains(&Binding::Mute { subject: None }));
    // Silence for ever has to be asked for in so many words.
    let is_brief_silence = mutes_all && clauses.iter().all(|clause| clause.force < Force::Firm);
    // A path is hidden or a subject muted once, so "until I have filed" cannot come round again.
    let is_state = |binding: &Binding| binding.banned_path().is_some() || matches!(binding, Binding::Mute { .. });
    let awaits_deed = matches!(&rule.1, Enforcement::Enforced(all) if all.iter().any(is_state))
        && read(rule.0).iter().any(|clause| UNTIL_DEED.found_in(&clause.words));
    if is_brief_silence || awaits_deed {
        let until = horizon(&clauses.iter().collect::<Vec<_>>(), today).and_then(|horizon| horizon.last_day);
        Reading { kind: NoteKind::Temporary, until }
    } else if reading.kind == NoteKind::Lasting {
        reading
    } else {
        verdict_on_rule(&clauses, &read(rule.0), is_enforced(&rule), today).unwrap_or(reading)
    }
}

/// Whether the message is nothing but questions, one-off requests and small talk.
pub fn is_plain_noise(text: &str) -> bool {
    let is_short = |clause: &Clause| clause.words.len() <= 20;
    read(text).iter().all(|clause| match clause.mood {
        Mood::Question | Mood::OneOff => clause.force == Force::None,
        Mood::Remark => is_short(clause),
        _ => false,
    })
}

/// Whether anything in the message hints at an end, or at a circumstance that passes.
pub fn may_end(text: &str, today: Date) -> bool {
    let clauses = read(text);
    horizon(&clauses.iter().collect::<Vec<_>>(), today).is_some()
        || clauses.iter().any(|clause| !clause.is_request() && PASSING.found_in(&clause.words))
}

/// Whether the words say by themselves that they are a rule or a taste: "always", "never", "I prefer".
pub(crate) fn is_firm(text: &str) -> bool {
    read(text).iter().any(|clause| clause.force >= Force::Firm)
}

/// Whether the text says outright that it ends. Unlike [`may_end`], "for this project" is not enough.
pub fn states_end(text: &str) -> bool {
    // Which day it is changes when something ends, but not whether.
    const ANY_DAY: Date = Date::constant(2000, 1, 1);
    let (clauses, reading) = (read(text), by_wording(text, ANY_DAY));
    let says = |phrases: phrases::Phrases| clauses.iter().any(|clause| phrases.found_in(&clause.words));
    let is_dated = horizon(&clauses.iter().collect::<Vec<_>>(), ANY_DAY)
        .is_some_and(|horizon| horizon.clarity == Clarity::Stated && horizon.last_day.is_some());
    let recurs =
        (says(CONDITION) && reading.kind != NoteKind::Temporary) || says(DAILY_HOURS) || is_only_quiet_hours(text);
    !recurs && (reading.until.is_some() || is_dated || says(PLAIN_END))
}

/// Pasted material has no clauses.
fn read(text: &str) -> Vec<Clause> {
    let sentences = if text.len() <= MAX_NOTE_BYTES { sentences(text) } else { Vec::new() };
    let is_pasted = sentences.iter().map(|sentence| sentence.parts.len()).sum::<usize>() > MAX_PARTS;
    sentences.iter().filter(|_| !is_pasted).flat_map(clauses).collect()
}
