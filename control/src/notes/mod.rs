//! Reads what the user said, in English or Chinese, with no model: is it a preference, and for how long?
//!
//! A message is cut into clauses. Each has a mood (question, order, remark and so on) and a force: how strongly it
//! is worded as a rule. Apart from that, the message may have a horizon, such as "until Friday". Force without a
//! horizon is lasting, force with one is temporary, and weak force is a question for the user. A wrong "lasting" is
//! the costly mistake, so any sign of an end outweighs any sign of permanence.

mod clause;
mod dates;
mod horizon;
mod lexicon;
pub(crate) mod numbers;
pub(crate) mod phrases;
mod sentences;
#[cfg(test)]
mod tests;
mod verdict;
pub(crate) mod words;

use daylily_core::preferences::{NoteKind, fold_whitespace};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use self::{
    clause::{Clause, Force, clauses},
    lexicon::mood::REFERS_BACK,
    sentences::sentences,
    verdict::verdict,
};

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

/// Reads `text` as said on `today`.
pub fn classify(text: &str, today: Date) -> Reading {
    let sentences = if text.len() <= MAX_NOTE_BYTES { sentences(text) } else { Vec::new() };
    if sentences.iter().map(|sentence| sentence.parts.len()).sum::<usize>() > MAX_PARTS {
        return Reading { kind: NoteKind::None, until: None };
    }
    verdict(&sentences.iter().map(clauses).collect::<Vec<_>>(), today)
}

/// The words worth keeping of a message that holds a preference: all but the sentences that ask for something once.
pub(crate) fn preference_in(text: &str, today: Date) -> String {
    let sentences = sentences(text);
    let clauses: Vec<_> = sentences.iter().map(clauses).collect();
    let is_separate_request = |index: usize| {
        let leans_back = |next: &Vec<Clause>| next.iter().any(|clause| REFERS_BACK.found_in(&clause.words));
        clauses[index].iter().any(Clause::is_request)
            && clauses[index].iter().all(|clause| clause.force <= Force::Possible)
            && !clauses.get(index + 1).is_some_and(leans_back)
    };
    let kept = sentences.iter().enumerate().filter(|&(index, _)| !is_separate_request(index));
    let kept: String = kept.map(|(_, sentence)| sentence.said).collect();
    // What is left must be a whole rule, and must not have lost its end date.
    let has_rule = clauses.iter().flatten().any(|clause| clause.force >= Force::Likely && clause.stands_alone());
    fold_whitespace(if has_rule && classify(&kept, today) == verdict(&clauses, today) { &kept } else { text })
}
