//! Taking what is forgotten out of each kind of record, so that what is left still makes sense.

use std::{collections::BTreeSet, path::Path};

use daylily_control::absence::RecurringSource;
use daylily_core::{
    alert_proposal::AlertProposal,
    chat::Turn,
    id::{Id, IncidentId, ProposalId},
    incident::{Incident, IncidentKey},
    preferences::{Note, NoteKind},
    review::{Approval, Author, Decision, Notice, Proposal, Verdict},
    snapshot::StepEnd,
    task::{Task, Work},
};
use daylily_language::notes::by_wording;
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::{FactKind, OnForget, Table, named_in, signals_in};
use serde_json::Value;

use super::{Maintenance, forgetting::reads_as, traces::Traces};
use crate::{Result, api::Forgotten};

const FORGOTTEN: &str = "(forgotten)";

impl Maintenance {
    pub(super) fn erase(
        &self,
        traces: &Traces,
        incidents: &BTreeSet<IncidentId>,
        forgotten: &mut Forgotten,
    ) -> Result<()> {
        for id in incidents {
            self.erase_from_incident(self.cx.find(*id)?, traces)?;
        }
        forgotten.count("incidents' evidence", incidents.len());
        self.erase_cases(traces, forgotten)?;
        self.erase_from_delegated(traces)?;
        self.cx.store.drop_tasks(&traces.tasks)?;
        forgotten.tasks = traces.tasks.iter().copied().collect();
        forgotten.count("proposals' results", self.erase_from_proposals(traces, incidents)?);

        self.drop_records(traces, forgotten)?;
        self.erase_from_facts(traces, forgotten)?;

        let entries = self.cx.store.rows_where(Table::Journal, |json| {
            // An entry reads as its subject in quotes, and then its event.
            let (subject, event) = json.trim_start_matches('"').split_once('"').unwrap_or_default();
            subject.parse().is_ok_and(|task| traces.covers(task, event))
                || subject.parse().is_ok_and(|incident| incidents.contains(&incident))
                || traces.shows_in(json)
        })?;
        forgotten.count("journal entries", self.cx.store.forget_entries(self.cx.now(), &entries)?);
        Ok(())
    }

    /// Drops the records that go whole, because they belong to a task or hold a copy of something.
    fn drop_records(&self, traces: &Traces, forgotten: &mut Forgotten) -> Result<()> {
        let mut drop_where = |table, kind, holds: &dyn Fn(&str) -> bool| -> Result<()> {
            forgotten.count(kind, self.cx.store.drop_rows(table, &self.cx.store.rows_where(table, holds)?)?);
            Ok(())
        };
        let is_its_notice = |notice: Notice| match notice.tasks {
            Some(tasks) => traces.has_task_among(tasks),
            None => traces.is_named_in(&notice.subject) || traces.is_named_in(&notice.text),
        };
        drop_where(Table::Signals, "signals", &|json| {
            traces.shows_in(json) && signals_in(json).iter().any(|signal| traces.shows_in_signal(signal))
        })?;
        drop_where(Table::Habits, "habits", &|json| traces.has_path_or_content(json))?;

        drop_where(Table::StepEnds, "step ends", &|json| {
            traces.shows_in(json) || reads_as(json, |end: StepEnd| traces.covers(end.snapshot.task, json))
        })?;
        for &table in Table::RECORDS {
            let holds: &dyn Fn(&str) -> bool = match table {
                // These lose only a part, or have gone already.
                Table::Tasks | Table::Incidents | Table::Proposals => continue,
                Table::Questions => &|json| traces.is_said_in(json),
                Table::Notices => &|json| traces.shows_in(json) || reads_as(json, is_its_notice),
                Table::Approvals => &|json| {
                    traces.shows_in(json) || reads_as(json, |it: Approval| traces.tasks.contains(&it.action.task()))
                },
                Table::AlertProposals => &|json| {
                    traces.shows_in(json)
                        || reads_as(json, |it: AlertProposal| {
                            traces.has_task_among(it.cases.iter().map(|case| case.task))
                        })
                },
                // A kind with no rule of its own goes at any mention.
                _ => &|json| traces.is_said_in(json) || traces.has_task_among(named_in(json)),
            };
            drop_where(table, table.name(), holds)?;
        }
        // An answer that names a task may tell in other words what it printed.
        drop_where(Table::Turns, "turns", &|json| {
            traces.is_said_in(json)
                || reads_as(json, |it: Turn| traces.is_named_in(&it.answer) || traces.has_task_among(it.tasks))
        })
    }

    /// Erases what is known of a file by something other than its name.
    pub(super) fn erase_file(&self, path: &Path, traces: &Traces, forgotten: &mut Forgotten) -> Result<()> {
        forgotten.count("handled files", self.cx.store.forget_handled(path)?);
        let arrival = Signal::new(SignalKind::FILE_CREATED, Source::Files, &path.to_string_lossy(), self.cx.now());
        let key = serde_json::to_string(&RecurringSource::of(&arrival).map(|recurring| recurring.key()))?;
        let habits = self.cx.store.rows_where(Table::Habits, |json| json.starts_with(&key) || traces.has_path(json))?;
        forgotten.count("habits", self.cx.store.drop_rows(Table::Habits, &habits)?);
        Ok(())
    }

    fn erase_cases(&self, traces: &Traces, forgotten: &mut Forgotten) -> Result<()> {
        let mut cases = self.tasks_in(Table::Cases, |json| traces.has_path_or_content(json))?;
        cases.extend(&traces.tasks);
        for name in &self.catalog.names() {
            let pinned = self.cx.store.case_summaries(name)?.into_iter().filter(|case| case.pinned);
            forgotten.pinned_cases.extend(pinned.map(|case| case.task).filter(|task| cases.contains(task)));
        }
        let rows: Vec<_> = cases.iter().map(|task| task.number().into()).collect();
        forgotten.count("cases", self.cx.store.drop_rows(Table::Cases, &rows)?);
        Ok(())
    }

    /// The incident itself stays, since repairs and alert proposals lead to it. It closes if nothing else is left of it.
    fn erase_from_incident(&self, mut incident: Incident, traces: &Traces) -> Result<()> {
        let (subject, first) = (incident.subject().to_owned(), incident.evidence.first().cloned());
        let had_missed = !incident.missed.is_empty();
        incident.missed.retain(|task| !traces.tasks.contains(task));
        incident.evidence.retain(|signal| !traces.shows_in_signal(signal));
        incident.joined.retain(|related| !traces.shows_in_signal(&related.latest));
        incident.has_cause &= incident.context.first().is_some_and(|line| !traces.shows_in_part(&subject, line));
        incident.context.retain(|line| !traces.shows_in_part(&subject, line));
        incident.findings.clear();
        let is_void = incident.missed.is_empty() && (had_missed || incident.evidence.is_empty());
        if let Some(first) = first.filter(|_| incident.evidence.is_empty()) {
            let subject = if traces.shows_in_part("", &subject) { FORGOTTEN } else { &subject };
            incident.evidence.push(Signal::new(first.kind, first.source, subject, first.time).with_text(FORGOTTEN));
        }
        if traces.shows_in_part("", &incident.key) {
            incident.key = IncidentKey(format!("{} {FORGOTTEN}", incident.id));
        }
        if incident.closed.as_ref().map_or(is_void, |why| traces.shows_in_part(&subject, why)) {
            incident.closed = Some("you had Daylily forget what it was about".into());
            incident.closed_at.get_or_insert(self.cx.now());
            let repairs = self.cx.store.open_records::<Proposal>()?.into_iter();
            for repair in repairs.filter(|it| it.change.author == Author::Repair(incident.id)) {
                self.proposals.withdraw(repair)?;
            }
        }
        Ok(self.cx.store.save(&incident)?)
    }

    /// A delegated task that stays has copied what its forgotten runs said.
    fn erase_from_delegated(&self, traces: &Traces) -> Result<()> {
        let holds = |part: Value| traces.is_named_within(&part) || traces.shows_in(&part.to_string());
        for id in &traces.parents {
            let mut task: Task = self.cx.find(*id)?;
            let Work::Delegated(delegated) = &mut task.work else { continue };
            for step in delegated.steps.iter_mut().filter(|step| holds(serde_json::json!([step.report, step.faults]))) {
                (step.report, step.faults) = (FORGOTTEN.into(), Vec::new());
            }
            for step in task.steps.iter_mut().filter(|step| holds(step.text.as_str().into())) {
                step.text = FORGOTTEN.into();
            }
            self.cx.store.save(&task)?;
        }
        Ok(())
    }

    fn erase_from_proposals(&self, traces: &Traces, incidents: &BTreeSet<IncidentId>) -> Result<usize> {
        let of_incidents = |json: &str| named_in(json).any(|id| incidents.contains(&id));
        let may_hold =
            |json: &str| traces.shows_in(json) || traces.has_task_among(named_in(json)) || of_incidents(json);
        let mut changed = 0;
        for row in self.cx.store.rows_where(Table::Proposals, may_hold)? {
            let mut proposal: Proposal = self.cx.find(ProposalId::from_number(row as u32))?;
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
            reasons.iter_mut().filter(|it| traces.shows_in_part(&name, it)).for_each(|it| *it = FORGOTTEN.into());
            let is = serde_json::to_string(&proposal)?;
            if proposal.decision != Decision::Pending && traces.has_path_or_content(&is) {
                changed += self.cx.store.drop_rows(Table::Proposals, &[row])?;
            } else if is != was {
                self.cx.store.save(&proposal)?;
                changed += 1;
            }
        }
        Ok(changed)
    }

    fn erase_from_facts(&self, traces: &Traces, forgotten: &mut Forgotten) -> Result<()> {
        let store = &self.cx.store;
        for &kind in FactKind::ALL.iter().filter(|kind| kind.on_forget() == OnForget::Dropped) {
            let dropped = store.edit_facts(kind, |key, fact| {
                if traces.has_path_or_content(&serde_json::json!([key, fact]).to_string()) {
                    *fact = Value::Null;
                }
            })?;
            forgotten.count("sensors' notes", dropped);
        }
        let conversations = store.edit_facts(FactKind::Conversation, |_, talk| {
            if traces.is_said_in(&talk.to_string()) || traces.is_named_within(talk) {
                *talk = Value::Null;
            }
        })?;
        forgotten.count("today's conversation", conversations);
        // "Never touch ~/private" must hold on, so only what is no preference goes.
        let is_only_talk = |note: Note| {
            note.is_request || (!note.settled_lasting && by_wording(&note.text, note.said_on).kind == NoteKind::None)
        };
        let days = store.edit_facts(FactKind::Day, |_, day| {
            if let Some(notes) = day["notes"].as_array_mut() {
                notes.retain(|it| {
                    !(traces.is_said_in(&it.to_string()) && serde_json::from_value(it.clone()).is_ok_and(is_only_talk))
                });
            }
        })?;
        forgotten.count("today's notes", days);
        let adjusted = store.edit_facts(FactKind::Adjustments, |_, adjustments| {
            if let Some(added) = adjustments["added"].as_array_mut() {
                added.retain(|it| !traces.has_path_or_content(&it.to_string()));
            }
        })?;
        forgotten.count("added expectations", adjusted);
        store.edit_facts(FactKind::Line, |_, line| {
            if traces.is_named_within(&line["wish"]["task"]) {
                line["wish"] = Value::Null;
            }
        })?;
        Ok(())
    }
}
