//! `daylily scan`: the sensors' and the nightly pass's own code, run over a file.

use std::{cmp::Reverse, collections::HashMap, fs::File, io::Read, path::Path};

use anyhow::Result;
use daylily_core::{
    expectation::number,
    units::Size,
    words::{count, excerpt, list},
};
use daylily_daemon::{
    Clock,
    api::Stage,
    senses::{
        classify,
        detector::{Detector, Judgement, table, typical::typical_at},
        fingerprint::Learner,
    },
};
use daylily_signal_schema::redact;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::json;

use super::{Session, args::Scan, progress::Stopwatch, screen, usage};

const MAX_FILE: Size = Size::mebibytes(1024);
const GROUPING: &str = "grouping lines";
const ROWS_SHOWN: usize = 30;
/// How gzip, xz, zstd, bzip2 and zip files begin. Spreadsheets are zip files.
const PACKED: [&[u8]; 5] = [b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9", b"PK\x03\x04"];

pub fn run(session: &Session, what: &Scan) -> Result<bool> {
    match what {
        Scan::Log { file } => log(session, &read_text(file)?),
        Scan::Metric { file } => metric(session, file),
        Scan::Notes { file } => notes(session, &read_text(file)?),
    }
    .map(|()| true)
}

/// `-` is standard input.
pub fn read_text(path: &Path) -> Result<String> {
    let unreadable = |error| usage(format!("could not read {}: {error}", path.display()));
    let file = File::open(if path == "-" { "/dev/stdin".as_ref() } else { path }).map_err(unreadable)?;
    let mut bytes = Vec::new();
    if file.metadata()?.len() > MAX_FILE.0
        || file.take(MAX_FILE.0 + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > MAX_FILE.0
    {
        return Err(usage(format!("{} is larger than the limit of {MAX_FILE}", path.display())));
    }
    if PACKED.iter().any(|start| bytes.starts_with(start)) {
        return Err(usage(format!(
            "{} is packed; unpack it or export it as text, or pipe its text in and name the file `-`",
            path.display()
        )));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn print_lines(rows: impl Iterator<Item = impl Serialize>) -> Result<()> {
    let mut output = Vec::new();
    for row in rows {
        serde_json::to_writer(&mut output, &row)?;
        output.push(b'\n');
        if output.len() > 1 << 16 {
            screen::print(&std::mem::take(&mut output))?;
        }
    }
    screen::print(&output)
}

fn log(session: &Session, text: &str) -> Result<()> {
    // A carriage return may also redraw a progress bar, so it cannot be taken for a line's end.
    if !text.trim_end().contains('\n') && text.trim_end().contains('\r') {
        return Err(usage(
            r"it is one line with carriage returns in it; if they end its lines, pipe it through `tr '\r' '\n'`",
        ));
    }
    let mut learner = Learner::default();
    let learned = text.lines().map(|line| learner.learn(&redact(line)));
    if session.json {
        return print_lines(
            learned.map(|line| json!({ "fingerprint": line.fingerprint, "template": &*line.template })),
        );
    }
    let (mut groups, total, stopwatch) = (HashMap::new(), text.lines().count(), Stopwatch::start(GROUPING));
    for (done, line) in learned.enumerate() {
        if done % 1024 == 0 {
            stopwatch.set(Stage::counted(GROUPING, done, total));
        }
        let (lines, template) = groups.entry(line.fingerprint).or_insert((0, line.template.clone()));
        (*lines, *template) = (*lines + 1, line.template);
    }
    drop(stopwatch);
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|(lines, template)| (Reverse(*lines), template.clone()));
    let mut screen = session.screen();
    screen.line(format!("{} in {}, the commonest first:", count(total, "line"), count(groups.len(), "group")));
    screen
        .table(2, groups.iter().take(ROWS_SHOWN).map(|(lines, template)| [lines.to_string(), excerpt(template, 160)]));
    screen.print()
}

fn metric(session: &Session, file: &Path) -> Result<()> {
    let stopwatch = Stopwatch::start("judging the rows");
    let rows = table::read(&read_text(file)?, &session.config.zone())
        .map_err(|error| usage(format!("{}: {error}", file.display())))?;
    let judged = rows.iter().zip(judge(&rows, &session.config.zone()));
    drop(stopwatch);
    if session.json {
        return print_lines(judged.map(|(_, judgement)| json!({ "score": judgement.score, "alert": judgement.alert })));
    }
    let mut screen = session.screen();
    let mut points: Vec<_> = rows.iter().filter_map(|row| row.point).collect();
    points.sort_by_key(|(time, _)| *time);
    let alerts = judged.filter(|(_, judgement)| judgement.alert).filter_map(|(row, _)| {
        let (time, value) = row.point?;
        let usual = typical_at(time, &points[..points.partition_point(|(then, _)| *then < time)]);
        let usual = usual.map(|usual| format!("usually about {}", number(usual)));
        let when = row.step.map_or_else(|| screen.time(time), |step| format!("step {step}"));
        Some([format!("line {}", row.line), when, value.to_string(), usual.unwrap_or_default()])
    });
    let alerts: Vec<_> = alerts.collect();
    let junk: Vec<_> = rows.iter().filter(|row| row.point.is_none()).map(|row| format!("line {}", row.line)).collect();
    screen.line(format!(
        "{}, {} of them without a time and a number{}: {}.",
        count(rows.len(), "row"),
        junk.len(),
        if junk.is_empty() { String::new() } else { format!(" ({})", list(&junk)) },
        count(alerts.len(), "alert")
    ));
    screen.table(2, alerts);
    screen.print()
}

/// One judgement for each row. Many exports have the newest row first, and those are read from the bottom up.
fn judge(rows: &[table::Row], zone: &TimeZone) -> Vec<Judgement> {
    let times = || rows.iter().filter_map(|row| Some(row.point?.0));
    let direction: i64 = times().zip(times().skip(1)).map(|(above, below)| below.cmp(&above) as i64).sum();
    let mut detector = Detector::default();
    let observe =
        |row: &table::Row| row.point.map(|(time, value)| detector.observe(time, value, zone)).unwrap_or_default();
    if direction >= 0 {
        return rows.iter().map(observe).collect();
    }
    let mut judged: Vec<_> = rows.iter().rev().map(observe).collect();
    judged.reverse();
    judged
}

fn notes(session: &Session, text: &str) -> Result<()> {
    let today = Clock::from_environment()?.now().to_zoned_datetime(session.config.zone()).date();
    let read = text.lines().map(|line| (line, classify(line, today)));
    if session.json {
        return print_lines(read.map(|(_, reading)| json!({ "kind": reading.kind, "until": reading.until })));
    }
    let mut screen = session.screen();
    let rows = read.map(|(line, reading)| {
        [
            reading.kind.to_string(),
            reading.until.map(|day| format!("until {day}")).unwrap_or_default(),
            excerpt(line, 100),
        ]
    });
    screen.table(0, rows);
    screen.print()
}
