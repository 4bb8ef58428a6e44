//! Looking into an incident.

use std::{collections::HashSet, rc::Rc};

use daylily_control::{repairs::is_for_model, review};
use daylily_core::{
    delegated::Purpose,
    id::IncidentId,
    incident::Incident,
    procedure::Procedure,
    task::{Task, TaskState},
    units::Period,
    words::count,
};
use daylily_executors::{
    diagnosis::diagnose,
    repair::{self, Attempted, Evidence},
};
use daylily_signal_schema::Source;

use super::Repairs;
use crate::Result;

/// File changes this long before an incident began are offered as its context.
const JUST_BEFORE: Period = Period::hours(1);
const RECENT: u32 = 200;

impl Repairs {
    /// Hands the task to the diagnosing specialist and, for a procedure, to the built-in repairs.
    pub fn investigate(&self, mut task: Task, id: IncidentId) -> Result<()> {
        self.tasks.advance(&mut task, TaskState::Running, "handed to a specialist")?;
        let incident: Incident = self.cx.find(id)?;
        if let Some(why) = &incident.closed {
            return self.tasks.advance(&mut task, TaskState::Cancelled, &format!("{id} is closed: {why}"));
        }
        let procedure = incident.procedure.as_ref().and_then(|name| self.catalog.get(name));
        let (cases, proposals) = match &procedure {
            Some(procedure) => (self.cx.store.cases(&procedure.name)?, self.proposals.recent_for(&procedure.name)?),
            None => Default::default(),
        };
        let rejected: Vec<_> = review::turned_down(&proposals, procedure.as_deref()).cloned().collect();
        let failure = cases.iter().rev().find(|case| incident.missed.contains(&case.task)).cloned();
        let failed_run = failure.as_ref().map(|case| self.cx.find::<Task>(case.task)).transpose()?;
        let obstacles = failed_run.as_ref().and_then(Task::run).map(|run| run.obstacles.clone()).unwrap_or_default();
        let (changed, base) =
            (self.changed_just_before(&incident)?, procedure.as_ref().map(|procedure| procedure.live.number));

        let judging = procedure.as_ref().map(|it| self.catalog.judging(&it.name, &self.cx.host())).transpose()?;
        let procedure = procedure.map(Rc::unwrap_or_clone);
        let work = move |host: &_, cancel: &_| {
            let host = judging.as_ref().unwrap_or(host);
            // A held result's evidence already says how its input differs.
            let unexplained = failure.as_ref().filter(|case| !case.result.is_unexpected());
            let diagnosis = diagnose(host, &incident.evidence, changed, unexplained, &cases, cancel);
            let attempted = procedure.as_ref().zip(failure.as_ref()).map(|(procedure, failure)| {
                let (cases, targets, obstacles, rejected) = (&cases, &incident.missed, &obstacles, &rejected);
                repair::attempt(
                    &Evidence { host, procedure, incident: id, cases, targets, failure, obstacles, rejected },
                    cancel,
                )
            });
            (diagnosis.map_err(|error| error.to_string()), attempted.unwrap_or_default())
        };
        self.workers.spawn_for(task.id, work, move |this, (diagnosis, attempted)| {
            this.cx.atomically(|| this.investigated(task, id, base, diagnosis, attempted))
        });
        Ok(())
    }

    fn investigated(
        &self,
        mut task: Task,
        id: IncidentId,
        base: Option<u32>,
        diagnosis: std::result::Result<Vec<String>, String>,
        attempted: Attempted,
    ) -> Result<()> {
        let mut incident: Incident = self.cx.find(id)?;
        incident.findings = attempted.findings;
        // With a repair in hand, how the input differs is beside the point.
        incident.findings.extend(diagnosis.iter().flatten().filter(|_| attempted.proposal.is_none()).cloned());
        for step in incident.findings.iter().map(|finding| format!("found: {finding}")).chain(attempted.steps) {
            task.note(self.cx.now(), step);
        }
        self.cx.record(&incident, "investigated")?;
        self.sensing.follow_logs_in(&incident)?;
        let live = incident.procedure.as_ref().and_then(|name| self.catalog.get(name));
        let is_current = incident.closed.is_none() && live.as_ref().map(|procedure| procedure.live.number) == base;
        if let Some(procedure) = live.filter(|_| is_current && attempted.proposal.is_none()) {
            self.offer_to_model(&procedure, &incident)?;
        }
        match (attempted.proposal.zip(incident.procedure), diagnosis) {
            (Some(((change, cases), name)), _) if is_current => {
                let proposal = self.proposals.submit(&name, change, cases)?;
                self.tasks.advance(
                    &mut task,
                    TaskState::Done,
                    &format!("the repair is {}, with the verdict {}", proposal.id, proposal.verdict),
                )
            }
            (_, Ok(_)) => self.tasks.advance(
                &mut task,
                TaskState::Done,
                &format!("{id} holds the evidence and {}", count(incident.findings.len(), "finding")),
            ),
            (_, Err(error)) => self.tasks.advance(&mut task, TaskState::Failed, &error),
        }
    }

    fn offer_to_model(&self, procedure: &Procedure, incident: &Incident) -> Result<()> {
        let recorded = self.cx.store.case_summaries(&procedure.name)?.into_iter().map(|case| case.task);
        if !self.cx.host().config.has_writer() || !is_for_model(incident, procedure, recorded) {
            return Ok(());
        }
        let model_repair = Some(self.tasks.queue_draft(procedure.name.clone(), Purpose::Repair(incident.id))?);
        Ok(self.cx.store.save(&Incident { model_repair, ..incident.clone() })?)
    }

    fn changed_just_before(&self, incident: &Incident) -> Result<Vec<String>> {
        let recent = self.cx.store.latest_signals(Some(RECENT))?.into_iter().rev();
        let from = JUST_BEFORE.before(incident.since);
        let changes = recent.filter(|row| {
            row.signal.source == Source::Files && row.signal.time >= from && row.first_time <= incident.since
        });
        let mut seen = HashSet::new();
        // A procedure's own trigger files are no news.
        let is_news = |path: &String| self.sensing.is_watched(path.as_ref()) && seen.insert(path.clone());
        Ok(changes.map(|row| row.signal.subject).filter(is_news).map(|path| self.cx.host().short(path)).collect())
    }
}
