//! Carrying out the user's yes or no.

use daylily_control::{preferences::acts::Act, review};
use daylily_core::{
    id::{IncidentId, ProposalId, ReviewId},
    incident::Incident,
    procedure::ProcedureName,
    review::{Author, Decision, Proposal},
    words::{excerpt, list},
};
use daylily_executors::Context;
use daylily_signal_schema::{SignalKind, redact};

use super::Engine;
use crate::{Result, api::Done, error::refuse, working_copy::write_back};

impl Engine {
    pub(super) fn approve(&mut self, id: ReviewId, accept_changes: bool) -> Result<Done> {
        if let Err(objection) = self.check_approvable(id) {
            return self.withdraw_if_outdated(id).and(Err(objection));
        }
        match id {
            ReviewId::Proposal(id) => self.approve_proposal(id, accept_changes),
            ReviewId::Approval(id) => {
                let done = self.atomically(|engine| engine.decide_approval(id, Decision::Approved, None))?;
                self.finish_landings().map(|()| done)
            }
            ReviewId::Question(id) => self.answer_question(id, Decision::Approved),
            ReviewId::Tuning(id) => self.decide_tuning(id, Decision::Approved, accept_changes),
            ReviewId::Incident(id) => self.atomically(|engine| {
                let mut done = Done::default();
                engine.make_up_for(engine.still_open(id)?, None, &mut done).map(|()| done)
            }),
        }
    }

    pub(super) fn reject(&mut self, id: ReviewId, reason: Option<String>) -> Result<Done> {
        let reason = reason.map(|reason| excerpt(&redact(&reason), 1_000)).filter(|reason| !reason.is_empty());
        let because = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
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
                engine.note_act(SignalKind::USER_REJECTED, name.as_str(), &format!("rejected {id}{because}"))?;
                if proposal.change.author != Author::User {
                    engine.learn_from(Act::Rejected { subject: name.to_string() })?;
                }
                let mut proposal = proposal.clone();
                proposal.change.reasons.extend(reason.map(|reason| format!("You rejected it: {reason}")));
                engine.decide_proposal(proposal, Decision::Rejected).map(|()| done)
            }
            ReviewId::Approval(id) => engine.decide_approval(id, Decision::Rejected, reason),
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
        let current = self.procedures.get(name).cloned();
        let procedure = review::approve(&proposal, current.as_ref(), accept_changes, self.now())?;
        self.blobs.sync(bundle.files().values().map(|file| file.blob)).trying("keep the approved content")?;

        let mut done = Done::from(format!("Version {} of {name} is live.", procedure.live.number));
        // The folder comes first. After a crash in between, it holds the proposal's content, which is the same item.
        if proposal.change.author != Author::User {
            let collisions = write_back(
                &self.home.procedure(name),
                current.as_ref().map(|it| &it.live.bundle),
                bundle,
                &*self.blobs,
            )?;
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
            engine.note_wishes_applied(&proposal)?;
            engine
                .incident_of(name)?
                .map_or(Ok(()), |incident| engine.make_up_for(incident, Some(&proposal), &mut done))
        })?;
        Ok(done)
    }

    fn withdraw_if_outdated(&mut self, id: ReviewId) -> Result<()> {
        let ReviewId::Proposal(id) = id else { return Ok(()) };
        let pending = self.store.get::<Proposal>(id)?.filter(|it| it.decision == Decision::Pending);
        pending.filter(|it| self.why_outdated(it).is_some()).map_or(Ok(()), |proposal| self.withdraw(proposal))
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
        Ok(Done { messages: vec![message, hint], ..Done::default() })
    }
}
