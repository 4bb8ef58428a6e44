//! Splitting a line into words and values. What lies between them is punctuation.

use super::shape;

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub start: usize,
    pub end: usize,
    pub is_value: bool,
}

impl Token {
    pub fn text(self, line: &str) -> &str {
        &line[self.start..self.end]
    }
}

/// Stands for a value in a template.
pub(super) const WILDCARD: &str = "<*>";

pub(super) fn split(line: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut at = 0;
    while let Some(mut token) = next_token(line, at) {
        at = token.end;
        if token.is_value {
            absorb_date_words(line, &mut tokens);
        } else {
            token.is_value = continues_value(line, token, tokens.last());
        }
        tokens.push(token);
    }
    tokens
}

fn next_token(line: &str, from: usize) -> Option<Token> {
    let mut start = from;
    let first = loop {
        let first = char_at(line, start)?;
        if first.is_alphanumeric() || (matches!(first, '/' | '~' | '\\' | '.' | '-' | '_') && leads_token(line, start))
        {
            break first;
        }
        if first == '<' && line[start..].starts_with(WILDCARD) {
            return Some(Token { start, end: start + WILDCARD.len(), is_value: true });
        }
        start += first.len_utf8();
    };
    if is_unspaced(first) {
        return Some(Token { start, end: run_end(line, start, is_unspaced), is_value: false });
    }
    let mut end = run_end(line, start, is_inner);
    if shape::is_path(&line[start..end]) {
        end = run_end(line, end, |c| is_inner(c) || is_unspaced(c) || c == '=');
    } else if let Some(dots) = line.as_bytes()[start..end].windows(3).position(|window| window == b"...") {
        end = start + dots;
    }
    let rest = &line[end..];
    if rest.starts_with("://") || rest.starts_with(":\\") || (first == '/' && rest.starts_with('?')) {
        let end = run_end(line, end, |c| !c.is_whitespace() && !matches!(c, '"' | '\'' | ')' | ']' | '>' | ','));
        return Some(Token { start, end: start + line[start..end].trim_end_matches([':', '.']).len(), is_value: true });
    }
    let text = line[start..end].trim_end_matches(['.', '-']);
    Some(Token { start, end: start + text.len(), is_value: shape::is_value(text) })
}

/// Whether the mark at `at` opens a path, an option or a negative number, instead of standing between tokens.
fn leads_token(line: &str, at: usize) -> bool {
    match line.as_bytes()[at..] {
        [b'.', b'/', ..] | [b'.', b'.', b'/', ..] => true,
        [b'.', ..] => false,
        [b'-', next, ..] => next.is_ascii_digit(),
        [_, next, ..] => next.is_ascii_alphanumeric() || matches!(next, b'/' | b'.' | b'_' | 0x80..),
        _ => false,
    }
}

fn char_at(line: &str, at: usize) -> Option<char> {
    line[at..].chars().next()
}

fn run_end(line: &str, mut at: usize, belongs: impl Fn(char) -> bool) -> usize {
    while let Some(next) = char_at(line, at).filter(|&next| belongs(next)) {
        at += next.len_utf8();
    }
    at
}

fn is_inner(c: char) -> bool {
    c.is_alphanumeric() && !is_unspaced(c) || matches!(c, '_' | '-' | '.' | '/' | '\\' | '@' | '~' | '+' | '%' | '$')
}

/// Thai, Chinese and Japanese put no space around a number, so their letters never share a token with one.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0e7f}' | '\u{3040}'..='\u{9fff}')
}

/// A unit after an amount, or a group of a MAC or IPv6 address that happens to hold no digit.
fn continues_value(line: &str, word: Token, previous: Option<&Token>) -> bool {
    let text = word.text(line);
    let after_value = |gap| previous.is_some_and(|value| value.is_value && &line[value.end..word.start] == gap);
    let before_group = || matches!(line.as_bytes()[word.end..], [b':', next, ..] if next.is_ascii_hexdigit());
    (after_value(" ") && shape::is_unit(text))
        || (text.len() <= 4 && shape::is_hex(text, 2) && (after_value(":") || after_value("::") || before_group()))
}

/// `Tue` and `May` are values only when a number follows.
fn absorb_date_words(line: &str, tokens: &mut [Token]) {
    for token in tokens.iter_mut().rev().take(2) {
        if token.is_value || !(shape::is_month(token.text(line)) || shape::is_weekday(token.text(line))) {
            break;
        }
        token.is_value = true;
    }
}

/// Writes `line` with one wildcard for each run of values, and single spaces.
pub(super) fn render(line: &str, tokens: &[Token]) -> String {
    let mut template = String::with_capacity(line.len());
    let mut copied = 0;
    for value in tokens.iter().filter(|token| token.is_value) {
        let gap = &line[copied..value.start];
        if copied == 0 || !gap.bytes().all(|byte| b" \t,:;-+/#|".contains(&byte)) {
            template.push_str(gap);
            template.push_str(WILDCARD);
        }
        copied = value.end;
    }
    template.push_str(&line[copied..]);
    template.split_whitespace().collect::<Vec<_>>().join(" ")
}
