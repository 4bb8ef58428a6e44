//! When signals become an incident. A stray failure is noise; a pattern, or a failed job that the user relies on, is not.

use daylily_core::{
    config::Rule,
    id::IncidentId,
    incident::{Incident, IncidentKey},
    procedure::ProcedureName,
    units::Period,
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::Timestamp;

const MAX_EVIDENCE: usize = 6;
/// How long one investigation stands for more of the same failure.
const INVESTIGATION_HOLDS: Period = Period::hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threshold {
    pub count: u64,
    pub within: Period,
}

/// How many alike signals make an incident, by the user's first fitting rule or the defaults. `None`: no number does.
pub fn threshold(signal: &Signal, rules: &[Rule]) -> Option<Threshold> {
    let fits = |rule: &&Rule| rule.kind == signal.kind && rule.source.is_none_or(|source| source == signal.source);
    let (count, within) = match rules.iter().find(fits) {
        Some(rule) => (rule.count, rule.within),
        None if signal.kind == SignalKind::TOOL_FAILED => {
            (if matches!(signal.source, Source::Job | Source::TriggeredRun) { 1 } else { 3 }, Rule::default_window())
        }
        None if signal.kind == SignalKind::METRIC_ANOMALY => (3, Period::hours(24)),
        None if signal.kind == SignalKind::DISK_LOW => (1, Period::hours(24)),
        None => return None,
    };
    (count > 0).then_some(Threshold { count: count.into(), within })
}

/// A procedure or a job has one incident, however it fails. Other signals belong together when they are alike.
pub fn key(signal: &Signal) -> IncidentKey {
    match signal.source {
        Source::ManualRun | Source::TriggeredRun => procedure_key(&signal.subject),
        Source::Job => IncidentKey(format!("job {}", signal.subject)),
        _ => IncidentKey(signal.fingerprint.to_string()),
    }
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
    let is_run = matches!(latest.source, Source::ManualRun | Source::TriggeredRun);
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
    };
    for signal in tally.examples {
        join(&mut incident, signal, now);
    }
    Some(Incident { count: tally.count, ..incident })
}

/// Adds a signal, and returns whether the incident is worth looking into again because of it.
pub fn join(incident: &mut Incident, signal: Signal, now: Timestamp) -> bool {
    let is_new_sort = incident.evidence.iter().all(|known| known.fingerprint != signal.fingerprint);
    incident.count += 1;
    if incident.evidence.len() == MAX_EVIDENCE {
        incident.evidence.remove(1);
    }
    incident.evidence.push(signal);
    let is_stale = incident.investigation.as_ref().is_none_or(|last| INVESTIGATION_HOLDS.after(last.started_at) <= now);
    incident.procedure.is_some() && (is_new_sort || is_stale)
}

/// Whether a success shows that the incident is over: the same command or job now works.
pub fn is_ended_by(incident: &Incident, success: &Signal) -> bool {
    incident.evidence.first().is_some_and(|first| {
        first.kind == SignalKind::TOOL_FAILED && first.source == success.source && first.subject == success.subject
    })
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
        let rules =
            [Rule { kind: SignalKind::TOOL_FAILED, source: Some(Source::Log), count: 0, within: Period::hours(1) }];
        let count = |source| threshold(&failure(source), &rules).map(|threshold| threshold.count);
        assert_eq!([count(Source::Log), count(Source::Command), count(Source::Job)], [None, Some(3), Some(1)]);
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
