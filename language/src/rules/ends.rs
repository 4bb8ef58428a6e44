//! Finds the ends that a line of the file states in vain.

use super::clock;
use crate::notes::{
    phrases::{Phrases, first_word, tails},
    words::{looks_like_date, normalise},
};

const UNTIL: Phrases = Phrases("until/through/expires/ends, up to, 直到/截至/截止到/截止/到/至");

/// The rule in "No alerts (until 2027/03/01)" or "No alerts until 1.3.2027".
pub fn before_unread_end(text: &str) -> Option<&str> {
    let is_end = |words: &str| UNTIL.strip(words).is_some_and(|end| !clock::starts_with_time(end));
    let bracketed = text.rsplit_once(['(', '（']).filter(|(_, inside)| is_end(&normalise(inside)));
    let names_date = |tail: &str| UNTIL.strip(tail).and_then(first_word).is_some_and(|(word, _)| looks_like_date(word));
    bracketed.map(|(rule, _)| rule).or_else(|| tails(&normalise(text)).any(names_date).then_some(text))
}
