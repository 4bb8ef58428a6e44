//! Taking back what a task has landed.

use daylily_core::{
    files::{Effect, Entry},
    id::TaskId,
    task::{Files, Task},
    words::list,
};
use daylily_executors::staging::landing;

use super::{Runs, landings::Landing};
use crate::{
    Result,
    api::EffectRow,
    engine::tasks::{delegated_of, run_of},
    error::refuse,
};

impl Runs {
    /// Takes back what these steps have landed.
    pub fn undo_steps(&self, mut task: Task, places: Vec<usize>) -> Result<Vec<EffectRow>> {
        let delegated = delegated_of(&mut task)?;
        let ids: Vec<_> = places.iter().map(|place| &delegated.steps[*place].declared.id).collect();
        let effects: Vec<_> = delegated
            .effects_of(|step| step.is_landed && ids.contains(&&step.declared.id))
            .iter()
            .map(Effect::reversed)
            .collect();
        self.check_undoable(&task, &effects)?;
        let rows = EffectRow::of(&effects);
        if !rows.is_empty() {
            self.land(Landing { steps: places, ..Landing::of(task.id, effects, Files::Undone) })?;
        }
        Ok(rows)
    }

    /// The period may have been shorter when the files were swept, so they are looked for too.
    fn refuse_late_undo(&self, task: &Task, effects: &[Effect]) -> Result<()> {
        let (period, id) = (self.cx.host().config.store.undo, task.id);
        let ended = task.steps.last().map_or(task.created_at, |step| step.time);
        let mut blobs = effects.iter().flat_map(Effect::entries).filter_map(Entry::blob);
        if task.state.is_over() && !effects.is_empty() && period.after(ended) < self.sensing.retention_time()? {
            refuse!(
                "{id} can no longer be undone: it ended on {}, and files are kept for {} (`undo` under [store])",
                ended.to_zoned_datetime(self.cx.zone()).date(),
                period.roughly()
            );
        } else if blobs.any(|blob| self.cx.blobs.size_of(blob).is_none()) {
            refuse!("{id} can no longer be undone: the files that it changed are no longer kept");
        }
        Ok(())
    }

    pub fn undo(&self, id: TaskId) -> Result<Vec<EffectRow>> {
        let mut task: Task = self.cx.find(id)?;
        if let Some(delegated) = task.delegated() {
            let (places, runs) =
                ((0..delegated.steps.len()).collect(), list(delegated.steps.iter().filter_map(|step| step.run)));
            match (task.state.is_over(), delegated.landed().is_empty()) {
                (false, _) => refuse!("{id} is {}; cancel it first, or rewind it", task.state),
                (_, true) if runs.is_empty() => refuse!("{id} has no change to undo"),
                (_, true) => refuse!("{id} changed no file itself; undo the runs that it started: {runs}"),
                _ => return self.undo_steps(task, places),
            }
        }
        let run = run_of(&mut task)?;
        match run.files {
            Files::Undone => refuse!("{id} is already undone"),
            Files::WrittenDirectly => refuse!("{id} wrote directly, so there is no undo"),
            Files::NotLanded => refuse!("{id} changed no file"),
            Files::Landed | Files::OnlyKept => {}
        }
        let effects: Vec<_> = run.landed().iter().map(Effect::reversed).collect();
        self.check_undoable(&task, &effects)?;
        let rows = EffectRow::of(&effects);
        self.land(Landing::of(id, effects, Files::Undone)).map(|()| rows)
    }

    fn check_undoable(&self, task: &Task, reversed: &[Effect]) -> Result<()> {
        self.refuse_late_undo(task, reversed)?;
        let conflicts = landing::conflicts(&self.policy.host_of(task), reversed);
        if !conflicts.is_empty() {
            refuse!("nothing was undone, because {}", list(conflicts));
        }
        Ok(())
    }
}
