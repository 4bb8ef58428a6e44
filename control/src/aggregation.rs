//! When signals become an incident. A stray failure is noise; a pattern, or a failed job that the user relies on, is not.

use std::{path::Path, time::Duration};

use daylily_core::{
    config::Rule,
    files::abbreviate,
    id::IncidentId,
    incident::{Incident, IncidentKey, RelatedSignals, Response},
    procedure::ProcedureName,
    units::Period,
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::Timestamp;

const MAX_EVIDENCE: usize = 6;
const MAX_STRANDS: usize = 12;
const DAY: Period = Period::hours(24);
/// How long one investigation stands for more of the same failure.
const INVESTIGATION_HOLDS: Period = Period::hours(24);

/// How many of a series' latest points the default rule looks back over, at the least.
pub const RECENT_POINTS: u32 = 10;

/// The mean time between a series' latest points. It is zero for signals that come from no series.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace(Duration);

impl Pace {
    /// `times` are in order.
    pub fn of(times: &[Timestamp]) -> Self {
        let [first, .., last] = times else { return Self::default() };
        Self(Period::between(*first, *last).0.div_f64((times.len() - 1) as f64))
    }

    /// A time that holds this many points and no more.
    pub fn holding(self, points: u32) -> Period {
        Period(self.0.saturating_mul(points).saturating_sub(self.0 / 2))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threshold {
    pub count: u64,
    within: Period,
    /// How many points of a series the window holds, however slow that is.
    points: u32,
}

impl Threshold {
    pub fn window(self, pace: Pace) -> Period {
        self.within.max(pace.holding(self.points))
    }
}

/// The user's rules, with the home folder that their subjects may start from.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub own: &'a [Rule],
    pub home: &'a Path,
}

impl Rules<'_> {
    pub fn first_for(self, signal: &Signal) -> Option<Threshold> {
        let is_subject =
            |subject: &String| *subject == signal.subject || *subject == abbreviate(signal.subject.as_ref(), self.home);
        let fits = |rule: &&Rule| {
            rule.kind == signal.kind
                && rule.source.is_none_or(|source| source == signal.source)
                && rule.subject.as_ref().is_none_or(is_subject)
                && rule.text.as_ref().is_none_or(|text| signal.text.contains(text))
        };
        self.own.iter().find(fits).map(|rule| Threshold {
            count: rule.count.into(),
            within: rule.within,
            points: rule.count.into(),
        })
    }

    /// How many alike signals make an incident, by the first fitting rule or the defaults. `None`: no number does.
    pub fn threshold(self, signal: &Signal) -> Option<Threshold> {
        self.first_for(signal).or_else(|| default_threshold(signal)).filter(|threshold| threshold.count > 0)
    }
}

/// Each of these is a finding already, which its sensor gives once.
const FINDINGS: [SignalKind; 13] = [
    SignalKind::METRIC_SHIFTED,
    SignalKind::DISK_LOW,
    SignalKind::BATTERY_LOW,
    SignalKind::JOB_STALLED,
    SignalKind::JOB_SLOW,
    SignalKind::ABSENCE_OVERDUE,
    SignalKind::OUTPUT_COLLAPSED,
    SignalKind::SENSOR_DEAD,
    SignalKind::PROCEDURE_UNUSED,
    SignalKind::PREFERENCE_STALE,
    SignalKind::SIGNAL_UNHANDLED,
    SignalKind::INCIDENT_OVERFLOW,
    SignalKind::MACHINE_SILENT,
];

const URGENT_GAUGES: [&str; 2] = ["memory", "temperature"];

fn default_threshold(signal: &Signal) -> Option<Threshold> {
    let (count, within) = match signal.source {
        _ if FINDINGS.contains(&signal.kind) => (1, DAY),
        // The sensor says it once, and only when it has lasted. A busy CPU, though, is mostly the user's own doing.
        Source::Metrics if signal.kind == SignalKind::METRIC_ANOMALY && URGENT_GAUGES.contains(&&*signal.subject) => {
            (1, DAY)
        }
        // A loss that has become NaN has no value, and will not mend by itself.
        _ if signal.kind == SignalKind::METRIC_ANOMALY => {
            (if signal.source == Source::Log && signal.value.is_none() { 1 } else { 3 }, DAY)
        }
        _ if signal.kind != SignalKind::TOOL_FAILED => return None,
        // Whoever typed it, or whatever agent ran it, has seen it fail.
        Source::Shell | Source::Agent => return None,
        Source::Job | Source::TriggeredRun => (1, Rule::default_window()),
        _ => (3, Rule::default_window()),
    };
    Some(Threshold { count, within, points: RECENT_POINTS })
}

/// A procedure or a job has one incident, however it fails. Other signals belong together when they are alike.
pub fn key(signal: &Signal) -> IncidentKey {
    match signal.source {
        _ if signal.kind != SignalKind::TOOL_FAILED => IncidentKey(signal.fingerprint.to_string()),
        Source::ManualRun | Source::TriggeredRun => procedure_key(&signal.subject),
        Source::Job => IncidentKey(format!("job {}", signal.subject)),
        _ => IncidentKey(signal.fingerprint.to_string()),
    }
}

/// Such an incident holds the runs that are still to be done, so it never joins another.
pub fn is_failed_run(signal: &Signal) -> bool {
    signal.kind == SignalKind::TOOL_FAILED && matches!(signal.source, Source::ManualRun | Source::TriggeredRun)
}

pub fn procedure_key(name: &str) -> IncidentKey {
    IncidentKey(format!("procedure {name}"))
}

/// Alike signals that are in no incident yet.
pub struct Tally {
    pub since: Timestamp,
    pub count: u64,
    /// Oldest first.
    pub examples: Vec<Signal>,
}

pub fn open(id: IncidentId, tally: Tally, now: Timestamp) -> Option<Incident> {
    let latest = tally.examples.last()?;
    let is_run = is_failed_run(latest);
    let mut incident = Incident {
        id,
        key: key(latest),
        since: tally.since,
        opened_at: now,
        count: 0,
        evidence: Vec::new(),
        procedure: latest.subject.parse::<ProcedureName>().ok().filter(|_| is_run),
        missed: Vec::new(),
        investigation: None,
        findings: Vec::new(),
        closed: None,
        closed_at: None,
        is_dismissed: false,
        joined: Vec::new(),
        has_passed: false,
        context: Vec::new(),
        has_cause: false,
        response: Response::Watch,
        model_repair: None,
    };
    for signal in tally.examples {
        join(&mut incident, signal, now);
    }
    Some(Incident { count: tally.count, ..incident })
}

/// Adds a signal, and returns whether the incident is worth looking into again because of it.
pub fn join(incident: &mut Incident, signal: Signal, now: Timestamp) -> bool {
    let is_new_sort = incident.evidence.iter().all(|known| known.fingerprint != signal.fingerprint);
    (incident.count, incident.has_passed) = (incident.count + 1, false);
    if incident.evidence.len() == MAX_EVIDENCE {
        incident.evidence.remove(1);
    }
    incident.evidence.push(signal);
    let is_stale = incident.investigation.as_ref().is_none_or(|last| INVESTIGATION_HOLDS.after(last.started_at) <= now);
    incident.procedure.is_some() && (is_new_sort || is_stale)
}

/// Adds what another sensor saw.
pub fn add_related(incident: &mut Incident, signal: Signal, count: u64) {
    let (key, has_room) = (key(&signal), incident.joined.len() < MAX_STRANDS);
    match incident.joined.iter_mut().find(|related| related.key == key) {
        Some(related) => {
            *related = RelatedSignals { key, count: related.count + count, latest: signal, has_passed: false }
        }
        None if has_room => incident.joined.push(RelatedSignals { key, count, latest: signal, has_passed: false }),
        None => {}
    }
}

/// Whether `news` shows that `trouble` is over: the same command or job now works, or the resource is free again.
pub fn is_ended_by(trouble: &Signal, news: &Signal) -> bool {
    let is_success = news.kind == SignalKind::TOOL_SUCCEEDED && trouble.kind == SignalKind::TOOL_FAILED;
    (is_success || news.kind == SignalKind::METRIC_RECOVERED)
        && (trouble.source, &trouble.subject) == (news.source, &news.subject)
}

/// Marks what has ended, and returns whether anything had. See [`is_over`] for whether that was all.
pub fn end(incident: &mut Incident, has_ended: impl Fn(&Signal, u64) -> bool) -> bool {
    let own = incident.evidence.last().map(|latest| (&mut incident.has_passed, latest, incident.count));
    let joined = incident.joined.iter_mut().map(|related| (&mut related.has_passed, &related.latest, related.count));
    let ended =
        own.into_iter().chain(joined).filter(|(has_passed, latest, count)| !**has_passed && has_ended(latest, *count));
    ended.map(|(has_passed, ..)| *has_passed = true).count() > 0
}

/// A log never says that all is well, so its errors are over when the trouble that they went with is.
pub fn is_over(incident: &Incident) -> bool {
    let own = incident.evidence.last().map(|latest| (latest, incident.has_passed));
    let all: Vec<_> = own.into_iter().chain(incident.joined.iter().map(|it| (&it.latest, it.has_passed))).collect();
    let (echoes, causes): (Vec<_>, Vec<_>) = all.into_iter().partition(|(signal, _)| is_ended_by_silence(signal));
    if causes.is_empty() { echoes } else { causes }.iter().all(|(_, has_passed)| *has_passed)
}

fn is_ended_by_silence(signal: &Signal) -> bool {
    matches!(
        signal.source,
        Source::Log | Source::Emit | Source::Command | Source::Shell | Source::Agent | Source::Files
    ) && !FINDINGS.contains(&signal.kind)
}

/// Whether it has stayed away for long enough to be over: three times its usual pause, and a day at least.
/// A command that has not been tried again says little, so it gets a week.
pub fn has_gone_quiet(latest: &Signal, count: u64, since: Timestamp, now: Timestamp) -> bool {
    let usual_pause = Period::between(since, latest.time).0.div_f64(count.saturating_sub(1).max(1) as f64);
    let is_continuous = latest.source == Source::Log || latest.kind == SignalKind::METRIC_ANOMALY;
    let least = if is_continuous { DAY } else { Period::hours(8 * 24) };
    is_ended_by_silence(latest) && Period::between(latest.time, now) >= least.max(Period(usual_pause * 3))
}

#[cfg(test)]
mod tests {
    use daylily_core::id::Id;

    use super::*;

    fn failure(source: Source) -> Signal {
        Signal::new(SignalKind::TOOL_FAILED, source, "backup", Timestamp::UNIX_EPOCH)
    }

    #[test]
    fn a_rule_overrides_the_default_only_where_it_fits() {
        let rules = [Rule {
            kind: SignalKind::TOOL_FAILED,
            source: Some(Source::Log),
            subject: None,
            text: None,
            count: 0,
            within: Period::hours(1),
        }];
        let count = |source| {
            Rules { own: &rules, home: "/".as_ref() }.threshold(&failure(source)).map(|threshold| threshold.count)
        };
        assert_eq!([count(Source::Log), count(Source::Command), count(Source::Job)], [None, Some(3), Some(1)]);
    }

    #[test]
    fn a_window_stretches_to_hold_enough_points_of_a_slow_series() {
        let anomaly = Signal::new(SignalKind::METRIC_ANOMALY, Source::Emit, "size", Timestamp::UNIX_EPOCH);
        let within = Period::hours(2);
        let own = [Rule { kind: anomaly.kind.clone(), source: None, subject: None, text: None, count: 2, within }];
        let window = |own, hours| {
            let pace = Pace::of(&[anomaly.time, Period::hours(hours).after(anomaly.time)]);
            Rules { own, home: "/".as_ref() }.threshold(&anomaly).unwrap().window(pace)
        };
        assert_eq!([window(&[], 1), window(&[], 24)], [DAY, Period::hours(228)]);
        assert_eq!([window(&own, 1), window(&own, 24)], [within, Period::hours(36)]);
    }

    #[test]
    fn memory_and_heat_are_told_at_once_and_a_busy_processor_is_not() {
        let count = |gauge| {
            let signal = Signal::new(SignalKind::METRIC_ANOMALY, Source::Metrics, gauge, Timestamp::UNIX_EPOCH);
            default_threshold(&signal).unwrap().count
        };
        assert_eq!(["memory", "temperature", "cpu", "load"].map(count), [1, 1, 3, 3]);
    }

    #[test]
    fn an_incident_stays_small_and_keeps_its_first_signal() {
        let now = Timestamp::UNIX_EPOCH;
        let tally = Tally { since: now, count: 3, examples: vec![failure(Source::Log).with_text("first")] };
        let mut incident = open(IncidentId::from_number(1), tally, now).unwrap();
        for _ in 0..100 {
            assert!(!join(&mut incident, failure(Source::Log), now));
        }
        assert_eq!(
            (incident.count, incident.evidence.len(), &*incident.evidence[0].text),
            (103, MAX_EVIDENCE, "first")
        );
    }
}
