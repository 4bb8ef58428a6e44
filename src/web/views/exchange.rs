//! A question to the coordinator, and what came of it.

use daylily_daemon::api::{Answer, RunReport};
use maud::{Markup, html};

use super::{
    Result,
    pieces::{lines, prose, unshown},
    preferences, tasks,
};
use crate::web::{place::Part, receipts::Exchange, visit::Visit};

/// It is live until the answer has come, and stays so at a slow pace if it started a task, which may yet be undone.
pub fn view(visit: &Visit, number: u64, exchange: &Exchange) -> Markup {
    let answer = exchange.end.as_ref().and_then(|end| end.as_ref().ok());
    let reports = answer.into_iter().flat_map(|answer| &answer.reports);
    let reports: Vec<_> = reports.map(|report| tasks::as_it_is_now(visit, report)).collect();
    let is_open = exchange.end.is_none() || reports.iter().flatten().any(|report| !report.state.is_over());
    html! {
        div.exchange data-live=[(is_open || !reports.is_empty()).then(|| visit.link(Part::Receipt(number)))] data-pace=[(!is_open).then_some("slow")] {
            p.question.text { (lines(&exchange.question)) }
            @match &exchange.end {
                None => {
                    @if !exchange.said.is_empty() { p.text { (lines(&exchange.said)) } }
                    p.quiet.working { span.badge.busy { "working" } " " (lines(exchange.step.as_deref().unwrap_or_default())) }
                }
                Some(Ok(answer)) => {
                    p.text { (lines(&answer.answer)) }
                    @for warning in &answer.warnings { p.note.warning.text { (prose(visit, warning)) } }
                    @if let Some(failure) = &answer.failure { (unanswered(visit, &exchange.question, failure)) }
                    (account(visit, answer, &reports, is_open))
                }
                Some(Err(error)) => (unanswered(visit, &exchange.question, &error.to_string())),
            }
        }
    }
}

fn unanswered(visit: &Visit, question: &str, why: &str) -> Markup {
    html! {
        p.note.bad.text { "No answer: " (prose(visit, why)) }
        form.stack method="post" data-draft="words" data-refused {
            textarea name="text" rows="2" required aria-label="Your question" { "\n" (question) }
            button name="action" value="ask" { "Ask again" }
        }
    }
}

/// What the daemon sees now, set apart from what the model claims.
fn account(visit: &Visit, answer: &Answer, reports: &[Result<RunReport>], is_open: bool) -> Markup {
    let has_sent = reports.iter().flatten().any(|report| !report.requests.is_empty());
    let is_unchanged = reports.iter().all(|report| report.as_ref().is_ok_and(|report| report.effects.is_empty()));
    html! {
        div.observed {
            h3 { "What Daylily saw" }
            @for report in reports {
                @match report {
                    Ok(report) => { p { (tasks::link_and_state(visit, report)) } (tasks::outcome(visit, report)) }
                    Err(error) => (unshown(visit, "A task", error)),
                }
            }
            @if is_open && visit.status.halted_since.is_some() { p { "Daylily is halted, so this goes no further until you resume." } }
            @if is_unchanged {
                p { (if has_sent { "No file" } else { "Nothing" }) (if is_open { " has changed so far." } else { " changed." }) }
            }
        }
        (preferences::questions(visit, &answer.questions))
    }
}
