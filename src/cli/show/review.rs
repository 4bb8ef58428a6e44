use daylily_core::{
    review::Decision,
    words::{excerpt, list},
};
use daylily_daemon::api::{CaseRow, CaseSummary, Choice, Done, ReviewItem, ReviewKind, TryReport};

use crate::cli::screen::{BOLD, DIM, PLAIN, Screen, WARNING, style_of};

pub fn inbox(screen: &mut Screen, items: &[ReviewItem]) {
    let Some(first) = items.first() else { return screen.line("Nothing waits for you.") };
    inbox_rows(screen, 0, items);
    screen.gap();
    screen.styled(DIM, 0, format!("`daylily review {}` shows one in full.", first.id));
}

pub(super) fn inbox_rows(screen: &mut Screen, indent: usize, items: &[ReviewItem]) {
    let rows = items.iter().map(|item| {
        let subject = if item.kind == ReviewKind::Preference { String::new() } else { excerpt(&item.subject, 32) };
        let verdict = item.verdict.map(|verdict| verdict.to_string()).unwrap_or_default();
        let wider = if item.wider_grants.is_empty() { "" } else { " (new grants)" };
        [item.id.to_string(), item.kind.to_string(), subject, verdict, format!("{}{wider}", excerpt(&item.title, 110))]
    });
    screen.table(indent, rows);
}

pub fn item(screen: &mut Screen, item: &ReviewItem) {
    item_without_hint(screen, item);
    screen.styled(DIM, 0, next_step(item));
}

pub fn item_without_hint(screen: &mut Screen, item: &ReviewItem) {
    screen.heading(format!("{}  {}  {}", item.id, item.kind, excerpt(&item.subject, 200)));
    screen.styled(PLAIN, 2, &item.title);
    item.reasons.iter().for_each(|reason| screen.styled(PLAIN, 2, reason));
    screen.section(
        "It asks for more than it has",
        WARNING.bold(),
        item.wider_grants.iter().map(|grant| format!("! {grant}")),
    );
    screen.section(
        "Unversioned: this code is outside its folder, and can change without review",
        WARNING,
        &item.unversioned,
    );
    if let Some(diff) = item.diff.as_ref().filter(|diff| !diff.is_empty()) {
        screen.heading("The change");
        screen.diff(2, diff);
    }
    if !item.cases.is_empty() {
        screen.heading(item.kind.replayed_on());
        case_rows(screen, &item.cases);
    }
    screen.section("Runs whose work is not done", PLAIN, (!item.missed.is_empty()).then(|| list(&item.missed)));
    screen.gap();
    if let Some(verdict) = item.verdict {
        screen.styled(
            style_of(&verdict.to_string()).bold(),
            0,
            format!("{verdict}: {}", item.kind.meaning_of(verdict)),
        );
    }
    item.objection.iter().for_each(|why| screen.styled(WARNING, 0, format!("It cannot be approved now: {why}.")));
}

fn next_step(item: &ReviewItem) -> String {
    let (id, subject) = (item.id, &item.subject);
    match (item.state, item.kind) {
        (Decision::Pending, ReviewKind::Incident) if item.objection.is_some() => {
            format!("`daylily dismiss {id}` closes it.")
        }
        (Decision::Pending, _) if item.objection.is_some() => format!("daylily reject {id}"),
        (Decision::Pending, ReviewKind::Incident) if item.missed.is_empty() => {
            format!("`daylily dismiss {id}` closes it as of no interest, and `daylily approve {id}` as dealt with.")
        }
        (Decision::Pending, ReviewKind::Incident) => format!(
            "Without a repair, edit its folder and check with `daylily try {subject}`. If the cause lay elsewhere and is mended, `daylily approve {id}` \
             runs what was missed. `daylily dismiss {id}` closes it."
        ),
        (Decision::Pending, _) if item.choices.contains(&Choice::ApproveSteps) => {
            format!("daylily approve {id} [--only STEPS], or daylily reject {id} [--reason WHAT-TO-CHANGE]")
        }
        (Decision::Pending, _) if item.choices.contains(&Choice::AcceptChanges) => {
            format!("daylily reject {id}, or daylily approve {id} --accept-changes")
        }
        (Decision::Pending, _) => format!("daylily approve {id}, or daylily reject {id}"),
        (_, ReviewKind::Incident) => "It is closed.".to_owned(),
        (Decision::Rejected, ReviewKind::Procedure) => {
            format!("You rejected this. To reconsider: daylily propose {subject} --again")
        }
        (decided, _) => format!("It is already {decided}."),
    }
}

fn case_rows(screen: &mut Screen, cases: &[CaseRow]) {
    for case in cases {
        screen.table(
            2,
            [[
                format!("{:5}", case.task),
                case.outcome.to_string(),
                format!("{:1$}{2}", "", 13 - case.outcome.to_string().len(), case.trigger),
            ]],
        );
        case.details.iter().for_each(|detail| screen.diff(11, detail));
    }
}

pub fn tried(screen: &mut Screen, report: &TryReport) {
    super::run_in_full(screen, &report.run, "It would change");
    screen.heading("Against the live version");
    case_rows(screen, std::slice::from_ref(&report.case));
}

pub fn cases(screen: &mut Screen, cases: &[CaseSummary]) {
    let rows = cases.iter().map(|case| {
        let marks = [("pinned", case.pinned), ("partial", case.partial)]
            .into_iter()
            .filter(|(_, applies)| *applies)
            .map(|(mark, _)| mark);
        let state = if case.succeeded { "done" } else { "failed" };
        [case.task.to_string(), screen.time(case.recorded_at), state.to_owned(), list(marks), case.trigger.clone()]
    });
    screen.table(0, rows.collect::<Vec<_>>());
    if cases.is_empty() {
        screen.line("No case yet. Each sandboxed run becomes one.");
    }
}

pub fn done(screen: &mut Screen, done: &Done) {
    for (place, message) in done.messages.iter().enumerate() {
        screen.styled(if place == 0 { BOLD } else { PLAIN }, 0, message);
    }
}
