//! Handing each task that may start to the part that does its kind of work.

use std::cell::LazyCell;

use daylily_core::{
    id::TaskId,
    task::{Task, Work},
};
use daylily_perception::metrics::current_usage;

use super::Engine;
use crate::Result;

impl Engine {
    pub(super) fn dispatch(&self) -> Result<()> {
        let load = LazyCell::new(|| current_usage().0);
        while !self.cx.is_halted()
            && let Some(id) = self.parts.tasks.next_to_start(|| *load)
        {
            self.cx.note_fault(self.start_task(id).inspect_err(|_| self.parts.tasks.hold_up(id)));
        }
        self.cx.host().expect_no_run();
        Ok(())
    }

    fn start_task(&self, id: TaskId) -> Result<()> {
        // Nothing starts under preferences that are out of date.
        self.parts.preferences.refresh()?;
        let task: Task = self.cx.find(id)?;
        match task.work {
            Work::Run(_) => self.parts.runs.start_run(task),
            Work::Delegated(_) => self.parts.delegation.drive(task),
            Work::Draft(ref draft) => self.parts.repairs.start_draft(task.clone(), draft.clone()),
            Work::Investigate { incident, .. } => self.parts.repairs.investigate(task, incident),
            Work::Tune(ref aim) => {
                self.cx.atomically(|| self.parts.sensing.run_alert_proposal(&mut task.clone(), aim.clone()))
            }
        }
    }
}
