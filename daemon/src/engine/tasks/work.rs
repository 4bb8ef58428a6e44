//! Getting at the work in a task.

use daylily_core::{
    delegated::DelegatedTask,
    procedure::ProcedureName,
    task::{Run, Task, Work},
};

use crate::{Error, Result, error::refuse};

pub fn delegated_of(task: &mut Task) -> Result<&mut DelegatedTask> {
    match &mut task.work {
        Work::Delegated(delegated) => Ok(delegated),
        _ => refuse!("{} is not a task that the coordinator delegated", task.id),
    }
}

/// Returns the lineage of whatever this run causes.
pub fn lineage_after(run: &Run) -> Vec<ProcedureName> {
    run.lineage.iter().chain([&run.procedure]).cloned().collect()
}

pub fn run_of(task: &mut Task) -> Result<&mut Run> {
    let id = task.id;
    task.run_mut().ok_or_else(|| Error::Refused(format!("{id} is not a procedure's run")))
}
