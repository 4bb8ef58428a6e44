//! Finds a model's quotation in the user's words.

use daylily_core::preferences::fold_whitespace;

use crate::{
    foreign::opens_with_exception,
    notes::sentences::{ends_part, ends_sentence},
};

/// The whole sentences of `text` that `quote` is taken from, as the user typed them.
///
/// The quotation must be whole clauses, apart from case and punctuation. It is widened because, in a language that the
/// rules cannot read, any other clause of the sentence may be a condition.
pub fn sentences_quoted(text: &str, quote: &str) -> Option<String> {
    let (text, quote) = (fold_whitespace(text), letters(quote));
    if quote.is_empty() || !letters(&text).contains(&quote) {
        return None;
    }
    let (clauses, sentences) = cuts(&text);
    let (start, end) = (0..clauses.len()).find_map(|first| {
        let mut rest = quote.as_str();
        for clause in clauses[first..].windows(2) {
            let words = letters(&text[clause[0]..clause[1]]);
            rest = rest.strip_prefix(&words).filter(|_| !words.is_empty() || clause[0] > clauses[first])?;
            if rest.is_empty() {
                return Some((clauses[first], clause[1]));
            }
        }
        None
    })?;
    let start = sentences.iter().rfind(|&&cut| cut <= start)?;
    let end = sentences.iter().find(|&&cut| cut >= end)?;
    Some(text[*start..*end].trim().to_owned())
}

/// Where clauses begin and end, and where sentences do. An exception stays with the sentence before it.
fn cuts(text: &str) -> (Vec<usize>, Vec<usize>) {
    let (mut clauses, mut sentences) = (vec![0], vec![0]);
    for (at, c) in text.char_indices() {
        let (before, end) = (&text[..at], at + c.len_utf8());
        let after = &text[end..];
        // "am 15. März", "z. B."
        let is_short_form = c == '.' && before.rsplit(' ').next().is_some_and(|word| word.chars().count() <= 2);
        let is_last = after.is_empty() || (ends_sentence(before, c, after) && !is_short_form);
        if is_last || ends_part(before, c, after) || matches!(c, '、' | '.') {
            clauses.push(end);
        }
        if is_last && !opens_with_exception(after) {
            sentences.push(end);
        }
    }
    (clauses, sentences)
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
