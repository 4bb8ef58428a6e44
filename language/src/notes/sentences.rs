//! Cuts a message into sentences, and those into the parts between their commas.

use super::words::normalise;

/// Stands for a quotation, whose words are someone else's or only mentioned.
const QUOTATION: &str = " quotation ";

pub struct Sentence<'a> {
    /// As typed, with the space before it.
    pub said: &'a str,
    /// Normalised, with quotations blanked.
    pub parts: Vec<String>,
}

impl Sentence<'_> {
    pub fn has_question_mark(&self) -> bool {
        self.said.trim_end().trim_end_matches(['!', '！', ')']).ends_with(['?', '？'])
    }
}

pub fn sentences(text: &str) -> Vec<Sentence<'_>> {
    let (mut sentences, mut parts, mut part) = (Vec::new(), Vec::new(), String::new());
    let (mut start, mut at) = (0, 0);
    while let Some(c) = text[at..].chars().next() {
        let before = &text[..at];
        // Marks around the whole message quote nobody.
        let quotation = quotation_length(before, &text[at..]).filter(|&length| length < text.trim().len());
        at += quotation.unwrap_or(c.len_utf8());
        let after = &text[at..];
        match quotation {
            Some(_) => part.push_str(QUOTATION),
            None => part.push(c),
        }
        let is_last = after.is_empty() || ends_sentence(before, c, after);
        if is_last || ends_part(before, c, after) {
            parts.extend(Some(normalise(&std::mem::take(&mut part))).filter(|words| !words.is_empty()));
        }
        if is_last && !parts.is_empty() {
            sentences.push(Sentence { said: &text[start..at], parts: std::mem::take(&mut parts) });
            start = at;
        }
    }
    sentences
}

pub fn ends_sentence(before: &str, c: char, after: &str) -> bool {
    const ABBREVIATIONS: [&str; 9] = ["e.g", "i.e", "a.m", "p.m", "vs", "Dr", "Mr", "Mrs", "Ms"];
    match c {
        '。' | '！' | '？' => true,
        '!' | '?' => after.starts_with(char::is_whitespace),
        '.' => after.starts_with(char::is_whitespace) && !ABBREVIATIONS.iter().any(|short| before.ends_with(short)),
        _ => false,
    }
}

pub fn ends_part(before: &str, c: char, after: &str) -> bool {
    match c {
        '，' | '；' | '：' | '（' | '）' | '—' | '…' | ';' | '(' | ')' | '\n' => true,
        ',' | ':' => !after.starts_with(|next: char| next.is_ascii_digit() || next == '/'),
        '-' | '–' => before.ends_with([' ', '-']) && after.starts_with(' '),
        _ => false,
    }
}

/// The length of the quotation that `text` starts with. An apostrophe inside a word neither opens nor closes one.
pub fn quotation_length(before: &str, text: &str) -> Option<usize> {
    const MARKS: [(char, char); 6] = [('"', '"'), ('“', '”'), ('「', '」'), ('`', '`'), ('\'', '\''), ('‘', '’')];
    let (open, close) = MARKS.into_iter().find(|&(open, _)| text.starts_with(open))?;
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    if open.is_ascii() && before.ends_with(is_letter) {
        return None;
    }
    let mut ends = text.match_indices(close).filter(|&(at, _)| at > 0).map(|(at, mark)| at + mark.len());
    ends.find(|&end| !matches!(close, '\'' | '’') || !text[end..].starts_with(is_letter))
}
