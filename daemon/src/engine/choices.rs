//! Which decisions an item takes now. `approve` refuses by these rules, and every face offers what they leave.

use daylily_control::review;
use daylily_core::{
    config,
    id::ReviewId,
    review::{Action, Approval, Author, Decision, Proposal, Verdict},
    task::Task,
    tuning::Tuning,
};

use super::{Engine, halting::HALTED};
use crate::{
    Error, Result,
    api::{Choice, ReviewItem},
    error::{refuse, trouble_in},
};

impl Engine {
    pub(super) fn with_choices(&self, item: ReviewItem) -> Result<ReviewItem> {
        if item.state != Decision::Pending {
            return Ok(item);
        }
        let checked = self.check_approvable(item.id);
        trouble_in(&checked)?;
        let (may_approve, is_regressed) = (checked.is_ok(), item.verdict == Some(Verdict::Regressed));
        let choices = [
            (Choice::Approve, may_approve && !is_regressed),
            (Choice::AcceptChanges, may_approve && is_regressed),
            (Choice::ApproveSteps, may_approve && item.is_plan),
            (Choice::Reject, true),
            (Choice::RejectWithReason, item.wording.reject_with_reason.is_some()),
        ];
        let choices = choices.into_iter().filter_map(|(choice, is_open)| is_open.then_some(choice)).collect();
        Ok(ReviewItem { choices, objection: checked.err().map(|why| why.to_string()), ..item })
    }

    /// Refuses with what stands in the way of approving an item that waits, even with its changes accepted.
    pub(super) fn check_approvable(&self, id: ReviewId) -> Result<()> {
        match id {
            ReviewId::Proposal(id) => self.check_proposal(&self.find(id)?),
            ReviewId::Approval(id) => match self.find(id)? {
                Approval { action, decision: Decision::Pending, .. } => self.check_action(action),
                _ => Ok(()),
            },
            ReviewId::Tuning(id) => self.check_tuning(&self.find(id)?),
            ReviewId::Incident(id) => match self.repair_for(id)?.filter(|it| self.outdated_move(it).is_none()) {
                Some(repair) => {
                    refuse!("a repair for {id} waits as {}; approving that also runs what was missed", repair.id)
                }
                None => Ok(()),
            },
            ReviewId::Question(_) => Ok(()),
        }
    }

    fn check_proposal(&self, proposal: &Proposal) -> Result<()> {
        let id = proposal.id;
        review::check_pending(proposal)?;
        if let Some(why) = self.why_outdated(proposal) {
            refuse!("{why}");
        }
        if self.proving.contains(&id) {
            refuse!("{id} is being tested; `daylily review {id}` will show the result in a moment");
        }
        self.check_no_replay_is_offered(id)?;
        review::approve(proposal, self.procedures.get(&proposal.procedure), true, self.now())?;
        Ok(())
    }

    pub(super) fn why_outdated(&self, proposal: &Proposal) -> Option<String> {
        let (id, name, change) = (proposal.id, &proposal.procedure, &proposal.change);
        if change.author == Author::User && self.working_copy(name).ok().as_ref() != Some(&change.bundle) {
            return Some(format!(
                "the folder of {name} changed after {id} was replayed; run `daylily propose {name}` and look again"
            ));
        }
        let moved = self.outdated_move(proposal)?;
        let (from, to) = (self.host.short(&moved.from), self.host.short(&moved.to));
        Some(format!("{id} is out of date: {from} is back, or {to} is gone"))
    }

    fn check_action(&self, action: Action) -> Result<()> {
        match action {
            Action::Prove(..) | Action::ReplaySkill(..) if self.halt.is_some() => refuse!("{HALTED}"),
            Action::Prove(_, task) => self.case_to_prove(task).map(drop),
            Action::Rerun(task) => {
                self.find::<Task>(task)?.procedure().map_or(Ok(()), |name| self.procedure(name).map(drop))
            }
            Action::Land(task) => self.staged_to_land(&self.find(task)?).map(drop),
            _ => Ok(()),
        }
    }

    fn check_tuning(&self, tuning: &Tuning) -> Result<()> {
        if tuning.rule.is_none() || tuning.decision != Decision::Pending {
            return Ok(());
        }
        let text = std::fs::read_to_string(self.home.config_file()).unwrap_or_default();
        config::edit::tuned(&text, tuning).map(drop).map_err(|error| Error::Usage(error.to_string()))
    }
}
