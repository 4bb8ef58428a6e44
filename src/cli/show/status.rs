use daylily_core::words::{count, excerpt, list};
use daylily_daemon::api::{Audit, Check, Notice, Severity, Status, StoredSignal};

use crate::cli::screen::{BAD, BOLD, DIM, PLAIN, Screen};

pub fn status(screen: &mut Screen, status: &Status) {
    let needs = match status.waiting.len() + status.problems.len() {
        0 => "Nothing needs you.".to_owned(),
        1 => "1 thing needs you.".to_owned(),
        many => format!("{many} things need you."),
    };
    match status.pid {
        Some(pid) => screen.styled(BOLD, 0, format!("Daylily is running (process {pid}). {needs}")),
        None => screen.styled(
            BOLD,
            0,
            format!("Daylily is not running, so nothing is watched or scheduled; `daylily start` starts it. {needs}"),
        ),
    }
    if let Some(time) = status.halted_since {
        screen.styled(
            BAD,
            2,
            format!("It has been halted since {}, and runs nothing; `daylily resume` releases it.", screen.time(time)),
        );
    }
    let gauges: Vec<_> =
        status.gauges.iter().map(|gauge| format!("{} {:.0}{}", gauge.name, gauge.percent, gauge.unit)).collect();
    screen.styled(PLAIN, 2, gauges.join(", "));
    if !status.watching.is_empty() && status.running {
        screen.styled(PLAIN, 2, format!("watching {}", list(&status.watching)));
    }
    status.page.iter().for_each(|page| screen.styled(DIM, 2, page));

    screen.section("Problems", BAD, &status.problems);
    if !status.waiting.is_empty() {
        screen.heading("Waiting for you");
        super::review::inbox_rows(screen, 2, &status.waiting);
    }
    procedures(screen, status);
    let under_way = status.open_tasks.iter().map(|task| {
        let reason = task.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        format!("{}  {}  {}{reason}", task.id, task.state, task.objective)
    });
    screen.section("Under way", PLAIN, under_way);
    screen.section(
        "Jobs that cron runs",
        PLAIN,
        status.jobs.iter().map(|job| format!("{}  {}", job.name, job.schedule)),
    );
    let watched = status.watched_jobs.iter().map(|job| match (job.running_since, &job.last_end) {
        (Some(time), _) => format!("{}  running since {}", job.name, screen.time(time)),
        (None, Some((time, how))) => format!("{}  {}  {how}", job.name, screen.time(*time)),
        (None, None) => job.name.clone(),
    });
    screen.section("Watched jobs", PLAIN, watched.collect::<Vec<_>>());
    if !status.notices.is_empty() {
        screen.heading("Notices of the last day");
        notice_rows(screen, 2, &status.notices[status.notices.len().saturating_sub(5)..]);
    }
    let day = &status.day;
    screen.heading(day.date.strftime("Today, %A %Y-%m-%d"));
    screen.styled(
        PLAIN,
        2,
        format!("began with {}; {} since", count(day.brief.len(), "preference"), count(day.notes_today, "note")),
    );
    status.spending.iter().for_each(|spending| screen.styled(PLAIN, 2, format!("used {spending}")));
    day.last_night.iter().flat_map(super::day::night_lines).for_each(|line| screen.styled(PLAIN, 2, line));
}

fn procedures(screen: &mut Screen, status: &Status) {
    screen.heading("Procedures");
    let mut rows = Vec::new();
    for procedure in &status.procedures {
        let last = procedure.last_run.as_ref();
        rows.push([
            procedure.name.to_string(),
            procedure.version.map(|number| format!("v{number}")).unwrap_or_default(),
            procedure.triggers.clone(),
            last.map(|task| task.state.clone()).unwrap_or_default(),
            last.map(|task| format!("{} {}", task.id, screen.time(task.created_at))).unwrap_or_default(),
            procedure.next_run.map(|time| format!("next {}", screen.time(time))).unwrap_or_default(),
        ]);
    }
    screen.table(2, rows);
    for procedure in &status.procedures {
        procedure.remarks.iter().for_each(|remark| screen.styled(DIM, 2, format!("{}: {remark}", procedure.name)));
    }
    if status.procedures.is_empty() {
        screen.styled(PLAIN, 2, "None yet. Try `daylily add NAME SCRIPT`, or `daylily add --example cleanup`.");
    }
}

pub fn checks(screen: &mut Screen, checks: &[Check]) {
    let word = |severity| match severity {
        Severity::Ok => "ok",
        Severity::Gap => "gap",
        Severity::Problem => "problem",
    };
    screen.table(
        0,
        checks.iter().map(|check| [word(check.severity).to_owned(), check.topic.clone(), excerpt(&check.finding, 400)]),
    );
    screen.section("To mend", PLAIN, checks.iter().filter_map(|check| check.fix.as_ref()));
}

pub fn signals(screen: &mut Screen, signals: &[StoredSignal]) {
    let rows = signals.iter().map(|StoredSignal { signal, count, .. }| {
        let said = signal
            .value
            .filter(|_| signal.text.is_empty())
            .map_or_else(|| excerpt(&signal.text, 100), |value| value.to_string());
        let repeats = if *count > 1 { format!("x{count}") } else { String::new() };
        [screen.time(signal.time), signal.kind.to_string(), repeats, excerpt(&screen.path(&signal.subject), 60), said]
    });
    screen.table(0, rows.collect::<Vec<_>>());
    if signals.is_empty() {
        screen.line("No signal yet. Try `daylily exec -- false`, or add a [[watch]] or a [[log]] to config.toml.");
    }
}

pub fn notices(screen: &mut Screen, notices: &[Notice]) {
    notice_rows(screen, 0, notices);
    if notices.is_empty() {
        screen.line("No notice yet.");
    }
}

fn notice_rows(screen: &mut Screen, indent: usize, notices: &[Notice]) {
    let rows = notices.iter().map(|notice| {
        let fate = match (notice.is_muted, notice.undelivered.is_empty()) {
            (true, _) => " (muted)",
            (_, false) if notice.is_given_up => " (it could not be delivered)",
            (_, false) => " (not delivered yet)",
            _ => "",
        };
        [screen.time(notice.time), excerpt(&screen.path(&notice.subject), 32), format!("{}{fate}", notice.text)]
    });
    screen.table(indent, rows.collect::<Vec<_>>());
}

pub fn audit(screen: &mut Screen, audit: &Audit) {
    match audit.broken_at {
        None => screen.line(format!("The journal is intact, from its first entry to entry {}.", audit.entries)),
        Some(entry) => screen.styled(BAD, 0, format!("The journal was altered: entry {entry} is changed or missing.")),
    }
}
