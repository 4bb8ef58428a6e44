//! What is around every view.

use daylily_core::words::visible;
use daylily_daemon::Error;
use maud::{DOCTYPE, Markup, html};

use super::{
    View, exchange, fleet,
    pieces::{icon, lines, prose, task_link},
    preferences, runs,
};
use crate::web::{
    place::{Part, Place},
    receipts::{Draft, Receipt},
    visit::Visit,
};

const SECTIONS: [(Place, &str, &str); 7] = [
    (Place::Overview, "Overview", icon::BARS),
    (Place::Inbox, "Inbox", icon::TRAY),
    (Place::Fleet, "Fleet", fleet::ICON),
    (Place::Today, "Today", icon::SUN),
    (Place::Incidents, "Incidents", icon::TRIANGLE),
    (Place::Tasks, "Tasks", icon::LIST),
    (Place::Preferences, "Preferences", icon::SLIDERS),
];

pub fn around(visit: &Visit, place: Option<&Place>, view: View) -> Markup {
    let (title, current, is_today) = (visible(&view.title), place.map(Place::section), place == Some(&Place::Today));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head(&title, &visit.asset("/page.css")))
                link rel="icon" href=(visit.asset("/icon.svg"));
                script type="module" src=(visit.asset("/page.js")) {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header.site {
                    span.brand { img src=(visit.asset("/icon.svg")) alt="" width="24" height="24"; "Daylily" }
                    nav aria-label="Sections" {
                        @for (section, name, outline) in SECTIONS.into_iter().filter(|it| it.0 != Place::Fleet || visit.is_in_fleet) {
                            a href=(visit.link(&section)) aria-current=[(current.as_ref() == Some(&section)).then_some("page")] {
                                (icon::draw(outline))
                                (name)
                                @if section == Place::Inbox { (count(visit)) }
                            }
                        }
                    }
                }
                main #main tabindex="-1" {
                    p #offline .note.warning role="alert" hidden {
                        "Daylily does not answer, so this may be out of date. What you have typed is kept. If it is running, "
                        code { "daylily open" } " gets you back."
                    }
                    p #unsent .note.bad.text role="alert" tabindex="-1" hidden {}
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
                    @if let Some(lead) = view.lead { hgroup { h1 { (title) } p { (lead) } } }
                    (receipt(visit, place))
                    (view.body)
                }
            }
        }
    }
}

fn head(title: &str, style_sheet: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        meta name="color-scheme" content="light dark";
        title { (title) " · Daylily" }
        link rel="stylesheet" href=(style_sheet);
    }
}

/// Every view needs the status. Where even that fails, the kill switch and what the user typed are still there.
pub fn without_status(style_sheet: &str, error: &Error, receipt: Option<&Receipt>) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head { (head("This cannot be shown", style_sheet)) }
            body { main.stack {
                hgroup { h1 { "This cannot be shown" } p.text { "Daylily says: " (lines(&error.to_string())) } }
                @match receipt {
                    Some(Receipt::Done(done)) => p.note.good.text { (lines(&done.messages.join("\n"))) },
                    Some(Receipt::Asked(asked)) => pre { (lines(&asked.question)) },
                    Some(Receipt::Refused { why, draft }) => {
                        p.note.bad.text { strong { "Not done: " } (lines(why)) }
                        @if let Some(draft) = draft { pre { (lines(draft.text())) } }
                    }
                    _ => {}
                }
                p { code { "daylily doctor" } " says how to mend it." }
                form method="post" { button.danger name="action" value="halt" { "Halt everything" } }
            } }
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
fn receipt(visit: &Visit, place: Option<&Place>) -> Markup {
    let is_back_in_its_box = |draft: &&Draft| {
        matches!(
            (draft, place),
            (Draft::Words(_), Some(Place::Today)) | (Draft::Preferences { .. }, Some(Place::Preferences))
        )
    };
    html! {
        @match &visit.receipt {
            Some((_, Receipt::Done(done))) => div #receipt .note.good role="status" tabindex="-1" autofocus {
                @for message in &done.messages { p.text { (prose(visit, message)) } }
                @if !done.tasks.is_empty() {
                    p { "Follow it:" @for task in &done.tasks { " " (task_link(visit, *task)) } }
                }
            },
            Some((_, Receipt::Noted(done, open, _))) => div #receipt .note.good role="status" tabindex="-1" autofocus {
                @for message in &done.messages { p.text { (prose(visit, message)) } }
                (preferences::questions(visit, open))
            },
            Some((_, Receipt::Refused { why, draft })) => div #receipt .note.bad role="alert" tabindex="-1" autofocus {
                p.text { strong { "Not done: " } (prose(visit, why)) }
                @if let Some(draft) = draft.as_ref().filter(|draft| !is_back_in_its_box(draft)) {
                    p { "You had typed:" }
                    pre { (lines(draft.text())) }
                }
            },
            Some((number, Receipt::Asked(asked))) if place != Some(&Place::Today) => div #receipt .card tabindex="-1" autofocus {
                div aria-live="polite" { (exchange::view(visit, *number, asked)) }
            },
            Some((number, Receipt::Ran(run))) => div #receipt .card tabindex="-1" autofocus {
                div aria-live="polite" { (runs::result(visit, *number, run)) }
            },
            _ => {}
        }
    }
}
