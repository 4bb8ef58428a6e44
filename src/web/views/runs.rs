//! Running a procedure from its page, and what came of that.

use daylily_core::procedure::ProcedureName;
use daylily_daemon::api::{ProcedureDetail, RunReport, TaskStatus};
use maud::{Markup, html};

use super::{
    badges::badge,
    pieces::{hidden, prose},
    tasks,
};
use crate::web::{
    place::Part,
    receipts::{Receipt, RunByHand},
    visit::Visit,
};

pub fn form(visit: &Visit, name: &ProcedureName, procedure: &ProcedureDetail) -> Markup {
    let typed = match &visit.receipt {
        Some((_, Receipt::Ran(run))) => run.file.as_deref(),
        _ => None,
    };
    let file = typed.or_else(|| procedure.runs.iter().find_map(|run| run.file.as_deref()));
    html! {
        form.buttons.start method="post" {
            (hidden("name", name))
            @if procedure.takes_file || file.is_some() {
                input type="text" name="file" value=[file] required[procedure.takes_file] placeholder="The file to run it on" aria-label="The file to run it on" autocomplete="off";
            }
            // It comes first, so that Enter in the box changes nothing.
            button name="action" value="dry_run" title="Shows what it would do, and changes and sends nothing" { "Dry run" }
            button.primary name="action" value="run" { "Run now" }
        }
    }
}

pub fn result(visit: &Visit, number: u64, run: &RunByHand) -> Markup {
    let report = run.end.clone().map(|end| end.and_then(|report| tasks::as_it_is_now(visit, &report)));
    let is_open = report.as_ref().is_none_or(|it| it.as_ref().is_ok_and(|report| !report.state.is_over()));
    let title = if run.is_dry { "Dry run" } else { "Run" };
    html! {
        div.stack data-live=[is_open.then(|| visit.link(Part::Receipt(number)))] {
            @match &report {
                None => h2 { (title) " " (badge(TaskStatus::Running)) },
                Some(Err(error)) => p.note.bad.text { strong { "Not done: " } (prose(visit, &error.to_string())) },
                Some(Ok(report)) if run.is_dry => (trial(visit, html! { h2 { (title) " " (badge(report.state)) } }, report)),
                Some(Ok(report)) => {
                    h2 { (title) " " (tasks::link_and_state(visit, report)) }
                    (tasks::printed(report))
                    (tasks::outcome(visit, report))
                    @if report.effects.is_empty() { p.quiet { "No file changed." } }
                }
            }
        }
    }
}

/// A run that was only tried.
pub fn trial(visit: &Visit, heading: Markup, report: &RunReport) -> Markup {
    html! {
        div.stack {
            div.split { (heading) span.quiet { "It changed and sent nothing." } }
            (tasks::outcome(visit, report))
            @if report.is_done() && report.effects.is_empty() { p { "It would change no file." } }
            (tasks::printed(report))
        }
    }
}
