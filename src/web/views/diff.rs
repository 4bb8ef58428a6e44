//! Coloured diffs. Each line keeps its sign, so colour is never the only cue.

use daylily_core::words::visible;
use maud::{Markup, html};

#[derive(Debug, PartialEq)]
enum Line<'a> {
    File(&'a str),
    Text { class: &'static str, text: &'a str },
}

fn class_of(line: &str) -> &'static str {
    match line.as_bytes().first() {
        Some(b'+') => "added",
        Some(b'-') => "removed",
        Some(b' ') => "context",
        _ => "aside",
    }
}

/// How many old and new lines a header such as `@@ -3,2 +3 @@` announces, added up.
fn hunk_length(line: &str) -> Option<u64> {
    let ranges = line.strip_prefix("@@ ")?.split(' ').take(2);
    ranges
        .map(|range| range.split_once(',').map_or(Some(1), |(_, length)| length.parse::<u32>().ok().map(u64::from)))
        .sum()
}

/// Hunks are counted through, so that a changed line cannot pose as a file's header.
fn parse(diff: &str) -> Vec<Line<'_>> {
    let (mut parsed, mut left_in_hunk) = (Vec::new(), 0);
    // In a diff, a carriage return by itself ends a line too.
    let mut lines = diff.split('\n').flat_map(|line| line.split_inclusive('\r')).peekable();
    while let Some(text) = lines.next() {
        if let Some(old) = text.strip_prefix("--- ").filter(|_| left_in_hunk == 0)
            && let Some(new) = lines.next_if(|next| next.starts_with("+++ "))
        {
            parsed.push(Line::File(new.strip_prefix("+++ b/").or(old.strip_prefix("a/")).unwrap_or(old)));
            if new == "+++ /dev/null" {
                parsed.push(Line::Text { class: "aside", text: "the file is deleted" });
            }
            continue;
        }
        let class = class_of(text);
        left_in_hunk = match class {
            "aside" => hunk_length(text).unwrap_or(left_in_hunk),
            "context" => left_in_hunk.saturating_sub(2),
            _ => left_in_hunk.saturating_sub(1),
        };
        parsed.push(Line::Text { class, text });
    }
    parsed
}

pub fn unified(diff: &str) -> Markup {
    html! {
        div.diff {
            @for line in parse(diff) {
                @match line {
                    Line::File(name) => div.file { (visible(name)) },
                    Line::Text { class, text } => div.(class) { (visible(text)) },
                }
            }
        }
    }
}

/// Remarks, mixed with lines that begin with a sign.
pub fn loose<'a>(lines: impl IntoIterator<Item = &'a String>) -> Markup {
    html! { div.diff { @for line in lines { div.(class_of(line)) { (visible(line)) } } } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_lines_cannot_pose_as_a_header() {
        let diff = "--- a/one\n+++ b/one\n@@ -1,2 +1,2 @@\n same\n--- a/fake\n+++ b/fake\n--- a/two\n+++ /dev/null\n";
        let text = |class, text| Line::Text { class, text };
        let expected = [
            Line::File("one"),
            text("aside", "@@ -1,2 +1,2 @@"),
            text("context", " same"),
            text("removed", "--- a/fake"),
            text("added", "+++ b/fake"),
            Line::File("two"),
            text("aside", "the file is deleted"),
        ];
        assert_eq!(parse(diff), expected);
    }

    #[test]
    fn a_change_after_a_carriage_return_is_shown_as_one() {
        let lines = [("aside", "@@ -1 +1,2 @@"), ("context", " same\r"), ("added", "+new\r")];
        assert_eq!(parse("@@ -1 +1,2 @@\n same\r+new\r\n"), lines.map(|(class, text)| Line::Text { class, text }));
    }

    #[test]
    fn a_length_that_no_file_has_is_no_hunk() {
        assert_eq!(hunk_length("@@ -1,18446744073709551615 +1 @@"), None);
    }
}
