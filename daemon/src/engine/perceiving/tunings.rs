//! Proposing rules, sensors and baselines, each replayed over the stored signals, and putting them live.

use daylily_control::{
    aggregation::{self, Pace, Rules},
    packages, recall,
    response::Assessment,
    tuning::{self, Burst},
};
use daylily_core::{
    config::{self, Rule},
    files::UserPath,
    id::TuningId,
    incident::Incident,
    review::{CaseResult, Decision, Outcome, Verdict},
    task::{Task, TaskState, Work},
    tuning::{Aim, Tuning},
    units::Period,
    words::{count, list},
};
use daylily_perception::detector::workloads::{Baselines, Point, Range, SETTLING_POINTS};
use daylily_signal_schema::{Fingerprint, Signal, SignalKind, Source};
use jiff::Timestamp;

use super::{
    gathering::Gathering,
    jobs::Watched,
    series::{Change, Series},
};
use crate::{Result, api::Done, engine::Engine, error::refuse};

const REPLAYED_BURSTS: u32 = 20_000;
/// A baseline that nobody decides on holds alarms back for this long.
const LONGEST_HOLD: Period = Period::hours(7 * 24);

struct Draft {
    rule: Option<Rule>,
    reasons: Vec<String>,
    cases: Vec<CaseResult>,
}

impl Engine {
    /// Opens a lifecycle task for it, unless the like is waiting or was rejected.
    pub(super) fn tune(&mut self, aim: Aim) -> Result<()> {
        for earlier in self.store.latest_about::<Tuning>(aim.subject(), 20)? {
            match (&earlier.aim, &aim, earlier.decision) {
                (.., Decision::Pending) | (Aim::Follow { .. }, _, Decision::Rejected | Decision::Approved) => {
                    return Ok(());
                }
                (Aim::Quieten { .. }, Aim::Quieten { .. }, Decision::Rejected) => return Ok(()),
                _ => {}
            }
        }
        // It is done at once, so that a baseline is proposed before the signals that it explains can raise an alarm.
        let mut task: Task =
            self.queue(Work::Tune(aim.clone()), packages::for_tuning(&aim)).and_then(|id| self.find(id))?;
        self.work_out(&mut task, aim)
    }

    pub(in crate::engine) fn work_out(&mut self, task: &mut Task, aim: Aim) -> Result<()> {
        self.advance(task, TaskState::Running, "replaying the stored signals")?;
        let draft = match &aim {
            Aim::Quieten { kind, source, subject } => {
                self.draft_rule(&Signal::new(kind.clone(), *source, subject, self.now()))?
            }
            Aim::Follow { log, incident } => Some(self.draft_sensor(log, &self.find(*incident)?)?),
            Aim::Rebase { series, since } => self.draft_baseline(series, *since)?,
            Aim::Relearn { job, change, .. } => Some(self.draft_job_baseline(job, change)?),
        };
        let Some(Draft { rule, reasons, cases }) = draft else {
            return self.advance(
                task,
                TaskState::Done,
                "no change would help and still catch the incidents that were real",
            );
        };
        let (id, verdict) = (self.store.next_id::<Tuning>()?, Verdict::of(&cases, &[]));
        let tuning = Tuning {
            id,
            task: task.id,
            made_at: self.now(),
            aim,
            rule,
            reasons,
            cases,
            verdict,
            decision: Decision::Pending,
        };
        self.record(&tuning, &format!("replayed: {verdict}"))?;
        // A step to a new level is one anomaly, which is no incident, and yet it may be a leak or a flood.
        if let Aim::Rebase { series, since } = &tuning.aim
            && self
                .latest_incident(&aggregation::key(&anomaly_of(series, *since)))?
                .is_none_or(|it| it.closed.is_some())
        {
            self.notify(series, format!("{id} asks: {} {}", tuning.reasons[0], tuning.reasons[1]))?;
        }
        self.advance(task, TaskState::Done, &format!("{id} waits in review, with the verdict {verdict}"))
    }

    fn bursts_of(&self, kind: &SignalKind) -> Result<Vec<Burst>> {
        let rows = self.store.signals_of(kind, Timestamp::UNIX_EPOCH, REPLAYED_BURSTS)?;
        Ok(rows.into_iter().map(|row| (row.signal, row.count)).collect())
    }

    fn replay_rule(&self, rule: &Rule, past: &[Incident], stored: &[Burst], pace: Pace) -> Vec<CaseResult> {
        let rules: Vec<_> = [rule].into_iter().chain(&self.host.config.rule).cloned().collect();
        tuning::replay(past, stored, Rules { own: &rules, ..self.rules() }, pace)
    }

    fn draft_rule(&self, like: &Signal) -> Result<Option<Draft>> {
        let (past, stored) = (self.incidents_like(like)?, self.bursts_of(&like.kind)?);
        let mut dismissed: Vec<_> = past.iter().rev().take_while(|incident| incident.is_dismissed).collect();
        dismissed.reverse();
        let pace = self.pace_of(like)?;
        let drafts = tuning::quieter_rules(&dismissed, &stored, pace, &self.home.user).into_iter().map(|rule| {
            let saying = rule.text.as_ref().map(|text| format!(" that say \"{text}\"")).unwrap_or_default();
            let days = rule.within.0.as_secs() / Period::hours(24).0.as_secs();
            let window = if days == 1 { "a day".to_owned() } else { format!("{days} days") };
            let effect = match rule.count {
                0 => "would open no incident".to_owned(),
                count => format!("would open an incident only if {count} alike come within {window}"),
            };
            let reasons = vec![
                format!("You dismissed the last {} about it. Hear less of them?", count(dismissed.len(), "incident")),
                format!("Its {} signals{saying} {effect}. They are still stored.", rule.kind),
            ];
            Draft { cases: self.replay_rule(&rule, &past, &stored, pace), rule: Some(rule), reasons }
        });
        let has = |draft: &Draft, outcome| draft.cases.iter().any(|case| case.outcome == outcome);
        Ok(drafts.into_iter().find(|draft| has(draft, Outcome::Fixed) && !has(draft, Outcome::Broken)))
    }

    /// Proposes following the first log that an incident points to and that nothing follows.
    pub(in crate::engine) fn follow_logs_in(&mut self, incident: &Incident) -> Result<()> {
        let (home, protected) = (&self.home.user, self.host.protected());
        let is_unfollowed = |log: &UserPath| {
            let path = log.resolve(home);
            path.is_file()
                && !protected.iter().any(|place| path.starts_with(place))
                && !self.host.config.log.iter().any(|it| it.covers(&path, home))
        };
        let failures = incident.evidence.iter().filter(|signal| signal.kind == SignalKind::TOOL_FAILED);
        let named = failures.flat_map(|signal| recall::logs_in(&signal.text));
        let log = named.filter_map(|path| self.host.short(path).parse().ok()).find(is_unfollowed);
        log.map_or(Ok(()), |log| self.tune(Aim::Follow { log, incident: incident.id }))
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
        let replayed = Baselines::default().with_workload(&[], &after).with_fresh_workload(old);
        let reasons = vec![
            format!(
                "It has behaved differently since {}. Is that its new workload?",
                recall::on_day(since, self.now(), &self.zone()).trim_start_matches("on ")
            ),
            format!("It used to lie {old}; its last {} points lie {new}.", after.len()),
            "The old baseline is kept, and judges it again whenever the old workload returns.".to_owned(),
        ];
        Ok(Some(Draft { rule: None, reasons, cases: self.replay_series(series, replayed, &before, since)? }))
    }

    /// Whether the series' incidents from before a time would be caught by these baselines.
    fn replay_series(
        &self,
        series: &str,
        mut baselines: Baselines,
        points: &[Point],
        until: Timestamp,
    ) -> Result<Vec<CaseResult>> {
        let alerts: Vec<_> = points
            .iter()
            .filter(|(time, value)| baselines.observe(*time, *value).alert)
            .map(|(time, _)| *time)
            .collect();
        let incidents = self.store.latest_about::<Incident>(&anomaly_of(series, until).fingerprint.to_string(), 100)?;
        let cases = incidents.iter().filter(|incident| incident.evidence.iter().all(|it| it.time < until)).filter_map(
            |incident| {
                let span = incident.since..=incident.evidence.last()?.time;
                let is_stored = points.first().is_some_and(|(first, _)| *first <= incident.since);
                tuning::case_of(incident, is_stored.then(|| alerts.iter().any(|time| span.contains(time))))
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
        let failures = self.incidents_like(&Signal::new(SignalKind::TOOL_FAILED, Source::Job, job, self.now()))?;
        cases.extend(tuning::replay(
            &failures,
            &self.bursts_of(&SignalKind::TOOL_FAILED)?,
            self.rules(),
            Pace::default(),
        ));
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

    fn baseline_awaited_by(&self, subject: &str) -> Result<Option<Tuning>> {
        let explains = |tuning: &Tuning| match &tuning.aim {
            Aim::Rebase { series, .. } => series == subject,
            Aim::Relearn { job, .. } => job == subject || self.describes(subject, job),
            _ => false,
        };
        let mut pending = self.store.open_records::<Tuning>()?.into_iter();
        Ok(pending.find(|tuning| explains(tuning) && LONGEST_HOLD.after(tuning.made_at) > self.now()))
    }

    pub(super) fn awaits_baseline(&self, subject: &str) -> Result<bool> {
        Ok(self.baseline_awaited_by(subject)?.is_some())
    }

    /// Leaves in the trace of the task that proposed the baseline why no alarm was raised.
    pub(super) fn note_watching(&mut self, signal: &Signal, assessment: &Assessment) -> Result<()> {
        let Some(tuning) = self.baseline_awaited_by(&signal.subject)? else { return Ok(()) };
        let (mut task, text) =
            (self.find::<Task>(tuning.task)?, format!("{} of {}; {assessment}", signal.kind, signal.subject));
        if task.steps.iter().all(|step| step.text != text) {
            task.note(self.now(), text);
            self.store.save(&task)?;
        }
        Ok(())
    }

    pub(in crate::engine) fn decide_tuning(
        &mut self,
        id: TuningId,
        decision: Decision,
        accept_changes: bool,
    ) -> Result<Done> {
        let tuning: Tuning = self.find(id)?;
        if tuning.decision != Decision::Pending {
            refuse!("{id} is already {}", tuning.decision);
        }
        if decision != Decision::Approved {
            self.record(&Tuning { decision, ..tuning.clone() }, "rejected")?;
            return self.raise_what_was_held(&tuning).map(|()| format!("Rejected {id}.").into());
        }
        if tuning.verdict == Verdict::Regressed && !accept_changes {
            refuse!(
                "{id} would have missed an incident that was real. Look at it with `daylily review {id}`; if that is what you want, add --accept-changes"
            );
        }
        // The file comes first, and the edit can be made twice, so a crash in between loses nothing.
        if tuning.rule.is_some() {
            self.edit_config(|text| config::edit::tuned(text, &tuning))?;
        }
        self.atomically(|engine| {
            engine.adopt_baseline(&tuning.aim)?;
            engine.record(&Tuning { decision, ..tuning.clone() }, "approved")
        })?;
        Ok(if tuning.rule.is_some() {
            "It is in config.toml, where you can change it."
        } else {
            "It has a new baseline, and keeps the old one."
        }
        .to_owned()
        .into())
    }

    /// If it is no new workload, then it is trouble.
    fn raise_what_was_held(&mut self, tuning: &Tuning) -> Result<()> {
        match &tuning.aim {
            Aim::Rebase { series, .. } => {
                let text = format!(
                    "it has left its baseline, and you said that this is no new workload. {}",
                    tuning.reasons[1]
                );
                self.ingest(
                    [Signal::new(SignalKind::METRIC_SHIFTED, Source::Emit, series, self.now()).with_text(&text)],
                )
            }
            Aim::Relearn { job, since, .. } => {
                let collapse = Signal::new(SignalKind::OUTPUT_COLLAPSED, Source::Job, job, *since);
                let (held, mut gathering) =
                    (self.store.unclaimed_signals(collapse.fingerprint, *since)?.pop(), Gathering::default());
                held.map_or(Ok(()), |row| self.gather(&mut gathering, row.signal))?;
                self.store_gathered(gathering)
            }
            Aim::Quieten { .. } | Aim::Follow { .. } => Ok(()),
        }
    }

    /// A job that is back at a workload that is known has its old baseline again.
    pub(super) fn withdraw_baselines_except(&mut self, job: &str, workload: Fingerprint) -> Result<()> {
        let is_outdated = |tuning: &Tuning| matches!(&tuning.aim, Aim::Relearn { job: other, workload: was, .. } if other == job && *was != workload);
        let mut outdated = self.store.open_records::<Tuning>()?.into_iter().filter(is_outdated);
        outdated.try_for_each(|tuning| self.record(&Tuning { decision: Decision::Withdrawn, ..tuning }, "withdrawn"))
    }

    fn adopt_baseline(&mut self, aim: &Aim) -> Result<()> {
        let (names, since) = match aim {
            Aim::Rebase { series, since } => (vec![series.clone()], *since),
            Aim::Relearn { job: name, workload, since, .. } => {
                let Watched(mut job) = self.store.fact(name)?.unwrap_or_default();
                job.add_workload(*workload);
                self.store.set_fact(name, &Watched(job))?;
                (self.series_of(name)?, *since)
            }
            Aim::Quieten { .. } | Aim::Follow { .. } => return Ok(()),
        };
        for name in names {
            let (before, after) = self.points_around(&name, since)?;
            let series = self.store.fact::<Series>(&name)?.unwrap_or_default();
            let series = match after.len() {
                points @ ..SETTLING_POINTS => {
                    Series { change: Some(Change { since, points, is_approved: true }), ..series }
                }
                _ => Series { baselines: series.baselines.with_workload(&before, &after), ..Series::default() },
            };
            self.store.set_fact(&name, &series)?;
            let anomaly = anomaly_of(&name, since);
            self.store.claim_signals(anomaly.fingerprint)?;
            self.end_trouble(&anomaly, "you approved a new baseline")?;
        }
        Ok(())
    }
}

fn anomaly_of(series: &str, time: Timestamp) -> Signal {
    Signal::new(SignalKind::METRIC_ANOMALY, Source::Emit, series, time)
}
