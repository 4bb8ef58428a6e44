//! Lists of phrases that are matched straight from their text, with a small index that is made on first use.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use super::{numbers::number, words::is_han};

/// How many bytes a `..` may skip.
const MAX_GAP: usize = 48;

/// Phrases separated by commas, to be matched against [`normalise`](super::words::normalise)d text.
///
/// | in a phrase | matches |
/// |---|---|
/// | `mail/email` | either word |
/// | `the/my?` | either word, or nothing |
/// | `!the/my` | nothing, provided that neither word comes next |
/// | `*ing` | a word with this ending |
/// | `_`, `#` | any word, any number |
/// | `..` | a few words, or none |
/// | `^`, `$` | the start, the end |
#[derive(Clone, Copy)]
pub struct Phrases(pub &'static str);

/// Where a list's text starts and how long it is, which tells constants apart.
type Address = (usize, usize);

struct Phrase {
    slots: &'static str,
    is_anchored: bool,
    /// Has the [`bit`] of each word that it can begin with.
    openers: u128,
}

impl Phrases {
    pub fn found_in(self, text: &str) -> bool {
        let phrases = self.each();
        let mut tails = tails(text).chain(text.is_empty().then_some(text));
        tails.any(|tail| {
            let (bit, is_start) = (bit(tail), tail.len() == text.len());
            phrases.iter().any(|phrase| {
                phrase.openers & bit != 0 && (is_start || !phrase.is_anchored) && follow(phrase.slots, tail).is_some()
            })
        })
    }

    pub fn starts(self, text: &str) -> bool {
        self.strip(text).is_some()
    }

    /// What is left of `text` after the first phrase that it starts with.
    pub fn strip(self, text: &str) -> Option<&str> {
        let bit = bit(text);
        self.each().iter().filter(|phrase| phrase.openers & bit != 0).find_map(|phrase| follow(phrase.slots, text))
    }

    /// What is left of `text` after as many of the phrases as it starts with.
    pub fn strip_all(self, mut text: &str) -> &str {
        while let Some(rest) = self.strip(text).filter(|rest| rest.len() < text.len()) {
            text = rest;
        }
        text
    }

    /// What is left of `text` before the longest phrase that it ends with.
    pub fn strip_end(self, text: &str) -> Option<&str> {
        let phrases = self.each();
        let end = tails(text).find(|tail| {
            let bit = bit(tail);
            phrases.iter().any(|phrase| phrase.openers & bit != 0 && follow(phrase.slots, tail) == Some(""))
        })?;
        Some(text[..text.len() - end.len()].trim_end())
    }

    /// `text`, cut before each of the phrases in it.
    pub fn cut_before(self, text: &str) -> Vec<&str> {
        let joints = tails(text).filter(|tail| self.starts(tail)).map(|tail| text.len() - tail.len());
        let cuts: Vec<_> = [0].into_iter().chain(joints).chain([text.len()]).collect();
        cuts.windows(2).map(|cut| text[cut[0]..cut[1]].trim_end()).filter(|piece| !piece.is_empty()).collect()
    }

    fn each(self) -> Rc<[Phrase]> {
        thread_local! {
            static INDEXED: RefCell<BTreeMap<Address, Rc<[Phrase]>>> = RefCell::default();
        }
        let index = |phrase: &'static str| {
            let slots = phrase.trim_ascii().trim_start_matches('^');
            Phrase { slots, is_anchored: phrase.trim_ascii().starts_with('^'), openers: openers(slots) }
        };
        INDEXED.with_borrow_mut(|indexed| {
            let entry = indexed.entry((self.0.as_ptr().addr(), self.0.len()));
            Rc::clone(entry.or_insert_with(|| self.0.split(',').map(index).collect()))
        })
    }
}

/// `text` from each word on. Every Han character starts a word.
pub fn tails(text: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(text), |tail| Some(first_word(tail)?.1)).filter(|tail| !tail.is_empty())
}

pub fn first_word(text: &str) -> Option<(&str, &str)> {
    let first = text.chars().next()?;
    let length = if is_han(first) { first.len_utf8() } else { text.find(' ').unwrap_or(text.len()) };
    Some((&text[..length], text[length..].trim_ascii_start()))
}

/// A one-bit hash of the first word.
fn bit(text: &str) -> u128 {
    let word = first_word(text).map_or("", |(word, _)| word);
    1 << word.bytes().fold(0, |hash, byte| (hash * 31 + usize::from(byte)) % 127)
}

fn openers(phrase: &str) -> u128 {
    let (slot, later) = first_slot(phrase);
    let any_of = |words: &str| words.split('/').fold(0, |bits, word| bits | bit(word));
    if slot.starts_with('!') {
        openers(later)
    } else if slot.is_empty() || slot == ".." || slot.contains(['*', '_', '#', '$']) {
        u128::MAX
    } else {
        slot.strip_suffix('?').map_or_else(|| any_of(slot), |words| any_of(words) | openers(later))
    }
}

fn first_slot(phrase: &str) -> (&str, &str) {
    let phrase = phrase.trim_ascii_start();
    phrase.split_at(phrase.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(phrase.len()))
}

fn follow<'t>(phrase: &str, text: &'t str) -> Option<&'t str> {
    let (slot, later) = first_slot(phrase);
    let one_of = |words: &str| words.split('/').find_map(|word| follow(later, strip_word(word, text)?));
    if slot.is_empty() {
        Some(text)
    } else if slot == ".." {
        tails(text).chain([""]).take_while(|tail| text.len() - tail.len() <= MAX_GAP).find_map(|t| follow(later, t))
    } else if let Some(words) = slot.strip_prefix('!') {
        words.split('/').all(|word| strip_word(word, text).is_none()).then(|| follow(later, text))?
    } else if let Some(words) = slot.strip_suffix('?') {
        one_of(words).or_else(|| follow(later, text))
    } else {
        one_of(slot)
    }
}

fn strip_word<'t>(word: &str, text: &'t str) -> Option<&'t str> {
    match word.as_bytes() {
        b"$" => text.is_empty().then_some(text),
        b"_" => Some(first_word(text)?.1),
        b"#" => Some(number(text)?.1),
        [b'*', ..] => {
            let (found, rest) = first_word(text)?;
            // Three letters of stem keep "is", "this" and "need" from passing as inflections.
            let stem = found.strip_suffix(&word[1..])?;
            (stem.len() >= 3 && found != "this" && !found.ends_with("ss") && !found.ends_with("thing")).then_some(rest)
        }
        _ => {
            let rest = text.strip_prefix(word)?;
            (rest.is_empty() || rest.starts_with(' ') || word.ends_with(is_han)).then(|| rest.trim_ascii_start())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_the_notation_matches_what_it_says() {
        for (phrase, matching, other) in [
            ("tea/coffee", "some tea", "a team"),
            ("^ no more? tea $", "no tea", "no tea now"),
            ("never !mind", "never pay", "never mind"),
            ("stop *ing", "stop calling", "stop everything"),
            ("# _ left", "twelve eggs left", "some eggs left"),
            ("每次 .. 都", "我每次出门都带伞", "都说每次"),
        ] {
            assert!(Phrases(phrase).found_in(matching), "{phrase}");
            assert!(!Phrases(phrase).found_in(other), "{phrase}");
        }
    }
}
