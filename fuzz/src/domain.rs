//! The files and values that people write, and the signals that programs send.

use std::{fmt::Display, str::FromStr};

use daylily::{
    cli::{export::cron, ids},
    web::place,
};
use daylily_core::{
    config::{self, Config, ServiceUrl},
    crontab::{self, Cron, Layout},
    files::{BlobId, UserPath, paths_named_in},
    id::ReviewId,
    preferences::{Document, fold_whitespace, passages},
    procedure::{Manifest, ProcedureName, Schedule},
    shell,
    systemd::{Specifiers, TimerJob, Unit},
    toml::TomlFile,
    units::{Period, Size},
};
use daylily_signal_schema::{Emitted, MAX_TEXT_BYTES, Signal, SignalKind, Source, redact};
use daylily_store::Spool;
use jiff::{Timestamp, civil::date, tz::TimeZone};

use crate::halves;

/// The store keeps these as text.
fn survives_storing<T: FromStr + Display + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert!(value.to_string().parse::<T>().is_ok_and(|again| again == value), "stored as {value}");
    }
}

pub fn values(text: &str) {
    survives_storing::<Period>(text);
    survives_storing::<UserPath>(text);
    survives_storing::<ProcedureName>(text);
    survives_storing::<ServiceUrl>(text);
    survives_storing::<ReviewId>(text);
    survives_storing::<BlobId>(text);
    survives_storing::<SignalKind>(text);
    if let Ok(size) = text.parse::<Size>() {
        // A size is shown to a tenth of its unit.
        assert!(size.to_string().parse::<Size>().unwrap().0.abs_diff(size.0) <= size.0 / 10);
    }
    if let Ok(path) = text.parse::<UserPath>() {
        assert!(path.resolve("/h".as_ref()).iter().all(|part| part != ".."));
    }
    if let Ok(id) = ids::review(text) {
        assert_eq!(ids::review(&id.to_string()), Ok(id));
    }
    if let Ok(id) = ids::task(text) {
        assert_eq!(ids::task(&id.to_string()), Ok(id));
    }
    paths_named_in(text);
    place::Place::parse(text).map(|place| place.to_string());
    place::Part::parse(text).map(|part| part.to_string());
}

pub fn crontab(text: &str) {
    Layout::of(text, |_| true);
    for (cron, layout) in [(Cron::Debian, Layout::User), (Cron::Cronie, Layout::System)] {
        crontab_as(text, cron, layout);
    }
}

pub fn units(text: &str) {
    for command in shell::commands(text) {
        assert!(command.working_words().iter().all(|word| text.get(word.span.clone()).is_some()));
    }
    let specifiers = Specifiers { unit: "a@b.service", home: "/h", user: "me", user_id: 1000 };
    if let Ok(unit) = Unit::parse(text, &specifiers) {
        let _ = TimerJob::of(&unit, &unit, |_| Some(text.to_owned()));
    }
}

fn crontab_as(text: &str, cron: Cron, layout: Layout) {
    for job in crontab::parse(text, cron, layout).unwrap_or_default().jobs {
        assert!(crontab::still_runs(text, &job.line, &job.name));
        job.as_command();
        let wrapped = job.wrapped("/bin/daylily");
        let again = crontab::parse(&format!("#\n{wrapped}"), cron, layout).unwrap().jobs.remove(0);
        assert_eq!((&again.name, &again.when, again.wrapped("/bin/daylily")), (&job.name, &job.when, wrapped));
        let next = |schedule: &Schedule| schedule.after(Timestamp::UNIX_EPOCH, &TimeZone::UTC).next();
        if let Some(schedule) = job.schedule
            && let Some(exported) = cron::schedule(&schedule.to_string())
        {
            assert_eq!(next(&schedule), next(&exported.parse().unwrap()));
        }
    }
}

pub fn config(bytes: &[u8]) {
    if let Ok(parsed) = Config::parse("config.toml", bytes) {
        let text = config::edit::edited(str::from_utf8(bytes).unwrap(), |_| Some(())).unwrap();
        assert_eq!(Config::parse("config.toml", text.as_bytes()).unwrap().secrets(), parsed.secrets());
    }
}

pub fn procedure(bytes: &[u8]) {
    if let Ok(manifest) = TomlFile::new("procedure.toml", bytes).and_then(|file| Manifest::parse(&file, false)) {
        manifest.limits();
        manifest.unreplayable();
    }
}

pub fn preferences(text: &str) {
    let (file, told) = halves(text);
    let texts = |document: &Document| document.entries().iter().map(|entry| entry.text.clone()).collect::<Vec<_>>();
    let mut document = Document::parse(file);
    let before = texts(&document);
    assert_eq!(document.to_string(), file);
    document.problems();
    passages(file).count();

    let (told, day) = (fold_whitespace(told), date(2027, 3, 14));
    if told.is_empty() || before.contains(&told) {
        return;
    }
    document.learn(&told, day);
    let removed = document.remove(|entry| entry.text == told);
    assert!(matches!(&removed[..], [only] if only.learned_on == Some(day) && only.until.is_none()), "{document}");
    assert_eq!(texts(&document), before);
    if let Some(first) = before.first() {
        document.remove(|entry| entry.text == *first);
        assert!(texts(&document).iter().eq(before.iter().filter(|text| *text != first)), "{document}");
    }
}

pub fn redaction(text: &str) {
    // Cut in two, so that this file holds no token.
    let token = ["ghp", "_0a1B2c3D4e5F6g7H8i9J0k"].concat();
    let (before, after) = halves(text);
    let with_token = format!("{before} {token} {after}");
    assert!(text.contains(&token[4..]) || !redact(&with_token).contains(&token[4..]));
    let signal = Signal::new(SignalKind::TOOL_FAILED, Source::Log, text, Timestamp::UNIX_EPOCH).with_text(text);
    assert!(signal.text.len() <= MAX_TEXT_BYTES);
}

pub fn spool(bytes: &[u8]) {
    let _ = Emitted::parse(&String::from_utf8_lossy(bytes));
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.json", "a.job", "a.shell"] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        let _ = Spool::new(folder.path()).read(name);
    }
}
