//! Ending the work on a task.

use daylily_core::{
    delegated::StepState,
    id::TaskId,
    run::{Failure, Observation},
    task::{Task, TaskState},
};

use super::{Tasks, journal::Change, work::delegated_of};
use crate::{Result, engine::shared::Event};

impl Tasks {
    /// Whoever asked for it has pressed Ctrl-C.
    pub fn abandon(&self, id: TaskId) -> Result<()> {
        match self.is_under_way(id) {
            true => self.cx.atomically(|| self.cancel(&mut self.cx.find(id)?, "you interrupted it")),
            false => Ok(()),
        }
    }

    /// Ends its specialists. What they come back with counts for nothing.
    pub fn stop_work_on(&self, id: TaskId) -> Result<()> {
        self.pool.cancel_work_on(id);
        self.release_place(id);
        self.cx.announce(Event::WorkStopped(id))
    }

    pub fn cancel(&self, task: &mut Task, why: &str) -> Result<()> {
        self.stop_work_on(task.id)?;
        self.withdraw_approvals(task.id)?;
        let is_running = task.state == TaskState::Running;
        if let Some(run) = task.run_mut().filter(|_| is_running) {
            run.observation = Some(Observation::failed(Failure::Interrupted));
        }
        for place in 0..task.delegated().map_or(0, |delegated| delegated.steps.len()) {
            let step = &mut delegated_of(task)?.steps[place];
            if matches!(step.state, StepState::Running | StepState::Waiting) {
                step.state = StepState::Failed;
                if let Some(run) = step.run.filter(|run| self.is_open(*run)) {
                    self.cancel(&mut self.cx.find(run)?, why)?;
                }
                self.record_step(task, place, Change::new(why))?;
            }
        }
        self.advance(task, TaskState::Cancelled, why)
    }
}
