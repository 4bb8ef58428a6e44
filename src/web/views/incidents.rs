//! Incidents, and the timeline of one.

use daylily_core::{
    id::IncidentId,
    review::Decision,
    words::{count, excerpt, visible},
};
use daylily_daemon::api::{IncidentDetail, IncidentRow, Moment, request};
use maud::{Markup, html};

use super::{
    Result, View,
    badges::open_or_closed,
    inbox,
    pieces::{empty, lines, prose, task_link},
    plot,
};
use crate::web::{place::Place, visit::Visit};

pub fn all(visit: &Visit) -> Result<View> {
    let mut incidents = visit.call(request::Incidents)?;
    incidents.sort_by_key(|incident| (incident.closed.is_none(), incident.id));
    let body = html! {
        @if incidents.is_empty() {
            (empty("No incident so far.", html! {
                "To have a job watched, run it as " code { "daylily exec --name NAME -- COMMAND" } ". For a log, add a "
                code { "[[log]]" } " to config.toml."
            }))
        } @else {
            ul.rows.card { @for incident in incidents.iter().rev() { (row(visit, incident)) } }
        }
    };
    Ok(View { title: "Incidents".into(), lead: Some(html! { "What went wrong, with the open ones first." }), body })
}

fn row(visit: &Visit, incident: &IncidentRow) -> Markup {
    html! {
        li {
            div.main {
                a href=(visit.link(Place::Incident(incident.id))) { (subject(visit, &incident.subject)) }
                p { (visible(&incident.title)) }
                p.meta {
                    span.id { (incident.id) }
                    span { (count(incident.count as usize, "time")) " since " (visit.time(incident.since)) }
                    @if let Some(why) = &incident.closed { span { (visible(why)) } }
                }
            }
            (open_or_closed(incident.closed.is_none()))
        }
    }
}

fn subject(visit: &Visit, subject: &str) -> String {
    visible(&excerpt(&visit.path(subject), 120))
}

pub fn one(visit: &Visit, id: IncidentId) -> Result<View> {
    let IncidentDetail { item, timeline, points, alarms } = visit.call(request::Incident { id })?;
    let is_open = item.state == Decision::Pending;
    let mut proposals = visit.status.waiting.iter().filter(|other| is_open && !other.is_trouble);
    let body = html! {
        @if let Some(proposal) = proposals.find(|other| other.subject == item.subject) {
            p.note.busy { a href=(visit.link(Place::of(proposal.id))) { (proposal.id) " waits for you" } ": " (lines(&proposal.title)) }
        }
        @if let Some(plot) = plot::figure(visit, &points, &alarms) { section.card { h2 { "Against its baseline" } (plot) } }
        section.card {
            h2 { "Timeline" }
            ol.timeline { @for one in &timeline { (moment(visit, one)) } }
            (inbox::decision(visit, &item))
        }
    };
    let lead = Some(html! { (open_or_closed(is_open)) " " (lines(&item.title)) });
    Ok(View { title: format!("Incident {id}: {}", subject(visit, &item.subject)), lead, body })
}

fn moment(visit: &Visit, moment: &Moment) -> Markup {
    html! {
        li {
            span.when { @if let Some(time) = moment.time { (visit.time(time)) } }
            div {
                p { strong { (visible(&moment.title)) } @if let Some(task) = moment.task { " " (task_link(visit, task)) } }
                @for note in &moment.notes { p.text { (prose(visit, note)) } }
                @if let Some(quote) = &moment.quote { pre { (lines(quote)) } }
            }
        }
    }
}
