//! Procedures, with their runs and versions.

use daylily_core::{
    id::ReviewId,
    procedure::{ProcedureName, protection::Protection},
    words::{count, list, sentence, visible},
};
use daylily_daemon::api::{Expected, ProcedureDetail, ProcedureStatus, RunRow, VersionRow, request};
use maud::{Markup, html};

use super::{
    Result, View,
    badges::badge,
    pieces::{confirmed, empty, hidden, prose},
    tasks,
};
use crate::web::{place::Place, visit::Visit};

pub fn all(visit: &Visit) -> View {
    let procedures = &visit.status.procedures;
    let body = html! {
        @if procedures.is_empty() {
            (empty("No procedure yet.", html! {
                "Give Daylily a script with " code { "daylily add NAME SCRIPT" } ", or start from "
                code { "daylily add --example cleanup" } "."
            }))
        } @else {
            ul.rows.card { @for procedure in procedures { (row(visit, procedure)) } }
        }
    };
    View { title: "Procedures".into(), lead: html! { "The scripts that Daylily runs for you." }, body }
}

fn row(visit: &Visit, procedure: &ProcedureStatus) -> Markup {
    html! {
        li {
            div.main {
                a href=(visit.link(Place::Procedure(procedure.name.clone()))) { (procedure.name) }
                (summary(visit, procedure))
                p.meta { @for protection in &procedure.protection { span { (protection) } } }
            }
            @if let Some(last) = &procedure.last_run { (badge(last.state)) }
        }
    }
}

fn summary(visit: &Visit, procedure: &ProcedureStatus) -> Markup {
    html! {
        p.meta {
            @if let Some(number) = procedure.version { span { "version " (number) } span { (visible(&procedure.triggers)) } }
            @if let Some(last) = &procedure.last_run { span { "last run " (visit.time(last.created_at)) } }
            @if let Some(next) = procedure.next_run { span { "next " (visit.time(next)) } }
        }
        @for remark in &procedure.remarks { p.remark { (prose(visit, remark)) } }
    }
}

pub fn one(visit: &Visit, name: &ProcedureName) -> Result<View> {
    let ProcedureDetail { status, description, is_on, versions, runs } =
        visit.call(request::Procedure { name: name.clone() })?;
    let expected =
        status.version.map(|_| visit.call(request::Expect { name: name.clone(), change: None })).transpose()?;
    let body = html! {
        form.card.split method="post" {
            div { (summary(visit, &status)) }
            (hidden("name", name))
            @if is_on {
                button name="action" value="disable" { "Switch off" }
            } @else if status.version.is_some() {
                button.primary name="action" value="enable" { "Switch on" }
            }
        }
        @if let [live, earlier @ ..] = &versions[..] {
            section.card {
                h2 { "Protection" }
                ul.rows { @for one in &status.protection { (protection(visit, one)) } }
            }
            section.card {
                h2 { "Versions" }
                ul.rows {
                    li { (version(visit, live)) span.badge.good { "live" } @if let Some(to) = earlier.first() { (roll_back(name, live, to)) } }
                    @for one in earlier { li { (version(visit, one)) } }
                }
            }
            @if let Some(expected) = &expected { (expectations(expected)) }
            section.card {
                h2 { "Runs" }
                @if runs.is_empty() { p.quiet { "It has not run yet. " code { "daylily run " (name) } " runs it now." } }
                ul.rows { @for one in &runs { (run(visit, one)) } }
            }
        }
    };
    Ok(View { title: name.to_string(), lead: html! { (visible(&description)) }, body })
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
                ul.rows { @for one in gross { li { div.main { (visible(&one.text)) } span.id { (one.id) } } } }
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
                a href=(visit.link(Place::Task(run.task.id))) { (visible(&run.trigger)) }
                p.meta {
                    span.id { (run.task.id) }
                    (visit.time(run.task.created_at))
                    @if let Some(number) = run.version { span { "version " (number) } }
                    @if !run.changed.is_empty() { span { "changed " (visible(&list(&run.changed))) } }
                }
            }
            @if run.is_undone { span.badge.plain { "undone" } } @else { (badge(run.task.state)) }
            @if run.can_undo { (tasks::undo(run.task.id)) }
        }
    }
}
