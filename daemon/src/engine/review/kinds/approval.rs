//! One action that a task will not take unasked. Approving lets it happen once.

use daylily_control::preferences::acts::Act;
use daylily_core::{
    chat::UserMessage,
    delegated::StepState,
    id::{ApprovalId, ReviewId},
    preferences::ActionKind,
    review::{Action, Approval, Decision},
    task::{Task, TaskState},
};
use jiff::Timestamp;

use super::{ReviewKind, Reviewable, item, refuse_if_decided, result::HeldResult};
use crate::{
    Result,
    api::{Done, Label, ReviewItem, StepRow, Wording},
    engine::{review::Review, shared::HALTED, tasks::run_of},
    error::refuse,
};

impl Reviewable for Approval {
    fn summary(&self, review: &Review) -> Result<ReviewItem> {
        if let Action::Accept(_) = self.action {
            return HeldResult(self).summary(review);
        }
        let Approval { id, subject, asked_at, reasons, new_grants, decision, action } = self;
        let (id, wording) = (ReviewId::Approval(*id), Wording::named("Approval"));
        let item = item(id, ReviewKind::Approval, subject, *decision, *asked_at, wording, reasons.clone());
        let item = ReviewItem { wider_grants: new_grants.clone(), ..item };
        let Action::Plan(task) = *action else { return Ok(item) };
        // The first reason says why the user is asked, and the others are the steps as they were then.
        let steps = match review.cx.store.get::<Task>(task)?.as_ref().and_then(Task::delegated) {
            Some(delegated) if *decision == Decision::Pending => {
                let pending = delegated.steps.iter().filter(|step| step.state == StepState::Pending);
                pending.map(|it| StepRow { id: Some(it.declared.id.clone()), text: it.declared.to_string() }).collect()
            }
            _ => item.reasons.iter().skip(1).map(|text| StepRow { id: None, text: text.clone() }).collect(),
        };
        let wording = Wording {
            reasons_on_card: Some(1),
            reject_with_reason: Some(Label::new("What to change? (optional)", "send it back with a reason")),
            ..Wording::named("Plan")
        };
        Ok(ReviewItem { is_plan: true, steps, wording, ..item })
    }

    fn detail(&self, review: &Review) -> Result<ReviewItem> {
        if let Action::Accept(_) = self.action { HeldResult(self).detail(review) } else { self.summary(review) }
    }

    fn check(&self, review: &Review) -> Result<()> {
        match self.action {
            _ if self.decision != Decision::Pending => Ok(()),
            Action::Prove(..) | Action::ReplaySkill(..) if review.cx.is_halted() => refuse!("{HALTED}"),
            Action::Prove(_, task) => review.proposals.case_to_prove(task).map(drop),
            Action::Rerun(task) => review
                .cx
                .find::<Task>(task)?
                .procedure()
                .map_or(Ok(()), |name| review.catalog.procedure(name).map(drop)),
            Action::Accept(_) => HeldResult(self).check(review),
            Action::Plan(task) => review.delegation.check_plan(task),
            Action::Land(task) => review.runs.staged_to_land(&review.cx.find(task)?).map(drop),
            _ => Ok(()),
        }
    }

    fn approve(&self, review: &Review, accept_changes: bool) -> Result<Done> {
        if let Action::Accept(_) = self.action {
            return HeldResult(self).approve(review, accept_changes);
        }
        let done = review.cx.atomically(|| decide(self, review, Decision::Approved, None))?;
        review.runs.finish_landings().map(|()| done)
    }

    fn reject(&self, review: &Review, reason: Option<String>) -> Result<Done> {
        match self.action {
            Action::Accept(_) => HeldResult(self).reject(review, reason),
            _ => review.cx.atomically(|| decide(self, review, Decision::Rejected, reason)),
        }
    }

    fn waits_since(&self) -> Option<Timestamp> {
        Some(self.asked_at)
    }
}

impl Review {
    /// Approves a plan with only these steps, and those that they need.
    pub fn narrow(&self, id: ApprovalId, only: &[String]) -> Result<Done> {
        let approval: Approval = self.cx.find(id)?;
        let (Action::Plan(task), Decision::Pending) = (approval.action, approval.decision) else {
            refuse!("{id} is not a plan that waits for approval, so it has no steps to choose from");
        };
        self.cx.atomically(|| {
            self.delegation.narrow_plan(task, only)?;
            self.delegation.check_plan(task)?;
            decide(&approval, self, Decision::Approved, None)
        })
    }
}

/// A plan that is rejected with a reason goes back to the coordinator.
fn decide(approval: &Approval, review: &Review, decision: Decision, reason: Option<String>) -> Result<Done> {
    let Approval { id, action, .. } = *approval;
    refuse_if_decided(id, approval.decision)?;
    review.cx.record(&Approval { decision, ..approval.clone() }, &decision.to_string())?;
    let (mut task, is_yes) = (review.cx.find::<Task>(action.task())?, decision == Decision::Approved);
    let landing = Done { tasks: vec![task.id], ..format!("Landing {}.", task.id).into() };
    if let (Action::Start(_), Some(run)) = (action, task.run()) {
        review.runs.settle_bans(run, is_yes)?;
    }
    match (action, is_yes) {
        (Action::Land(id), true) => review.runs.land_anyway(id).map(|()| landing),
        _ if task.delegated().is_some() => {
            if !is_yes && matches!(action, Action::Act(..)) {
                review.preferences.learn_from(Act::Refused(ActionKind::Sending))?;
            }
            let follow_up = reason.map(|reason| UserMessage {
                text: format!(
                    "I rejected the plan of {} for \"{}\". Plan it again: {reason}",
                    task.id, task.package.objective
                ),
                sent_back: Some(task.id),
            });
            Ok(Done {
                follow_up,
                awaited: is_yes.then_some(task.id),
                ..review.delegation.decide_for_delegated(action, is_yes)?
            })
        }
        (Action::Apply(_), true) => review.runs.apply_run(task).map(|()| landing),
        (Action::Land(id) | Action::Apply(id), false) => {
            review.tasks.advance(&mut task, TaskState::Cancelled, "you chose not to land it")?;
            Ok(format!("The result of {id} will not land.").into())
        }
        (Action::Start(id), true) => {
            run_of(&mut task)?.may_start = true;
            review.tasks.adopt(id);
            review
                .tasks
                .advance(&mut task, TaskState::Queued, "you approved it")
                .map(|()| Done { tasks: vec![id], ..format!("{id} starts.").into() })
        }
        (Action::Start(id), false) => review
            .tasks
            .advance(&mut task, TaskState::Cancelled, "you refused it")
            .map(|()| format!("{id} will not run.").into()),
        (Action::Rerun(id), true) => {
            let again = review.tasks.queue_run(run_of(&mut task)?.again())?;
            Ok(Done { tasks: vec![again], ..format!("{again} makes up for {id}.").into() })
        }
        (Action::Prove(proposal, task), true) => review.proposals.prove(proposal, task).map(|()| {
            format!("Testing {proposal} on {task}; `daylily review {proposal}` will show the result.").into()
        }),
        (Action::ReplaySkill(proposal, _), true) => review
            .proposals
            .replay_skill(proposal)
            .map(|()| format!("Replaying {proposal}; `daylily review {proposal}` will show the result.").into()),
        _ => Ok(format!("Rejected {id}.").into()),
    }
}
