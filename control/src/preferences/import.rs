//! Decides which lines of another agent's memory are suggested to the user.

use std::collections::HashSet;

use daylily_core::preferences::Document;
use daylily_language::{compare::Gist, lists::lines_of, memory_files::candidates, notes::states_end};
use daylily_signal_schema::{REDACTED, redact};

pub const MAX_SUGGESTIONS: usize = 200;

/// The candidates in the file's order, without what `known` says already. Each still needs the user's yes.
pub fn suggestions(markdown: &str, known: &Document) -> Vec<String> {
    let known: HashSet<_> = lines_of(known).iter().map(|(_, line)| Gist::of(line.in_full()).into_key()).collect();
    let mut seen = known.clone();
    // A key that spans lines is only recognised whole.
    let markdown = redact(markdown);
    let fit = candidates(&markdown, &known).filter(|text| is_fit(text) && seen.insert(Gist::of(text).into_key()));
    fit.take(MAX_SUGGESTIONS).collect()
}

fn is_fit(text: &str) -> bool {
    // A yes would make a line that has an end last for ever.
    let ends = || Document::parse(&format!("- {text}")).entries().iter().any(|entry| entry.until.is_some());
    !text.contains(REDACTED) && redact(text) == text && !ends() && !states_end(text)
}
