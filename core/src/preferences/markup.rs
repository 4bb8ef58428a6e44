//! The markup that means something inside a line, and how told text is kept from being taken for it.

use std::{ops::Range, sync::LazyLock};

pub const COMMENT_OPEN: &str = "<!--";
pub const COMMENT_CLOSE: &str = "-->";

pub const BOXES: [&str; 3] = ["[ ]", "[x]", "[X]"];
/// After an opening bracket, these begin a line's end date.
pub const UNTIL: [&str; 5] = ["until", "Until", "UNTIL", "直到", "截至"];

/// Each gets Markdown's backslash in front, which renderers do not show.
static ESCAPED: LazyLock<Vec<String>> = LazyLock::new(|| {
    let ends = UNTIL.iter().flat_map(|word| [format!("({word}"), format!("（{word}")]);
    [COMMENT_OPEN, COMMENT_CLOSE, "```", "~~~"].into_iter().chain(BOXES).map(str::to_owned).chain(ends).collect()
});

/// Puts text on one line, with one space for each run of whitespace or control characters.
pub fn fold_whitespace(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

pub fn escape(text: &str) -> String {
    ESCAPED.iter().fold(text.to_owned(), |text, token| text.replace(token, &format!("\\{token}")))
}

pub fn unescape(text: &str) -> String {
    if !text.contains('\\') {
        return text.to_owned();
    }
    ESCAPED.iter().rev().fold(text.to_owned(), |text, token| text.replace(&format!("\\{token}"), token))
}

/// The first comment that opens within `text[..limit]`. It may close later.
///
/// An opening that meets another before it is closed is plain text. Otherwise a stray `<!--` in a sentence would
/// reach to the mark of the next learned line and hide everything between them.
pub fn inline_comment(text: &str, limit: usize) -> Option<Range<usize>> {
    unescaped(&text[..limit], COMMENT_OPEN).find_map(|start| {
        let inside = start + COMMENT_OPEN.len();
        let reach = unescaped(&text[inside..], COMMENT_OPEN).next().map_or(text.len(), |next| inside + next);
        let close = unescaped(&text[inside..reach], COMMENT_CLOSE).next()?;
        (!text[..start].ends_with('`')).then_some(start..inside + close + COMMENT_CLOSE.len())
    })
}

fn unescaped<'a>(text: &'a str, token: &'a str) -> impl Iterator<Item = usize> + 'a {
    text.match_indices(token).map(|(at, _)| at).filter(|&at| !text[..at].ends_with('\\'))
}
