//! Procedures, with their runs and versions.

use daylily_core::{
    files::Op,
    id::ReviewId,
    procedure::{ProcedureName, protection::Protection},
    words::{capitalised, count, list, sentence, visible},
};
use daylily_daemon::api::{Expected, ProcedureDetail, RunRow, VersionRow, request};
use maud::{Markup, html};

use super::{
    Result, View,
    badges::badge,
    jobs,
    pieces::{confirmed, hidden, lines, prose, unshown},
    runs, tasks, trends,
};
use crate::web::{
    place::{Part, Place},
    visit::Visit,
};

/// The others are folded away.
const RUNS_SHOWN: usize = 8;

pub fn one(visit: &Visit, name: &ProcedureName) -> Result<View> {
    let procedure = visit.call(request::Procedure { name: name.clone() })?;
    let ProcedureDetail { status, description, is_on, versions, runs, .. } = &procedure;
    let body = html! {
        section.card {
            (recent(visit, &procedure))
            @if status.version.is_some() {
                div.decision {
                    (runs::form(visit, name, &procedure))
                    form.switch method="post" {
                        (hidden("name", name))
                        @if *is_on {
                            button name="action" value="disable" { "Switch off" }
                        } @else {
                            button name="action" value="enable" { "Switch on" }
                        }
                    }
                }
            }
        }
        @if let [live, earlier @ ..] = &versions[..] {
            @match &procedure.trends {
                Ok(all) if all.is_empty() => {}
                Ok(all) => section.card.trends {
                    h2 { "What its runs produced" }
                    @for figure in all.iter().filter_map(|trend| trends::figure(visit, trend)) { (figure) }
                },
                Err(error) => (unshown(visit, "What its runs produced", error)),
            }
            @if !runs.is_empty() {
                @let (latest, older) = runs.split_at(runs.len().min(RUNS_SHOWN));
                section.card {
                    h2 { "Runs" }
                    ul.rows { @for one in latest { (run(visit, one)) } }
                    @if !older.is_empty() {
                        details { summary { (count(older.len(), "older run")) } ul.rows { @for one in older { (run(visit, one)) } } }
                    }
                }
            }
            section.card {
                h2 { "Protection" }
                ul.rows { @for one in &status.protection { (protection(visit, one)) } }
            }
            @match visit.call(request::Expect { name: name.clone(), change: None }) {
                Ok(expected) => (expectations(&expected)),
                Err(error) => (unshown(visit, "What is expected", &error)),
            }
            section.card {
                h2 { "Versions" }
                ul.rows {
                    li { (version(visit, live)) span.badge.good { "live" } @if let Some(to) = earlier.first() { (roll_back(name, live, to)) } }
                    @for one in earlier { li { (version(visit, one)) } }
                }
            }
        }
    };
    Ok(View { title: name.to_string(), lead: Some(html! { (visible(description)) }), body })
}

/// When it runs, how its latest runs ended, and what about it waits for the user.
pub fn recent(visit: &Visit, procedure: &ProcedureDetail) -> Markup {
    let status = &procedure.status;
    html! {
        div.stack.recent data-live=(visit.link(Part::Runs(status.name.clone()))) data-pace="slow" {
            @if status.version.is_some() {
                div.split { h2 title=(visible(&status.triggers)) { "Runs " (visible(&status.when)) } (jobs::legend()) }
                (jobs::strip(visit, &procedure.recent, true))
                p.meta {
                    @match &status.last_run { Some(last) => span { "ran " (visit.time(last.created_at)) }, None => span { "no run yet" } }
                    @if let Some(next) = status.next_run { span { "next " (visit.time(next)) } }
                    span { "version " (status.version.unwrap_or_default()) }
                }
            }
            @for remark in &status.remarks { p.remark { (prose(visit, &capitalised(remark))) } }
            @for item in visit.status.waiting.iter().filter(|item| item.subject == status.name.as_str()) {
                p.note.(if item.is_trouble { "bad" } else { "warning" }) {
                    a href=(visit.link(Place::of(item.id))) { (item.wording.name) " " (item.id) } ": " (lines(&item.title))
                }
            }
        }
    }
}

fn protection(visit: &Visit, protection: &Protection) -> Markup {
    html! {
        li {
            div.main {
                p { strong { (sentence(protection.safeguard.to_string())) } " " (protection.safeguard.meaning()) }
                @if let Some((reason, step)) = protection.reason.as_ref().zip(protection.next_step.as_ref()) {
                    p.quiet { (prose(visit, &format!("{} {step}", sentence(reason.clone())))) }
                }
            }
            (badge(protection.holds))
        }
    }
}

fn expectations(expected: &Expected) -> Markup {
    let gross: Vec<_> = expected.expectations.iter().filter(|it| it.holds).collect();
    html! {
        @if !gross.is_empty() {
            section.card {
                h2 { "Expected" }
                p.quiet {
                    "Learned from " (count(expected.runs, "good run")) ". A run that is far from one of these is held. "
                    code { "daylily expect " (expected.procedure) } " lists the rest, and changes them."
                }
                details {
                    summary { (count(gross.len(), "expectation")) }
                    ul.rows { @for one in gross { li { div.main { (visible(&one.text)) } span.id { (one.id) } } } }
                }
            }
        }
    }
}

fn version(visit: &Visit, version: &VersionRow) -> Markup {
    html! {
        div.main {
            a href=(visit.link(Place::Item(ReviewId::Proposal(version.proposal)))) { "Version " (version.number) }
            p { (visible(&version.reason)) }
            p.meta { span { "approved " (visit.time(version.approved_at)) } }
        }
    }
}

fn roll_back(name: &ProcedureName, live: &VersionRow, to: &VersionRow) -> Markup {
    let consequence = format!("Version {} will run again. What version {} has done stays.", to.number, live.number);
    confirmed("Roll back", &consequence, "roll_back", html! { (hidden("name", name)) (hidden("from", live.number)) })
}

fn run(visit: &Visit, run: &RunRow) -> Markup {
    html! {
        li {
            div.main {
                a href=(visit.link(Place::Task(run.task.id))) { (visible(&capitalised(&run.trigger))) }
                p.meta {
                    span.id { (run.task.id) }
                    (visit.time(run.task.created_at))
                    @if let Some(number) = run.version { span { "version " (number) } }
                    @for (op, verb) in [(Op::Delete, "deleted"), (Op::Create, "created"), (Op::Modify, "changed")] {
                        @let paths = list(run.effects.iter().filter(|(own, _)| *own == op).map(|(_, path)| path));
                        @if !paths.is_empty() { span.lost[op == Op::Delete] { (verb) " " (visible(&paths)) } }
                    }
                }
            }
            @if run.is_undone { span.badge.plain { "undone" } } @else { (badge(run.task.state)) }
            @if run.can_undo { (tasks::undo(run.task.id)) }
        }
    }
}
