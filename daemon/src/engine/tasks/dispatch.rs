//! Choosing the next task to start.

use daylily_control::dispatch::{self, Origin, Ticket};
use daylily_core::{
    id::TaskId,
    procedure::ProcedureName,
    task::{Task, TaskState},
};
use jiff::Timestamp;

use super::Tasks;
use crate::Result;

impl Tasks {
    /// A command runs none of the tasks that there are so far, unless it adopts them.
    pub fn leave_earlier_to_daemon(&self) -> Result<()> {
        self.first_own_task.set(Some(self.cx.store.next_id::<Task>()?));
        Ok(())
    }

    /// Lets a command run a task from before its time. A daemon runs them all, and so keeps no list.
    pub fn adopt(&self, id: TaskId) {
        if !self.cx.is_daemon() {
            self.adopted.borrow_mut().insert(id);
        }
    }

    /// The task could not be started. It waits for the recovery, and the others go on.
    pub fn hold_up(&self, id: TaskId) {
        self.held_up.borrow_mut().insert(id);
    }

    pub fn release_held_up(&self) {
        self.held_up.take();
    }

    /// Returns whether this engine is running the task, or may start it.
    fn is_own(&self, ticket: &Ticket) -> bool {
        let procedure = || ticket.procedure.as_ref().and_then(|name| self.catalog.get(name));
        let is_wanted = matches!(ticket.origin, Origin::User | Origin::Incident | Origin::Draft)
            || procedure().is_none_or(|procedure| self.catalog.is_on(&procedure));
        let may_start = self.cx.is_daemon()
            || Some(ticket.task) >= self.first_own_task.get()
            || self.adopted.borrow().contains(&ticket.task);
        ticket.state == TaskState::Running || (is_wanted && may_start)
    }

    /// `load` gives the machine's load in percent, and is asked only if heavy work waits.
    pub fn next_to_start(&self, load: impl Fn() -> f64) -> Option<TaskId> {
        let (config, tickets) = (&self.cx.host().config, self.tickets.borrow());
        let writes = |name: &ProcedureName| {
            let Some(procedure) = self.catalog.get(name) else { return Vec::new() };
            let paths = procedure.manifest().grants.write.iter().chain(&procedure.manifest().keep);
            paths.map(|path| path.resolve(&self.cx.home.user)).collect()
        };
        let is_heavy = |name: &ProcedureName| self.catalog.get(name).is_some_and(|it| it.manifest().heavy);
        let weighs = |ticket: &Ticket| {
            let needs_model = ticket.origin == Origin::Draft && config.has_writer();
            let is_heavy_run = !matches!(ticket.origin, Origin::Incident | Origin::Draft)
                && ticket.procedure.as_ref().is_some_and(is_heavy);
            (needs_model || is_heavy_run) && load() >= 100.0 * config.work.busy_load
        };
        // One that is held up keeps its place, so that the later runs of its procedure stay behind it.
        let held: Vec<_> = self.held_up.borrow().iter().filter_map(|id| tickets.get(id)).map(put_off).collect();
        let own = tickets.values().filter(|ticket| self.is_own(ticket));
        let own: Vec<_> = own.map(|own| held.iter().find(|it| it.task == own.task).unwrap_or(own)).collect();
        dispatch::next(&own, writes, weighs, self.cx.now())
    }

    pub fn next_dispatch(&self, now: Timestamp) -> Option<Timestamp> {
        let due = |ticket: &Ticket| match ticket.state {
            TaskState::WaitingUntil(time) if time > now && self.is_own(ticket) => Some(time),
            _ => None,
        };
        self.with_tickets(|tickets| tickets.filter_map(due).min())
    }
}

fn put_off(ticket: &Ticket) -> Ticket {
    let is_in_line = matches!(ticket.state, TaskState::Queued | TaskState::WaitingUntil(_));
    Ticket { state: if is_in_line { TaskState::WaitingUntil(Timestamp::MAX) } else { ticket.state }, ..ticket.clone() }
}
