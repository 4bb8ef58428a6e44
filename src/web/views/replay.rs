//! The replay table.

use daylily_core::{review::Outcome, words::visible};
use daylily_daemon::api::{CaseRow, ReviewItem, ReviewKind};
use maud::{Markup, html};

use super::{
    diff,
    pieces::{task_link, tone},
};
use crate::web::visit::Visit;

pub fn table(visit: &Visit, item: &ReviewItem) -> Markup {
    let is_of_runs = item.kind == ReviewKind::Procedure;
    html! {
        table.replay {
            thead { tr { th scope="col" { "Case" } th scope="col" { "Before" } th scope="col" { "After" } } }
            @for case in &item.cases {
                @let (before, after) = if is_of_runs { of_run(case) } else { of_incident(case) };
                tbody {
                    tr {
                        th scope="row" { (task_link(visit, case.task)) " " (visible(&case.trigger)) }
                        td.quiet { (before) }
                        td { span.badge.(tone(&case.outcome.to_string())) { (after) } }
                    }
                    @if !case.details.is_empty() { tr { td colspan="3" { (diff::loose(&case.details)) } } }
                }
            }
        }
    }
}

fn of_run(case: &CaseRow) -> (&'static str, &'static str) {
    match case.outcome {
        Outcome::Same => ("worked", "the same"),
        Outcome::Changed => ("worked", "differs"),
        Outcome::Broken => ("worked", "fails"),
        Outcome::Fixed => ("failed", "works"),
        Outcome::StillFailing if case.fails_differently => ("failed", "fails differently"),
        Outcome::StillFailing => ("failed", "still fails"),
        Outcome::Unreplayable => ("unknown", "not checked"),
    }
}

fn of_incident(case: &CaseRow) -> (&'static str, &'static str) {
    match case.outcome {
        Outcome::Same | Outcome::StillFailing => ("opened", "opens"),
        Outcome::Changed | Outcome::Broken => ("opened", "missed"),
        Outcome::Fixed => ("opened", "quiet"),
        Outcome::Unreplayable => ("unknown", "not checked"),
    }
}
