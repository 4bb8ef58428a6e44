//! Checks, signals, notices and the journal's audit.

use daylily_core::words::excerpt;
use daylily_daemon::api::{Audit, Check, Notice, Severity, StoredSignal};
use jiff::Timestamp;

use crate::cli::screen::{BAD, BOLD, GOOD, Screen, WARNING, plain};

/// Each fix stands under its finding.
pub fn checks(screen: &mut Screen, checks: &[Check]) {
    let width = checks.iter().map(|check| check.topic.chars().count()).max().unwrap_or(0);
    for Check { severity, topic, finding, fix, .. } in checks {
        let (style, word) = match severity {
            Severity::Ok => (GOOD, "ok"),
            Severity::Gap => (WARNING, "gap"),
            Severity::Problem => (BAD, "problem"),
        };
        let indent = "problem".len() - word.len();
        let rest = format!("{:indent$}{topic:width$}  {}", "", excerpt(finding, 400));
        screen.styled_table(0, [[(style, word.to_owned()), plain(rest)]]);
        fix.iter().for_each(|fix| screen.styled(BOLD, "problem".len() + width + 6, fix));
    }
}

pub fn signals(screen: &mut Screen, signals: &[StoredSignal]) {
    signal_rows(screen, signals);
    if signals.is_empty() {
        screen.line("No signal yet. Try `daylily exec -- false`, or add a [[watch]] or a [[log]] to config.toml.");
    }
}

pub fn signal_rows(screen: &mut Screen, signals: &[StoredSignal]) {
    let rows = signals.iter().map(|StoredSignal { signal, count, .. }| {
        let said = signal
            .value
            .filter(|_| signal.text.is_empty())
            .map_or_else(|| excerpt(&signal.text, 100), |value| value.to_string());
        let repeats = if *count > 1 { format!("x{count}") } else { String::new() };
        [screen.time(signal.time), signal.kind.to_string(), repeats, excerpt(&screen.path(&signal.subject), 60), said]
    });
    screen.table(0, rows.collect::<Vec<_>>());
}

pub fn notices(screen: &mut Screen, notices: &[Notice]) {
    notice_rows(screen, 0, notices, None);
    if notices.is_empty() {
        screen.line("No notice yet.");
    }
}

/// With `now`, times are short.
pub(super) fn notice_rows(screen: &mut Screen, indent: usize, notices: &[Notice], now: Option<Timestamp>) {
    let rows = notices.iter().map(|notice| {
        let fate = match (notice.is_muted, notice.undelivered.is_empty()) {
            (true, _) => " (muted)",
            (_, false) if notice.is_given_up => " (it could not be delivered)",
            (_, false) => " (not delivered yet)",
            _ => "",
        };
        let time = now.map_or_else(|| screen.time(notice.time), |now| screen.time_near(notice.time, now));
        [time, excerpt(&screen.path(&notice.subject), 32), format!("{}{fate}", notice.text)]
    });
    screen.table(indent, rows.collect::<Vec<_>>());
}

pub fn audit(screen: &mut Screen, audit: &Audit) {
    match audit.broken_at {
        None => screen.line(format!("The journal is intact, from its first entry to entry {}.", audit.entries)),
        Some(entry) => screen.styled(BAD, 0, format!("The journal was altered: entry {entry} is changed or missing.")),
    }
}
