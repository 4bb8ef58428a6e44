//! Single actions that wait for the user's yes.

use daylily_control::{errands::reach::SENT_BACK, preferences::acts::Act};
use daylily_core::{
    id::ApprovalId,
    preferences::ActionKind,
    review::{Action, Approval, Decision},
    task::{Task, TaskState},
    words::excerpt,
};

use super::{Engine, runs::run_of};
use crate::{Result, api::Done, error::refuse};

impl Engine {
    pub(super) fn ask_about(&mut self, task: &Task, action: Action, reasons: Vec<String>) -> Result<()> {
        self.ask(task, action, reasons, Vec::new())
    }

    /// `reasons` start with the question.
    pub(super) fn ask(
        &mut self,
        task: &Task,
        action: Action,
        reasons: Vec<String>,
        new_grants: Vec<String>,
    ) -> Result<()> {
        let subject = task.procedure().map_or_else(|| format!("task {}", task.id), ToString::to_string);
        let approval = Approval {
            id: self.store.next_id::<Approval>()?,
            subject,
            asked_at: self.now(),
            action,
            reasons,
            new_grants,
            decision: Decision::Pending,
        };
        self.notify_of(
            &[task.id],
            &approval.subject,
            format!("{} asks: {}", approval.id, excerpt(&approval.reasons[..2].join(" "), 400)),
        )?;
        self.record(&approval, "asked")
    }

    pub(super) fn withdraw_approvals_if(&mut self, is_outdated: impl Fn(Action) -> bool) -> Result<()> {
        let mut outdated =
            self.store.open_records::<Approval>()?.into_iter().filter(|approval| is_outdated(approval.action));
        outdated
            .try_for_each(|approval| self.record(&Approval { decision: Decision::Withdrawn, ..approval }, "withdrawn"))
    }

    /// A plan that is rejected with a reason goes back to the coordinator.
    pub(super) fn decide_approval(
        &mut self,
        id: ApprovalId,
        decision: Decision,
        reason: Option<String>,
    ) -> Result<Done> {
        let approval: Approval = self.find(id)?;
        if approval.decision != Decision::Pending {
            refuse!("{id} is already {}", approval.decision);
        }
        let action = approval.action;
        self.record(&Approval { decision, ..approval }, &decision.to_string())?;
        let (mut task, is_yes) = (self.find::<Task>(action.task())?, decision == Decision::Approved);
        let landing = Done { tasks: vec![task.id], ..format!("Landing {}.", task.id).into() };
        match (action, is_yes) {
            (Action::Land(id), true) => self.land_anyway(id).map(|()| landing),
            _ if task.errand().is_some() => {
                if !is_yes && matches!(action, Action::Act(..)) {
                    self.learn_from(Act::Refused(ActionKind::Sending))?;
                }
                let follow_up = reason.map(|reason| {
                    format!("{SENT_BACK} {} for \"{}\". Plan it again: {reason}", task.id, task.package.objective)
                });
                Ok(Done { follow_up, awaited: is_yes.then_some(task.id), ..self.decide_for_errand(action, is_yes)? })
            }
            (Action::Apply(_), true) => self.apply_run(task).map(|()| landing),
            (Action::Land(id) | Action::Apply(id), false) => {
                self.advance(&mut task, TaskState::Cancelled, "you chose not to land it")?;
                Ok(format!("The result of {id} will not land.").into())
            }
            (Action::Start(id), true) => {
                run_of(&mut task)?.may_start = true;
                self.adopt(id);
                self.advance(&mut task, TaskState::Queued, "you approved it")
                    .map(|()| Done { tasks: vec![id], ..format!("{id} starts.").into() })
            }
            (Action::Start(id), false) => self
                .advance(&mut task, TaskState::Cancelled, "you refused it")
                .map(|()| format!("{id} will not run.").into()),
            (Action::Rerun(id), true) => {
                let again = self.queue_run(run_of(&mut task)?.again())?;
                Ok(Done { tasks: vec![again], ..format!("{again} makes up for {id}.").into() })
            }
            (Action::Prove(proposal, task), true) => self.prove(proposal, task).map(|()| {
                format!("Testing {proposal} on {task}; `daylily review {proposal}` will show the result.").into()
            }),
            (Action::ReplaySkill(proposal, _), true) => self
                .replay_skill(proposal)
                .map(|()| format!("Replaying {proposal}; `daylily review {proposal}` will show the result.").into()),
            _ => Ok(format!("Rejected {id}.").into()),
        }
    }
}
