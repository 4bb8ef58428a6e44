//! Procedures that a model follows. Their replay calls the model, so its cost is approved first.

use std::sync::Arc;

use daylily_control::errands::plan::USUAL_TOKENS;
use daylily_core::{
    config::ToolSet,
    id::ProposalId,
    procedure::Bundle,
    review::{Action, Approval, Decision, Proposal},
    task::Task,
    words::count,
};
use daylily_executors::{Host, replay::Replay};

use super::{Engine, models::Account};
use crate::{Result, error::refuse};

const INSTRUCTIONS: &str = "Follow the skill that you are given. Its own files are in the working folder.";
/// The latest cases only, since each costs a whole run.
const MAX_REPLAYED: usize = 5;

impl Engine {
    /// The host for one run of a bundle, with an attendant if it needs one.
    pub(super) fn host_for(&self, bundle: &Bundle, account: Account) -> Result<Arc<Host>> {
        if !bundle.manifest().is_skill() {
            return Ok(self.host.clone());
        }
        let line = if let Account::Task(_) = account { self.line(account) } else { self.fresh_line(account)? };
        let grants = &bundle.manifest().grants;
        let reach = daylily_core::config::Reach {
            read: grants.read.clone(),
            write: grants.write.clone(),
            ..Default::default()
        };
        let instructions = INSTRUCTIONS.to_owned() + &daylily_control::briefing::section("You may", reach.describe());
        Ok(Arc::new(self.host.attended_by(Arc::new(self.escort_on(
            line,
            &instructions,
            &[ToolSet::Files, ToolSet::Shell],
        )))))
    }

    /// Asks once for each proposal.
    pub(super) fn offer_skill_replay(&mut self, proposal: &Proposal) -> Result<()> {
        let Some(case) = proposal
            .cases
            .last()
            .filter(|_| proposal.change.bundle.manifest().is_skill() && self.host.config.model.is_some())
        else {
            return Ok(());
        };
        let asked = self.store.latest_about::<Approval>(proposal.procedure.as_str(), 100)?;
        if proposal.change.bundle.manifest().unreplayable().is_some()
            || asked.iter().any(|it| matches!(it.action, Action::ReplaySkill(id, _) if id == proposal.id))
        {
            return Ok(());
        }
        let (cases, budget) = (proposal.cases.len().min(MAX_REPLAYED), self.host.config.budget.task_tokens);
        let reasons = vec![
            format!("Replay {} on its last {}?", proposal.id, count(cases, "run")),
            format!("That calls the model, for about {} tokens and {budget} at most.", cases as u64 * USUAL_TOKENS),
            "It is judged by its effects on files and services, not by what the model says.".to_owned(),
        ];
        self.ask_about(&self.find::<Task>(case.task)?, Action::ReplaySkill(proposal.id, case.task), reasons)
    }

    pub(super) fn check_no_replay_is_offered(&self, id: ProposalId) -> Result<()> {
        let mut open = self.store.open_records::<Approval>()?.into_iter();
        match open.find(|approval| matches!(approval.action, Action::ReplaySkill(proposal, _) if proposal == id)) {
            Some(offer) => {
                refuse!("{id} has not been replayed. Approve {0} to replay it, or reject {0} to go without", offer.id)
            }
            None => Ok(()),
        }
    }

    pub(super) fn replay_skill(&mut self, id: ProposalId) -> Result<()> {
        let proposal: Proposal = self.find(id)?;
        let mut cases = self.store.cases(&proposal.procedure)?;
        cases.drain(..cases.len().saturating_sub(MAX_REPLAYED));
        let host = self.host_for(&proposal.change.bundle, Account::Trial)?;
        self.proving.insert(id);
        // The recording is the reference, since running the live version too would double the cost.
        let work =
            move |_: &_, cancel: &_| Replay { host: &host, live: None, change: &proposal.change, cancel }.all(&cases);
        self.spawn(work, move |engine, results| {
            engine.proving.remove(&id);
            let mut proposal: Proposal = engine.find(id)?;
            proposal.cases.retain(|old| results.iter().all(|new| new.task != old.task));
            if proposal.decision == Decision::Pending { engine.judge(&mut proposal, results) } else { Ok(()) }
        });
        Ok(())
    }
}
