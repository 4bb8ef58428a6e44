use std::ops::Range;

use jiff::civil::Date;

use super::markup::{BOXES, UNTIL, escape, fold_whitespace, inline_comment, unescape};

const MARK_OPEN: &str = "<!-- told ";

/// One bullet of the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The words, on one line, without comments or end date.
    pub text: String,
    /// The last day on which it holds.
    pub until: Option<Date>,
    /// When it was told, if Daylily wrote the line and the user has not changed it since.
    pub learned_on: Option<Date>,
    /// Where it starts, counted from 1.
    pub line: usize,
    pub(super) span: Range<usize>,
    /// An ending such as "(until Friday)", which stays part of the text.
    pub(super) unreadable_end: Option<String>,
}

impl Entry {
    /// Where it starts in the text, as for a [`Passage`](super::Passage).
    pub fn start(&self) -> usize {
        self.span.start
    }

    pub fn holds_on(&self, day: Date) -> bool {
        self.until.is_none_or(|until| day <= until)
    }

    /// Reads what follows a bullet's marker. A bullet without words is no entry.
    pub(super) fn read(body: &str, line: usize, span: Range<usize>) -> Option<Self> {
        let (visible, comments) = split_comments(body);
        let visible = without_box(&visible);
        let (words, until, unreadable_end) = match split_end(visible) {
            Some((words, end)) => match end.replace(['‐', '‑', '–', '－'], "-").parse() {
                Ok(date) => (words, Some(date), None),
                Err(_) => (visible, None, Some(end.to_owned())),
            },
            None => (visible, None, None),
        };
        // A comment or an end date that the user added makes the line theirs, just as new words do.
        let learned_on = match comments[..] {
            [comment] => read_mark(comment, visible),
            _ => None,
        };
        (!words.is_empty()).then(|| Self { text: unescape(words), until, learned_on, line, span, unreadable_end })
    }
}

/// The line for a learned preference, without a line ending. `text` is on one line already.
pub(super) fn learned_line(text: &str, told_on: Date) -> String {
    let visible = escape(text);
    format!("- {visible} {}", mark(&visible, told_on))
}

/// The digest is how an edit of the words is noticed, with no record kept outside the file.
fn mark(visible: &str, told_on: Date) -> String {
    format!("{MARK_OPEN}{told_on} #{:.6} -->", blake3::hash(visible.as_bytes()).to_hex().as_str())
}

fn read_mark(comment: &str, visible: &str) -> Option<Date> {
    let comment = fold_whitespace(comment);
    let told_on = comment.strip_prefix(MARK_OPEN)?.split(' ').next()?.parse().ok()?;
    (comment == mark(visible, told_on)).then_some(told_on)
}

pub(super) fn split_comments(mut body: &str) -> (String, Vec<&str>) {
    let (mut visible, mut comments) = (String::new(), Vec::new());
    while let Some(comment) = inline_comment(body, body.len()) {
        visible.push_str(&body[..comment.start]);
        comments.push(&body[comment.clone()]);
        body = &body[comment.end..];
    }
    visible.push_str(body);
    (fold_whitespace(&visible), comments)
}

/// A task list's box, ticked or not, is no part of the words.
pub(super) fn without_box(visible: &str) -> &str {
    let rest = BOXES.iter().find_map(|mark| visible.strip_prefix(mark));
    rest.filter(|rest| rest.is_empty() || rest.starts_with(' ')).map_or(visible, str::trim_start)
}

/// Splits "words (until end)" into the words and the end.
pub(super) fn split_end(text: &str) -> Option<(&str, &str)> {
    let (words, bracketed) = text.trim_end_matches(['.', '。']).strip_suffix([')', '）'])?.rsplit_once(['(', '（'])?;
    let end = UNTIL.iter().find_map(|word| bracketed.strip_prefix(word))?;
    (!words.ends_with('\\')).then_some((words.trim_end(), end.trim_start_matches([':', '：']).trim()))
}
