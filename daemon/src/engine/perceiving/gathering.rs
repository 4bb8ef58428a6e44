//! From signals to incidents.

use std::collections::{BTreeMap, HashMap, HashSet};

use daylily_control::{
    aggregation::{self, Rules, Tally},
    correlation, intake, packages, recall,
    response::{Assessment, Circumstances},
};
use daylily_core::{
    id::IncidentId,
    incident::{Incident, IncidentKey, Investigation, Response},
    task::{Task, Work},
    units::Period,
    words::excerpt,
};
use daylily_executors::bundle;
use daylily_signal_schema::{Fingerprint, Signal, SignalKind, Source, error_line};

use super::jobs::Watched;
use crate::{Result, engine::Engine};

const RECENT: u32 = 200;
const MAX_EVENTS: u32 = 2_000;

/// The open incidents during one batch of signals, so that a flood reads and writes each of them once.
#[derive(Default)]
pub struct Gathering {
    open: Option<BTreeMap<IncidentId, Incident>>,
    touched: HashSet<IncidentId>,
    /// With why, for its trace.
    to_investigate: HashMap<IncidentId, String>,
    claimed: HashSet<Fingerprint>,
    /// The signals that had no room for another incident.
    overflowed: HashMap<Fingerprint, Source>,
}

impl Gathering {
    /// Whether such signals are in an incident or can have none, so that the store need not be asked how many there are.
    pub fn has_settled(&self, fingerprint: Fingerprint) -> bool {
        self.claimed.contains(&fingerprint) || self.overflowed.contains_key(&fingerprint)
    }
}

/// The line that says most. A Python trace has it last.
pub fn headline(text: &str) -> &str {
    if text.starts_with("Traceback") { error_line(text) } else { text.lines().next().unwrap_or_default() }
}

impl Engine {
    pub(super) fn rules(&self) -> Rules<'_> {
        Rules { own: &self.host.config.rule, home: &self.home.user }
    }

    pub(super) fn gather(&mut self, gathering: &mut Gathering, signal: Signal) -> Result<()> {
        if [SignalKind::TOOL_SUCCEEDED, SignalKind::METRIC_RECOVERED].contains(&signal.kind) {
            self.store_gathered(std::mem::take(gathering))?;
            return self.close_after(&signal);
        }
        let has_no_room = gathering.overflowed.contains_key(&signal.fingerprint);
        let Some(threshold) = self.rules().threshold(&signal).filter(|_| !has_no_room) else { return Ok(()) };
        let mut open = match gathering.open.take() {
            Some(open) => open,
            None => self.store.open_records::<Incident>()?.into_iter().map(|it| (it.id, it)).collect(),
        };
        let (key, fingerprint, now) = (aggregation::key(&signal), signal.fingerprint, self.now());
        let holds = |incident: &&Incident| incident.key == key || incident.joined.iter().any(|it| it.key == key);
        let kin = || open.values().find(|incident| correlation::belongs_to(&signal, incident));
        let known = open.values().find(holds).or_else(|| kin().filter(|_| !aggregation::is_failed_run(&signal)));
        let incident = match known.map(|incident| incident.id).and_then(|id| open.remove(&id)) {
            Some(mut incident) if incident.key == key => {
                let is_news = aggregation::join(&mut incident, signal, now);
                gathering.to_investigate.extend(is_news.then(|| (incident.id, "it failed again".to_owned())));
                Some(incident)
            }
            Some(mut incident) => {
                // What was only being watched may now be worth a word.
                if incident.response < Response::Ask && threshold.count == 1 {
                    let response = self.assess(&signal, 1)?.response();
                    self.respond(&mut incident, response, &signal)?;
                }
                aggregation::add_strand(&mut incident, signal, 1);
                Some(incident)
            }
            None => {
                let window = threshold.window(self.pace_of(&signal)?);
                let alike = self.store.unclaimed_signals(fingerprint, window.before(signal.time))?;
                let tally = Tally {
                    since: alike.first().map_or(signal.time, |first| first.first_time),
                    count: alike.iter().map(|row| row.count).sum(),
                    examples: alike.into_iter().map(|row| row.signal).collect(),
                };
                match tally.count >= threshold.count {
                    true if intake::has_room(&signal, open.values()) => {
                        self.open_new(tally, &signal, &mut open, gathering)?
                    }
                    true => {
                        gathering.overflowed.insert(fingerprint, signal.source);
                        None
                    }
                    false => None,
                }
            }
        };
        if let Some(incident) = incident {
            gathering.claimed.insert(fingerprint);
            gathering.touched.insert(incident.id);
            open.insert(incident.id, incident);
        }
        gathering.open = Some(open);
        Ok(())
    }

    fn assess(&self, signal: &Signal, count: u64) -> Result<Assessment> {
        let earlier = self.store.latest_about::<Incident>(&aggregation::key(signal).0, 5)?;
        // A job can fail in many ways, and dismissing one of them says nothing of another.
        let is_alike = |incident: &Incident| incident.evidence.iter().any(|it| it.fingerprint == signal.fingerprint);
        let known = Circumstances {
            count,
            dismissals: earlier.iter().rev().take_while(|it| it.is_dismissed && is_alike(it)).count(),
            is_by_rule: self.rules().first_for(signal).is_some(),
            awaits_baseline: self.awaits_baseline(&signal.subject)?,
        };
        Ok(Assessment::of(signal, known))
    }

    fn open_new(
        &mut self,
        tally: Tally,
        signal: &Signal,
        others: &mut BTreeMap<IncidentId, Incident>,
        gathering: &mut Gathering,
    ) -> Result<Option<Incident>> {
        let assessment = self.assess(signal, tally.count)?;
        if assessment.response() == Response::Watch {
            return self.note_watching(signal, &assessment).map(|()| None);
        }
        self.look_at_context()?;
        let Some(mut incident) = aggregation::open(self.store.next_id::<Incident>()?, tally, self.now()) else {
            return Ok(None);
        };
        self.add_context(&mut incident)?;
        self.draw_in_kin(&mut incident, signal, gathering)?;
        match others.values().find(|other| other.response >= Response::Ask && correlation::goes_with(signal, other)) {
            Some(told) => {
                incident.context.push(format!("It goes with {}, which you were told of.", told.id));
                incident.response = told.response;
            }
            None => self.respond(&mut incident, assessment.response(), signal)?,
        }
        self.record(&incident, "opened")?;
        self.keep_trail(&incident)?;
        gathering.to_investigate.insert(incident.id, assessment.to_string());
        Ok(Some(incident))
    }

    fn respond(&mut self, incident: &mut Incident, response: Response, signal: &Signal) -> Result<()> {
        incident.response = incident.response.max(response);
        if response < Response::Ask {
            return Ok(());
        }
        let said = Some(excerpt(headline(&signal.text), 300))
            .filter(|said| !said.is_empty())
            .unwrap_or(signal.kind.to_string());
        let cause = incident.context.first().filter(|_| incident.has_cause);
        let cause = cause.map(|cause| format!(". {cause}")).unwrap_or_default();
        self.notify(&signal.subject, format!("incident {} opened: {said}{cause}", incident.id))
    }

    /// What other sensors saw just before, and was too little for an incident of its own.
    fn draw_in_kin(&self, incident: &mut Incident, signal: &Signal, gathering: &mut Gathering) -> Result<()> {
        let since = correlation::CLOSE_IN_TIME.before(signal.time);
        let mut sorts = Vec::new();
        for kind in [SignalKind::TOOL_FAILED, SignalKind::METRIC_ANOMALY] {
            let recent = self.store.signals_of(&kind, since, RECENT)?.into_iter().map(|row| row.signal);
            let is_kin = |other: &Signal| correlation::are_related(signal, other) && !aggregation::is_failed_run(other);
            sorts.extend(
                recent
                    .filter(|other| is_kin(other) && self.rules().threshold(other).is_some())
                    .map(|it| it.fingerprint),
            );
        }
        for sort in sorts.into_iter().filter(|sort| gathering.claimed.insert(*sort)) {
            for row in self.store.unclaimed_signals(sort, since)? {
                aggregation::add_strand(incident, row.signal, row.count);
            }
        }
        Ok(())
    }

    fn add_context(&self, incident: &mut Incident) -> Result<()> {
        let mut words: Vec<_> = incident.evidence.iter().flat_map(|it| [it.subject.clone(), it.text.clone()]).collect();
        let (mut last_success, mut edit) = (None, None);
        if let Some(procedure) = incident.procedure.as_ref().and_then(|name| self.procedures.get(name)) {
            words.extend(bundle::texts(&procedure.live.bundle, &*self.blobs).map(|(_, text)| text));
            let cases = self.store.case_summaries(&procedure.name)?;
            last_success = cases.iter().rfind(|case| case.succeeded).map(|case| case.recorded_at);
        } else if let Some(Watched(job)) = self.store.fact(incident.subject())? {
            words.push(job.command().to_owned());
            last_success = job.last_success;
            edit = job
                .last_change
                .filter(|(time, _)| Some(*time) >= last_success)
                .map(|(_, change)| format!("Failing since {change}."));
        }
        let (from, now, zone) = (recall::suspect_since(incident, last_success), self.now(), self.zone());
        let mut events = Vec::new();
        if incident.evidence.iter().all(|signal| signal.source != Source::Daylily) {
            for kind in [SignalKind::PACKAGE_CHANGED, SignalKind::SYSTEM_REBOOTED, SignalKind::SYSTEM_WOKE] {
                let rows = self.store.signals_of(&kind, from, MAX_EVENTS)?.into_iter();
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

    pub(in crate::engine) fn latest_incident(&self, key: &IncidentKey) -> Result<Option<Incident>> {
        Ok(self.store.latest_about::<Incident>(&key.0, 1)?.pop())
    }

    pub(super) fn store_gathered(&mut self, mut gathering: Gathering) -> Result<()> {
        gathering.claimed.into_iter().try_for_each(|fingerprint| self.store.claim_signals(fingerprint))?;
        let open = gathering.open.into_iter().flat_map(BTreeMap::into_values);
        for mut incident in open.filter(|incident| gathering.touched.contains(&incident.id)) {
            if let Some(why) = gathering.to_investigate.remove(&incident.id)
                && !self.is_in_hand(&incident)?
            {
                let procedure = incident.procedure.as_ref().and_then(|name| self.procedures.get(name));
                let package = packages::for_incident(&incident, procedure.map(|procedure| procedure.manifest()));
                let work = Work::Investigate { incident: incident.id, procedure: incident.procedure.clone() };
                let mut task: Task = self.queue(work, package).and_then(|id| self.find(id))?;
                task.note(self.now(), why);
                self.store.save(&task)?;
                incident.investigation = Some(Investigation { task: task.id, started_at: self.now() });
            }
            self.store.save(&incident)?;
        }
        let (now, full) = (self.now(), HashSet::<Source>::from_iter(gathering.overflowed.into_values()));
        self.ingest(Vec::from_iter(full.into_iter().map(|source| intake::overflow(source, now))))
    }

    fn is_in_hand(&self, incident: &Incident) -> Result<bool> {
        let is_investigating =
            incident.investigation.as_ref().is_some_and(|last| self.tickets.contains_key(&last.task));
        Ok(is_investigating || self.repair_for(incident.id)?.is_some())
    }
}
