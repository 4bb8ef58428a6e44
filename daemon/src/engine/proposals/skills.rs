//! Procedures that a model follows. Their replay calls the model, so its cost is approved first.

use daylily_control::delegation::plan::USUAL_TOKENS;
use daylily_core::{
    id::ProposalId,
    review::{Action, Approval, Decision, Proposal},
    task::Task,
    words::count,
};
use daylily_executors::replay::Replay;

use super::Proposals;
use crate::{Result, engine::models::Account, error::refuse};

/// Only the latest cases are replayed, since each costs a whole run.
const MAX_REPLAYED: usize = 5;

impl Proposals {
    /// The user is asked once for each proposal.
    pub(super) fn offer_skill_replay(&self, proposal: &Proposal) -> Result<()> {
        let Some(case) = proposal
            .cases
            .last()
            .filter(|_| proposal.change.bundle.manifest().is_skill() && self.cx.host().config.model.is_some())
        else {
            return Ok(());
        };
        let asked = self.cx.store.latest_about::<Approval>(proposal.procedure.as_str(), 100)?;
        if proposal.change.bundle.manifest().unreplayable().is_some()
            || asked.iter().any(|it| matches!(it.action, Action::ReplaySkill(id, _) if id == proposal.id))
        {
            return Ok(());
        }
        let (cases, budget) = (proposal.cases.len().min(MAX_REPLAYED), self.cx.host().config.budget.task_tokens);
        let reasons = vec![
            format!("Replay {} on its last {}?", proposal.id, count(cases, "run")),
            format!("That calls the model, for about {} tokens and {budget} at most.", cases as u64 * USUAL_TOKENS),
            "It is judged by its effects on files and services, not by what the model says.".to_owned(),
        ];
        self.tasks.ask_about(&self.cx.find::<Task>(case.task)?, Action::ReplaySkill(proposal.id, case.task), reasons)
    }

    pub fn check_no_replay_is_offered(&self, id: ProposalId) -> Result<()> {
        let mut open = self.cx.store.open_records::<Approval>()?.into_iter();
        match open.find(|approval| matches!(approval.action, Action::ReplaySkill(proposal, _) if proposal == id)) {
            Some(offer) => {
                refuse!("{id} has not been replayed. Approve {0} to replay it, or reject {0} to go without", offer.id)
            }
            None => Ok(()),
        }
    }

    pub fn replay_skill(&self, id: ProposalId) -> Result<()> {
        let proposal: Proposal = self.cx.find(id)?;
        let mut cases = self.cx.store.cases(&proposal.procedure)?;
        cases.drain(..cases.len().saturating_sub(MAX_REPLAYED));
        let host = self.models.host_for(&proposal.change.bundle, Account::Trial)?;
        let host = self.catalog.judging(&proposal.procedure, &host)?;
        self.testing.borrow_mut().insert(id);
        // The recording is the reference, since running the live version too would double the cost.
        let work =
            move |_: &_, cancel: &_| Replay { host: &host, live: None, change: &proposal.change, cancel }.all(&cases);
        self.workers.spawn(work, move |this, results| {
            this.testing.borrow_mut().remove(&id);
            let mut proposal: Proposal = this.cx.find(id)?;
            proposal.cases.retain(|old| results.iter().all(|new| new.task != old.task));
            if proposal.decision == Decision::Pending { this.judge(&mut proposal, results) } else { Ok(()) }
        });
        Ok(())
    }
}
