//! Runs that wait until an earlier one is over.

use daylily_core::{
    id::TaskId,
    procedure::ProcedureName,
    task::{Task, TaskState},
};

use super::{Tasks, run_of};
use crate::Result;

impl Tasks {
    pub fn waiting_in_order(&self, name: &ProcedureName) -> Result<Vec<Task>> {
        let waiting =
            self.tickets_where(|it| it.state == TaskState::WaitingForUser && it.procedure.as_ref() == Some(name));
        let mut tasks = waiting.iter().map(|it| self.cx.find::<Task>(it.task)).collect::<Result<Vec<_>>>()?;
        tasks.retain(|task| task.run().is_some_and(|run| run.waits_for.is_some()));
        Ok(tasks)
    }

    pub fn waiting_for(&self, earlier: &Task) -> Result<Vec<Task>> {
        let Some(run) = earlier.run() else { return Ok(Vec::new()) };
        let mut tasks = self.waiting_in_order(&run.procedure)?;
        tasks.retain(|task| task.run().is_some_and(|run| run.waits_for == Some(earlier.id)));
        Ok(tasks)
    }

    pub fn pass_on_waiting(&self, from: &Task, to: TaskId) -> Result<()> {
        for mut task in self.waiting_for(from)? {
            run_of(&mut task)?.waits_for = Some(to);
            self.save(&task, &format!("waits for {to}"))?;
        }
        Ok(())
    }

    pub(super) fn release_after(&self, ended: &Task) -> Result<()> {
        for mut task in self.waiting_for(ended)? {
            run_of(&mut task)?.waits_for = None;
            self.adopt(task.id);
            self.advance(&mut task, TaskState::Queued, &format!("{} is over", ended.id))?;
        }
        Ok(())
    }
}
