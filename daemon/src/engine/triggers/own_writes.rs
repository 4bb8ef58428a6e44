//! Keeping a procedure from being triggered by the files that it wrote itself.

use std::{
    collections::{HashSet, hash_map::Entry},
    path::{Path, PathBuf},
};

use daylily_core::{
    files::Stamp,
    id::TaskId,
    procedure::ProcedureName,
    review::Action,
    task::{Run, Task, TaskState},
};
use daylily_executors::staging::real_path;

use super::Triggers;
use crate::{
    Result,
    engine::{sensing::stamp, tasks::lineage_after},
};

const MAX_DOUBTFUL_FILES: usize = 50_000;
/// So many runs in a row, each on a file that the one before may have written, look like a loop.
const MAX_DOUBTFUL_RUNS: u8 = 5;

impl Triggers {
    /// Notes that Daylily wrote these real paths, so that they do not trigger the procedures in `causes`.
    pub fn note_written<'a>(&self, paths: impl Iterator<Item = &'a Path>, causes: &[ProcedureName]) -> Result<()> {
        let home = &self.cx.home.user;
        let patterns = causes.iter().filter_map(|name| Some((name, self.pattern(name)?)));
        let patterns: Vec<_> =
            patterns.map(|(name, pattern)| (name, real_path(&pattern.folder(home)), pattern)).collect();
        let written: Vec<_> = paths.map(|path| (path.to_owned(), stamp(path))).collect();
        for (path, left) in &written {
            for (name, real_folder, pattern) in &patterns {
                let named = path
                    .strip_prefix(real_folder)
                    .map_or_else(|_| path.to_owned(), |rest| pattern.folder(home).join(rest));
                if pattern.matches(&named, home) {
                    self.cx.store.set_handled(name, &named, *left)?;
                }
            }
        }
        self.sensing.note_causes(written, causes);
        Ok(())
    }

    /// What a direct run wrote does not trigger it, and what others brought meanwhile does. A file that could be either
    /// triggers it too, but not for ever.
    pub fn note_written_directly(&self, run: &Run) -> Result<()> {
        let traced = run.observation.as_ref().and_then(|seen| seen.written.as_ref());
        let changed = run.landed().iter().filter(|effect| effect.after.is_some()).map(|effect| &*effect.path);
        let own: HashSet<_> = match traced {
            Some(written) => written.iter().map(|path| real_path(path)).collect(),
            None => changed.chain(run.trigger.file()).map(real_path).collect(),
        };
        self.note_written(own.iter().map(PathBuf::as_path), &lineage_after(run))?;

        let (name, files) = (&run.procedure, self.matching_files(&run.procedure));
        let mut doubtful = self.doubtful.borrow_mut();
        let before = run.trigger.file().and_then(|path| doubtful.remove(&(name.clone(), path.to_owned())));
        let runs = before.map_or(1, |(_, runs)| runs.saturating_add(1));
        if doubtful.len() > MAX_DOUBTFUL_FILES {
            doubtful.retain(|(_, path), _| path.exists());
        }
        for (path, now) in files {
            let key = (name.clone(), path);
            let is_known = doubtful.get(&key).is_some_and(|(seen, _)| *seen == now);
            if is_known || now.is_same_as(self.cx.store.handled(name, &key.1)?) {
                continue;
            }
            let real = real_path(&key.1);
            if own.contains(&real) {
                // It is a link to what the run wrote.
                self.cx.store.set_handled(name, &key.1, Some(now))?;
            } else if traced.is_none() || real.ancestors().any(|folder| own.contains(folder)) {
                // A trace shows that a folder was moved here, but not what was in it.
                doubtful.insert(key, (now, runs));
            }
        }
        Ok(())
    }

    pub(super) fn may_be_looping(&self, name: ProcedureName, path: PathBuf, now: Stamp) -> bool {
        match self.doubtful.borrow_mut().entry((name, path)) {
            Entry::Occupied(known) if known.get().0 != now => {
                known.remove();
                false
            }
            Entry::Occupied(known) => known.get().1 >= MAX_DOUBTFUL_RUNS,
            Entry::Vacant(_) => false,
        }
    }

    pub(super) fn ask_whether_it_loops(&self, id: TaskId) -> Result<()> {
        let mut task: Task = self.cx.find(id)?;
        self.tasks.advance(&mut task, TaskState::WaitingForUser, "its file may be the procedure's own output")?;
        let why = format!(
            "For {MAX_DOUBTFUL_RUNS} runs in a row, the next file came while the procedure was writing, so it may be running on its own output."
        );
        self.tasks.ask_about(&task, Action::Start(id), vec![format!("Start {id}? {}.", task.package.objective), why])
    }
}
