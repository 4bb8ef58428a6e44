//! Small things that several views use.

use std::fmt::Display;

use daylily_core::{id::TaskId, words::visible};
use maud::{Markup, html};

use crate::web::{place::Place, visit::Visit};

/// Text of several lines, with what would hide or reorder any of it spelled out.
pub fn lines(text: &str) -> String {
    text.lines().map(visible).collect::<Vec<_>>().join("\n")
}

/// Daylily's own words. A command in them is set as code, and is a link if the page can show the same.
/// Other backticks stay, since they may be part of what the user is asked to approve.
pub fn prose(visit: &Visit, text: &str) -> Markup {
    prose_with_links(text, |place| visit.link(place))
}

pub fn prose_with_links(text: &str, link: impl Fn(Place) -> String) -> Markup {
    const OPENING: &str = "`daylily ";
    let text = lines(text);
    let mut pieces = text.split(OPENING);
    html! {
        (pieces.next().unwrap_or_default())
        @for piece in pieces {
            @if let Some((command, rest)) = piece.split_once('`') {
                @match place_shown_by(command) {
                    Some(place) => a href=(link(place)) { code { "daylily " (command) } },
                    None => code { "daylily " (command) },
                }
                (rest)
            } @else {
                (OPENING) (piece)
            }
        }
    }
}

fn place_shown_by(command: &str) -> Option<Place> {
    match command.split_once(' ') {
        Some(("review", id)) => id.parse().ok().map(Place::of),
        Some(("trace", id)) => id.parse().ok().map(Place::Task),
        _ => (command == "review").then_some(Place::Inbox),
    }
}

pub fn task_link(visit: &Visit, id: TaskId) -> Markup {
    html! { a.id href=(visit.link(Place::Task(id))) { (id) } }
}

pub fn hidden(name: &str, value: impl Display) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// A button that first says what it will do. `fields` are those of the form that does it.
pub fn confirmed(label: &str, consequence: &str, action: &str, fields: Markup) -> Markup {
    html! {
        details.confirm {
            summary { (label) "…" }
            form method="post" {
                p { (visible(consequence)) }
                (fields)
                button.danger name="action" value=(action) { (label) }
            }
        }
    }
}

pub fn empty(headline: &str, advice: Markup) -> Markup {
    html! { div.empty { p { strong { (headline) } } p { (advice) } } }
}

/// Nothing at all if there are no items.
pub fn listed(visit: &Visit, heading: &str, items: &[String]) -> Markup {
    html! {
        @if !items.is_empty() {
            h3 { (heading) }
            ul.plain { @for item in items { li.text { (prose(visit, item)) } } }
        }
    }
}
