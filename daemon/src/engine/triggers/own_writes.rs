//! Keeping a procedure from being triggered by the files that it wrote itself.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use daylily_control::loops::MAX_DOUBTFUL_RUNS;
use daylily_core::{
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
                if pattern.matches(&named, home) && !self.owed.borrow().contains(&((*name).clone(), named.clone())) {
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

        let (name, mut unsure) = (&run.procedure, Vec::new());
        for (path, now) in self.matching_files(name) {
            if now.is_same_as(self.cx.store.handled(name, &path)?) {
                continue;
            }
            let real = real_path(&path);
            if own.contains(&real) {
                // It is a link to what the run wrote.
                self.cx.store.set_handled(name, &path, Some(now))?;
            } else if traced.is_none() || real.ancestors().any(|folder| own.contains(folder)) {
                // A trace shows that a folder was moved here, but not what was in it.
                unsure.push((path, now));
            }
        }
        let mut doubtful = self.doubtful.borrow_mut();
        doubtful.thin_out(Path::exists);
        doubtful.note_run(name, run.trigger.file(), unsure);
        Ok(())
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
