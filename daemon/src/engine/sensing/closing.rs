//! Closing incidents, when the evidence or the user says so.

use daylily_control::{aggregation, alert_proposal, intake};
use daylily_core::{alert_proposal::AlertGoal, incident::Incident, words::list};
use daylily_signal_schema::{Signal, SignalKind, Source};

use super::{Sensing, jobs::WatchedJob};
use crate::Result;

const RECENT: u32 = 200;

impl Sensing {
    pub(super) fn close_after(&self, news: &Signal) -> Result<()> {
        let why = if news.kind == SignalKind::TOOL_SUCCEEDED { "it succeeded" } else { "it is back to normal" };
        self.resolve_all(why, |_, signal, _| aggregation::is_ended_by(signal, news))
    }

    /// Ends the problem that signals like this one stand for.
    pub(super) fn resolve(&self, like: &Signal, why: &str) -> Result<()> {
        self.resolve_all(why, |_, signal, _| signal.fingerprint == like.fingerprint)
    }

    /// A log is only known to be quiet while it is being followed.
    pub(super) fn close_quiet_incidents(&self, is_sensing: bool) -> Result<()> {
        let now = self.ageing_time()?;
        self.resolve_all("it has not happened again", |incident, latest, count| {
            (is_sensing || latest.source != Source::Log)
                && aggregation::has_gone_quiet(latest, count, incident.since, now)
        })
    }

    fn close_drained_overflows(&self) -> Result<()> {
        let open = self.cx.store.open_records::<Incident>()?;
        let drained = open.iter().filter_map(|it| it.evidence.last()).filter(|it| intake::has_drained(it, &open));
        drained.into_iter().try_for_each(|overflow| self.resolve(overflow, "there is room again"))
    }

    /// `has_ended` gets the latest signal of each sort in an incident, and how many there were.
    pub fn resolve_all(&self, why: &str, has_ended: impl Fn(&Incident, &Signal, u64) -> bool) -> Result<()> {
        for before in self.cx.store.open_records::<Incident>()? {
            let mut incident = before.clone();
            if !aggregation::end(&mut incident, |signal, count| has_ended(&before, signal, count)) {
                continue;
            }
            if aggregation::is_over(&incident) {
                let why = format!("{why}{}", self.what_fixed_it(&incident)?);
                self.close_incident(incident, why)?;
            } else {
                self.cx.store.save(&incident)?;
            }
        }
        Ok(())
    }

    /// Returns what changed between the last failure and now, which the next incident like it recalls.
    fn what_fixed_it(&self, incident: &Incident) -> Result<String> {
        let Some(last) =
            incident.evidence.last().filter(|last| last.kind == SignalKind::TOOL_FAILED && last.source != Source::Log)
        else {
            return Ok(String::new());
        };
        let job = self.cx.store.fact(&last.subject)?.map(|WatchedJob(job)| job).filter(|_| last.source == Source::Job);
        if let Some((_, change)) =
            job.as_ref().and_then(|job| job.last_change.as_ref()).filter(|(time, _)| *time >= last.time)
        {
            return Ok(format!(" after {change}"));
        }
        // Any file may have changed meanwhile, so only one that the failure names is credited.
        let known = [&*last.subject, &last.text, job.as_ref().map_or("", |job| job.command())].join(" ");
        let is_named = |signal: &Signal| {
            signal.kind == SignalKind::PACKAGE_CHANGED
                || signal.subject.rsplit('/').next().is_some_and(|name| known.contains(name))
        };
        let mut changed = Vec::new();
        for kind in [SignalKind::PACKAGE_CHANGED, SignalKind::FILE_MODIFIED] {
            let rows = self.cx.store.signals_of(&kind, last.time, RECENT)?.into_iter().rev().map(|row| row.signal);
            changed.extend(rows.filter(is_named).map(|signal| self.cx.host().short(signal.subject)));
        }
        changed.dedup();
        Ok(if changed.is_empty() { String::new() } else { format!(" after a change to {}", list(changed)) })
    }

    pub fn close_incident(&self, mut incident: Incident, why: String) -> Result<()> {
        while let Some(repair) = self.proposals.repair_for(incident.id)? {
            self.proposals.withdraw(repair)?;
        }
        tracing::info!("incident {} closed: {why}", incident.id);
        let event = format!("closed: {why}");
        (incident.closed, incident.closed_at) = (Some(why), Some(self.cx.now()));
        self.cx.record(&incident, &event)?;
        self.close_drained_overflows()
    }

    pub fn dismiss(&self, incident: Incident) -> Result<()> {
        let (id, latest) = (incident.id, incident.evidence.last().cloned());
        for collapse in incident.latest_signals().filter(|signal| signal.kind == SignalKind::OUTPUT_COLLAPSED) {
            self.accept_less_output(collapse)?;
        }
        for anomaly in incident.latest_signals().filter(|signal| signal.kind == SignalKind::METRIC_ANOMALY) {
            self.accept_spike(&anomaly.subject)?;
        }
        self.close_incident(Incident { is_dismissed: true, ..incident }, "you dismissed it".into())?;
        let Some(latest) = latest else { return Ok(()) };
        self.note_act(SignalKind::USER_DISMISSED, &latest.subject, &format!("dismissed {id}"))?;
        let alike = self.incidents_like(&latest)?;
        let dismissals = alike.iter().rev().take_while(|incident| incident.is_dismissed).count();
        if dismissals == 0 || !dismissals.is_multiple_of(alert_proposal::DISMISSALS_FOR_A_RULE) {
            return Ok(());
        }
        self.tune(AlertGoal::Quieten { kind: latest.kind, source: latest.source, subject: latest.subject })
    }

    /// Returns the past incidents of the same sort, oldest first.
    pub(super) fn incidents_like(&self, signal: &Signal) -> Result<Vec<Incident>> {
        let mut incidents = self.cx.store.latest::<Incident>(Some(1_000))?;
        incidents.retain(|incident| {
            incident.evidence.first().is_some_and(|first| alert_proposal::is_same_sort(first, signal))
        });
        Ok(incidents)
    }
}
