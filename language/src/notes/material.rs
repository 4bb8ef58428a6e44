//! Tells the user's own words from the text that they paste or quote.
//!
//! Nothing shows where pasted text stops, and it may imitate any sign of that. So once it is introduced, the rest of
//! the message is taken for it.

use super::{
    MAX_NOTE_BYTES,
    lexicon::{material::*, mood::FILLER, seams::ASIDE},
    phrases::tails,
    sentences::{ends_part, ends_sentence, quotation_length},
    words::normalise,
};

/// `text` without code fences, `>` quotes, and all from "Summarise this:" or "Bob wrote:" on.
pub fn own_words(text: &str) -> String {
    if text.len() > MAX_NOTE_BYTES {
        return String::new();
    }
    let mut own = without_blocks(text);
    own.truncate(introduction(&own).unwrap_or(own.len()));
    own
}

fn without_blocks(mut text: &str) -> String {
    let mut unfenced = String::new();
    while let Some(start) = text.match_indices(['`', '~']).map(|(at, _)| at).find(|&at| fence(&text[at..]).is_some()) {
        let (before, rest) = text.split_at(start);
        let fence = fence(rest).unwrap_or(rest);
        unfenced.extend([before, "\n"]);
        text = rest[fence.len()..].split_once(fence).map_or("", |(_, after)| after);
    }
    unfenced.push_str(text);
    unfenced.split_inclusive('\n').filter(|line| !line.trim_start().starts_with(['>', '＞'])).collect()
}

/// The run of three or more backticks or tildes that `text` starts with.
fn fence(text: &str) -> Option<&str> {
    let mark = text.chars().next()?;
    Some(&text[..text.len() - text.trim_start_matches(mark).len()]).filter(|run| run.len() >= 3)
}

/// Where the first clause begins that introduces someone else's text.
fn introduction(text: &str) -> Option<usize> {
    let (mut sentence, mut start, mut at) = (0, 0, 0);
    // The first clause of this sentence that would do so before a colon, and the first that needs none.
    let (mut before_colon, mut before_break) = (None, None);
    while let Some(c) = text[at..].chars().next() {
        let before = &text[..at];
        let quotation = quotation_length(before, &text[at..]).filter(|&length| length < text.trim().len());
        at += quotation.unwrap_or(c.len_utf8());
        let after = &text[at..];
        let is_last = c == '\n' || ends_sentence(before, c, after);
        if !is_last && !ends_part(before, c, after) {
            continue;
        }
        let (is_colon, clause) = (matches!(c, ':' | '：'), normalise(&text[start..at]));
        let words = FILLER.strip_all(&clause);
        let points = hands_over(words);
        if points && POINTS_AHEAD.found_in(words) {
            return Some(start);
        } else if points {
            (before_colon, before_break) = (before_colon.or(Some(start)), before_break.or(Some(start)));
        } else if WORKS_ON_TEXT.starts(words) || PRESENTS.found_in(&clause) || (is_colon && reports(words)) {
            let is_dated = DATELINE.starts(&normalise(&text[sentence..start]));
            before_colon = before_colon.or(Some(if is_dated { sentence } else { start }));
        } else if OWN_LABEL.starts(&clause) {
            (before_colon, before_break) = (None, None);
        }
        let ends_line = || c == '\n' || after.trim_start_matches([' ', '\r']).starts_with('\n');
        if is_colon && before_colon.is_some() {
            return before_colon;
        } else if is_last && before_break.is_some() && ends_line() && !ASIDE.starts(&normalise(after)) {
            return before_break;
        } else if is_last {
            (sentence, before_colon, before_break) = (at, None, None);
        }
        start = at;
    }
    None
}

fn hands_over(words: &str) -> bool {
    let request = ASKING.strip_all(words);
    let rest = WORKS_ON_TEXT.strip(request).or_else(|| WORKS_ON_ANYTHING.strip(request));
    let is_request = rest.is_some_and(|rest| AT_HAND.found_in(rest)) || ASKS_ABOUT.found_in(words);
    is_request && !AS_A_PATTERN.found_in(words)
}

fn reports(words: &str) -> bool {
    tails(words).any(|tail| SAYS.starts(tail)) && !SAYS_ONESELF.found_in(words)
}
