//! A question to the coordinator, and what came of it.

use daylily_daemon::api::Answer;
use maud::{Markup, html};

use super::{
    badges::badge,
    pieces::{lines, prose, task_link},
    preferences, tasks,
};
use crate::web::{place::Part, receipts::Exchange, visit::Visit};

pub fn view(visit: &Visit, number: u64, exchange: &Exchange) -> Markup {
    html! {
        div.exchange data-live=[exchange.end.is_none().then(|| visit.link(Part::Exchange(number)))] {
            p.question.text { (lines(&exchange.question)) }
            @match &exchange.end {
                None => {
                    @if !exchange.said.is_empty() { p.text { (lines(&exchange.said)) } }
                    p.quiet { span.badge.busy { "working" } " " (lines(exchange.step.as_deref().unwrap_or_default())) }
                }
                Some(Ok(answer)) => {
                    p.text { (lines(&answer.answer)) }
                    (account(visit, answer))
                }
                Some(Err(error)) => p.note.bad.text { "No answer: " (prose(visit, &error.to_string())) },
            }
        }
    }
}

/// What the daemon saw, set apart from what the model claims.
fn account(visit: &Visit, answer: &Answer) -> Markup {
    let has_sent = answer.reports.iter().any(|report| !report.requests.is_empty());
    html! {
        @for warning in &answer.warnings { p.note.warning.text { (prose(visit, warning)) } }
        @if let Some(failure) = &answer.failure { p.note.bad.text { "No answer: " (prose(visit, failure)) } }
        div.observed {
            h3 { "What Daylily saw" }
            @for report in &answer.reports {
                @if let Some(task) = report.task { p { (task_link(visit, task)) " " (badge(report.state)) } }
                (tasks::outcome(visit, report))
            }
            @if answer.effects.is_empty() { p { @if has_sent { "No file changed." } @else { "Nothing changed." } } }
        }
        (preferences::questions(visit, &answer.questions))
    }
}
