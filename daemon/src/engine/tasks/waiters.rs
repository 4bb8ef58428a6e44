//! The callers that wait for a task to end or to stop moving.

use daylily_core::{id::TaskId, task::TaskState};

use super::Tasks;
use crate::{
    api::{Progress, RunReport},
    reply::Reply,
};

impl Tasks {
    pub fn await_task(&self, id: TaskId, reply: &Reply<RunReport>) {
        self.adopt(id);
        self.children_of(id).into_iter().for_each(|run| self.adopt(run));
        self.waiters.borrow_mut().push((id, reply.clone()));
    }

    pub fn is_awaited(&self, task: TaskId) -> bool {
        self.waiters.borrow().iter().any(|(id, reply)| *id == task && !reply.is_abandoned())
    }

    /// Returns the callers whose task is no longer under way, and who are now to be answered.
    pub fn take_due_waiters(&self) -> Vec<(TaskId, Reply<RunReport>)> {
        self.waiters.borrow_mut().extract_if(.., |(id, _)| !self.is_under_way(*id)).collect()
    }

    /// Whoever waits for a task that will not move learns that now, and not when the engine has recovered.
    pub fn fail_stuck_waiters(&self, has_running_step: impl Fn(TaskId) -> bool) {
        let Some(fault) = self.cx.fault() else { return };
        let is_stuck = |id: TaskId| {
            let is_running = self.ticket(id).is_some_and(|ticket| ticket.state == TaskState::Running);
            self.held_up.borrow().contains(&id) || (is_running && !self.has_worker(id) && !has_running_step(id))
        };
        for (id, reply) in self.waiters.borrow_mut().extract_if(.., |(id, _)| is_stuck(*id)) {
            reply.send(Err(fault.leading_to(&format!("{id} waits until Daylily has recovered"))));
        }
    }

    pub(super) fn show_progress(&self, task: TaskId, line: String) {
        let waiters = self.waiters.borrow();
        waiters.iter().filter(|(id, _)| *id == task).for_each(|(_, reply)| reply.show(Progress::Step(line.clone())));
    }
}
