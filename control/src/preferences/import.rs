//! Finds candidate preferences in other agents' memory: CLAUDE.md, AGENTS.md, USER.md and MEMORY.md.

use std::collections::HashSet;

use daylily_core::preferences::{Document, Passage, Role, passages};
use daylily_signal_schema::{REDACTED, redact};

use crate::{
    consolidation::gist::Gist,
    notes::{phrases::Phrases, states_end, words::normalise},
};

pub const MAX_SUGGESTIONS: usize = 200;
pub const MAX_SUGGESTION_BYTES: usize = 500;
/// A parent longer than this is a sentence of its own, and not a label for what is below it.
const LONGEST_LABEL: usize = 120;

/// Hermes puts this alone on a line between entries.
const ENTRY_MARK: &str = "§";

/// What templates say about the file itself.
const TEMPLATE: Phrases = Phrases(
    "^ this file/document provides/contains/helps/is/gives/describes, ^ learn about the person, ^ the more you know,
     update this as you go, goes here $, ^ todo/tbd/tba/placeholder, ^ fill in/this, ^ add your/whatever/here,
     ^ your long term memory, ^ last updated, ^ memory your personal notes, ^ user profile .. chars",
);
const NO_VALUE: Phrases =
    Phrases("$, optional/unknown/none/tbd/todo/unset $, not set/specified/provided/known $, 未知/待定/无 $");
/// Prose that tells the reader how to behave, and does not just describe a project.
const INSTRUCTS: Phrases = Phrases(
    "always/never/must/should/prefer/prefers/preferred/avoid/please/likes/dislikes/hates/wants/expects, do not,
     ^ use/keep/run/write/ask/follow/make/be/no/only/reply/respond/answer/call/i/user,
     ^ before/when/after .. you/run/use,
     必须/不要/禁止/总是/一律/请/喜欢/偏好/讨厌/优先/务必/使用/希望",
);
/// Headings that change the sense of the bullets below them.
const FORBIDS: Phrases = Phrases(
    "^ do not $, ^ never do? $, ^ do not s/do $, ^ donts/avoid/forbidden/dislikes $, to avoid $, not to do $, ^ 禁止/不要,
     ^ never touch $, ^ do not touch $, ^ off limits $",
);

/// The candidates in the file's order, without what `known` says already. Each still needs the user's yes.
pub fn suggestions(markdown: &str, known: &Document) -> Vec<String> {
    let mut seen: HashSet<_> = known.entries().iter().map(|entry| Gist::of(&entry.text).into_key()).collect();
    // A key that spans lines is only recognised whole.
    let markdown = redact(markdown).replace("\r\n", "\n").replace('\r', "\n");
    let lines: Vec<_> = markdown.lines().collect();
    let is_plain_list =
        lines.iter().any(|line| line.trim() == ENTRY_MARK) || !lines.iter().any(|line| line.starts_with('#'));
    let entries = lines.split(|line| line.trim() == ENTRY_MARK);
    let candidates = entries.flat_map(|entry| candidates(&entry.join("\n"), is_plain_list));
    let fit = candidates.filter(|text| is_fit(text) && seen.insert(Gist::of(text).into_key()));
    fit.take(MAX_SUGGESTIONS).collect()
}

/// `all_prose_counts` in a file that is a list of memories, and not a document.
fn candidates(markdown: &str, all_prose_counts: bool) -> Vec<String> {
    let passages = paragraphs(markdown);
    let (mut found, mut parents, mut lead) = (Vec::new(), Vec::<(usize, &str)>::new(), None);
    for Passage { role, text } in &passages {
        let is_label = text.ends_with([':', '：']);
        match *role {
            Role::Heading => {
                parents.clear();
                lead = FORBIDS.found_in(&normalise(text)).then_some(text.as_str());
            }
            Role::Prose { .. } => {
                parents.clear();
                lead = if is_label { Some(text.as_str()) } else { lead.filter(|lead| !lead.ends_with([':', '：'])) };
                let counts = || all_prose_counts || field(text).is_some() || INSTRUCTS.found_in(&normalise(text));
                found.extend((says_something(text) && counts()).then(|| text.clone()));
            }
            Role::Bullet { indent } => {
                parents.retain(|&(outer, _)| outer < indent);
                if says_something(text) {
                    let labels = lead.into_iter().chain(parents.iter().map(|&(_, parent)| parent));
                    let labels = labels.filter(|label| label.len() <= LONGEST_LABEL);
                    let parts =
                        labels.map(|label| label.trim_end_matches([':', '：', '.', '。'])).chain([text.as_str()]);
                    found.push(parts.collect::<Vec<_>>().join(": "));
                }
                parents.push((indent, text));
            }
        }
    }
    found
}

/// Joins wrapped lines of prose, and drops bold marks.
fn paragraphs(markdown: &str) -> Vec<Passage> {
    let mut joined: Vec<Passage> = Vec::new();
    for Passage { role, text } in passages(markdown) {
        let text = text.trim_start_matches(['>', ' ']).replace("**", "");
        let is_wrapped = role == Role::Prose { continues: true } && field(&text).is_none() && !is_markup(&text);
        match joined.last_mut().filter(|last| is_wrapped && !is_markup(&last.text)) {
            Some(last) => last.text.extend([" ", &text]),
            None => joined.push(Passage { role, text }),
        }
    }
    joined
}

/// The value in "Timezone: UTC".
fn field(text: &str) -> Option<&str> {
    let (name, value) = text.split_once(": ").or_else(|| text.split_once('：'))?;
    (name.split(' ').count() <= 4 && !name.starts_with(char::is_lowercase)).then(|| value.trim())
}

/// An import, a table, HTML, an image or a ruled line.
fn is_markup(text: &str) -> bool {
    text.starts_with(['@', '|', '<', '═']) || text.starts_with("![") || text.starts_with("[![")
}

fn says_something(text: &str) -> bool {
    let value = field(text).unwrap_or(text);
    let is_wrapped_in = |(open, close)| value.starts_with(open) && value.ends_with(close);
    let is_placeholder =
        [('_', '_'), ('*', '*'), ('(', ')'), ('（', '）'), ('[', ']'), ('[', ')'), ('<', '>'), ('{', '}')]
            .into_iter()
            .any(is_wrapped_in);
    let imports =
        text.split(' ').any(|word| word.starts_with('@') && (word.ends_with(".md") || word.starts_with("@~")));
    text.len() <= MAX_SUGGESTION_BYTES
        && !(text.ends_with([':', '：', '?', '？']) || is_markup(text) || is_placeholder || imports)
        && value.contains(char::is_alphanumeric)
        && value != "N/A"
        && !NO_VALUE.starts(&normalise(value))
        && !TEMPLATE.found_in(&normalise(text))
}

fn is_fit(text: &str) -> bool {
    // A yes would make a line that has an end last for ever.
    let ends = || Document::parse(&format!("- {text}")).entries().iter().any(|entry| entry.until.is_some());
    text.len() <= MAX_SUGGESTION_BYTES
        && !text.contains(REDACTED)
        && redact(text) == text
        && !ends()
        && !states_end(text)
}
