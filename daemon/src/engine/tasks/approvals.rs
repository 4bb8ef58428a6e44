//! Single actions that wait for the user's yes.

use daylily_core::{
    id::{ReviewId, TaskId},
    review::{Action, Approval, Decision},
    task::Task,
    words::excerpt,
};

use super::Tasks;
use crate::Result;

impl Tasks {
    pub fn ask_about(&self, task: &Task, action: Action, reasons: Vec<String>) -> Result<()> {
        self.ask(task, action, reasons, Vec::new())
    }

    /// `reasons` start with the question.
    pub fn ask(&self, task: &Task, action: Action, reasons: Vec<String>, new_grants: Vec<String>) -> Result<()> {
        let approval = self.ask_quietly(task, action, reasons, new_grants)?;
        let text = format!("{} asks: {}", approval.id, excerpt(&approval.reasons[..2].join(" "), 400));
        self.notices.notify_of_item(ReviewId::Approval(approval.id), &[task.id], &approval.subject, text)
    }

    /// The caller sends the notice, if one is due.
    pub fn ask_quietly(
        &self,
        task: &Task,
        action: Action,
        reasons: Vec<String>,
        new_grants: Vec<String>,
    ) -> Result<Approval> {
        let subject = task.procedure().map_or_else(|| format!("task {}", task.id), ToString::to_string);
        let approval = Approval {
            id: self.cx.store.next_id::<Approval>()?,
            subject,
            asked_at: self.cx.now(),
            action,
            reasons,
            new_grants,
            decision: Decision::Pending,
        };
        self.cx.record(&approval, "asked").map(|()| approval)
    }

    pub fn withdraw_approvals_if(&self, is_outdated: impl Fn(Action) -> bool) -> Result<()> {
        let mut outdated =
            self.cx.store.open_records::<Approval>()?.into_iter().filter(|approval| is_outdated(approval.action));
        outdated.try_for_each(|approval| {
            self.cx.record(&Approval { decision: Decision::Withdrawn, ..approval }, "withdrawn")
        })
    }

    pub fn withdraw_plan_approval(&self, task: TaskId) -> Result<()> {
        self.withdraw_approvals_if(|action| action.task() == task && !matches!(action, Action::Act(..)))
    }

    pub fn withdraw_approvals(&self, task: TaskId) -> Result<()> {
        self.withdraw_approvals_if(|action| action.task() == task && action.proposal().is_none())
    }
}
