//! Finds candidate preferences in other agents' memory: CLAUDE.md, AGENTS.md, USER.md and MEMORY.md.

use std::collections::HashSet;

use daylily_core::preferences::{Passage, Role, passages};

use crate::{
    compare::{Gist, Key},
    lists::{LONGEST_LABEL, Lead, is_ban, is_enforced, label, with_leads},
    notes::{is_firm, phrases::Phrases, words::normalise},
};

pub const MAX_CANDIDATE_BYTES: usize = 500;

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
/// Words by which a line says itself what is wanted.
const STATES_WISH: Phrases = Phrases(
    "always/never/must/should/prefer/prefers/preferred/avoid/please/likes/dislikes/hates/wants/expects, do not,
     ^ no/i/user,
     必须/不要/禁止/总是/一律/请/喜欢/偏好/讨厌/优先/务必/希望",
);
/// Other prose that tells the reader how to behave, and does not just describe a project.
const INSTRUCTS: Phrases = Phrases(
    "^ use/keep/run/write/ask/follow/make/be/only/reply/respond/answer/call, ^ before/when/after .. you/run/use, 使用",
);

/// The candidates in the file's order. An item that `known` holds is left out, unless its heading may reverse it.
pub fn candidates(markdown: &str, known: &HashSet<Key>) -> impl Iterator<Item = String> {
    let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n");
    let lines: Vec<_> = markdown.lines().collect();
    let is_plain_list =
        lines.iter().any(|line| line.trim() == ENTRY_MARK) || !lines.iter().any(|line| line.starts_with('#'));
    let entries: Vec<_> = lines.split(|line| line.trim() == ENTRY_MARK).map(|entry| entry.join("\n")).collect();
    entries.into_iter().flat_map(move |entry| candidates_in_entry(&entry, is_plain_list, known))
}

/// `all_prose_counts` in a file that is a list of memories, and not a document.
fn candidates_in_entry(markdown: &str, all_prose_counts: bool, known: &HashSet<Key>) -> Vec<String> {
    let passages = paragraphs(markdown);
    let is_heading = |passage: &Passage| matches!(passage.role, Role::Heading { .. });
    let mut found = Vec::new();
    for (Passage { role, text, .. }, leads) in with_leads(&passages) {
        let words = normalise(text);
        let states_wish = STATES_WISH.found_in(&words);
        let counts = match role {
            Role::Heading { .. } => false,
            Role::Prose { .. } => {
                all_prose_counts || field(text).is_some() || states_wish || INSTRUCTS.found_in(&words)
            }
            Role::Bullet { .. } => true,
        };
        if !counts || !says_something(text) {
            continue;
        }
        // No list has every heading that means "not this", so an item keeps its heading unless it takes a side itself.
        // A bare order takes none, however sweeping it is: "Add comments everywhere" may be a pet peeve.
        let takes_side = is_ban(text) || (states_wish && is_firm(text)) || is_enforced(text);
        let is_title = |at: usize| {
            let lead: &Lead = &leads[at];
            lead.passage.role == Role::Heading { level: 1 }
                && (lead.passage.text.contains(".md") || leads.get(at + 1).is_some_and(|next| is_heading(next.passage)))
        };
        let is_kept = |&(at, lead): &(usize, &Lead)| match is_heading(lead.passage) {
            true if lead.forbids => !is_ban(text),
            true => !takes_side && field(text).is_none() && !is_title(at),
            false => lead.forbids || lead.passage.text.len() <= LONGEST_LABEL,
        };
        let labels = leads.iter().enumerate().filter(is_kept).map(|(_, lead)| label(&lead.passage.text));
        let in_full = labels.chain([text.as_str()]).collect::<Vec<_>>().join(": ");
        let is_known = !leads.iter().any(|lead| lead.forbids) && known.contains(&Gist::of(text).into_key());
        found.extend((!is_known && in_full.len() <= MAX_CANDIDATE_BYTES).then_some(in_full));
    }
    found
}

/// Joins wrapped lines of prose, and drops bold marks.
fn paragraphs(markdown: &str) -> Vec<Passage> {
    let mut joined: Vec<Passage> = Vec::new();
    for Passage { role, text, start } in passages(markdown) {
        let text = text.trim_start_matches(['>', ' ']).replace("**", "");
        let is_wrapped = role == Role::Prose { continues: true } && field(&text).is_none() && !is_markup(&text);
        match joined.last_mut().filter(|last| is_wrapped && !is_markup(&last.text)) {
            Some(last) => last.text.extend([" ", &text]),
            None => joined.push(Passage { role, text, start }),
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
    text.len() <= MAX_CANDIDATE_BYTES
        && !(text.ends_with([':', '：', '?', '？']) || is_markup(text) || is_placeholder || imports)
        && value.contains(char::is_alphanumeric)
        && value != "N/A"
        && !NO_VALUE.starts(&normalise(value))
        && !TEMPLATE.found_in(&normalise(text))
}
