//! Keeping a held result and the runs that come after it from undoing each other.

use std::{collections::BTreeMap, io::Read, path::Path};

use daylily_control::suspicion::{self as rules, Write};
use daylily_core::{
    files::{BlobId, Blobs, Effect, Entry},
    run::Observation,
    task::{Files, Run, Task, TaskState},
};
use daylily_executors::staging::landing;

use super::{Landing, Runs};
use crate::{Result, engine::tasks::run_of};

impl Runs {
    /// Has a run that has ended well wait if it must land after a held one, and returns whether it does.
    /// Its result is dropped, and made again once the files are as the held one leaves them.
    pub(super) fn wait_for_turn(&self, task: &mut Task, seen: &Observation) -> Result<bool> {
        let (id, run) = (task.id, run_of(task)?);
        let Some(procedure) = self.catalog.get(&run.procedure) else { return Ok(false) };
        if !(seen.succeeded() || seen.is_unexpected()) || !rules::can_hold_back(procedure.manifest(), seen) {
            return Ok(false);
        }
        let in_the_way = self.suspects(&run.procedure)?.into_iter().find_map(|(approval, held)| {
            let is_before = |other: &&Run| held.id < id && !held.state.is_over() && !rules::replaces(run, other);
            let staged = held.run().filter(is_before)?.staged();
            let (earlier, later) = (writes(&staged, &*self.cx.blobs), writes(&seen.effects, &*self.cx.blobs));
            Some((approval.id, held.id, self.cx.host().short(rules::where_order_matters(&earlier, &later)?)))
        });
        let Some((item, held, path)) = in_the_way else { return Ok(false) };
        // The services may answer otherwise by then.
        run.answers = Some(seen.exchanges.clone()).filter(|answers| !answers.is_empty());
        (run.waits_for, run.attempt) = (Some(held), run.attempt.saturating_sub(1));
        (run.observation, run.suspicion) = (None, None);
        let (run, why) = (run.clone(), format!("it changes {path} after {held}, whose result waits for you as {item}"));
        self.cx.atomically(|| {
            self.tasks.advance(task, TaskState::WaitingForUser, &why)?;
            self.replace_earlier(id, &run)
        })?;
        Ok(true)
    }

    /// Records the landing of a held result. What it appends goes after whatever was appended meanwhile.
    pub(super) fn land_held(&self, mut task: Task, why: &str) -> Result<()> {
        let mut effects = self.staged_to_land(&task)?;
        let is_folder_there = |effect: &Effect| {
            effect.before.is_none() && effect.after.as_ref().is_some_and(Entry::is_folder) && effect.path.is_dir()
        };
        effects.retain(|effect| !is_folder_there(effect));
        let appended = effects.iter().filter(|effect| is_append(effect, &*self.cx.blobs));
        let appended: Vec<_> = appended.map(|effect| effect.path.to_path_buf()).collect();
        landing::merge_appends(&mut effects, &appended, &*self.cx.blobs);
        let mut conflicts = run_of(&mut task)?.suspicion.as_ref().map(|it| it.conflicts.clone()).unwrap_or_default();
        conflicts.extend(self.conflicts_on_disk(&task, &effects));
        conflicts.dedup();
        self.tasks.advance(&mut task, TaskState::Running, why)?;
        if conflicts.is_empty() {
            self.record_landing(&Landing::of(task.id, effects, Files::Landed))
        } else {
            self.hold(task, conflicts)
        }
    }
}

fn writes<'a>(effects: &'a [Effect], blobs: &dyn Blobs) -> BTreeMap<&'a Path, Write> {
    let of_files = effects.iter().filter(|effect| !effect.is_incidental() && !effect.entries().all(Entry::is_folder));
    of_files.map(|it| (&*it.path, if is_append(it, blobs) { Write::Append } else { Write::Other })).collect()
}

fn is_append(effect: &Effect, blobs: &dyn Blobs) -> bool {
    let Some((before, after)) = effect.before.as_ref().zip(effect.after.as_ref()) else { return false };
    let start = || BlobId::of_stream(blobs.open(after.blob()?).ok()?.take(before.size())).ok();
    before.size() < after.size() && before.blob().is_some() && start() == before.blob()
}
