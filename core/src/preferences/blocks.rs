//! Cuts the text into runs of whole lines: as much of Markdown as it takes to tell which bullets count.

use std::ops::Range;

use super::{
    entry::split_end,
    markup::{COMMENT_CLOSE, COMMENT_OPEN, inline_comment},
};

const BOM: char = '\u{feff}';

pub struct Block<'a> {
    pub kind: Kind<'a>,
    /// Includes the last line ending.
    pub span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind<'a> {
    Blank,
    Heading(&'a str),
    /// Holds what follows the marker.
    Bullet(&'a str),
    Prose,
    /// A comment, a code fence, front matter or a horizontal rule.
    Aside,
    /// Names the comment or code fence that hides the rest of the file.
    Unclosed(&'static str),
}

pub fn blocks(text: &str) -> impl Iterator<Item = Block<'_>> {
    let mut at = if text.starts_with(BOM) { BOM.len_utf8() } else { 0 };
    std::iter::from_fn(move || {
        let start = at;
        let rest = Some(&text[start..]).filter(|rest| !rest.is_empty())?;
        let front_matter = if start <= BOM.len_utf8() { front_matter_end(rest) } else { None };
        let (kind, length) = front_matter.map_or_else(|| first_block(rest), |end| (Kind::Aside, end));
        at += length;
        Some(Block { kind, span: start..at })
    })
}

/// The file's own line ending.
pub fn line_ending(text: &str) -> &'static str {
    let first = &text[..line_end(text, 0)];
    ["\r\n", "\r"].into_iter().find(|ending| first.ends_with(ending)).unwrap_or("\n")
}

fn first_block(text: &str) -> (Kind<'_>, usize) {
    let end = line_end(text, 0);
    let line = text[..end].trim();
    match opening(line) {
        Opening::Blank => (Kind::Blank, end),
        Opening::Rule => (Kind::Aside, end),
        Opening::Heading => (Kind::Heading(line.trim_matches('#').trim()), end_past_comments(text, 0)),
        Opening::Prose => (Kind::Prose, end_past_comments(text, 0)),
        Opening::Comment => match text.find(COMMENT_CLOSE) {
            Some(close) => (Kind::Aside, end_past_comments(text, close)),
            None => (Kind::Unclosed("comment"), text.len()),
        },
        Opening::Fence(fence) => match fence_end(text, end, fence) {
            Some(end) => (Kind::Aside, end),
            None => (Kind::Unclosed("code fence"), text.len()),
        },
        Opening::Bullet { marker } => {
            let end = bullet_end(text);
            (Kind::Bullet(&text[..end].trim_start()[marker..]), end)
        }
    }
}

#[derive(PartialEq)]
enum Opening<'a> {
    Blank,
    Rule,
    Heading,
    Comment,
    Fence(&'a str),
    Bullet { marker: usize },
    Prose,
}

fn opening(line: &str) -> Opening<'_> {
    let Some(first) = line.chars().next() else { return Opening::Blank };
    let (run, after_run) = line.split_at(line.len() - line.trim_start_matches(first).len());
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let gap_at = |at: usize| line[at..].chars().next().is_none_or(char::is_whitespace);
    let is_rule = || line.chars().all(|c| c == first || c == ' ') && line.matches(first).count() >= 3;
    match first {
        '<' if line.starts_with(COMMENT_OPEN) => Opening::Comment,
        '`' | '~' if run.len() >= 3 && !after_run.contains(run) => Opening::Fence(run),
        '#' if gap_at(run.len()) => Opening::Heading,
        '-' | '*' | '_' | '=' if is_rule() => Opening::Rule,
        '-' | '*' | '+' | '•' if gap_at(first.len_utf8()) => Opening::Bullet { marker: first.len_utf8() },
        '0'..='9' if line[digits..].starts_with(['.', ')']) && gap_at(digits + 1) => {
            Opening::Bullet { marker: digits + 1 }
        }
        _ => Opening::Prose,
    }
}

/// Note-taking editors put YAML between two `---` at the top, and its lists look like bullets.
fn front_matter_end(text: &str) -> Option<usize> {
    let second = line_end(text, 0);
    let (key, _) = text[second..line_end(text, second)].split_once(':')?;
    let opens = text[..second].trim_end() == "---" && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    opens.then(|| fence_end(text, second, "---"))?
}

fn fence_end(text: &str, mut at: usize, fence: &str) -> Option<usize> {
    while at < text.len() {
        let end = line_end(text, at);
        let line = text[at..end].trim();
        if line.starts_with(fence) && line.chars().all(|c| fence.contains(c)) {
            return Some(end);
        }
        at = end;
    }
    None
}

/// A bullet takes in the prose right below it, unless that is not indented and the bullet has plainly ended.
fn bullet_end(text: &str) -> usize {
    let (mut start, mut end) = (0, end_past_comments(text, 0));
    loop {
        let (last, next) = (text[start..end].trim_end(), &text[end..line_end(text, end)]);
        let has_ended = last.ends_with(COMMENT_CLOSE) || split_end(last).is_some();
        if opening(next.trim()) != Opening::Prose || (has_ended && !next.starts_with([' ', '\t'])) {
            return end;
        }
        (start, end) = (end, end_past_comments(text, end));
    }
}

/// The end of the line at `at`, or of a later one where a comment runs on.
fn end_past_comments(text: &str, mut at: usize) -> usize {
    let mut end = line_end(text, at);
    while let Some(comment) = inline_comment(&text[at..], end - at) {
        at += comment.end;
        if at > end {
            end = line_end(text, at);
        }
    }
    end
}

fn line_end(text: &str, from: usize) -> usize {
    match text.as_bytes()[from..].iter().position(|byte| matches!(byte, b'\n' | b'\r')).map(|at| from + at) {
        Some(at) if text[at..].starts_with("\r\n") => at + 2,
        Some(at) => at + 1,
        None => text.len(),
    }
}
