//! Opening, investigating and closing incidents.

use std::collections::{HashMap, HashSet};

use daylily_control::{
    aggregation::{self, Tally},
    packages, review,
};
use daylily_core::{
    id::IncidentId,
    incident::{Incident, IncidentKey, Investigation},
    procedure::ProcedureName,
    review::{Author, Proposal},
    task::{Task, TaskState, Work},
    units::Period,
    words::{count, excerpt},
};
use daylily_executors::{
    diagnosis::diagnose,
    repair::{self, Attempted, Evidence},
};
use daylily_signal_schema::{Fingerprint, Signal, SignalKind, Source};

use super::Engine;
use crate::Result;

/// File changes this long before an incident began are offered as its context.
const JUST_BEFORE: Period = Period::hours(1);
const RECENT: u32 = 200;

/// The incidents that one batch of signals touches, so that a flood writes each of them once.
#[derive(Default)]
pub struct Gathering {
    open: HashMap<IncidentKey, Incident>,
    to_investigate: HashSet<IncidentId>,
    claimed: HashSet<Fingerprint>,
}

impl Engine {
    pub(super) fn gather(&mut self, gathering: &mut Gathering, signal: Signal) -> Result<()> {
        if signal.kind == SignalKind::TOOL_SUCCEEDED {
            self.store_gathered(std::mem::take(gathering))?;
            return self.close_after(&signal);
        }
        let Some(threshold) = aggregation::threshold(&signal, &self.host.config.rule) else { return Ok(()) };
        let (key, fingerprint, now) = (aggregation::key(&signal), signal.fingerprint, self.now());
        let known =
            gathering.open.remove(&key).map_or_else(|| self.open_incident(&key), |incident| Ok(Some(incident)))?;
        let incident = if let Some(mut incident) = known {
            gathering.to_investigate.extend(aggregation::join(&mut incident, signal, now).then_some(incident.id));
            incident
        } else {
            let alike = self.store.unclaimed_signals(fingerprint, threshold.within.before(signal.time))?;
            let tally = Tally {
                since: alike.first().map_or(signal.time, |first| first.first_time),
                count: alike.iter().map(|row| row.count).sum(),
                examples: alike.into_iter().map(|row| row.signal).collect(),
            };
            let id = self.store.next_id::<Incident>()?;
            let opened = (tally.count >= threshold.count).then(|| aggregation::open(id, tally, now)).flatten();
            let Some(incident) = opened else { return Ok(()) };
            self.record(&incident, "opened")?;
            let said = excerpt(incident.latest_text(), 200);
            self.notify(incident.subject(), format!("incident {} opened: {said}", incident.id))?;
            gathering.to_investigate.insert(incident.id);
            incident
        };
        gathering.claimed.insert(fingerprint);
        gathering.open.insert(key, incident);
        Ok(())
    }

    pub(super) fn store_gathered(&mut self, gathering: Gathering) -> Result<()> {
        gathering.claimed.into_iter().try_for_each(|fingerprint| self.store.claim_signals(fingerprint))?;
        let mut incidents: Vec<_> = gathering.open.into_values().collect();
        incidents.sort_by_key(|incident| incident.id);
        for mut incident in incidents {
            if gathering.to_investigate.contains(&incident.id) && !self.is_in_hand(&incident)? {
                let procedure = incident.procedure.as_ref().and_then(|name| self.procedures.get(name));
                let package = packages::for_incident(&incident, procedure.map(|procedure| procedure.manifest()));
                let work = Work::Investigate { incident: incident.id, procedure: incident.procedure.clone() };
                incident.investigation =
                    Some(Investigation { task: self.queue(work, package)?, started_at: self.now() });
            }
            self.store.save(&incident)?;
        }
        Ok(())
    }

    fn is_in_hand(&self, incident: &Incident) -> Result<bool> {
        let is_investigating =
            incident.investigation.as_ref().is_some_and(|last| self.tickets.contains_key(&last.task));
        Ok(is_investigating || self.repair_for(incident.id)?.is_some())
    }

    pub(super) fn repair_for(&self, incident: IncidentId) -> Result<Option<Proposal>> {
        Ok(self
            .store
            .open_records::<Proposal>()?
            .into_iter()
            .find(|proposal| proposal.change.author == Author::Repair(incident)))
    }

    fn open_incident(&self, key: &IncidentKey) -> Result<Option<Incident>> {
        Ok(self.store.latest_about::<Incident>(&key.0, 1)?.pop().filter(|incident| incident.closed.is_none()))
    }

    pub(super) fn incident_of(&self, name: &ProcedureName) -> Result<Option<Incident>> {
        self.open_incident(&aggregation::procedure_key(name.as_str()))
    }

    fn close_after(&mut self, success: &Signal) -> Result<()> {
        let open = self.store.open_records::<Incident>()?.into_iter();
        open.filter(|incident| aggregation::is_ended_by(incident, success))
            .try_for_each(|incident| self.close_incident(incident, "it succeeded".into()))
    }

    pub(super) fn close_incident(&mut self, mut incident: Incident, why: String) -> Result<()> {
        if let Some(repair) = self.repair_for(incident.id)? {
            self.withdraw(repair)?;
        }
        tracing::info!("incident {} closed: {why}", incident.id);
        let event = format!("closed: {why}");
        incident.closed = Some(why);
        self.record(&incident, &event)
    }

    /// Hands the task to the diagnosing specialist and, for a procedure, to the built-in repairs.
    pub(super) fn investigate(&mut self, mut task: Task, id: IncidentId) -> Result<()> {
        self.advance(&mut task, TaskState::Running, "handed to a specialist")?;
        let incident: Incident = self.find(id)?;
        if let Some(why) = &incident.closed {
            return self.advance(&mut task, TaskState::Cancelled, &format!("{id} is closed: {why}"));
        }
        let procedure = incident.procedure.as_ref().and_then(|name| self.procedures.get(name)).cloned();
        let (cases, proposals) = match &procedure {
            Some(procedure) => (self.store.cases(&procedure.name)?, self.proposals_of(&procedure.name)?),
            None => Default::default(),
        };
        let rejected: Vec<_> = review::turned_down(&proposals, procedure.as_ref()).cloned().collect();
        let failure = cases.iter().rev().find(|case| incident.missed.contains(&case.task)).cloned();
        let failed_run = failure.as_ref().map(|case| self.find::<Task>(case.task)).transpose()?;
        let obstacles = failed_run.as_ref().and_then(Task::run).map(|run| run.obstacles.clone()).unwrap_or_default();
        let (changed, base) =
            (self.changed_just_before(&incident)?, procedure.as_ref().map(|procedure| procedure.live.number));

        let work = move |host: &_, leash: &_| {
            let diagnosis = diagnose(host, &incident.evidence, changed, failure.as_ref(), &cases, leash);
            let attempted = procedure.as_ref().zip(failure.as_ref()).map(|(procedure, failure)| {
                let (cases, targets, obstacles, rejected) = (&cases, &incident.missed, &obstacles, &rejected);
                repair::attempt(
                    &Evidence { host, procedure, incident: id, cases, targets, failure, obstacles, rejected },
                    leash,
                )
            });
            (diagnosis.map_err(|error| error.to_string()), attempted.unwrap_or_default())
        };
        self.spawn(work, move |engine, (diagnosis, attempted)| {
            engine.atomically(|engine| engine.investigated(task, id, base, diagnosis, attempted))
        });
        Ok(())
    }

    fn investigated(
        &mut self,
        mut task: Task,
        id: IncidentId,
        base: Option<u32>,
        diagnosis: std::result::Result<Vec<String>, String>,
        attempted: Attempted,
    ) -> Result<()> {
        let mut incident: Incident = self.find(id)?;
        incident.findings = attempted.findings;
        // With a repair in hand, how the input differs is beside the point.
        incident.findings.extend(diagnosis.iter().flatten().filter(|_| attempted.proposal.is_none()).cloned());
        for step in incident.findings.iter().map(|finding| format!("found: {finding}")).chain(attempted.steps) {
            task.note(self.now(), step);
        }
        self.record(&incident, "investigated")?;
        let live = incident.procedure.as_ref().and_then(|name| self.procedures.get(name));
        let is_current = incident.closed.is_none() && live.map(|procedure| procedure.live.number) == base;
        match (attempted.proposal.zip(incident.procedure), diagnosis) {
            (Some(((change, cases), name)), _) if is_current => {
                let proposal = self.store_proposal(&name, change, cases)?;
                self.advance(
                    &mut task,
                    TaskState::Done,
                    &format!("the repair is {}, with the verdict {}", proposal.id, proposal.verdict),
                )
            }
            (_, Ok(_)) => self.advance(
                &mut task,
                TaskState::Done,
                &format!("{id} holds the evidence and {}", count(incident.findings.len(), "finding")),
            ),
            (_, Err(error)) => self.advance(&mut task, TaskState::Failed, &error),
        }
    }

    fn changed_just_before(&self, incident: &Incident) -> Result<Vec<String>> {
        let recent = self.store.latest_signals(Some(RECENT))?.into_iter().rev();
        let from = JUST_BEFORE.before(incident.since);
        let changes = recent.filter(|row| {
            row.signal.source == Source::Files && row.signal.time >= from && row.first_time <= incident.since
        });
        let mut seen = HashSet::new();
        // A procedure's own trigger files are no news.
        let is_news = |path: &String| self.is_watched(path.as_ref()) && seen.insert(path.clone());
        Ok(changes.map(|row| row.signal.subject).filter(is_news).map(|path| self.host.short(path)).collect())
    }
}
