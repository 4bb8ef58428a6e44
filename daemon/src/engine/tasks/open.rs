//! The open tasks, as they are kept in memory.

use std::collections::btree_map::Values;

use daylily_control::dispatch::Ticket;
use daylily_core::{
    delegated::StepState,
    id::TaskId,
    task::{Task, TaskState},
};

use super::Tasks;
use crate::Result;

impl Tasks {
    pub fn reload(&self) -> Result<()> {
        let open = self.cx.store.open_records::<Task>()?;
        let ticket = |task: &Task| match self.places_held.borrow().contains(&task.id) {
            true => Ticket { state: TaskState::Running, ..task.into() },
            false => task.into(),
        };
        self.tickets.replace(open.iter().map(|task| (task.id, ticket(task))).collect());
        let plans = open.iter().filter_map(|task| Some((task.id, &task.delegated()?.steps)));
        let steps = plans.flat_map(|(id, steps)| (0..).zip(steps).map(move |(place, step)| (id, place, step)));
        let running = steps.filter(|(.., step)| step.state == StepState::Running);
        self.parents.replace(running.filter_map(|(id, place, step)| Some((step.run?, (id, place)))).collect());
        Ok(())
    }

    /// Changes only the copy in memory.
    pub fn track(&self, task: &Task) {
        let mut tickets = self.tickets.borrow_mut();
        match task.state.is_over() {
            true => tickets.remove(&task.id),
            false => tickets.insert(task.id, Ticket::from(task)),
        };
    }

    /// `read` gets them oldest first, and must change no task.
    pub fn with_tickets<T>(&self, read: impl FnOnce(Values<'_, TaskId, Ticket>) -> T) -> T {
        read(self.tickets.borrow().values())
    }

    pub fn tickets_where(&self, is_wanted: impl Fn(&Ticket) -> bool) -> Vec<Ticket> {
        self.with_tickets(|tickets| tickets.filter(|ticket| is_wanted(ticket)).cloned().collect())
    }

    pub fn ticket(&self, id: TaskId) -> Option<Ticket> {
        self.tickets.borrow().get(&id).cloned()
    }

    pub fn is_open(&self, id: TaskId) -> bool {
        self.tickets.borrow().contains_key(&id)
    }

    pub fn running(&self) -> Vec<TaskId> {
        self.tickets_where(|ticket| ticket.state == TaskState::Running).iter().map(|ticket| ticket.task).collect()
    }

    /// Returns whether it will move on without the user, and without a wait.
    pub fn is_under_way(&self, id: TaskId) -> bool {
        match self.ticket(id).map(|ticket| ticket.state) {
            Some(TaskState::Queued) => !self.cx.is_halted(),
            Some(TaskState::Running) => {
                self.children_of(id).into_iter().all(|run| !self.is_open(run) || self.is_under_way(run))
            }
            _ => false,
        }
    }

    /// Returns whether a worker has it, or it waits for a run that it started.
    pub fn has_worker(&self, id: TaskId) -> bool {
        self.pool.works_on(id) || !self.children_of(id).is_empty()
    }

    /// The task counts as running in memory only, so that hours of looking for its requirements write nothing.
    pub fn hold_place(&self, task: Task) {
        self.places_held.borrow_mut().insert(task.id);
        self.track(&Task { state: TaskState::Running, ..task });
    }

    pub fn release_place(&self, id: TaskId) {
        self.places_held.borrow_mut().remove(&id);
    }

    pub fn release_unattended_places(&self) -> Result<()> {
        let released = self.places_held.borrow_mut().extract_if(|id| !self.pool.works_on(*id)).count();
        if released > 0 { self.cx.reload() } else { Ok(()) }
    }

    /// Notes that the step at `place` of `parent` waits for `run`.
    pub fn add_child(&self, run: TaskId, parent: TaskId, place: usize) {
        self.parents.borrow_mut().insert(run, (parent, place));
    }

    pub fn is_child(&self, run: TaskId) -> bool {
        self.parents.borrow().contains_key(&run)
    }

    pub(super) fn children_of(&self, id: TaskId) -> Vec<TaskId> {
        self.parents.borrow().iter().filter(|(_, (parent, _))| *parent == id).map(|(run, _)| *run).collect()
    }

    /// Returns each run that is over, with the task and the place of the step that waited for it.
    pub fn take_ended_children(&self) -> Vec<(TaskId, (TaskId, usize))> {
        self.parents.borrow_mut().extract_if(|run, _| !self.is_open(*run)).collect()
    }
}
