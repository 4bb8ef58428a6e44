//! Which changes of a task's state are possible.

use daylily_core::{
    id::TaskId,
    task::{Task, TaskState},
};
use jiff::Timestamp;

#[derive(Debug, thiserror::Error)]
#[error("{task} is {from}, so it cannot become {to}")]
pub struct Impossible {
    task: TaskId,
    from: TaskState,
    to: TaskState,
}

/// Moves a task on and notes why. Nothing runs twice at once, and nothing that is over starts again.
pub fn advance(task: &mut Task, to: TaskState, now: Timestamp, why: &str) -> Result<(), Impossible> {
    use TaskState::*;
    let is_possible = matches!(
        (task.state, to),
        (Queued | WaitingUntil(_) | WaitingForUser, Running | Cancelled)
            | (Queued, WaitingUntil(_))
            | (WaitingForUser, Failed)
            | (Queued | WaitingUntil(_), WaitingForUser | Paused)
            | (WaitingForUser | Paused, Queued | Cancelled)
            | (Running, Queued | WaitingUntil(_) | WaitingForUser | Paused | Done | Failed | Cancelled)
    );
    if !is_possible {
        return Err(Impossible { task: task.id, from: task.state, to });
    }
    task.enter(to, now, why);
    Ok(())
}

/// The one way back for a task that is over: the user follows it up, or rewinds it.
pub fn reopen(task: &mut Task, to: TaskState, now: Timestamp, why: &str) -> Result<(), Impossible> {
    if task.state == TaskState::Running || !matches!(to, TaskState::Queued | TaskState::Paused) {
        return Err(Impossible { task: task.id, from: task.state, to });
    }
    task.enter(to, now, why);
    Ok(())
}
