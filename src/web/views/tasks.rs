//! Tasks, and the steps of one.

use daylily_core::{
    id::{ReviewId, TaskId},
    task::Package,
    words::visible,
};
use daylily_daemon::api::{EffectRow, RunReport, TaskRow, TaskStatus, Trace, request};
use maud::{Markup, html};

use super::{
    Result, View,
    badges::badge,
    diff,
    pieces::{confirmed, empty, hidden, lines, listed, prose, task_link},
};
use crate::web::{
    place::{Part, Place},
    visit::Visit,
};

const LISTED: u32 = 100;
const EFFECTS_SHOWN: usize = 100;

pub fn all(visit: &Visit) -> Result<View> {
    let tasks = visit.call(request::Tasks { latest: Some(LISTED) })?;
    let body = html! {
        @if tasks.is_empty() {
            (empty("No task yet.", html! { "Start one with " code { "daylily run NAME" } " or " code { "daylily ask" } "." }))
        } @else {
            ul.rows.card { @for task in tasks.iter().rev() { (row(visit, task)) } }
        }
    };
    Ok(View {
        title: "Tasks".into(),
        lead: Some(html! { "The latest runs, delegated tasks and investigations." }),
        body,
    })
}

pub fn row(visit: &Visit, task: &TaskRow) -> Markup {
    html! {
        li {
            div.main {
                a href=(visit.link(Place::Task(task.id))) { (visible(&task.objective)) }
                p.meta {
                    span.id { (task.id) }
                    (visit.time(task.created_at))
                    @for remark in task.progress.iter().chain(&task.reason) { span { (prose(visit, remark)) } }
                }
            }
            (badge(task.state))
            (controls(task))
        }
    }
}

fn controls(task: &TaskRow) -> Markup {
    let button =
        |action, label| html! { button name="action" value=(action) { (label) span.unseen { " " (task.id) } } };
    html! {
        @if !task.state.is_over() {
            form.buttons method="post" {
                (hidden("id", task.id))
                @match task.state {
                    TaskStatus::Paused => (button("resume_task", "Resume")),
                    TaskStatus::Waiting => {},
                    _ => (button("pause_task", "Pause")),
                }
                (button("cancel_task", "Cancel"))
            }
        }
    }
}

pub fn one(visit: &Visit, id: TaskId) -> Result<View> {
    let trace = visit.call(request::Trace { task: id })?;
    let lead = html! {
        (visible(&trace.row.objective))
        @if let Some(name) = &trace.row.procedure { " · " a href=(visit.link(Place::Procedure(name.clone()))) { (name) } }
    };
    let body = html! {
        (progress(visit, &trace))
        section.card { h2 { "What it was given" } (package(visit, &trace.package)) }
    };
    Ok(View { title: format!("Task {id}"), lead: Some(lead), body })
}

/// Live until the task is over.
pub fn progress(visit: &Visit, trace: &Trace) -> Markup {
    let task = &trace.row;
    html! {
        div data-live=[(!task.state.is_over()).then(|| visit.link(Part::Task(task.id)))] {
            section.card {
                div.split { h2 { "Steps " (badge(task.state)) } (controls(task)) }
                p.meta { span { "Created " (visit.time(task.created_at)) } @if let Some(progress) = &task.progress { span { (progress) } } }
                ol.timeline {
                    @for step in &trace.steps {
                        li { span.when { (visit.local(step.time).strftime("%T")) } p.text { (prose(visit, &step.text)) } }
                    }
                }
            }
            @if let Some(run) = &trace.run { (result(visit, task, run)) }
        }
    }
}

fn result(visit: &Visit, task: &TaskRow, run: &RunReport) -> Markup {
    html! {
        section.card {
            h2 { "Result" }
            (printed(run))
            (outcome(visit, run))
            @if run.effects.is_empty() {
                p.quiet { @if task.state.is_over() { "No file changed." } @else { "No file has changed so far." } }
            } @else if task.state.is_over() && task.procedure.is_none() {
                (undo(task.id))
            } @else if let Some(name) = &task.procedure {
                p.quiet { "Undo is in " a href=(visit.link(Place::Procedure(name.clone()))) { "the history of " (name) } "." }
            }
        }
    }
}

pub fn undo(id: TaskId) -> Markup {
    let consequence = format!("This puts back the files that {id} changed. What it sent stays sent.");
    confirmed("Undo", &consequence, "undo", hidden("id", id))
}

/// A report tells of the moment at which it was made, and its task may have moved on since.
pub fn as_it_is_now(visit: &Visit, report: &RunReport) -> Result<RunReport> {
    let trace = report.task.map(|task| visit.call(request::Trace { task })).transpose()?;
    Ok(match trace {
        Some(Trace { run: Some(run), .. }) => run,
        Some(trace) => RunReport { state: trace.row.state, ..report.clone() },
        None => report.clone(),
    })
}

pub fn link_and_state(visit: &Visit, report: &RunReport) -> Markup {
    html! { @if let Some(task) = report.task { (task_link(visit, task)) " " } (badge(report.state)) }
}

pub fn printed(run: &RunReport) -> Markup {
    html! {
        @for (heading, printed) in [("Output", &run.stdout), ("Error output", &run.stderr)] {
            @if !printed.is_empty() { h3 { (heading) } pre { (lines(printed)) } }
        }
    }
}

/// All that the daemon saw of a task or a trial, but for what it printed.
pub fn outcome(visit: &Visit, run: &RunReport) -> Markup {
    let (landed, unlanded) = match run.task {
        Some(_) => ("What it did to files", "Written, but not landed"),
        None => ("What it would do to files", "Written before it failed"),
    };
    html! {
        (listed(visit, "Why it is not done", &run.reasons))
        (effects(visit, landed, &run.effects))
        (effects(visit, unlanded, &run.held_back))
        (listed(visit, "Requests", &run.requests))
        (listed(visit, "Notices", &run.notices))
        (listed(visit, "Note", &run.remarks))
        @for id in &run.approvals {
            p.note.warning { a href=(visit.link(Place::Item(ReviewId::Approval(*id)))) { "It waits for your decision on " (id) } }
        }
    }
}

fn effects(visit: &Visit, heading: &str, effects: &[EffectRow]) -> Markup {
    html! {
        @if !effects.is_empty() { h3 { (heading) } }
        @for effect in effects.iter().take(EFFECTS_SHOWN) {
            p { (badge(effect.op)) " " (visible(&visit.path(&effect.path))) }
            @if let Some(diff) = effect.diff.as_ref().filter(|diff| !diff.is_empty()) { (diff::unified(diff)) }
        }
        @if effects.len() > EFFECTS_SHOWN { p.quiet { "and " (effects.len() - EFFECTS_SHOWN) " more" } }
    }
}

fn package(visit: &Visit, package: &Package) -> Markup {
    fn each(items: &[impl ToString]) -> Vec<String> {
        items.iter().map(ToString::to_string).collect()
    }
    let (contract, grants, limits) = (&package.contract, &package.contract.grants, package.contract.limits);
    let limits = format!(
        "{}, {} of memory, {} processes, {} staged",
        limits.timeout, limits.memory, limits.processes, limits.staged
    );
    let parts = [
        ("Done when", each(&package.completion)),
        ("Context", each(&package.context)),
        ("May read", each(&grants.read)),
        ("May write", each(&grants.write)),
        ("Services", each(&grants.services)),
        ("Hosts", each(&grants.hosts)),
        ("Sockets", each(&grants.sockets)),
        ("Secret files", each(&grants.secret_files)),
        ("Limits", vec![limits]),
        ("Depends on", each(&contract.dependencies)),
        ("Fallback", vec![contract.fallback.clone()]),
        ("Recovery", vec![package.recovery.clone()]),
        ("Review", vec![package.review.clone()]),
    ];
    html! {
        dl.facts {
            @for (label, values) in parts.iter().filter(|(_, values)| !values.is_empty()) {
                dt { (label) }
                dd.text { (prose(visit, &values.join("\n"))) }
            }
        }
    }
}
