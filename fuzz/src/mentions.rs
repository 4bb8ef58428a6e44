//! Paths and names that are looked for in what programs printed.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use daylily_control::{absence::RecurringSource, aggregation::Pace, alert_proposal, correlation, recall};
use daylily_core::{files::FilePath, incident::Incident};
use daylily_daemon::Traces;
use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::{Timestamp, tz::TimeZone};
use serde_json::json;

use crate::halves;

pub fn mentions(bytes: &[u8]) {
    let (text, now) = (String::from_utf8_lossy(bytes), Timestamp::UNIX_EPOCH);
    let (name, said) = halves(&text);
    assert_eq!(recall::logs_in(&format!("{said} (~/a.log).")).last(), Some("~/a.log"));
    let package = Signal::new(SignalKind::PACKAGE_CHANGED, Source::System, name, now).with_text(said);
    assert_eq!(recall::blame(&[package], said, now, now, &TimeZone::UTC).lines.len(), 1);
    correlation::names(name, said);
    RecurringSource::of(&Signal::new(SignalKind::FILE_CREATED, Source::Files, name, now));
    let evidence = [name, said].map(|text| Signal::new(SignalKind::TOOL_FAILED, Source::Log, "a", now).with_text(text));
    let incident = json!({"id": "i1", "key": "", "since": now, "opened_at": now, "count": 2, "evidence": evidence, "missed": [], "findings": []});
    let incident: Incident = serde_json::from_value(incident).unwrap();
    for words in alert_proposal::quieter_rules(&[&incident], &[], Pace::default(), "/h".as_ref())
        .into_iter()
        .filter_map(|rule| rule.text)
    {
        assert!(evidence.iter().all(|signal| signal.text.contains(&words)));
    }

    let _ = serde_json::from_slice::<FilePath>(bytes);
    if bytes.contains(&0) {
        return;
    }
    let path = FilePath::from(Path::new(OsStr::from_bytes(bytes)));
    assert_eq!(serde_json::from_str::<FilePath>(&serde_json::to_string(&path).unwrap()).unwrap(), path);

    // One name in a folder that is not there, so that none is listed.
    let path = Path::new("/no/home/in").join(name.replace('/', "_") + "x");
    let mut traces = Traces::default();
    traces.add_path(&path, "/no/home".as_ref());
    assert!(traces.shows_in_part("", &format!("{said}\n{}", path.display())));
    traces.is_named_in(said);
}
