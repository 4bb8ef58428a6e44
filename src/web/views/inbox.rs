//! What waits for the user's decision.

use daylily_core::{
    id::ReviewId,
    review::Decision,
    words::{count, excerpt, visible},
};
use daylily_daemon::api::{Choice, Request, ReviewItem, ReviewKind};
use jiff::Timestamp;
use maud::{Markup, html};

use super::{
    Result, View, diff,
    pieces::{badge, empty, hidden, lines, prose, task_link},
    replay,
};
use crate::web::{
    place::{Part, Place},
    visit::Visit,
};

/// The rest are links, so that a flood does not make the page slow.
const SHOWN_IN_FULL: usize = 20;
/// An incident's own view has all of them.
const INCIDENT_REASONS: usize = 6;

pub fn all(visit: &Visit) -> Result<View> {
    let status = &visit.status;
    let mut waiting: Vec<_> = status.waiting.iter().collect();
    // Approving a repair closes its incident, so what can be decided comes first.
    waiting.sort_by_key(|item| item.kind == ReviewKind::Incident);
    let rest = waiting.split_off(waiting.len().min(SHOWN_IN_FULL));
    let items = waiting.iter().map(|item| visit.call(Request::Review(item.id))).collect::<Result<Vec<_>>>()?;
    let body = html! {
        div role="status" { (news(visit, status.now)) }
        @for problem in &status.problems { p.note.warning.text { strong { "Problem: " } (prose(visit, problem)) } }
        @for item in &items { (card(visit, item)) }
        @if !rest.is_empty() {
            h2 { (rest.len()) " more" }
            ul.rows.card {
                @for item in rest {
                    li { a href=(visit.link(Place::of(item.id))) { (item.id) " " (visible(&excerpt(&item.title, 120))) } }
                }
            }
        }
        @if items.is_empty() && status.procedures.is_empty() {
            (empty("Nothing waits for you.", html! {
                "Give Daylily a script with " code { "daylily add NAME SCRIPT" } ", or try a review with "
                code { "daylily demo --review" } "."
            }))
        } @else if items.is_empty() {
            (empty("Nothing waits for you.", html! {
                "Repairs, approvals and questions will come here. "
                a href=(visit.link(Place::Today)) { "See what is going on today" } "."
            }))
        }
    };
    let lead = match status.waiting.len() {
        0 if status.problems.is_empty() => "All clear.".to_owned(),
        0 => format!("Nothing to decide, but {} to mend.", count(status.problems.len(), "problem")),
        waiting => format!("{} for you to decide.", count(waiting, "item")),
    };
    Ok(View { title: "Inbox".into(), lead: html! { (lead) }, body })
}

pub fn one(visit: &Visit, id: ReviewId) -> Result<View> {
    let item: ReviewItem = visit.call(Request::Review(id))?;
    Ok(View { title: format!("{} {id}", label(&item)), lead: badge(item.state), body: card(visit, &item) })
}

/// The list itself stays still, so that nothing slides under a finger that is about to approve.
pub fn news(visit: &Visit, since: Timestamp) -> Markup {
    let new = visit.status.waiting.iter().filter(|item| item.time > since).count();
    html! {
        div data-live=(visit.link(Part::News(since))) data-pace="slow" {
            @if new > 0 { p.note.busy { a href=(visit.link(Place::Inbox)) { "Show " (count(new, "new item")) } } }
        }
    }
}

fn label(item: &ReviewItem) -> &'static str {
    match item.kind {
        ReviewKind::Procedure => "Proposal",
        ReviewKind::Rule => "Rule",
        ReviewKind::Baseline => "Baseline",
        ReviewKind::Preference => "Question",
        ReviewKind::Approval if item.is_plan => "Plan",
        ReviewKind::Approval => "Approval",
        ReviewKind::Incident => "Incident",
    }
}

fn card(visit: &Visit, item: &ReviewItem) -> Markup {
    let (id, is_incident) = (item.id, item.kind == ReviewKind::Incident);
    let shown = match item.kind {
        ReviewKind::Incident => INCIDENT_REASONS,
        _ if item.is_plan => 1,
        _ => usize::MAX,
    };
    let (reasons, further) = item.reasons.split_at(shown.min(item.reasons.len()));
    html! {
        article.card id=(id) aria-labelledby={ (id) "-title" } {
            p.meta {
                a.kind href=(visit.link(Place::of(id))) { (label(item)) " " (id) }
                @if item.kind != ReviewKind::Preference { span.subject { (visible(&excerpt(&visit.path(&item.subject), 120))) } }
                (visit.time(item.time))
            }
            h2.text id={ (id) "-title" } { (lines(&item.title)) }
            @for reason in reasons { p.text.reason { (prose(visit, reason)) } }
            @if is_incident { p { a href=(visit.link(Place::of(id))) { "See the timeline" } } }
            (set_apart("It asks for more than it has", &item.wider_grants))
            (set_apart("This code is outside its folder, and can change without review", &item.unversioned))
            @if let Some(diff) = item.diff.as_ref().filter(|diff| !diff.is_empty()) {
                h3 { "The change" }
                (diff::unified(diff))
            }
            @if item.is_plan { (steps(item, further)) }
            @if !item.cases.is_empty() {
                h3 { (item.kind.replayed_on()) }
                (replay::table(visit, item))
            }
            @if let Some(verdict) = item.verdict { p.verdict { (badge(verdict)) " " (item.kind.meaning_of(verdict)) } }
            (decision(visit, item))
        }
    }
}

fn set_apart(heading: &str, lines: &[String]) -> Markup {
    html! {
        @if !lines.is_empty() {
            div.note.warning { h3 { (heading) } ul { @for line in lines { li { (visible(line)) } } } }
        }
    }
}

/// Each line begins with its step's id.
fn steps(item: &ReviewItem, steps: &[String]) -> Markup {
    html! {
        fieldset.steps disabled[item.state != Decision::Pending] {
            legend { "The steps" }
            @for step in steps {
                label {
                    input type="checkbox" name="steps" form={ (item.id) "-yes" } value=[step.split(' ').next()] checked;
                    span.text { (lines(step)) }
                }
            }
            p.quiet { "Untick a step to leave it out. It still runs if a ticked one needs it." }
        }
    }
}

/// The action that says yes, its button's label and its class.
fn yes(item: &ReviewItem) -> Option<(&'static str, &'static str, &'static str)> {
    let offers = |choice| item.choices.contains(&choice);
    Some(match item.kind {
        _ if offers(Choice::ApproveSteps) => ("approve_steps", "Approve the ticked steps", "primary"),
        _ if offers(Choice::AcceptChanges) => ("accept_changes", "Approve, and accept the changes", "danger"),
        _ if !offers(Choice::Approve) => return None,
        ReviewKind::Incident if item.missed.is_empty() => ("approve", "It is dealt with", "primary"),
        ReviewKind::Incident => ("approve", "Run what was missed", "primary"),
        ReviewKind::Preference => ("approve", "Yes", "primary"),
        _ => ("approve", "Approve", "primary"),
    })
}

/// Two forms, so that Enter in the box for a reason rejects, and never approves.
pub fn decision(visit: &Visit, item: &ReviewItem) -> Markup {
    let no = match item.kind {
        ReviewKind::Incident => "Dismiss",
        ReviewKind::Preference => "No",
        _ => "Reject",
    };
    let hint = if item.is_plan { "What to change? (optional)" } else { "Why not? (optional)" };
    html! {
        @if item.choices.contains(&Choice::Reject) {
            @if let Some(why) = &item.objection { p.quiet { "It cannot be approved now: " (prose(visit, why)) "." } }
            @if !item.missed.is_empty() {
                p { "Runs whose work is not done:" @for task in &item.missed { " " (task_link(visit, *task)) } }
            }
            div.decision {
                @if let Some((action, label, class)) = yes(item) {
                    form id={ (item.id) "-yes" } method="post" {
                        (hidden("id", item.id))
                        button.(class) name="action" value=(action) { (label) span.unseen { " " (item.id) } }
                    }
                }
                form.no method="post" {
                    (hidden("id", item.id))
                    @if item.choices.contains(&Choice::RejectWithReason) {
                        input type="text" name="reason" placeholder=(hint) aria-label=(hint) maxlength="1000" autocomplete="off";
                    }
                    button name="action" value="reject" { (no) span.unseen { " " (item.id) } }
                }
            }
        }
    }
}
