//! Lists of phrases that are matched straight from their text, so that they cost nothing to set up.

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

impl Phrases {
    pub fn found_in(self, text: &str) -> bool {
        self.each().any(|phrase| match phrase.strip_prefix('^') {
            Some(anchored) => follow(anchored, text).is_some(),
            None => could_match(phrase, text) && tails(text).any(|tail| follow(phrase, tail).is_some()),
        })
    }

    pub fn starts(self, text: &str) -> bool {
        self.strip(text).is_some()
    }

    /// What is left of `text` after the first phrase that it starts with.
    pub fn strip(self, text: &str) -> Option<&str> {
        self.each().find_map(|phrase| follow(phrase, text))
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
        let ends = self.each().filter(|phrase| could_match(phrase, text));
        let ends = ends.filter_map(|phrase| tails(text).find(|tail| follow(phrase, tail) == Some("")));
        Some(text[..text.len() - ends.map(str::len).max()?].trim_end())
    }

    fn each(self) -> impl Iterator<Item = &'static str> {
        self.0.split(',').map(str::trim_ascii)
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

/// A quick way out for the many phrases whose first word is nowhere in the text.
fn could_match(phrase: &str, text: &str) -> bool {
    let (slot, _) = first_slot(phrase);
    slot.contains(['?', '!', '*', '_', '#']) || slot.split('/').any(|word| text.contains(word))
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
