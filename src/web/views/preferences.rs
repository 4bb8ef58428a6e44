//! Preferences with their sources, and the editor for their file.

use std::collections::HashSet;

use daylily_core::{id::ReviewId, words::visible};
use daylily_daemon::{
    Error,
    api::{OpenQuestion, Preference, PreferenceVersion, Why, request},
};
use maud::{Markup, html};

use super::{
    Result, View, diff,
    pieces::{empty, hidden, lines, prose},
};
use crate::web::{
    place::Place,
    receipts::{Draft, Receipt},
    visit::Visit,
};

const VERSIONS_SHOWN: usize = 10;

pub fn view(visit: &Visit) -> Result<View> {
    let preferences = visit.call(request::Preferences)?;
    // No words match every preference, and it is refused when there is none.
    let sources = match visit.call(request::Why { words: String::new() }) {
        Err(Error::Refused(_)) => Vec::new(),
        found => found?,
    };
    let history = visit.call(request::PreferenceHistory)?;
    let draft = match &visit.receipt {
        Some((_, Receipt::Refused { draft: Some(Draft::Preferences { was, is }), .. })) => Some((&**was, &**is)),
        _ => None,
    };
    let body = html! {
        // After a refusal, the editor belongs right under it.
        @if draft.is_none() && preferences.is_empty() {
            (empty("No preference is in force.", html! {
                "Add a line such as " code { "- I prefer 30-minute meetings" } " below, or "
                a href=(visit.link(Place::Today)) { "just tell Daylily" } "."
            }))
        } @else if draft.is_none() {
            ul.rows.card { @for one in &preferences { (row(visit, one, sources.iter().find(|why| why.text == one.text))) } }
        }
        @match visit.call(request::PreferencesText) {
            Ok(on_disk) => (editor(&on_disk, draft)),
            Err(error) => {
                p.note.warning { "The file cannot be edited here: " (prose(visit, &error.to_string())) }
                @if let Some((_, typed)) = draft { pre { (lines(typed)) } }
            }
        }
        @if history.len() > 1 {
            section.card { h2 { "History" } @for one in history.iter().rev().take(VERSIONS_SHOWN) { (version(visit, one)) } }
        }
    };
    Ok(View {
        title: "Preferences".into(),
        lead: html! { "What Daylily keeps in mind, and where each came from." },
        body,
    })
}

/// Those that still wait, each with its two answers.
pub fn questions(visit: &Visit, asked: &[OpenQuestion]) -> Markup {
    let waits = |open: &&OpenQuestion| visit.status.waiting.iter().any(|item| item.id == ReviewId::Question(open.id));
    html! {
        @for open in asked.iter().filter(waits) {
            form method="post" {
                p.text { (visible(&open.question)) }
                (hidden("id", open.id))
                div.buttons {
                    button.primary name="action" value="approve" { "Yes, keep it" }
                    button name="action" value="reject" { "No" }
                }
            }
        }
    }
}

fn row(visit: &Visit, preference: &Preference, source: Option<&Why>) -> Markup {
    let tone = match preference.problem {
        _ if preference.enforced => "good",
        Some(_) => "warning",
        None => "plain",
    };
    let (word, detail) = preference.standing_in_parts();
    html! {
        li {
            div.main {
                p.lead { (visible(preference.in_full())) }
                @if let Some(detail) = &detail { p.quiet { @if preference.enforced { "Enforced as: " } (prose(visit, detail)) } }
                p.meta {
                    @if let Some(Why { on, how, words, text }) = source {
                        span { "source: " (visible(how)) @if words != text { " " q { (lines(words)) } } }
                        span { (on.strftime("%-d %b %Y")) }
                    }
                    @match (preference.until, preference.written) {
                        (Some(day), _) => span { "until " (day.strftime("%A %-d %b")) },
                        (None, false) => span { "goes into the file tonight" },
                        (None, true) => {}
                    }
                }
            }
            span.badge.(tone) { (word) }
        }
    }
}

/// `draft` is what a refused save began from, and what it was to write.
fn editor(on_disk: &str, draft: Option<(&str, &str)>) -> Markup {
    let meanwhile = draft.map(|(was, _)| changed_lines(was, on_disk)).unwrap_or_default();
    html! {
        form.card method="post" {
            h2 { label for="file" { "Edit preferences.md" } }
            @if meanwhile.is_empty() {
                p.quiet { "An edit that is made on the disk meanwhile is merged with yours." }
            } @else {
                p { "Your text is still in the box. This changed on the disk while you wrote; copy in what you want to keep." }
                (diff::loose(&meanwhile))
            }
            // The next save may overwrite only an edit that has been shown.
            (hidden("was", draft.filter(|_| meanwhile.is_empty()).map_or(on_disk, |(was, _)| was)))
            // A browser drops the first line break in a textarea.
            textarea #file .code name="is" rows=((on_disk.lines().count() + 2).clamp(10, 40)) spellcheck="false" { "\n" (draft.map_or(on_disk, |(_, is)| is)) }
            div.buttons {
                button.primary name="action" value="save_preferences" { @if meanwhile.is_empty() { "Save" } @else { "Save over that edit" } }
            }
        }
    }
}

fn changed_lines(was: &str, is: &str) -> Vec<String> {
    let only_in = |one: &str, other: &str, sign: char| -> Vec<String> {
        let others: HashSet<_> = other.lines().collect();
        one.lines().filter(|line| !others.contains(line)).map(|line| format!("{sign} {line}")).collect()
    };
    [only_in(was, is, '-'), only_in(is, was, '+')].concat()
}

fn version(visit: &Visit, PreferenceVersion { version, diff, .. }: &PreferenceVersion) -> Markup {
    html! {
        details.version {
            summary { "Version " (version.number) ": " (visible(&version.cause)) " " span.quiet { (visit.time(version.time)) } }
            (diff::unified(diff))
        }
    }
}
