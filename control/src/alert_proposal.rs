//! Working out a rule, and replaying rules over stored signals.

use daylily_core::{
    config::Rule,
    files::abbreviate,
    incident::Incident,
    review::{CaseResult, Outcome},
    run::Failure,
    units::Period,
    words::excerpt,
};
use daylily_signal_schema::Signal;
use jiff::Timestamp;

use crate::aggregation::{Pace, RECENT_POINTS, Rules, key};

/// How many dismissals in a row call for a rule.
pub const DISMISSALS_FOR_A_RULE: usize = 3;
const DAY: Period = Period::hours(24);
/// Shorter words in common tell no error from another.
const LEAST_TELLING: usize = 8;

/// Alike signals as the store keeps them: the latest of a burst, and how many it stands for.
pub type Burst = (Signal, u64);

/// Whether two signals are of one sort, as the user would see it.
pub fn is_same_sort(one: &Signal, other: &Signal) -> bool {
    (&one.kind, one.source, &one.subject) == (&other.kind, other.source, &other.subject)
}

/// Rules under which the dismissed incidents would not have opened, the narrowest first. Each still speaks up if
/// the signals come more than twice as often as they ever did in those.
pub fn quieter_rules(dismissed: &[&Incident], stored: &[Burst], pace: Pace, home: &std::path::Path) -> Vec<Rule> {
    let Some(latest) = dismissed.last().and_then(|incident| incident.evidence.last()) else { return Vec::new() };
    let theirs: Vec<_> =
        stored.iter().filter(|(signal, _)| dismissed.iter().any(|incident| holds(incident, signal))).collect();
    let days = pace.holding(RECENT_POINTS).0.as_secs().div_ceil(DAY.0.as_secs());
    let within = DAY.max(Period::hours(24 * days));
    let count = u16::try_from(most_within(&theirs, within) * 2 + 1).unwrap_or(0);
    let subject = Some(abbreviate(latest.subject.as_ref(), home));
    let rule = Rule { kind: latest.kind.clone(), source: Some(latest.source), subject, text: None, count, within };
    let texts: Vec<_> = dismissed.iter().flat_map(|incident| &incident.evidence).map(|signal| &*signal.text).collect();
    words_in_common(&texts).map(|text| Rule { text: Some(text), ..rule.clone() }).into_iter().chain([rule]).collect()
}

/// The longest run of words without a number that all the texts have in their first line.
fn words_in_common(texts: &[&str]) -> Option<String> {
    let words: Vec<_> = texts.first()?.lines().next()?.split(' ').take(44).collect();
    let runs = (1..=words.len()).flat_map(|length| words.windows(length)).map(|run| run.join(" "));
    let shared =
        runs.filter(|run| !run.contains(|c: char| c.is_ascii_digit()) && texts.iter().all(|text| text.contains(run)));
    // Every failure has these words, so they tell none from another.
    let of_any = Failure::Exit(1).to_string();
    shared.filter(|run| run.len() >= LEAST_TELLING && !of_any.contains(run)).max_by_key(String::len)
}

fn holds(incident: &Incident, signal: &Signal) -> bool {
    // The clock may have been set back before it was closed.
    let end = incident.evidence.iter().map(|it| it.time).fold(incident.closed_at.unwrap_or(Timestamp::MAX), Ord::max);
    key(signal) == incident.key && (incident.since..=end).contains(&signal.time)
}

fn most_within(bursts: &[&Burst], window: Period) -> u64 {
    let (mut start, mut sum, mut most) = (0, 0, 0);
    for (signal, count) in bursts {
        sum += count;
        while window.after(bursts[start].0.time) < signal.time {
            sum -= bursts[start].1;
            start += 1;
        }
        most = most.max(sum);
    }
    most
}

/// Whether the incident's signals would open one under these rules. `None` if they are no longer stored.
fn would_open(incident: &Incident, stored: &[Burst], rules: Rules<'_>, pace: Pace) -> Option<bool> {
    // Incidents within one hour share a stored row, which bears the time of the last.
    let shares_row = |signal: &Signal| {
        key(signal) == incident.key && (incident.since..=Period::hours(1).after(incident.since)).contains(&signal.time)
    };
    let mut own: Vec<_> = stored.iter().filter(|(signal, _)| holds(incident, signal)).collect();
    if own.is_empty() {
        own.extend(stored.iter().filter(|(signal, _)| shares_row(signal)));
    }
    let mut sorts: Vec<_> = own.iter().map(|(signal, _)| signal.fingerprint).collect();
    sorts.sort();
    sorts.dedup();
    let opens = |sort: &_| {
        let alike: Vec<_> = own.iter().copied().filter(|(signal, _)| signal.fingerprint == *sort).collect();
        let threshold = alike.last().and_then(|(signal, _)| rules.threshold(signal));
        threshold
            .is_some_and(|threshold| most_within(&alike, threshold.window(pace)).min(incident.count) >= threshold.count)
    };
    (!own.is_empty()).then(|| sorts.iter().any(opens))
}

/// What would have become of each past incident under other rules.
pub fn replay(past: &[Incident], stored: &[Burst], rules: Rules<'_>, pace: Pace) -> Vec<CaseResult> {
    past.iter().filter_map(|incident| case_of(incident, would_open(incident, stored, rules, pace))).collect()
}

/// Any incident that the user did not dismiss counts as real.
pub fn case_of(incident: &Incident, is_caught: Option<bool>) -> Option<CaseResult> {
    let (outcome, detail) = match (is_caught, incident.is_dismissed) {
        (None, _) => (Outcome::Unreplayable, "its signals are no longer stored"),
        (Some(true), false) => (Outcome::Same, "it was real, and is still caught"),
        (Some(false), false) => (Outcome::Broken, "it was real, and would be missed"),
        (Some(true), true) => (Outcome::Same, "you dismissed it, and it would still open"),
        (Some(false), true) => (Outcome::Fixed, "you dismissed it, and it would not have opened"),
    };
    let case = CaseResult::new(
        incident.investigation.as_ref()?.task,
        format!("{}: {}", incident.id, excerpt(incident.latest_text(), 80)),
    );
    Some(CaseResult { outcome, details: vec![detail.to_owned()], ..case })
}
