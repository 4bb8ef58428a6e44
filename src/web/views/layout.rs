//! What is around every view.

use daylily_core::words::visible;
use maud::{DOCTYPE, Markup, html};

use super::{
    View, exchange,
    pieces::{prose, task_link},
    preferences,
};
use crate::web::{
    place::{Part, Place},
    receipts::Receipt,
    visit::Visit,
};

const SECTIONS: [(Place, &str); 6] = [
    (Place::Inbox, "Inbox"),
    (Place::Today, "Today"),
    (Place::Incidents, "Incidents"),
    (Place::Procedures, "Procedures"),
    (Place::Tasks, "Tasks"),
    (Place::Preferences, "Preferences"),
];

pub fn around(visit: &Visit, place: Option<&Place>, view: View) -> Markup {
    let (title, current, is_today) = (visible(&view.title), place.map(Place::section), place == Some(&Place::Today));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · Daylily" }
                link rel="icon" href=(visit.link("/icon.svg"));
                link rel="stylesheet" href=(visit.link("/page.css"));
                script type="module" src=(visit.link("/page.js")) {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header.site {
                    span.brand { img src=(visit.link("/icon.svg")) alt="" width="24" height="24"; "Daylily" }
                    nav aria-label="Sections" {
                        @for (section, name) in SECTIONS {
                            a href=(visit.link(&section)) aria-current=[(current.as_ref() == Some(&section)).then_some("page")] {
                                (name)
                                @if section == Place::Inbox { (count(visit)) }
                            }
                        }
                    }
                }
                main #main tabindex="-1" {
                    p #offline .note.warning role="alert" hidden {
                        "Daylily has stopped or started anew, so this may be out of date. "
                        code { "daylily open" } " gets you back."
                    }
                    @if visit.status.halted_since.is_some() && !is_today {
                        form.note.bad.split method="post" {
                            p { strong { "Daylily is halted." } " Nothing runs until you resume." }
                            // To resume after a restore may repeat runs, so the button stands only beside their list.
                            @if visit.status.restored_from.is_some() {
                                a href=(visit.link(Place::Today)) { "See what would run" }
                            } @else {
                                button name="action" value="resume" { "Resume" }
                            }
                        }
                    }
                    hgroup { h1 { (title) } p { (view.lead) } }
                    (receipt(visit, is_today))
                    (view.body)
                }
            }
        }
    }
}

pub fn count(visit: &Visit) -> Markup {
    let waiting = visit.status.waiting.len();
    html! {
        span.count data-live=(visit.link(Part::Count)) data-pace="slow" {
            @if waiting > 0 { (waiting) span.unseen { " waiting" } }
        }
    }
}

/// It takes the focus, so that it is read out and the keyboard goes on from there.
fn receipt(visit: &Visit, shows_exchanges: bool) -> Markup {
    html! {
        @match &visit.receipt {
            Some((_, Receipt::Done(done))) => div #receipt .note.good role="status" tabindex="-1" autofocus {
                @for message in &done.messages { p.text { (prose(visit, message)) } }
                @if !done.tasks.is_empty() {
                    p { "Follow it:" @for task in &done.tasks { " " (task_link(visit, *task)) } }
                }
            },
            Some((_, Receipt::Noted(done, open))) => div #receipt .note.good role="status" tabindex="-1" autofocus {
                @for message in &done.messages { p.text { (prose(visit, message)) } }
                (preferences::questions(visit, open))
            },
            Some((_, Receipt::Refused { why, .. })) => div #receipt .note.bad role="alert" tabindex="-1" autofocus {
                p.text { strong { "Not done: " } (prose(visit, why)) }
            },
            Some((number, Receipt::Asked(asked))) if !shows_exchanges => div #receipt .card tabindex="-1" autofocus {
                div aria-live="polite" { (exchange::view(visit, *number, asked)) }
            },
            _ => {}
        }
    }
}
