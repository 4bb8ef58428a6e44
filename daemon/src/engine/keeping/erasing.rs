//! Taking what is forgotten out of each kind of record, so that what is left still makes sense.

use std::{collections::BTreeSet, path::Path};

use daylily_control::{absence::Comer, notes::classify};
use daylily_core::{
    id::{Id, IncidentId, ProposalId},
    incident::{Incident, IncidentKey},
    preferences::{Note, NoteKind},
    review::{Author, Decision, Proposal, Verdict},
    task::{Task, Work},
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::Table;
use serde_json::Value;

use super::traces::Traces;
use crate::{Result, api::Forgotten, engine::Engine};

const FORGOTTEN: &str = "(forgotten)";

/// The kinds of fact that are learned again when they are missing.
const LEARNED_FACTS: [&str; 6] = ["acts", "blind", "log-position", "series", "trail", "watched-job"];

impl Engine {
    pub(super) fn erase(
        &mut self,
        traces: &Traces,
        incidents: &BTreeSet<IncidentId>,
        forgotten: &mut Forgotten,
    ) -> Result<()> {
        for id in incidents {
            self.erase_from_incident(self.find(*id)?, traces)?;
        }
        forgotten.count("incidents' evidence", incidents.len());
        self.erase_cases(traces, forgotten)?;
        self.erase_from_errands(traces)?;
        self.store.drop_tasks(&traces.tasks)?;
        forgotten.tasks = traces.tasks.iter().copied().collect();
        forgotten.count("proposals' results", self.erase_from_proposals(traces, incidents)?);

        let drop_where = |table, holds: &dyn Fn(&str) -> bool| -> Result<usize> {
            Ok(self.store.drop_rows(table, &self.store.rows_where(table, holds)?)?)
        };
        // In a log, or in the user's own words, `t2` may be anything.
        for (table, kind) in [(Table::Signals, "signals"), (Table::Habits, "habits"), (Table::Questions, "questions")] {
            forgotten.count(kind, drop_where(table, &|json| traces.shows_in(json))?);
        }
        for (table, kind) in [
            (Table::StepEnds, "step ends"),
            (Table::Notices, "notices"),
            (Table::Approvals, "approvals"),
            (Table::Tunings, "tunings"),
            (Table::Turns, "turns"),
        ] {
            forgotten.count(kind, drop_where(table, &|json| traces.are_in(json))?);
        }
        self.erase_from_facts(traces, forgotten)?;

        let of_incidents = |json: &str| daylily_store::named_in(json).any(|id| incidents.contains(&id));
        let entries = self.store.rows_where(Table::Journal, |json| traces.are_in(json) || of_incidents(json))?;
        forgotten.count("journal entries", self.store.forget_entries(self.now(), &entries)?);
        Ok(())
    }

    /// What is known of a file by something other than its name.
    pub(super) fn erase_file(&self, path: &Path, traces: &Traces, forgotten: &mut Forgotten) -> Result<()> {
        forgotten.count("handled files", self.store.forget_handled(path)?);
        let arrival = Signal::new(SignalKind::FILE_CREATED, Source::Files, &path.to_string_lossy(), self.now());
        let key = serde_json::to_string(&Comer::of(&arrival).map(|comer| comer.key()))?;
        let habits = self.store.rows_where(Table::Habits, |json| json.starts_with(&key) || traces.has_path(json))?;
        forgotten.count("habits", self.store.drop_rows(Table::Habits, &habits)?);
        Ok(())
    }

    fn erase_cases(&self, traces: &Traces, forgotten: &mut Forgotten) -> Result<()> {
        let mut cases = self.tasks_in(Table::Cases, |json| traces.has_path_or_content(json))?;
        cases.extend(&traces.tasks);
        for name in self.procedures.keys() {
            let pinned = self.store.case_summaries(name)?.into_iter().filter(|case| case.pinned);
            forgotten.pinned_cases.extend(pinned.map(|case| case.task).filter(|task| cases.contains(task)));
        }
        let rows: Vec<_> = cases.iter().map(|task| task.number().into()).collect();
        forgotten.count("cases", self.store.drop_rows(Table::Cases, &rows)?);
        Ok(())
    }

    /// The incident itself stays, since repairs and tunings lead to it. It closes if nothing else is left of it.
    fn erase_from_incident(&mut self, mut incident: Incident, traces: &Traces) -> Result<()> {
        let shows = |part: &Signal| traces.shows_in(&serde_json::to_string(part).unwrap_or_default());
        let (subject, first) = (incident.subject().to_owned(), incident.evidence.first().cloned());
        let had_missed = !incident.missed.is_empty();
        incident.missed.retain(|task| !traces.tasks.contains(task));
        incident.evidence.retain(|signal| !shows(signal));
        incident.joined.retain(|strand| !shows(&strand.latest));
        incident.context.retain(|line| !traces.are_in_part(&subject, line));
        incident.findings.clear();
        let is_void = incident.missed.is_empty() && (had_missed || incident.evidence.is_empty());
        if let Some(first) = first.filter(|_| incident.evidence.is_empty()) {
            let subject = if traces.are_in_part("", &subject) { FORGOTTEN } else { &subject };
            incident.evidence.push(Signal::new(first.kind, first.source, subject, first.time).with_text(FORGOTTEN));
        }
        if traces.are_in_part("", &incident.key) {
            incident.key = IncidentKey(format!("{} {FORGOTTEN}", incident.id));
        }
        if incident.closed.as_ref().map_or(is_void, |why| traces.are_in_part(&subject, why)) {
            incident.closed = Some("you had Daylily forget what it was about".into());
            incident.closed_at.get_or_insert(self.now());
            let repairs = self.store.open_records::<Proposal>()?.into_iter();
            for repair in repairs.filter(|it| it.change.author == Author::Repair(incident.id)) {
                self.withdraw(repair)?;
            }
        }
        Ok(self.store.save(&incident)?)
    }

    /// An errand that stays has copied what its forgotten runs said.
    fn erase_from_errands(&self, traces: &Traces) -> Result<()> {
        for id in self.tasks_in(Table::Tasks, |json| traces.has_task(json))? {
            let mut task: Task = self.find(id)?;
            let Work::Errand(errand) = &mut task.work else { continue };
            for step in errand.steps.iter_mut().filter(|step| traces.are_in_part("", &(&step.report, &step.faults))) {
                (step.report, step.faults) = (FORGOTTEN.into(), Vec::new());
            }
            for step in task.steps.iter_mut().filter(|step| traces.are_in_part("", &step.text)) {
                step.text = FORGOTTEN.into();
            }
            self.store.save(&task)?;
        }
        Ok(())
    }

    fn erase_from_proposals(&self, traces: &Traces, incidents: &BTreeSet<IncidentId>) -> Result<usize> {
        let of_incidents = |json: &str| daylily_store::named_in(json).any(|id| incidents.contains(&id));
        let mut changed = 0;
        for row in self.store.rows_where(Table::Proposals, |json| traces.are_in(json) || of_incidents(json))? {
            let mut proposal: Proposal = self.find(ProposalId::from_number(row as u32))?;
            let (was, name) = (serde_json::to_string(&proposal)?, proposal.procedure.to_string());
            let holds = |part: Value| traces.has_path_or_content(&part.to_string());
            proposal.cases.retain(|case| !traces.tasks.contains(&case.task) && !holds(serde_json::json!(case)));
            proposal.proof.take_if(|proof| traces.tasks.contains(&proof.task) || holds(serde_json::json!(proof)));
            // A verdict may only get worse by it: what regressed has still regressed.
            if proposal.verdict == Verdict::Passed && proposal.decision == Decision::Pending {
                proposal.verdict = Verdict::of(&proposal.cases, &[]);
            }
            let is_repair = matches!(proposal.change.author, Author::Repair(id) if incidents.contains(&id));
            let reasons = &mut proposal.change.reasons;
            reasons.truncate(if is_repair { 1 } else { usize::MAX });
            reasons.iter_mut().filter(|it| traces.are_in_part(&name, it)).for_each(|it| *it = FORGOTTEN.into());
            let is = serde_json::to_string(&proposal)?;
            if proposal.decision != Decision::Pending && traces.has_path_or_content(&is) {
                changed += self.store.drop_rows(Table::Proposals, &[row])?;
            } else if is != was {
                self.store.save(&proposal)?;
                changed += 1;
            }
        }
        Ok(changed)
    }

    fn erase_from_facts(&self, traces: &Traces, forgotten: &mut Forgotten) -> Result<()> {
        for kind in LEARNED_FACTS {
            let dropped = self.store.edit_facts(kind, |key, fact| {
                if traces.has_path_or_content(&serde_json::json!([key, fact]).to_string()) {
                    *fact = Value::Null;
                }
            })?;
            forgotten.count("sensors' notes", dropped);
        }
        let conversations = self.store.edit_facts("conversation", |_, talk| {
            if traces.are_in_part("", talk) {
                *talk = Value::Null;
            }
        })?;
        forgotten.count("today's conversation", conversations);
        // "Never touch ~/private" must hold on, so only what is no preference goes.
        let is_only_talk =
            |note: Note| !note.settled_lasting && classify(&note.text, note.said_on).kind == NoteKind::None;
        let days = self.store.edit_facts("day", |_, day| {
            if let Some(notes) = day["notes"].as_array_mut() {
                notes.retain(|it| {
                    !(traces.shows_in(&it.to_string()) && serde_json::from_value(it.clone()).is_ok_and(is_only_talk))
                });
            }
        })?;
        forgotten.count("today's notes", days);
        self.store.edit_facts("line", |_, line| {
            if traces.has_task(&line["wish"]["task"].to_string()) {
                line["wish"] = Value::Null;
            }
        })?;
        Ok(())
    }
}
