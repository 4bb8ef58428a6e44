//! An incident's context: what changed just before it, and what ended it the last time.

use daylily_core::{
    incident::Incident,
    units::Period,
    words::{count, excerpt, list},
};
use daylily_signal_schema::{Signal, SignalKind};
use jiff::{Timestamp, tz::TimeZone};

/// Where nothing is known to have worked, changes this long before the first signal count.
const WITHOUT_A_SUCCESS: Period = Period::hours(7 * 24);
const LONGEST_LOOK_BACK: Period = Period::hours(35 * 24);

/// From when on a change may be the cause.
pub fn suspect_since(incident: &Incident, last_success: Option<Timestamp>) -> Timestamp {
    let last_success = last_success.filter(|time| *time <= incident.since);
    last_success.unwrap_or(WITHOUT_A_SUCCESS.before(incident.since)).max(LONGEST_LOOK_BACK.before(incident.since))
}

pub struct Blame {
    pub lines: Vec<String>,
    /// Whether the first line names a likely cause. The others only say what happened at about that time.
    pub has_cause: bool,
}

/// Says what among `events` may be to blame. `words` is all that is known of the failing thing: its command, its
/// script and its errors. An event that those do not name counts only from `recent` on.
pub fn blame(events: &[Signal], words: &str, recent: Timestamp, now: Timestamp, zone: &TimeZone) -> Blame {
    let packages: Vec<_> = events.iter().filter(|event| event.kind == SignalKind::PACKAGE_CHANGED).collect();
    let words: Vec<_> =
        words.split(|c: char| !c.is_alphanumeric() && !"-+".contains(c)).map(str::to_lowercase).collect();
    let named = packages.iter().rev().filter(|package| words.iter().any(|word| is_of(word, &package.subject)));
    let mut lines = Vec::new();
    let named = named.min_by_key(|package| package.subject.len()).copied();
    let packages: Vec<_> = packages.iter().filter(|package| package.time >= recent).collect();
    match (named, packages.last()) {
        (Some(package), _) => {
            let day = on_day(package.time, now, zone);
            lines.push(format!("Failing since {} changed {day} ({}).", package.subject, package.text));
        }
        (None, Some(latest)) => {
            let names = list(packages.iter().rev().map(|package| &package.subject));
            lines.push(format!(
                "Shortly before, {}, {} changed: {names}.",
                on_day(latest.time, now, zone),
                count(packages.len(), "package")
            ));
        }
        (None, None) => {}
    }
    let latest = |kind: SignalKind| events.iter().rfind(|event| event.kind == kind && event.time >= recent);
    lines.extend(
        latest(SignalKind::SYSTEM_REBOOTED)
            .map(|boot| format!("It began after the machine restarted {}.", on_day(boot.time, now, zone))),
    );
    let has_just_woken =
        latest(SignalKind::SYSTEM_WOKE).filter(|woke| Period::between(woke.time, now) < Period::seconds(600));
    lines.extend(has_just_woken.map(|_| "The machine had just woken from sleep.".to_owned()));
    Blame { lines, has_cause: named.is_some() }
}

/// `python` is of `python3.12-minimal`, and `ssl` of `libssl3`.
fn is_of(word: &str, package: &str) -> bool {
    let core = |name: &str| {
        name.trim_start_matches("lib")
            .split(|c: char| c.is_ascii_digit() || c == '-')
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    word == package || (core(word).len() >= 3 && core(word) == core(package) && !package.contains('-'))
}

/// "today", "on Tuesday" or "on 2027-03-02".
pub fn on_day(time: Timestamp, now: Timestamp, zone: &TimeZone) -> String {
    let is_today = zone.to_datetime(time).date() == zone.to_datetime(now).date();
    format!("{}{}", if is_today { "" } else { "on " }, day_name(time, now, zone))
}

/// "today", "Tuesday" or "2027-03-02".
pub fn day_name(time: Timestamp, now: Timestamp, zone: &TimeZone) -> String {
    let day = zone.to_datetime(time).date();
    match (zone.to_datetime(now).date() - day).get_days() {
        0 => "today".to_owned(),
        1..7 => day.strftime("%A").to_string(),
        _ => day.to_string(),
    }
}

pub fn last_time(earlier: &Incident, now: Timestamp, zone: &TimeZone) -> Option<String> {
    let (when, why) = (on_day(earlier.opened_at, now, zone), excerpt(earlier.closed.as_ref()?, 300));
    Some(format!("It last happened {when}, as {}. That closed because {}.", earlier.id, why.trim_end_matches('.')))
}

/// The absolute paths, and those from `~`, of the logs that a text mentions.
pub fn logs_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text
        .split(|c: char| c.is_whitespace() || "\"'`()[]<>,;=".contains(c))
        .map(|word| word.trim_end_matches(['.', ':']));
    words.filter(|word| {
        (word.starts_with('/') || word.starts_with("~/")) && (word.ends_with(".log") || word.starts_with("/var/log/"))
    })
}

#[cfg(test)]
mod tests {
    use daylily_signal_schema::Source;

    use super::*;

    #[test]
    fn the_package_that_the_script_uses_is_named() {
        let (tuesday, friday) = ("2027-03-02T10:00:00Z".parse().unwrap(), "2027-03-05T10:00:00Z".parse().unwrap());
        let events = ["vim", "python3", "python3-yaml", "libpython3.12"].map(|name| {
            Signal::new(SignalKind::PACKAGE_CHANGED, Source::System, name, tuesday).with_text("upgraded from 1 to 2")
        });
        let blamed = |words| blame(&events, words, tuesday, friday, &TimeZone::UTC).lines.concat();
        assert_eq!(
            blamed("/usr/bin/python import.py"),
            "Failing since python3 changed on Tuesday (upgraded from 1 to 2)."
        );
        assert!(blamed("rsync -a").starts_with("Shortly before, on Tuesday, 4 packages changed"));
    }
}
