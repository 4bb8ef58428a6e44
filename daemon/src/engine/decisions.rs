//! Carrying out the user's yes or no.

use daylily_control::review;
use daylily_core::{
    id::{ApprovalId, IncidentId, ProposalId, ReviewId},
    incident::Incident,
    procedure::ProcedureName,
    review::{Action, Approval, Author, Decision, Proposal},
    task::{Task, TaskState},
    words::list,
};
use daylily_executors::Context;
use daylily_signal_schema::SignalKind;

use super::Engine;
use crate::{Result, api::Done, error::refuse, working_copy::write_back};

impl Engine {
    pub(super) fn approve(&mut self, id: ReviewId, accept_changes: bool) -> Result<Done> {
        match id {
            ReviewId::Proposal(id) => self.approve_proposal(id, accept_changes),
            ReviewId::Approval(id) => {
                let done = self.atomically(|engine| engine.decide_approval(id, Decision::Approved))?;
                self.finish_landings().map(|()| done)
            }
            ReviewId::Question(id) => self.answer_question(id, Decision::Approved),
            ReviewId::Tuning(id) => self.decide_tuning(id, Decision::Approved, accept_changes),
            ReviewId::Incident(id) => self.atomically(|engine| {
                if let Some(repair) = engine.repair_for(id)?.filter(|repair| engine.outdated_move(repair).is_none()) {
                    refuse!("a repair for {id} waits as {}; approving that also runs what was missed", repair.id);
                }
                let mut done = Done::default();
                engine.make_up_for(engine.still_open(id)?, None, &mut done).map(|()| done)
            }),
        }
    }

    pub(super) fn reject(&mut self, id: ReviewId) -> Result<Done> {
        self.atomically(|engine| match id {
            ReviewId::Proposal(id) => {
                let proposal: Proposal = engine.find(id)?;
                review::check_pending(&proposal)?;
                let (name, is_edit) =
                    (&proposal.procedure, proposal.change.author == Author::User && proposal.base.is_some());
                let mut done = Done::from(format!("Rejected {id}. It will not be proposed again."));
                done.messages.extend(is_edit.then(|| {
                    format!("Your edit is still in the folder; `daylily checkout {name}` puts the live version there.")
                }));
                engine.note_act(SignalKind::USER_REJECTED, name.as_str(), &format!("rejected {id}"))?;
                engine.decide_proposal(proposal, Decision::Rejected).map(|()| done)
            }
            ReviewId::Approval(id) => engine.decide_approval(id, Decision::Rejected),
            ReviewId::Question(id) => engine.answer_question(id, Decision::Rejected),
            ReviewId::Tuning(id) => engine.decide_tuning(id, Decision::Rejected, false),
            ReviewId::Incident(id) => {
                engine.dismiss(engine.still_open(id)?).map(|()| format!("Dismissed {id}.").into())
            }
        })
    }

    fn still_open(&self, id: IncidentId) -> Result<Incident> {
        let incident: Incident = self.find(id)?;
        if let Some(why) = &incident.closed {
            refuse!("{id} is already closed: {why}");
        }
        Ok(incident)
    }

    fn approve_proposal(&mut self, id: ProposalId, accept_changes: bool) -> Result<Done> {
        let proposal: Proposal = self.find(id)?;
        let (name, bundle) = (&proposal.procedure, &proposal.change.bundle);
        review::check_pending(&proposal)?;
        self.check_unchanged(&proposal)?;
        let current = self.procedures.get(name).cloned();
        let procedure = review::approve(&proposal, current.as_ref(), accept_changes, self.now())?;
        self.blobs.sync(bundle.files().values().map(|file| file.blob)).trying("keep the approved content")?;

        let mut done = Done::from(format!("Version {} of {name} is live.", procedure.live.number));
        // The folder comes first. After a crash in between, it holds the proposal's content, which is the same item.
        if let Some(current) = current.as_ref().filter(|_| proposal.change.author != Author::User) {
            let collisions = write_back(&self.home.procedure(name), Some(&current.live.bundle), bundle, &*self.blobs)?;
            if !collisions.is_empty() {
                let files = list(collisions);
                done.messages.push(format!(
                    "Your own edit of {files} touches the same lines, so it stays as it is, without the repair."
                ));
            }
        }
        self.atomically(|engine| {
            engine.decide_proposal(proposal.clone(), Decision::Approved)?;
            engine.go_live(procedure, &proposal.change.moves, &format!("approved as {id}"))?;
            engine.update_expectations(&proposal)?;
            engine
                .incident_of(name)?
                .map_or(Ok(()), |incident| engine.make_up_for(incident, Some(&proposal), &mut done))
        })?;
        Ok(done)
    }

    fn check_unchanged(&mut self, proposal: &Proposal) -> Result<()> {
        let (id, name) = (proposal.id, &proposal.procedure);
        if proposal.change.author == Author::User
            && self.working_copy(name).ok().as_ref() != Some(&proposal.change.bundle)
        {
            self.withdraw(proposal.clone())?;
            refuse!(
                "the folder of {name} changed after {id} was replayed; run `daylily propose {name}` and look again"
            );
        }
        if let Some(moved) = self.outdated_move(proposal) {
            self.withdraw(proposal.clone())?;
            refuse!(
                "{id} is withdrawn: {} is back, or {} is gone",
                self.host.short(&moved.from),
                self.host.short(&moved.to)
            );
        }
        if self.proving.contains(&id) {
            refuse!(
                "{id} is being tested against the live service; `daylily review {id}` will show the result in a moment"
            );
        }
        Ok(())
    }

    /// What the approved version does with each case is from now on what is expected.
    fn update_expectations(&mut self, proposal: &Proposal) -> Result<()> {
        let summaries = self.store.case_summaries(&proposal.procedure)?;
        for (case, mut summary) in self.store.cases(&proposal.procedure)?.into_iter().zip(summaries) {
            let mut case = case.moved(&proposal.change.moves);
            if let Some(seen) = proposal
                .cases
                .iter()
                .find(|result| result.task == case.task)
                .and_then(|result| result.observation.clone())
            {
                // A recording that this version had no use for may serve a later one.
                let recordings = std::mem::replace(&mut case.result, seen).exchanges;
                if !case.result.succeeded() {
                    case.result.exchanges = recordings;
                }
            }
            summary.succeeded = case.result.succeeded();
            self.store.update_case(&case)?;
            self.store.update_case_summary(&summary)?;
        }
        Ok(())
    }

    pub(super) fn ask_about(&mut self, task: &Task, action: Action, reasons: Vec<String>) -> Result<()> {
        let Some(procedure) = task.procedure().cloned() else { return Ok(()) };
        let approval = Approval {
            id: self.store.next_id::<Approval>()?,
            procedure,
            asked_at: self.now(),
            action,
            reasons,
            decision: Decision::Pending,
        };
        self.notify(approval.procedure.as_str(), format!("{} asks: {}", approval.id, approval.reasons[..2].join(" ")))?;
        self.record(&approval, "asked")
    }

    fn decide_approval(&mut self, id: ApprovalId, decision: Decision) -> Result<Done> {
        let approval: Approval = self.find(id)?;
        if approval.decision != Decision::Pending {
            refuse!("{id} is already {}", approval.decision);
        }
        self.record(&Approval { decision, ..approval.clone() }, &decision.to_string())?;
        match (approval.action, decision) {
            (Action::Land(task), Decision::Approved) => {
                self.land_anyway(task).map(|()| Done { tasks: vec![task], ..format!("Landing {task}.").into() })
            }
            (Action::Land(task), _) => {
                self.advance(&mut self.find(task)?, TaskState::Cancelled, "you chose not to land it")?;
                Ok(format!("The result of {task} will not land.").into())
            }
            (Action::Rerun(task), Decision::Approved) => {
                let run = super::runs::run_of(&mut self.find(task)?)?.again();
                let again = self.queue_run(run)?;
                Ok(Done { tasks: vec![again], ..format!("{again} makes up for {task}.").into() })
            }
            (Action::Prove(proposal, task), Decision::Approved) => self.prove(proposal, task).map(|()| {
                format!("Testing {proposal} on {task}; `daylily review {proposal}` will show the result.").into()
            }),
            _ => Ok(format!("Rejected {id}.").into()),
        }
    }

    pub(super) fn roll_back(&mut self, name: &ProcedureName, why: &str) -> Result<Done> {
        let procedure = self.procedure(name)?;
        let Some(earlier) = review::roll_back(procedure, self.now()) else {
            refuse!("{name} has no earlier version; `daylily disable {name}` switches it off");
        };
        let message = format!(
            "Version {} of {name} is live again, in place of version {}: {why}.",
            earlier.live.number, procedure.live.number
        );
        let hint = format!("Its folder is as you left it; `daylily checkout {name}` puts the live version there.");
        self.atomically(|engine| engine.go_live(earlier, &[], &format!("rolled back: {why}")))?;
        Ok(Done { messages: vec![message, hint], tasks: Vec::new() })
    }
}
