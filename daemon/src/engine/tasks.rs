//! The queue.

use std::cell::LazyCell;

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
use daylily_perception::metrics::glance;
use jiff::Timestamp;

use super::Engine;
use crate::{Result, api::RunReport, reply::Reply};

impl Engine {
    pub(super) fn queue_run(&mut self, run: Run) -> Result<TaskId> {
        let package = packages::for_run(self.procedure(&run.procedure)?, &run.trigger, &self.home.user);
        self.queue(Work::Run(run.into()), package)
    }

    pub(super) fn queue(&mut self, work: Work, package: Package) -> Result<TaskId> {
        let (id, now) = (self.store.next_id::<Task>()?, self.now());
        let mut task = Task { id, work, package, state: TaskState::Queued, created_at: now, steps: Vec::new() };
        task.note(now, "queued");
        self.record_state(&task, &task.package.objective).map(|()| id)
    }

    pub(super) fn advance(&mut self, task: &mut Task, to: TaskState, why: &str) -> Result<()> {
        arbiter::advance(task, to, self.now(), why)?;
        if to != TaskState::Running {
            tracing::info!("{} {to}: {}", task.id, visible(&format!("{}: {why}", task.package.objective)));
        }
        self.record_state(task, why)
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

    /// Lets a command run a task from before its time. A daemon runs them all, and so keeps no list.
    pub(super) fn adopt(&mut self, id: TaskId) {
        if !self.is_daemon() {
            self.adopted.insert(id);
        }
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
            let is_wanted = matches!(ticket.origin, Origin::User | Origin::Incident | Origin::Draft) || is_on();
            ticket.state == TaskState::Running
                || (is_wanted
                    && (self.is_daemon() || ticket.task >= self.first_own_task || self.adopted.contains(&ticket.task)))
        })
    }

    pub(super) fn dispatch(&mut self) -> Result<()> {
        let load = LazyCell::new(|| glance().0);
        while self.halt.is_none() {
            let writes = |name: &ProcedureName| {
                let manifests = self.procedures.get(name).map(|procedure| procedure.manifest());
                let paths =
                    manifests.into_iter().flat_map(|manifest| manifest.grants.write.iter().chain(&manifest.keep));
                paths.map(|path| path.resolve(&self.home.user)).collect()
            };
            let is_heavy =
                |name: &ProcedureName| self.procedures.get(name).is_some_and(|procedure| procedure.manifest().heavy);
            let weighs = |ticket: &Ticket| {
                let needs_model = ticket.origin == Origin::Draft && self.host.config.model.is_some();
                let is_heavy_run = !matches!(ticket.origin, Origin::Incident | Origin::Draft)
                    && ticket.procedure.as_ref().is_some_and(is_heavy);
                (needs_model || is_heavy_run) && *load >= 100.0 * self.host.config.work.busy_load
            };
            // One that is held up keeps its place, so that the later runs of its procedure stay behind it.
            let held: Vec<_> = self.held_up.iter().filter_map(|id| self.tickets.get(id)).map(put_off).collect();
            let tickets = self.own_tickets().map(|own| held.iter().find(|it| it.task == own.task).unwrap_or(own));
            let Some(id) = dispatch::next(&tickets.collect::<Vec<_>>(), writes, weighs, self.now()) else { break };
            let started = self.start_task(id).inspect_err(|_| _ = self.held_up.insert(id));
            self.survive(started);
        }
        Ok(())
    }

    fn start_task(&mut self, id: TaskId) -> Result<()> {
        // Nothing starts under preferences that are out of date.
        self.refresh_preferences()?;
        let task: Task = self.find(id)?;
        match task.work {
            Work::Run(_) => self.start_run(task),
            Work::Errand(_) => self.drive(task),
            Work::Draft(ref draft) => self.start_draft(task.clone(), draft.clone()),
            Work::Investigate { incident, .. } => self.investigate(task, incident),
            Work::Tune(ref aim) => self.atomically(|engine| engine.work_out(&mut task.clone(), aim.clone())),
        }
    }

    pub(super) fn next_dispatch(&self, now: Timestamp) -> Option<Timestamp> {
        let waiting = self.own_tickets().filter_map(|ticket| match ticket.state {
            TaskState::WaitingUntil(time) if time > now => Some(time),
            _ => None,
        });
        waiting.min()
    }

    /// Whether it will move on without the user, and without a wait.
    pub(super) fn is_under_way(&self, id: TaskId) -> bool {
        let is_held_by_a_run = self
            .parents
            .iter()
            .any(|(run, (parent, _))| *parent == id && self.tickets.contains_key(run) && !self.is_under_way(*run));
        match self.tickets.get(&id).map(|ticket| ticket.state) {
            Some(TaskState::Queued) => self.halt.is_none(),
            Some(TaskState::Running) => !is_held_by_a_run,
            _ => false,
        }
    }

    pub(super) fn answer_waiters(&mut self) -> Result<()> {
        for (id, reply) in std::mem::take(&mut self.waiters) {
            match self.is_under_way(id) {
                true => self.waiters.push((id, reply)),
                false => reply.send(self.find(id).and_then(|task| self.report_to_caller(&task))),
            }
        }
        Ok(())
    }

    pub(super) fn await_task(&mut self, id: TaskId, reply: &Reply<RunReport>) {
        self.adopt(id);
        let runs: Vec<_> = self.parents.iter().filter(|(_, (parent, _))| *parent == id).map(|(run, _)| *run).collect();
        runs.into_iter().for_each(|run| self.adopt(run));
        self.waiters.push((id, reply.clone()));
    }
}

fn put_off(ticket: &Ticket) -> Ticket {
    let is_in_line = matches!(ticket.state, TaskState::Queued | TaskState::WaitingUntil(_));
    Ticket { state: if is_in_line { TaskState::WaitingUntil(Timestamp::MAX) } else { ticket.state }, ..ticket.clone() }
}
