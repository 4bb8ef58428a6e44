//! Proposing rules, sensors and baselines, each replayed over the stored signals, and putting them live.

use daylily_control::{
    aggregation::{self, Pace, Rules},
    alert_proposal::{self, Burst},
    packages, recall,
    response::Assessment,
    review::is_worth_proposing,
};
use daylily_core::{
    alert_proposal::{AlertGoal, AlertProposal},
    config::Rule,
    files::UserPath,
    id::ReviewId,
    incident::Incident,
    review::{CaseResult, Decision, Outcome, Verdict},
    task::{Task, TaskState, Work},
    units::Period,
    words::{count, list},
};
use daylily_perception::detector::workloads::{Baselines, Point, Range, SETTLING_POINTS};
use daylily_signal_schema::{Fingerprint, Signal, SignalKind, Source};
use jiff::Timestamp;

use super::{
    Sensing,
    incidents::IncidentBatch,
    jobs::WatchedJob,
    series::{Change, Series},
};
use crate::Result;

const REPLAYED_BURSTS: u32 = 20_000;
/// A baseline that nobody decides on holds alarms back for this long.
const LONGEST_HOLD: Period = Period::hours(7 * 24);

struct Draft {
    rule: Option<Rule>,
    reasons: Vec<String>,
    cases: Vec<CaseResult>,
}

impl Sensing {
    /// Opens a lifecycle task for it, unless the like is waiting or was rejected.
    pub(super) fn tune(&self, aim: AlertGoal) -> Result<()> {
        if !is_worth_proposing(&aim, &self.cx.store.latest_about(aim.subject(), 20)?) {
            return Ok(());
        }
        // It is done at once, so that a baseline is proposed before the signals that it explains can raise an alarm.
        let mut task: Task = self
            .tasks
            .queue(Work::Tune(aim.clone()), packages::for_alert_proposal(&aim))
            .and_then(|id| self.cx.find(id))?;
        self.run_alert_proposal(&mut task, aim)
    }

    pub fn run_alert_proposal(&self, task: &mut Task, aim: AlertGoal) -> Result<()> {
        self.tasks.advance(task, TaskState::Running, "replaying the stored signals")?;
        let draft = match &aim {
            AlertGoal::Quieten { kind, source, subject } => {
                self.draft_rule(&Signal::new(kind.clone(), *source, subject, self.cx.now()))?
            }
            AlertGoal::Follow { log, incident } => Some(self.draft_sensor(log, &self.cx.find(*incident)?)?),
            AlertGoal::Rebase { series, since } => self.draft_baseline(series, *since)?,
            AlertGoal::Relearn { job, change, .. } => Some(self.draft_job_baseline(job, change)?),
        };
        let Some(Draft { rule, reasons, cases }) = draft else {
            return self.tasks.advance(
                task,
                TaskState::Done,
                "no change would help and still catch the incidents that were real",
            );
        };
        let (id, verdict) = (self.cx.store.next_id::<AlertProposal>()?, Verdict::of(&cases, &[]));
        let alert_proposal = AlertProposal {
            id,
            task: task.id,
            made_at: self.cx.now(),
            aim,
            rule,
            reasons,
            cases,
            verdict,
            decision: Decision::Pending,
        };
        self.cx.record(&alert_proposal, &format!("replayed: {verdict}"))?;
        // A step to a new level is one anomaly, which is no incident, and yet it may be a leak or a flood.
        if let AlertGoal::Rebase { series, since } = &alert_proposal.aim
            && self
                .latest_incident(&aggregation::key(&anomaly_of(series, *since)))?
                .is_none_or(|it| it.closed.is_some())
        {
            let text = format!("{id} asks: {} {}", alert_proposal.reasons[0], alert_proposal.reasons[1]);
            self.notices.notify_of_item(ReviewId::AlertProposal(id), &[], series, text)?;
        }
        self.tasks.advance(task, TaskState::Done, &format!("{id} waits in review, with the verdict {verdict}"))
    }

    fn bursts_of(&self, kind: &SignalKind) -> Result<Vec<Burst>> {
        let rows = self.cx.store.signals_of(kind, Timestamp::UNIX_EPOCH, REPLAYED_BURSTS)?;
        Ok(rows.into_iter().map(|row| (row.signal, row.count)).collect())
    }

    fn replay_rule(&self, rule: &Rule, past: &[Incident], stored: &[Burst], pace: Pace) -> Vec<CaseResult> {
        let rules: Vec<_> = [rule].into_iter().chain(&self.cx.host().config.rule).cloned().collect();
        alert_proposal::replay(past, stored, Rules { own: &rules, home: &self.cx.home.user }, pace)
    }

    fn draft_rule(&self, like: &Signal) -> Result<Option<Draft>> {
        let (past, stored) = (self.incidents_like(like)?, self.bursts_of(&like.kind)?);
        let mut dismissed: Vec<_> = past.iter().rev().take_while(|incident| incident.is_dismissed).collect();
        dismissed.reverse();
        let pace = self.pace_of(like)?;
        let drafts =
            alert_proposal::quieter_rules(&dismissed, &stored, pace, &self.cx.home.user).into_iter().map(|rule| {
                let saying = rule.text.as_ref().map(|text| format!(" that say \"{text}\"")).unwrap_or_default();
                let days = rule.within.0.as_secs() / Period::hours(24).0.as_secs();
                let window = if days == 1 { "a day".to_owned() } else { format!("{days} days") };
                let effect = match rule.count {
                    0 => "would open no incident".to_owned(),
                    count => format!("would open an incident only if {count} alike come within {window}"),
                };
                let reasons = vec![
                    format!(
                        "You dismissed the last {} about it. Hear less of them?",
                        count(dismissed.len(), "incident")
                    ),
                    format!("Its {} signals{saying} {effect}. They are still stored.", rule.kind),
                ];
                Draft { cases: self.replay_rule(&rule, &past, &stored, pace), rule: Some(rule), reasons }
            });
        let has = |draft: &Draft, outcome| draft.cases.iter().any(|case| case.outcome == outcome);
        Ok(drafts.into_iter().find(|draft| has(draft, Outcome::Fixed) && !has(draft, Outcome::Broken)))
    }

    /// Proposes following the first log that an incident points to and that nothing follows.
    pub fn follow_logs_in(&self, incident: &Incident) -> Result<()> {
        let (home, protected) = (&self.cx.home.user, self.cx.host().protected());
        let is_unfollowed = |log: &UserPath| {
            let path = log.resolve(home);
            path.is_file()
                && !protected.iter().any(|place| path.starts_with(place))
                && !self.cx.host().config.log.iter().any(|it| it.covers(&path, home))
        };
        let failures = incident.evidence.iter().filter(|signal| signal.kind == SignalKind::TOOL_FAILED);
        let named = failures.flat_map(|signal| recall::logs_in(&signal.text));
        let log = named.filter_map(|path| self.cx.host().short(path).parse().ok()).find(is_unfollowed);
        log.map_or(Ok(()), |log| self.tune(AlertGoal::Follow { log, incident: incident.id }))
    }

    fn draft_sensor(&self, log: &UserPath, incident: &Incident) -> Result<Draft> {
        let (kind, subject) = (SignalKind::TOOL_FAILED, Some(log.to_string()));
        let rule = Rule { kind, source: Some(Source::Log), subject, text: None, count: 3, within: Period::hours(24) };
        let past = incident.evidence.first().map(|first| self.incidents_like(first)).transpose()?.unwrap_or_default();
        let reasons = vec![
            format!("The failures of {} point to this log, and nothing follows it. Follow it?", incident.subject()),
            format!(
                "It is followed from its end. Its errors then join incidents like {}, and three alike in a day open one.",
                incident.id
            ),
        ];
        Ok(Draft {
            cases: self.replay_rule(&rule, &past, &self.bursts_of(&rule.kind)?, Pace::default()),
            rule: Some(rule),
            reasons,
        })
    }

    fn draft_baseline(&self, series: &str, since: Timestamp) -> Result<Option<Draft>> {
        let (before, after) = self.points_around(series, since)?;
        let Some((old, new)) = Range::of(&before).zip(Range::of(&after)) else { return Ok(None) };
        let replayed = Baselines::default().with_workload(&[], &after, &self.cx.zone()).with_fresh_workload(old);
        let reasons = vec![
            format!(
                "It has behaved differently since {}. Is that its new workload?",
                recall::day_name(since, self.cx.now(), &self.cx.zone())
            ),
            format!("It used to lie {old}; its last {} points lie {new}.", after.len()),
            "The old baseline is kept, and judges it again whenever the old workload returns.".to_owned(),
        ];
        Ok(Some(Draft { rule: None, reasons, cases: self.replay_series(series, replayed, &before, since)? }))
    }

    /// Returns whether the series' incidents from before a time would be caught by these baselines.
    fn replay_series(
        &self,
        series: &str,
        mut baselines: Baselines,
        points: &[Point],
        until: Timestamp,
    ) -> Result<Vec<CaseResult>> {
        let zone = self.cx.zone();
        let alerts: Vec<_> = points
            .iter()
            .filter(|(time, value)| baselines.observe(*time, *value, &zone).alert)
            .map(|(time, _)| *time)
            .collect();
        let incidents =
            self.cx.store.latest_about::<Incident>(&anomaly_of(series, until).fingerprint.to_string(), 100)?;
        let cases = incidents.iter().filter(|incident| incident.evidence.iter().all(|it| it.time < until)).filter_map(
            |incident| {
                let span = incident.since..=incident.evidence.last()?.time;
                let is_stored = points.first().is_some_and(|(first, _)| *first <= incident.since);
                alert_proposal::case_of(incident, is_stored.then(|| alerts.iter().any(|time| span.contains(time))))
            },
        );
        Ok(cases.collect())
    }

    fn draft_job_baseline(&self, job: &str, change: &str) -> Result<Draft> {
        let series = self.series_of(job)?;
        let mut cases = Vec::new();
        for name in &series {
            let (points, _) = self.points_around(name, Timestamp::MAX)?;
            cases.extend(self.replay_series(name, Baselines::default(), &points, Timestamp::MAX)?);
        }
        let failures = self.incidents_like(&Signal::new(SignalKind::TOOL_FAILED, Source::Job, job, self.cx.now()))?;
        let stored = self.bursts_of(&SignalKind::TOOL_FAILED)?;
        cases.extend(self.with_rules(|rules| alert_proposal::replay(&failures, &stored, rules, Pace::default())));
        let measures = list(["its duration", "its output"].into_iter().chain(series.iter().map(String::as_str)));
        let reasons = vec![
            format!("Learn anew what is usual for it? It has another workload: {change}."),
            format!(
                "That covers {measures}. Until you decide, these raise no alarm for up to a week; a failure still does."
            ),
            "The old baseline is kept, and judges it again whenever the old workload returns.".to_owned(),
        ];
        Ok(Draft { rule: None, reasons, cases })
    }

    fn baseline_awaited_by(&self, subject: &str) -> Result<Option<AlertProposal>> {
        let explains = |alert_proposal: &AlertProposal| match &alert_proposal.aim {
            AlertGoal::Rebase { series, .. } => series == subject,
            AlertGoal::Relearn { job, .. } => job == subject || self.describes(subject, job),
            _ => false,
        };
        let mut pending = self.cx.store.open_records::<AlertProposal>()?.into_iter();
        Ok(pending.find(|alert_proposal| {
            explains(alert_proposal) && LONGEST_HOLD.after(alert_proposal.made_at) > self.cx.now()
        }))
    }

    pub(super) fn awaits_baseline(&self, subject: &str) -> Result<bool> {
        Ok(self.baseline_awaited_by(subject)?.is_some())
    }

    /// Leaves in the trace of the task that proposed the baseline why no alarm was raised.
    pub(super) fn note_watching(&self, signal: &Signal, assessment: &Assessment) -> Result<()> {
        let Some(alert_proposal) = self.baseline_awaited_by(&signal.subject)? else { return Ok(()) };
        let (mut task, text) = (
            self.cx.find::<Task>(alert_proposal.task)?,
            format!("{} of {}; {assessment}", signal.kind, signal.subject),
        );
        if task.steps.iter().all(|step| step.text != text) {
            task.note(self.cx.now(), text);
            self.cx.store.save(&task)?;
        }
        Ok(())
    }

    /// If it is no new workload, then it is a problem.
    pub fn raise_what_was_held(&self, alert_proposal: &AlertProposal) -> Result<()> {
        match &alert_proposal.aim {
            AlertGoal::Rebase { series, .. } => {
                let text = format!(
                    "it has left its baseline, and you said that this is no new workload. {}",
                    alert_proposal.reasons[1]
                );
                self.ingest([
                    Signal::new(SignalKind::METRIC_SHIFTED, Source::Emit, series, self.cx.now()).with_text(&text)
                ])
            }
            AlertGoal::Relearn { job, since, .. } => {
                let collapse = Signal::new(SignalKind::OUTPUT_COLLAPSED, Source::Job, job, *since);
                let (held, mut batch) =
                    (self.cx.store.unclaimed_signals(collapse.fingerprint, *since)?.pop(), IncidentBatch::default());
                held.map_or(Ok(()), |row| self.aggregate(&mut batch, row.signal))?;
                self.store_batch(batch)
            }
            AlertGoal::Quieten { .. } | AlertGoal::Follow { .. } => Ok(()),
        }
    }

    /// A job that is back at a workload that is known has its old baseline again.
    pub(super) fn withdraw_baselines_except(&self, job: &str, workload: Fingerprint) -> Result<()> {
        let is_outdated = |alert_proposal: &AlertProposal| matches!(&alert_proposal.aim, AlertGoal::Relearn { job: other, workload: was, .. } if other == job && *was != workload);
        let mut outdated = self.cx.store.open_records::<AlertProposal>()?.into_iter().filter(is_outdated);
        outdated.try_for_each(|alert_proposal| {
            self.cx.record(&AlertProposal { decision: Decision::Withdrawn, ..alert_proposal }, "withdrawn")
        })
    }

    pub fn adopt_baseline(&self, aim: &AlertGoal) -> Result<()> {
        let (names, since) = match aim {
            AlertGoal::Rebase { series, since } => (vec![series.clone()], *since),
            AlertGoal::Relearn { job: name, workload, since, .. } => {
                let WatchedJob(mut job) = self.cx.store.fact(name)?.unwrap_or_default();
                job.add_workload(*workload);
                self.cx.store.set_fact(name, &WatchedJob(job))?;
                (self.series_of(name)?, *since)
            }
            AlertGoal::Quieten { .. } | AlertGoal::Follow { .. } => return Ok(()),
        };
        for name in names {
            let (before, after) = self.points_around(&name, since)?;
            let series = self.cx.store.fact::<Series>(&name)?.unwrap_or_default();
            let series = match after.len() {
                points @ ..SETTLING_POINTS => {
                    Series { change: Some(Change { since, points, is_approved: true }), ..series }
                }
                _ => Series {
                    baselines: series.baselines.with_workload(&before, &after, &self.cx.zone()),
                    ..Series::default()
                },
            };
            self.cx.store.set_fact(&name, &series)?;
            let anomaly = anomaly_of(&name, since);
            self.cx.store.claim_signals(anomaly.fingerprint)?;
            self.resolve(&anomaly, "you approved a new baseline")?;
        }
        Ok(())
    }
}

fn anomaly_of(series: &str, time: Timestamp) -> Signal {
    Signal::new(SignalKind::METRIC_ANOMALY, Source::Emit, series, time)
}
