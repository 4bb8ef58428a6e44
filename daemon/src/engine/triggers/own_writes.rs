//! Keeping a procedure from being triggered by the files that it wrote itself.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use daylily_control::loops::MAX_DOUBTFUL_RUNS;
use daylily_core::{
    id::TaskId,
    procedure::{Procedure, ProcedureName},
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
    /// What its run writes is known only at the end, so it counts as writing until what this returns is dropped.
    pub fn note_writer(&self, procedure: &Procedure) -> Arc<Procedure> {
        let (writer, mut writers) = (Arc::new(procedure.clone()), self.writers.borrow_mut());
        writers.retain(|it| it.strong_count() > 0);
        writers.push(Arc::downgrade(&writer));
        writer
    }

    pub(super) fn writers(&self) -> impl Iterator<Item = Arc<Procedure>> {
        self.writers.borrow().clone().into_iter().filter_map(|writer| writer.upgrade())
    }

    /// Returns whether the end of its run may show this file to be its work.
    pub(super) fn may_write(&self, writer: &Procedure, path: &Path) -> bool {
        let (manifest, real) = (writer.manifest(), real_path(path));
        let mut granted = manifest.grants.write.iter().chain(&manifest.keep);
        self.is_triggered_by(&writer.name, path)
            || granted.any(|grant| real.starts_with(real_path(&grant.resolve(&self.cx.home.user))))
    }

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
                if pattern.matches(&named, home) && self.owed_run(name, &named)?.is_none() {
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
            if own.contains(&real) && self.owed_run(name, &path)?.is_none() {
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
