//! Small things that several views use.

use std::fmt::Display;

use daylily_core::{id::TaskId, words::visible};
use daylily_daemon::Error;
use maud::{Markup, html};

use crate::web::{place::Place, visit::Visit};

/// Outlines on a grid of 24.
pub mod icon {
    use maud::{Markup, html};

    pub const TICK: &str = "M6 12.5l4 4 8-9";
    pub const ALERT: &str = "M12 6v7.5M12 17.9v.1";
    pub const HALT: &str = "M9 7v10M15 7v10";
    pub const IDLE: &str = "M8 12h8";
    pub const SHIELD: &str = "M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6z";
    pub const BARS: &str = "M5 20v-8M12 20V4M19 20V9";
    pub const TRAY: &str = "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5";
    pub const SUN: &str = "M7 17a5 5 0 0 1 10 0M3 17h18M12 5v3M4.5 9.5l2 2M19.5 9.5l-2 2";
    pub const TRIANGLE: &str = "M12 4l9 16H3zM12 10.5v4M12 17.2v.1";
    pub const LIST: &str = "M9 6h11M9 12h11M9 18h11M4.5 6v.1M4.5 12v.1M4.5 18v.1";
    pub const SLIDERS: &str = "M4 8h16M4 16h16M9 5v6M15 13v6";

    pub fn draw(outline: &str) -> Markup {
        html! { svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(outline) {} } }
    }
}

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

/// Stands in for a part of a view that failed, so that the rest can still be used.
pub fn unshown(visit: &Visit, part: &str, error: &Error) -> Markup {
    html! { p.note.warning.text { strong { (part) " cannot be shown: " } (prose(visit, &error.to_string())) } }
}

pub fn problems(visit: &Visit) -> Markup {
    html! { @for problem in &visit.status.problems { p.note.warning.text { strong { "Problem: " } (prose(visit, problem)) } } }
}

/// The script shows it when it has put back what was typed into the form earlier.
pub fn draft_note() -> Markup {
    html! { span.quiet.restored hidden { "Your unsent text is back. " button.link type="reset" { "Discard it" } } }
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
