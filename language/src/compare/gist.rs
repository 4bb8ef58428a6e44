//! A preference boiled down to what can be compared.

use std::{cell::OnceCell, collections::BTreeSet};

use daylily_core::preferences::Binding;

use super::vocabulary::*;
use crate::{
    notes::{
        MAX_NOTE_BYTES,
        numbers::number,
        phrases::first_word,
        words::{is_han, normalise},
    },
    rules::{Force, force_of},
};

pub type Key = (Vec<String>, Vec<usize>);

pub struct Gist {
    text: String,
    force: OnceCell<Force>,
    /// Normalised.
    pub words: String,
    /// The words that carry meaning, in order, in the singular and with numbers as digits.
    pub terms: Vec<String>,
    /// How many terms come before each negation.
    pub negations: Vec<usize>,
    /// Costly, and not needed to spot a repeat.
    topics: OnceCell<BTreeSet<String>>,
    /// Whether it says one thing, with no condition or second clause.
    pub is_simple: bool,
}

impl Gist {
    pub fn of(text: &str) -> Self {
        let readable = if text.len() <= MAX_NOTE_BYTES { text } else { "" };
        let parts: Vec<_> =
            readable.split(". ").flat_map(|part| part.split([',', ';', '，', '；', '。'])).map(normalise).collect();
        let (mut terms, mut negations, mut clauses) = (Vec::new(), Vec::new(), 0);
        for part in &parts {
            let known = terms.len();
            read_terms(part, &mut terms, &mut negations);
            clauses += usize::from(terms.len() > known);
        }
        // With nothing to go by, a text equals only itself.
        if terms.is_empty() {
            terms.push(text.to_owned());
        }
        let words = parts.join(" ");
        let is_simple = clauses == 1 && !CONDITIONAL.found_in(&words);
        Self {
            text: readable.to_owned(),
            force: OnceCell::new(),
            topics: OnceCell::new(),
            words,
            terms,
            negations,
            is_simple,
        }
    }

    /// Whether the two say the same. Merging loses a line, so this is strict.
    pub fn same(&self, other: &Self) -> bool {
        self.terms == other.terms && self.negations == other.negations
    }

    /// Equal for gists that are the [`same`](Self::same).
    pub fn into_key(self) -> Key {
        (self.terms, self.negations)
    }

    /// What it is about, loosely.
    pub fn topics(&self) -> &BTreeSet<String> {
        self.topics.get_or_init(|| topics(&self.terms))
    }

    /// What code enforces of it, if anything.
    pub fn bindings(&self) -> Option<&[Binding]> {
        match self.force.get_or_init(|| force_of(&self.text)) {
            Force::Enforced(bindings) => Some(bindings),
            Force::Unreadable(_) | Force::Advice => None,
        }
    }

    /// A bit for each of the [`ASPECTS`] that it settles.
    pub fn aspects(&self) -> u32 {
        ASPECTS.iter().fold(0, |bits, aspect| bits << 1 | u32::from(aspect.found_in(&self.words)))
    }

    pub fn is_negative(&self) -> bool {
        !self.negations.is_empty()
    }
}

pub fn is_number(term: &str) -> bool {
    term.starts_with(|c: char| c.is_ascii_digit())
}

pub fn is_among(term: &str, words: &str) -> bool {
    words.split(' ').any(|word| word == term)
}

fn read_terms(mut rest: &str, terms: &mut Vec<String>, negations: &mut Vec<usize>) {
    while let Some((word, after_word)) = first_word(rest) {
        rest = if let Some(after) = NEGATION.strip(rest) {
            negations.push(terms.len());
            after
        } else if let Some(after) = EMPTY.strip(rest) {
            after
        } else if let Some((value, after)) = number(rest) {
            terms.push(value.to_string());
            after
        } else {
            terms.push(singular(word));
            after_word
        };
    }
}

fn singular(word: &str) -> String {
    match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        _ if word.len() <= 3
            || ["ss", "ius"].iter().any(|end| word.ends_with(end))
            || !word.bytes().all(|b| b.is_ascii_lowercase()) =>
        {
            word.to_owned()
        }
        (Some(stem), _) => format!("{stem}y"),
        (None, stem) => stem.unwrap_or(word).to_owned(),
    }
}

/// Chinese words are mostly two characters long, so each pair of neighbours stands for a word.
fn topics(terms: &[String]) -> BTreeSet<String> {
    let pairs = terms.windows(2).filter(|pair| pair.iter().all(|term| term.starts_with(is_han))).map(<[_]>::concat);
    let is_word = |term: &&String| term.starts_with(|c: char| c.is_alphabetic() && !is_han(c)) && !COMMON.starts(term);
    terms.iter().filter(is_word).map(|term| topic(term).to_owned()).chain(pairs).collect()
}

pub fn topic(term: &str) -> &str {
    let stem = ["ing", "ed", "e"].into_iter().find_map(|end| term.strip_suffix(end).filter(|stem| stem.len() > 2));
    let stem = stem.unwrap_or(term);
    let is_listed = |words: &&str| words.split(' ').any(|word| word == term || word.trim_end_matches('e') == stem);
    TOPICS.iter().copied().find(is_listed).unwrap_or(stem)
}
