//! From signals to incidents.

use std::collections::{BTreeMap, HashMap, HashSet};

use daylily_control::{
    aggregation::{self, Rules, Tally, Threshold},
    correlation, intake, packages, recall,
    response::{Assessment, Circumstances},
};
use daylily_core::{
    id::{IncidentId, ReviewId},
    incident::{Incident, IncidentKey, Investigation, Response},
    procedure::Procedure,
    task::{Task, Work},
    units::Period,
    words::excerpt,
};
use daylily_executors::bundle;
use daylily_signal_schema::{Fingerprint, Signal, SignalKind, Source, error_line};

use super::{Sensing, jobs::WatchedJob};
use crate::Result;

const RECENT: u32 = 200;
const MAX_EVENTS: u32 = 2_000;

/// These are the open incidents during one batch of signals, so that a flood reads and writes each of them once.
#[derive(Default)]
pub struct IncidentBatch {
    open: Option<BTreeMap<IncidentId, Incident>>,
    touched: HashSet<IncidentId>,
    /// Each has the reason, for its trace.
    to_investigate: HashMap<IncidentId, String>,
    claimed: HashSet<Fingerprint>,
    /// These are the signals that had no room for another incident.
    overflowed: HashMap<Fingerprint, Source>,
    is_told: bool,
}

impl IncidentBatch {
    pub fn already_told() -> Self {
        Self { is_told: true, ..Self::default() }
    }

    /// Returns whether such signals are in an incident or can have none, so that the store need not be asked how many
    /// there are.
    pub fn has_settled(&self, fingerprint: Fingerprint) -> bool {
        self.claimed.contains(&fingerprint) || self.overflowed.contains_key(&fingerprint)
    }
}

/// Returns the line that says most. A Python trace has it last.
pub fn headline(text: &str) -> &str {
    if text.starts_with("Traceback") { error_line(text) } else { text.lines().next().unwrap_or_default() }
}

impl Sensing {
    pub(super) fn with_rules<T>(&self, read: impl FnOnce(Rules<'_>) -> T) -> T {
        read(Rules { own: &self.cx.host().config.rule, home: &self.cx.home.user })
    }

    pub(super) fn threshold_for(&self, signal: &Signal) -> Option<Threshold> {
        self.with_rules(|rules| rules.threshold(signal))
    }

    pub(super) fn aggregate(&self, batch: &mut IncidentBatch, signal: Signal) -> Result<()> {
        if [SignalKind::TOOL_SUCCEEDED, SignalKind::METRIC_RECOVERED].contains(&signal.kind) {
            self.store_batch(std::mem::take(batch))?;
            return self.close_after(&signal);
        }
        let has_no_room = batch.overflowed.contains_key(&signal.fingerprint);
        let Some(threshold) = self.threshold_for(&signal).filter(|_| !has_no_room) else { return Ok(()) };
        let mut open = match batch.open.take() {
            Some(open) => open,
            None => self.cx.store.open_records::<Incident>()?.into_iter().map(|it| (it.id, it)).collect(),
        };
        let (key, fingerprint, now) = (aggregation::key(&signal), signal.fingerprint, self.cx.now());
        let holds = |incident: &&Incident| incident.key == key || incident.joined.iter().any(|it| it.key == key);
        let related = || open.values().find(|incident| correlation::belongs_to(&signal, incident));
        let known = open.values().find(holds).or_else(|| related().filter(|_| !aggregation::is_failed_run(&signal)));
        let incident = match known.map(|incident| incident.id).and_then(|id| open.remove(&id)) {
            Some(mut incident) if incident.key == key => {
                let is_news = aggregation::join(&mut incident, signal, now);
                batch.to_investigate.extend(is_news.then(|| (incident.id, "it failed again".to_owned())));
                Some(incident)
            }
            Some(mut incident) => {
                // What was only being watched may now be worth a word.
                if incident.response < Response::Ask && threshold.count == 1 {
                    let response = self.assess(&signal, 1)?.response();
                    self.respond(&mut incident, response, &signal)?;
                }
                aggregation::add_related(&mut incident, signal, 1);
                Some(incident)
            }
            None => {
                let from = threshold.window(self.pace_of(&signal)?).before(signal.time);
                let alike = self.cx.store.unclaimed_signals(fingerprint, from)?;
                let count = alike.iter().map(|row| row.count).sum();
                match count >= threshold.count || batch.is_told {
                    true if intake::has_room(&signal, open.values()) => {
                        let first = self.cx.store.first_unclaimed_signal(fingerprint, from)?;
                        let examples: Vec<_> =
                            first.into_iter().chain(alike.into_iter().map(|row| row.signal)).collect();
                        let since = examples.first().map_or(signal.time, |first| first.time);
                        self.open_new(Tally { since, count, examples }, &signal, &mut open, batch)?
                    }
                    true => {
                        batch.overflowed.insert(fingerprint, signal.source);
                        None
                    }
                    false => None,
                }
            }
        };
        if let Some(incident) = incident {
            batch.claimed.insert(fingerprint);
            batch.touched.insert(incident.id);
            open.insert(incident.id, incident);
        }
        batch.open = Some(open);
        Ok(())
    }

    fn assess(&self, signal: &Signal, count: u64) -> Result<Assessment> {
        let earlier = self.cx.store.latest_about::<Incident>(&aggregation::key(signal).0, 5)?;
        // A job can fail in many ways, and dismissing one of them says nothing of another.
        let is_alike = |incident: &Incident| incident.evidence.iter().any(|it| it.fingerprint == signal.fingerprint);
        let known = Circumstances {
            count,
            dismissals: earlier.iter().rev().take_while(|it| it.is_dismissed && is_alike(it)).count(),
            is_by_rule: self.with_rules(|rules| rules.first_for(signal).is_some()),
            awaits_baseline: self.awaits_baseline(&signal.subject)?,
        };
        Ok(Assessment::of(signal, known))
    }

    fn open_new(
        &self,
        tally: Tally,
        signal: &Signal,
        others: &mut BTreeMap<IncidentId, Incident>,
        batch: &mut IncidentBatch,
    ) -> Result<Option<Incident>> {
        let assessment = self.assess(signal, tally.count)?;
        if assessment.response() == Response::Watch {
            return self.note_watching(signal, &assessment).map(|()| None);
        }
        self.look_at_context()?;
        let Some(mut incident) = aggregation::open(self.cx.store.next_id::<Incident>()?, tally, self.cx.now()) else {
            return Ok(None);
        };
        self.add_context(&mut incident)?;
        self.add_related(&mut incident, signal, batch)?;
        match others.values().find(|other| other.response >= Response::Ask && correlation::goes_with(signal, other)) {
            Some(told) => {
                incident.context.push(format!("It goes with {}, which you were told of.", told.id));
                incident.response = told.response;
            }
            None if batch.is_told => incident.response = assessment.response(),
            None => self.respond(&mut incident, assessment.response(), signal)?,
        }
        self.cx.record(&incident, "opened")?;
        self.keep_history(&incident)?;
        batch.to_investigate.insert(incident.id, assessment.to_string());
        Ok(Some(incident))
    }

    fn respond(&self, incident: &mut Incident, response: Response, signal: &Signal) -> Result<()> {
        incident.response = incident.response.max(response);
        if response < Response::Ask {
            return Ok(());
        }
        let said = Some(excerpt(headline(&signal.text), 300))
            .filter(|said| !said.is_empty())
            .unwrap_or(signal.kind.to_string());
        let cause = incident.context.first().filter(|_| incident.has_cause);
        let cause = cause.map(|cause| format!(". {cause}")).unwrap_or_default();
        let text = format!("incident {} opened: {said}{cause}", incident.id);
        self.notices.notify_of_item(ReviewId::Incident(incident.id), &[], &signal.subject, text)
    }

    /// Adds what other sensors saw just before, and was too little for an incident of its own.
    fn add_related(&self, incident: &mut Incident, signal: &Signal, batch: &mut IncidentBatch) -> Result<()> {
        let since = correlation::CLOSE_IN_TIME.before(signal.time);
        let mut sorts = Vec::new();
        for kind in [SignalKind::TOOL_FAILED, SignalKind::METRIC_ANOMALY] {
            let recent = self.cx.store.signals_of(&kind, since, RECENT)?.into_iter().map(|row| row.signal);
            let is_related =
                |other: &Signal| correlation::are_related(signal, other) && !aggregation::is_failed_run(other);
            sorts.extend(
                recent
                    .filter(|other| is_related(other) && self.threshold_for(other).is_some())
                    .map(|it| it.fingerprint),
            );
        }
        for sort in sorts.into_iter().filter(|sort| batch.claimed.insert(*sort)) {
            for row in self.cx.store.unclaimed_signals(sort, since)? {
                aggregation::add_related(incident, row.signal, row.count);
            }
        }
        Ok(())
    }

    fn add_context(&self, incident: &mut Incident) -> Result<()> {
        let mut words: Vec<_> = incident.evidence.iter().flat_map(|it| [it.subject.clone(), it.text.clone()]).collect();
        let (mut last_success, mut edit) = (None, None);
        if let Some(procedure) = incident.procedure.as_ref().and_then(|name| self.catalog.get(name)) {
            words.extend(bundle::texts(&procedure.live.bundle, &*self.cx.blobs).map(|(_, text)| text));
            let cases = self.cx.store.case_summaries(&procedure.name)?;
            last_success = cases.iter().rfind(|case| case.succeeded).map(|case| case.recorded_at);
        } else if let Some(WatchedJob(job)) = self.cx.store.fact(incident.subject())? {
            words.push(job.command().to_owned());
            last_success = job.last_success;
            edit = job
                .last_change
                .filter(|(time, _)| Some(*time) >= last_success)
                .map(|(_, change)| format!("Failing since {change}."));
        }
        let (from, now, zone) = (recall::suspect_since(incident, last_success), self.cx.now(), self.cx.zone());
        let mut events = Vec::new();
        if incident.evidence.iter().all(|signal| signal.source != Source::Daylily) {
            for kind in [SignalKind::PACKAGE_CHANGED, SignalKind::SYSTEM_REBOOTED, SignalKind::SYSTEM_WOKE] {
                let rows = self.cx.store.signals_of(&kind, from, MAX_EVENTS)?.into_iter();
                events.extend(rows.filter(|row| row.first_time <= incident.since).map(|row| row.signal));
            }
        }
        let recent = last_success.map_or(Period::hours(24).before(incident.since), |_| from);
        let blame = recall::blame(&events, &words.join(" "), recent, now, &zone);
        let last_time = self.latest_incident(&incident.key)?.and_then(|last| recall::last_time(&last, now, &zone));
        incident.has_cause = edit.is_some() || blame.has_cause;
        incident.context = edit.into_iter().chain(blame.lines).chain(last_time).collect();
        Ok(())
    }

    pub(super) fn latest_incident(&self, key: &IncidentKey) -> Result<Option<Incident>> {
        Ok(self.cx.store.latest_about::<Incident>(&key.0, 1)?.pop())
    }

    pub(super) fn store_batch(&self, mut batch: IncidentBatch) -> Result<()> {
        batch.claimed.into_iter().try_for_each(|fingerprint| self.cx.store.claim_signals(fingerprint))?;
        let open = batch.open.into_iter().flat_map(BTreeMap::into_values);
        for mut incident in open.filter(|incident| batch.touched.contains(&incident.id)) {
            if let Some(why) = batch.to_investigate.remove(&incident.id)
                && !self.is_being_handled(&incident)?
            {
                let procedure = incident.procedure.as_ref().and_then(|name| self.catalog.get(name));
                let package = packages::for_incident(&incident, procedure.as_deref().map(Procedure::manifest));
                let work = Work::Investigate { incident: incident.id, procedure: incident.procedure.clone() };
                let mut task: Task = self.tasks.queue(work, package).and_then(|id| self.cx.find(id))?;
                task.note(self.cx.now(), why);
                self.cx.store.save(&task)?;
                incident.investigation = Some(Investigation { task: task.id, started_at: self.cx.now() });
            }
            self.cx.store.save(&incident)?;
        }
        let (now, full) = (self.cx.now(), HashSet::<Source>::from_iter(batch.overflowed.into_values()));
        self.ingest(Vec::from_iter(full.into_iter().map(|source| intake::overflow(source, now))))
    }

    fn is_being_handled(&self, incident: &Incident) -> Result<bool> {
        let is_investigating = incident.investigation.as_ref().is_some_and(|last| self.tasks.is_open(last.task));
        Ok(is_investigating || self.proposals.repair_for(incident.id)?.is_some())
    }
}
