//! What waits for the user's decision.

use daylily_core::{
    id::{ReviewId, TaskId},
    words::{capitalised, count, excerpt, visible},
};
use daylily_daemon::api::{Choice, Label, ReviewItem, SideBySide, TrialOutcome, Tried, request};
use jiff::Timestamp;
use maud::{Markup, html};

use super::{
    Result, View,
    badges::badge,
    diff,
    pieces::{empty, hidden, lines, problems, prose, task_link, unshown},
    replay, runs,
};
use crate::web::{
    place::{Part, Place},
    visit::Visit,
};

/// The rest are links, so that a flood does not make the page slow.
const SHOWN_IN_FULL: usize = 20;
const LINES_SHOWN: usize = 30;

pub fn all(visit: &Visit) -> View {
    let status = &visit.status;
    let mut waiting: Vec<_> = status.waiting.iter().collect();
    // Approving a repair closes its incident, so what can be decided comes first.
    waiting.sort_by_key(|item| item.is_trouble);
    let rest = waiting.split_off(waiting.len().min(SHOWN_IN_FULL));
    let items: Vec<_> = waiting.iter().map(|item| (item.id, visit.call(request::Review { id: item.id }))).collect();
    let body = html! {
        div role="status" { (news(visit, status.now)) }
        (problems(visit))
        @for (id, item) in &items {
            @match item { Ok(item) => (card(visit, item)), Err(error) => (unshown(visit, &id.to_string(), error)) }
        }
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
        0 if status.restored_from.is_some() => "Nothing to decide, but a restored backup to look over.".to_owned(),
        0 if status.problems.is_empty() => "All clear.".to_owned(),
        0 => format!("Nothing to decide, but {} to mend.", count(status.problems.len(), "problem")),
        waiting => format!("{} for you to decide.", count(waiting, "item")),
    };
    View { title: "Inbox".into(), lead: Some(html! { (lead) }), body }
}

pub fn one(visit: &Visit, id: ReviewId) -> Result<View> {
    let item = visit.call(request::Review { id })?;
    Ok(View { title: format!("{} {id}", item.wording.name), lead: Some(badge(item.state)), body: card(visit, &item) })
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

fn card(visit: &Visit, item: &ReviewItem) -> Markup {
    let (id, wording) = (item.id, &item.wording);
    let reasons = item.reasons.iter().take(wording.reasons_on_card.unwrap_or(usize::MAX));
    html! {
        article.card id=(id) aria-labelledby={ (id) "-title" } {
            p.meta {
                a.kind href=(visit.link(Place::of(id))) { (wording.name) " " (id) }
                @if wording.shows_subject { span.subject { (visible(&excerpt(&visit.path(&item.subject), 120))) } }
                (visit.time(item.time))
            }
            h2.text id={ (id) "-title" } { (lines(&item.title)) }
            @for reason in reasons { p.text.reason { (prose(visit, reason)) } }
            @if let Some(more) = &wording.more { p { a href=(visit.link(Place::of(id))) { (more) } } }
            @if let Some(runs) = &item.side_by_side { (side_by_side(runs, |task| task_link(visit, task))) }
            (losses(item))
            @if let Some(Tried { outcome, run: Some(run) }) = &item.tried {
                div.observed { (runs::trial(visit, badge(*outcome), run)) }
            }
            (change(item))
            @if !item.steps.is_empty() { (steps(item)) }
            @if !item.cases.is_empty() {
                h3 { (wording.replayed_on) }
                (replay::table(visit, item))
            }
            @if let Some(verdict) = item.verdict {
                p.verdict {
                    @match &item.tried { Some(tried) => (badge(tried.outcome)), None => (badge(verdict)) }
                    " " (wording.verdict_meaning)
                }
            }
            (decision(visit, item))
        }
    }
}

pub fn losses(item: &ReviewItem) -> Markup {
    set_apart("bad", "It would delete files that the live version keeps", &item.losses)
}

/// The diff, after what in it needs the most care.
pub fn change(item: &ReviewItem) -> Markup {
    html! {
        (set_apart("warning", "It asks for these new rights", &item.wider_grants))
        (set_apart("warning", "This code is outside its folder, and can change without review", &item.unversioned))
        @if let Some(diff) = item.diff.as_ref().filter(|diff| !diff.is_empty()) {
            h3 { "The change" }
            (diff::unified(diff))
        }
    }
}

pub fn side_by_side(runs: &SideBySide, show_task: impl Fn(TaskId) -> Markup) -> Markup {
    html! {
        @for pair in &runs.pairs {
            h3 { (visible(&capitalised(&pair.label))) }
            div.pair {
                @for (which, task, sample) in [("This run", runs.this, &pair.this), ("A usual run", runs.usual, &pair.usual)] {
                    div {
                        p.quiet { (which) ", " (show_task(task)) }
                        @if sample.is_empty() { p.quiet { "Nothing." } } @else { pre { (lines(&sample.join("\n"))) } }
                    }
                }
            }
        }
    }
}

fn set_apart(tone: &str, heading: &str, lines: &[String]) -> Markup {
    html! {
        @if !lines.is_empty() {
            div.note.(tone) {
                h3 { (heading) }
                ul { @for line in lines.iter().take(LINES_SHOWN) { li { (visible(line)) } } }
                @if lines.len() > LINES_SHOWN {
                    details { summary { (lines.len() - LINES_SHOWN) " more" } ul { @for line in &lines[LINES_SHOWN..] { li { (visible(line)) } } } }
                }
            }
        }
    }
}

fn steps(item: &ReviewItem) -> Markup {
    html! {
        fieldset.steps disabled[!item.choices.contains(&Choice::ApproveSteps)] {
            legend { "The steps" }
            @for step in &item.steps {
                label {
                    input type="checkbox" name="steps" form={ (item.id) "-yes" } value=[&step.id] checked;
                    span.text { (lines(&step.text)) }
                }
            }
            @if item.choices.contains(&Choice::ApproveSteps) {
                p.quiet { "Untick a step to leave it out. It still runs if a ticked one needs it." }
            }
        }
    }
}

/// The action that says yes, its button's label and its class.
pub fn yes(item: &ReviewItem) -> Option<(&'static str, &str, &'static str)> {
    let has_failed = item.tried.as_ref().is_some_and(|tried| tried.outcome == TrialOutcome::Failed);
    let offered = [
        (Choice::ApproveSteps, ("approve_steps", "Approve the ticked steps", "primary")),
        (Choice::AcceptChanges, ("accept_changes", "Approve, and accept the changes", "danger")),
        (Choice::Approve, ("approve", &*item.wording.approve.control, if has_failed { "danger" } else { "primary" })),
    ];
    offered.into_iter().find_map(|(choice, button)| item.choices.contains(&choice).then_some(button))
}

/// Two forms, so that Enter in the box for a reason rejects, and never approves.
pub fn decision(visit: &Visit, item: &ReviewItem) -> Markup {
    let wording = &item.wording;
    html! {
        @if item.choices.contains(&Choice::Reject) {
            @if let Some(why) = &item.objection { p.note.plain { "It cannot be approved now: " (prose(visit, why)) "." } }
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
                form.no method="post" data-draft=(item.id) {
                    (hidden("id", item.id))
                    @if let Some(Label { control: hint, .. }) = &wording.reject_with_reason {
                        input type="text" name="reason" placeholder=(hint) aria-label=(hint) maxlength="1000" autocomplete="off";
                    }
                    button name="action" value="reject" { (wording.reject.control) span.unseen { " " (item.id) } }
                }
            }
        }
    }
}
