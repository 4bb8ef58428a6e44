//! All machines of the fleet, and what waits on the others.
//!
//! Nothing in another machine's item links to a task or a procedure, since those here are different ones.

use daylily_core::{
    fleet::FleetId,
    words::{count, excerpt, list, visible},
};
use daylily_daemon::api::{Choice, FleetItem, MachineStatus, Presence, request};
use maud::{Markup, html};

use super::{
    Result, View,
    badges::{Toned, badge},
    inbox::{change, losses, side_by_side, yes},
    pieces::{hidden, lines},
    replay,
};
use crate::web::{place::Place, visit::Visit};

pub const ICON: &str = "M4 5h16v6H4zM4 13h16v6H4zM8 8v.1M8 16v.1";
/// Each takes a request to the server. The rest are links.
const SHOWN_IN_FULL: usize = 5;

impl Toned for Presence {
    fn tone(self) -> &'static str {
        match self {
            Self::Here | Self::Present => "good",
            Self::Away | Self::Unknown => "plain",
            Self::Silent => "bad",
        }
    }
}

pub fn all(visit: &Visit) -> Result<View> {
    let status = visit.call(request::FleetStatus { with_procedures: false, for_terminal: false })?;
    let is_here = |it: &&FleetItem| status.machines.first().is_some_and(|own| own.name == it.id.machine);
    let mut others: Vec<_> = status.waiting.iter().filter(|it| !is_here(it) && it.sent.is_none()).collect();
    others.sort_by_key(|it| it.item.is_trouble);
    let rest = others.split_off(others.len().min(SHOWN_IN_FULL));
    let in_full = |it: &FleetItem| match &status.problem {
        None => visit.call(request::FleetItem { id: it.id.clone(), for_terminal: false }).ok(),
        Some(_) => None,
    };
    let body = html! {
        @if let Some(problem) = &status.problem {
            p.note.warning.text { strong { "The other machines are shown as they were last known: " } (visible(problem)) }
        }
        ul.rows.card { @for machine in &status.machines { (row(visit, machine)) } }
        @for machine in &status.machines {
            @for problem in &machine.problems { p.note.warning.text { strong { (machine.name) ": " } (visible(problem)) } }
        }
        @for sent in &status.sent {
            p.note.busy { "Your " (sent.decision) " of " (sent.id) " waits for " (sent.id.machine) ", since " (visit.time(sent.since)) "." }
        }
        @for listed in others {
            @match in_full(listed) { Some(whole) => (card(visit, &whole, true)), None => (card(visit, listed, false)) }
        }
        @if !rest.is_empty() {
            h2 { (rest.len()) " more" }
            ul.rows.card {
                @for it in rest {
                    li { a href=(visit.link(Place::FleetItem(it.id.clone()))) { (it.id) " " (visible(&excerpt(&it.item.title, 120))) } }
                }
            }
        }
    };
    let lead =
        html! { (count(status.machines.len(), "machine")) ", with " (count(status.waiting.len(), "item")) " for you." };
    Ok(View { title: "Fleet".into(), lead: Some(lead), body })
}

pub fn one(visit: &Visit, id: FleetId) -> Result<View> {
    let it = match visit.call(request::FleetItem { id, for_terminal: false }) {
        // An item that has just been decided is gone.
        Err(_) if visit.receipt.is_some() => return all(visit),
        found => found?,
    };
    let title = format!("{} {}", it.item.wording.name, it.id);
    Ok(View { title, lead: Some(badge(it.item.state)), body: card(visit, &it, true) })
}

fn row(visit: &Visit, machine: &MachineStatus) -> Markup {
    let failed = list(machine.procedures.iter().map(|it| &it.name));
    html! {
        li {
            p {
                strong { (machine.name) } " " (badge(machine.presence)) " "
                @if machine.is_halted { span.badge.bad { "halted" } " " }
                span.quiet {
                    (count(machine.procedure_count, "procedure"))
                    @match (machine.waiting, machine.presence) {
                        (0, _) => {},
                        (waiting, Presence::Here) => { ", " a href=(visit.link(Place::Inbox)) { (waiting) " waiting in its inbox" } },
                        (waiting, _) => { ", " (waiting) " waiting" },
                    }
                    @if machine.presence != Presence::Here { ", seen " (visit.time(machine.seen_at)) }
                }
                @if !failed.is_empty() { br; "Failed last time: " (failed) }
            }
        }
    }
}

fn card(visit: &Visit, it: &FleetItem, is_whole: bool) -> Markup {
    let FleetItem { id, item, .. } = it;
    html! {
        article.card aria-label=(id) {
            p.meta {
                a.kind href=(visit.link(Place::FleetItem(id.clone()))) { (item.wording.name) " " (id) }
                @if item.wording.shows_subject { span.subject { (visible(&excerpt(&item.subject, 120))) } }
                (visit.time(item.time))
            }
            h2.text { (lines(&item.title)) }
            @for reason in &item.reasons { p.text.reason { (lines(reason)) } }
            @if let Some(runs) = &item.side_by_side { (side_by_side(runs, |task| html! { (task) })) }
            (losses(item))
            (change(item))
            @if !item.cases.is_empty() {
                h3 { (item.wording.replayed_on) }
                (replay::table_with(item, |task| html! { (task) }))
            }
            @if let Some(verdict) = item.verdict { p.verdict { (badge(verdict)) " " (item.wording.verdict_meaning) } }
            @if !is_whole { p.note.warning { "Its diff and its details could not be fetched from " (id.machine) "." } }
            @if let Some(why) = &item.objection { p.note.plain { "It cannot be approved now: " (visible(why)) "." } }
            @match &it.sent {
                Some(sent) => p.note.busy { "Your " (sent.decision) " waits for " (id.machine) "." },
                None => (decision(it)),
            }
        }
    }
}

/// Each form carries the content that is on the page, so a decision cannot reach an item that has changed since.
fn decision(FleetItem { id, content, item, .. }: &FleetItem) -> Markup {
    let fields = html! { (hidden("id", id)) (hidden("content", content)) };
    // A plan is approved whole here. The terminal's `--only` chooses steps.
    let yes =
        if item.choices.contains(&Choice::ApproveSteps) { Some(("approve", "Approve", "primary")) } else { yes(item) };
    html! {
        @if item.choices.contains(&Choice::Reject) {
            div.decision {
                @if let Some((action, label, class)) = yes {
                    form method="post" {
                        (fields)
                        button.(class) name="action" value={ (action) "_in_fleet" } { (label) span.unseen { " " (id) } }
                    }
                }
                form.no method="post" {
                    (fields)
                    button name="action" value="reject_in_fleet" { (item.wording.reject.control) span.unseen { " " (id) } }
                }
            }
        }
    }
}
