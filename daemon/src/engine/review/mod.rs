//! Showing what waits for the user, and carrying out their yes or no. What is particular to a kind is in `kinds`.

mod deciding;
mod digest;
mod kinds;

use std::rc::Rc;

use daylily_core::{
    id::{ProposalId, ReviewId},
    review::{Decision, Verdict},
};

use self::kinds::Reviewable;
use crate::{
    Result,
    api::{Choice, ReviewItem},
    engine::{
        catalog::Catalog,
        delegation::Delegation,
        notices::Notices,
        preferences::Preferences,
        proposals::Proposals,
        runs::Runs,
        sensing::Sensing,
        shared::{Context, part},
        tasks::Tasks,
        versions::Versions,
    },
    error::fault_in,
    reply::Reply,
};

pub use self::kinds::ReviewKind;

part! {
    pub struct Review {
        uses {
            cx: Rc<Context>,
            catalog: Rc<Catalog>,
            notices: Rc<Notices>,
            tasks: Rc<Tasks>,
            proposals: Rc<Proposals>,
            sensing: Rc<Sensing>,
            preferences: Rc<Preferences>,
            versions: Rc<Versions>,
            runs: Rc<Runs>,
            delegation: Rc<Delegation>,
        }
    }
}

impl Review {
    pub fn inbox(&self) -> Result<Vec<ReviewItem>> {
        let mut items = Vec::new();
        for record in kinds::open(&self.cx)? {
            if !record.is_covered(self)? {
                items.push(self.with_choices(&*record, record.summary(self)?)?);
            }
        }
        items.sort_by_key(|item| item.time);
        Ok(items)
    }

    pub fn item(&self, id: ReviewId) -> Result<ReviewItem> {
        let record = kinds::find(&self.cx, id)?;
        self.with_choices(&*record, record.detail(self)?)
    }

    pub fn show_proposal(&self, id: ProposalId, waiting: &[Reply<ReviewItem>]) -> Result<()> {
        let item = self.item(ReviewId::Proposal(id));
        waiting.iter().for_each(|reply| reply.send(item.clone()));
        fault_in(&item)
    }

    /// `approve` refuses by the same check, so every face offers only what would be taken.
    fn with_choices(&self, record: &dyn Reviewable, item: ReviewItem) -> Result<ReviewItem> {
        if item.state != Decision::Pending {
            return Ok(item);
        }
        let checked = record.check(self);
        fault_in(&checked)?;
        let (may_approve, is_regressed) = (checked.is_ok(), item.verdict == Some(Verdict::Regressed));
        let choices = [
            (Choice::Approve, may_approve && !is_regressed),
            (Choice::AcceptChanges, may_approve && is_regressed),
            (Choice::ApproveSteps, may_approve && item.is_plan),
            (Choice::Reject, true),
            (Choice::RejectWithReason, item.wording.reject_with_reason.is_some()),
        ];
        let offered = choices.into_iter().filter_map(|(choice, is_open)| is_open.then_some(choice));
        Ok(ReviewItem { choices: offered.collect(), objection: checked.err().map(|why| why.to_string()), ..item })
    }
}
