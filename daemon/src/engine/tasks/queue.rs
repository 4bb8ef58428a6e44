//! Queueing tasks and changing their state.

use daylily_control::{arbiter, jumps::moved, packages};
use daylily_core::{
    delegated::{Draft, Purpose},
    id::TaskId,
    procedure::ProcedureName,
    task::{Package, Run, Task, TaskState, Work},
    words::visible,
};
use jiff::SignedDuration;

use super::Tasks;
use crate::{Result, error::refuse};

impl Tasks {
    pub fn queue_run(&self, run: Run) -> Result<TaskId> {
        let package = packages::for_run(&*self.catalog.procedure(&run.procedure)?, &run.trigger, &self.cx.home.user);
        self.queue(Work::Run(run.into()), package)
    }

    pub fn queue(&self, work: Work, package: Package) -> Result<TaskId> {
        let (id, now) = (self.cx.store.next_id::<Task>()?, self.cx.now());
        let mut task = Task { id, work, package, state: TaskState::Queued, created_at: now, steps: Vec::new() };
        task.note(now, "queued");
        self.record_state(&task, &task.package.objective).map(|()| id)
    }

    pub fn advance(&self, task: &mut Task, to: TaskState, why: &str) -> Result<()> {
        arbiter::advance(task, to, self.cx.now(), why)?;
        if to != TaskState::Running {
            tracing::info!("{} {to}: {}", task.id, visible(&format!("{}: {why}", task.package.objective)));
        }
        self.cx.atomically(|| {
            self.record_state(task, why)?;
            if to.is_over() { self.release_after(task) } else { Ok(()) }
        })
    }

    pub fn save(&self, task: &Task, event: &str) -> Result<()> {
        self.cx.record(task, event)?;
        self.track(task);
        Ok(())
    }

    pub fn queue_draft(&self, procedure: ProcedureName, purpose: Purpose) -> Result<TaskId> {
        if !self.catalog.contains(&procedure) && self.cx.home.procedure(&procedure).exists() {
            refuse!("the user is already working on a procedure named {procedure}; choose another name");
        }
        // The words that the coordinator acts on may be a lasting preference too, which has its task already.
        let is_for_same = |task: &Task| matches!((&task.work, &purpose), (Work::Draft(Draft { procedure: other, purpose: Purpose::Preference(line), .. }), Purpose::Request(words)) if *other == procedure && words.contains(line.trim_end_matches('.')));
        if let Some(task) = self
            .cx
            .store
            .latest::<Task>(Some(5))?
            .into_iter()
            .find(|task| is_for_same(task) && !matches!(task.state, TaskState::Failed | TaskState::Cancelled))
        {
            return Ok(task.id);
        }
        let draft = Draft { procedure, purpose, waits: 0 };
        self.queue(Work::Draft(draft.clone()), packages::for_draft(&draft))
    }

    /// Without this, a retry that is due in a minute would wait for as long as the clock went back.
    pub fn move_waiting_tasks(&self, by: SignedDuration, event: &str) -> Result<()> {
        for task in self.cx.store.open_records::<Task>()? {
            let TaskState::WaitingUntil(time) = task.state else { continue };
            // Its deadline counts from its creation.
            let (state, created_at) = (TaskState::WaitingUntil(moved(time, by)), moved(task.created_at, by));
            let mut task = Task { state, created_at, ..task };
            task.note(self.cx.now(), event);
            self.cx.record(&task, event)?;
            if !self.places_held.borrow().contains(&task.id) {
                self.track(&task);
            }
        }
        Ok(())
    }
}
