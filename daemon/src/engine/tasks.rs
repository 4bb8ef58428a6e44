//! The queue.

use daylily_control::{
    arbiter,
    dispatch::{self, Origin, Ticket},
    packages,
};
use daylily_core::{
    id::TaskId,
    procedure::ProcedureName,
    task::{Package, Run, Task, TaskState, Work},
    words::visible,
};
use jiff::Timestamp;

use super::Engine;
use crate::{Result, api::Done, error::refuse};

impl Engine {
    pub(super) fn queue_run(&mut self, run: Run) -> Result<TaskId> {
        let package = packages::for_run(self.procedure(&run.procedure)?, &run.trigger, &self.home.user);
        self.queue(Work::Run(run.into()), package)
    }

    pub(super) fn queue(&mut self, work: Work, package: Package) -> Result<TaskId> {
        let (id, now) = (self.store.next_id::<Task>()?, self.now());
        let mut task = Task { id, work, package, state: TaskState::Queued, created_at: now, steps: Vec::new() };
        task.note(now, "queued");
        self.save_task(&task, &format!("queued: {}", task.package.objective)).map(|()| id)
    }

    pub(super) fn advance(&mut self, task: &mut Task, to: TaskState, why: &str) -> Result<()> {
        arbiter::advance(task, to, self.now(), why)?;
        if to != TaskState::Running {
            tracing::info!("{} {to}: {}", task.id, visible(&format!("{}: {why}", task.package.objective)));
        }
        self.save_task(task, to.name())
    }

    pub(super) fn cancel(&mut self, id: TaskId) -> Result<Done> {
        let mut task: Task = self.find(id)?;
        match task.state {
            TaskState::Running => {
                refuse!("{id} is running, and ends within its limits; `daylily undo {id}` can then take it back")
            }
            TaskState::WaitingForUser => refuse!("{id} waits for your answer; reject it in `daylily review`"),
            _ => self
                .advance(&mut task, TaskState::Cancelled, "you cancelled it")
                .map(|()| format!("Cancelled {id}.").into()),
        }
    }

    pub(super) fn save_task(&mut self, task: &Task, event: &str) -> Result<()> {
        self.record(task, event)?;
        self.track(task);
        Ok(())
    }

    pub(super) fn track(&mut self, task: &Task) {
        match task.state.is_over() {
            true => self.tickets.remove(&task.id),
            false => self.tickets.insert(task.id, Ticket::from(task)),
        };
    }

    /// The tickets that this engine may start, and those that it is running.
    fn own_tickets(&self) -> impl Iterator<Item = &Ticket> {
        self.tickets.values().filter(|ticket| {
            let is_on = || {
                ticket
                    .procedure
                    .as_ref()
                    .and_then(|name| self.procedures.get(name))
                    .is_none_or(|procedure| self.is_on(procedure))
            };
            let is_wanted = matches!(ticket.origin, Origin::User | Origin::Incident) || is_on();
            ticket.state == TaskState::Running
                || (is_wanted && (self.is_daemon() || ticket.task >= self.first_own_task))
        })
    }

    pub(super) fn dispatch(&mut self) -> Result<()> {
        while self.trouble.is_none() {
            let writes = |name: &ProcedureName| {
                let manifests = self.procedures.get(name).map(|procedure| procedure.manifest());
                let paths =
                    manifests.into_iter().flat_map(|manifest| manifest.grants.write.iter().chain(&manifest.keep));
                paths.map(|path| path.resolve(&self.home.user)).collect()
            };
            let Some(id) = dispatch::next(&self.own_tickets().collect::<Vec<_>>(), writes, self.now()) else { break };
            let task: Task = self.find(id)?;
            match task.work {
                Work::Run(_) => self.start_run(task)?,
                Work::Investigate { incident, .. } => self.investigate(task, incident)?,
                Work::Tune(ref aim) => self.atomically(|engine| engine.work_out(&mut task.clone(), aim.clone()))?,
            }
        }
        Ok(())
    }

    pub(super) fn next_dispatch(&self, now: Timestamp) -> Option<Timestamp> {
        let waiting = self.own_tickets().filter_map(|ticket| match ticket.state {
            TaskState::WaitingUntil(time) if time > now => Some(time),
            _ => None,
        });
        waiting.min()
    }

    pub(super) fn answer_waiters(&mut self) -> Result<()> {
        for (id, reply) in std::mem::take(&mut self.waiters) {
            match self.tickets.get(&id).map(|ticket| ticket.state) {
                Some(TaskState::Queued | TaskState::Running) => self.waiters.push((id, reply)),
                _ => reply.send(self.find(id).and_then(|task| self.report_to_caller(&task))),
            }
        }
        Ok(())
    }
}
