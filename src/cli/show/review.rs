use daylily_core::{
    review::Decision,
    words::{capitalised, excerpt, list, shorten},
};
use daylily_daemon::api::{
    CaseRow, CaseSummary, Choice, Done, ReviewItem, SideBySide, TaskStatus, TrialOutcome, TryReport,
};

use crate::cli::{
    colours::Coloured,
    screen::{BAD, BOLD, Cell, DIM, PLAIN, Screen, WARNING, plain},
};

pub fn inbox(screen: &mut Screen, items: &[ReviewItem]) {
    let Some(first) = items.first() else { return screen.line("Nothing waits for you.") };
    inbox_rows(screen, 0, items);
    screen.gap();
    screen.styled(DIM, 0, format!("`daylily review {}` shows one in full.", first.id));
}

pub(super) fn inbox_rows(screen: &mut Screen, indent: usize, items: &[ReviewItem]) {
    screen.styled_table(indent, items.iter().map(inbox_row));
}

pub(super) fn inbox_row(item: &ReviewItem) -> [Cell; 5] {
    let subject = if item.wording.shows_subject { excerpt(&item.subject, 32) } else { String::new() };
    let wider = if item.wider_grants.is_empty() { "" } else { " (new grants)" };
    [
        plain(item.id),
        (if item.is_trouble { BAD } else { PLAIN }, item.kind.to_string()),
        plain(subject),
        match item.tried.as_ref().filter(|tried| tried.outcome == TrialOutcome::Failed) {
            Some(tried) => (BAD, tried.outcome.to_string()),
            None => item.verdict.map(Coloured::cell).unwrap_or_default(),
        },
        plain(format!("{}{wider}", excerpt(&item.title, 110))),
    ]
}

pub fn item(screen: &mut Screen, item: &ReviewItem) {
    item_without_hint(screen, item);
    screen.styled(DIM, 0, next_step(item));
}

pub fn item_without_hint(screen: &mut Screen, item: &ReviewItem) {
    screen.heading(format!("{}  {}  {}", item.id, item.kind, excerpt(&item.subject, 200)));
    screen.styled(PLAIN, 2, &item.title);
    item.reasons.iter().for_each(|reason| screen.styled(PLAIN, 2, reason));
    item.side_by_side.iter().for_each(|runs| side_by_side(screen, runs));
    screen.section(
        "It asks for these new rights",
        WARNING.bold(),
        item.wider_grants.iter().map(|grant| format!("! {grant}")),
    );
    screen.section(
        "Unversioned: this code is outside its folder, and can change without review",
        WARNING,
        &item.unversioned,
    );
    screen.section(
        "It would delete files that the live version keeps",
        BAD,
        (!item.losses.is_empty()).then(|| list(&item.losses)),
    );
    if let Some(run) = item.tried.as_ref().and_then(|tried| tried.run.as_ref()) {
        screen.heading("Its trial, which changed and sent nothing");
        super::run_in_full(screen, run, "It would change");
    }
    if let Some(diff) = item.diff.as_ref().filter(|diff| !diff.is_empty()) {
        screen.heading("The change");
        screen.diff(2, diff);
    }
    if !item.cases.is_empty() {
        screen.heading(&item.wording.replayed_on);
        case_rows(screen, &item.cases);
    }
    screen.section("Runs whose work is not done", PLAIN, (!item.missed.is_empty()).then(|| list(&item.missed)));
    screen.gap();
    if let Some(verdict) = item.verdict {
        screen.styled(verdict.style().bold(), 0, format!("{verdict}: {}", item.wording.verdict_meaning));
    }
    item.objection.iter().for_each(|why| screen.styled(WARNING, 0, format!("It cannot be approved now: {why}.")));
}

fn side_by_side(screen: &mut Screen, runs: &SideBySide) {
    const WIDTH: usize = 46;
    for pair in &runs.pairs {
        screen.heading(capitalised(&pair.label));
        let cell = |lines: &[String], row: usize| match lines.get(row) {
            Some(line) => plain(format!("{:WIDTH$}", shorten(line, WIDTH))),
            None => (DIM, format!("{:WIDTH$}", if row == 0 { "(nothing)" } else { "" })),
        };
        let head = [(DIM, format!("this run, {}", runs.this)), (DIM, format!("a usual run, {}", runs.usual))];
        let rows =
            (0..pair.this.len().max(pair.usual.len())).map(|row| [cell(&pair.this, row), cell(&pair.usual, row)]);
        screen.styled_table(2, [head].into_iter().chain(rows));
    }
}

fn next_step(item: &ReviewItem) -> String {
    let (id, hints) = (item.id, &item.wording.hints);
    let (own, usual) = match item.state {
        Decision::Pending if item.objection.is_some() => (&hints.if_blocked, format!("daylily reject {id}")),
        Decision::Pending if item.choices.contains(&Choice::ApproveSteps) => (
            &hints.if_open,
            format!("daylily approve {id} [--only STEPS], or daylily reject {id} [--reason WHAT-TO-CHANGE]"),
        ),
        Decision::Pending if item.choices.contains(&Choice::AcceptChanges) => {
            (&hints.if_open, format!("daylily reject {id}, or daylily approve {id} --accept-changes"))
        }
        Decision::Pending => (&hints.if_open, format!("daylily approve {id}, or daylily reject {id}")),
        decided => (&hints.if_decided, format!("It is already {decided}.")),
    };
    own.clone().unwrap_or(usual)
}

fn case_rows(screen: &mut Screen, cases: &[CaseRow]) {
    for case in cases {
        screen.styled_table(
            2,
            [[
                plain(format!("{:5}", case.task)),
                case.outcome.cell(),
                plain(format!("{:1$}{2}", "", 13 - case.outcome.to_string().len(), case.trigger)),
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
        let state = if case.succeeded { TaskStatus::Done } else { TaskStatus::Failed };
        [plain(case.task), plain(screen.time(case.recorded_at)), state.cell(), plain(list(marks)), plain(&case.trigger)]
    });
    screen.styled_table(0, rows.collect::<Vec<_>>());
    if cases.is_empty() {
        screen.line("No case yet. Each sandboxed run becomes one.");
    }
}

pub fn done(screen: &mut Screen, done: &Done) {
    for (place, message) in done.messages.iter().enumerate() {
        screen.styled(if place == 0 { BOLD } else { PLAIN }, 0, message);
    }
}
