//! Preferences with their sources, and the editor for their file.

use daylily_core::{id::ReviewId, words::visible};
use daylily_daemon::api::{OpenQuestion, Preference, PreferenceVersion, Why, request};
use maud::{Markup, html};

use super::{
    View, diff, editor,
    pieces::{confirmed, empty, hidden, lines, prose, unshown},
};
use crate::web::{
    place::Place,
    receipts::{Draft, Receipt},
    visit::Visit,
};

const VERSIONS_SHOWN: usize = 10;

pub fn view(visit: &Visit) -> View {
    let history = visit.call(request::PreferenceHistory);
    let draft = match &visit.receipt {
        Some((_, Receipt::Refused { draft: Some(Draft::Preferences { was, is }), .. })) => Some((&**was, &**is)),
        _ => None,
    };
    let body = html! {
        @match visit.call(request::PreferencesText) {
            Ok(on_disk) => {
                // After a refusal, the editor belongs right under it.
                @if draft.is_none() { (in_force(visit)) }
                (editor::form(&on_disk, draft))
            }
            Err(error) => { form.note.warning.stack method="post" {
                p.text { strong { "The file cannot be read: " } (prose(visit, &error.to_string())) }
                @if let Some(latest) = history.iter().flatten().last() {
                    p { "Its last readable version, of " (visit.time(latest.version.time)) ", stays in force." }
                    (hidden("version", latest.version.number))
                    button name="action" value="restore_preferences" { "Put that version back" }
                }
            }
            // The script keeps these fields, and puts them into the editor once that is back.
            @if let Some((was, typed)) = draft {
                form.card data-draft="preferences" data-refused {
                    p { label for="typed" { "Your edit is kept. You can save it once the file can be read again." } }
                    (hidden("was", was))
                    textarea #typed .code rows="10" spellcheck="false" { "\n" (typed) }
                }
            } },
        }
        @match &history {
            Ok(history) if history.len() > 1 => section.card {
                h2 { "History" }
                @for one in history.iter().rev().take(VERSIONS_SHOWN) { (version(visit, one)) }
            },
            Ok(_) => {}
            Err(error) => (unshown(visit, "The history", error)),
        }
    };
    let lead = Some(html! { "What Daylily keeps in mind, and where each came from." });
    View { title: "Preferences".into(), lead, body }
}

fn in_force(visit: &Visit) -> Markup {
    // No words match every preference. Without their sources, the preferences are still worth showing.
    let sources = visit.call(request::Why { words: String::new() }).unwrap_or_default();
    html! {
        @match visit.call(request::Preferences) {
            Ok(preferences) if preferences.is_empty() => (empty("No preference is in force.", html! {
                "Add a line such as " code { "- I prefer 30-minute meetings" } " below, or "
                a href=(visit.link(Place::Today)) { "just tell Daylily" } "."
            })),
            Ok(preferences) => ul.rows.card {
                @for one in &preferences { (row(visit, one, sources.iter().find(|why| why.text == one.text))) }
            },
            Err(error) => (unshown(visit, "The preferences", &error)),
        }
    }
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
                        (Some(day), _) => span { "until " (day.strftime("%A %-d %b %Y")) },
                        (None, false) => span { "goes into the file tonight" },
                        (None, true) => {}
                    }
                }
            }
            span.badge.(tone) { (word) }
            @if preference.until.is_some() || !preference.written {
                (confirmed("End now", "It stops holding at once.", "end_preference", hidden("text", &preference.text)))
            }
        }
    }
}

fn version(visit: &Visit, PreferenceVersion { version, diff, .. }: &PreferenceVersion) -> Markup {
    html! {
        details.version {
            summary { "Version " (version.number) ": " (visible(&version.cause)) " " span.quiet { (visit.time(version.time)) } }
            (diff::unified(diff))
        }
    }
}
