//! Files that come to a procedure's folder and trigger nothing. One of them may be its input under a new name.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use daylily_core::procedure::{FilePattern, ProcedureName};
use daylily_executors::{sandbox::is_open_for_writing, staging::changed_at};
use jiff::Timestamp;

use super::Triggers;
use crate::{Result, engine::sensing::stamp};

/// A file that is written under one name and then renamed gets at least this long.
const LEAST_SETTLE: Duration = Duration::from_millis(500);
/// Of a flood of files, only so many are looked into.
const MAX_WAITING: usize = 50;

impl Triggers {
    pub(super) fn note_unmatched(&self, paths: &[&PathBuf]) {
        let mut waiting = self.unmatched.borrow_mut();
        for procedure in self.catalog.all().iter().filter(|it| self.cx.is_daemon() && self.catalog.is_on(it)) {
            let on = &procedure.manifest().on;
            let is_beside =
                |path: &&&PathBuf| on.file.as_ref().is_some_and(|it| it.is_within_reach(path, &self.cx.home.user));
            for path in paths.iter().filter(is_beside) {
                let key = (procedure.name.clone(), (*path).clone());
                if (waiting.len() < MAX_WAITING || waiting.contains_key(&key)) && self.is_unclaimed(path) {
                    waiting.insert(key, Instant::now() + on.settle.0.max(LEAST_SETTLE));
                }
            }
        }
    }

    /// Finds those that came since the procedure's last good run, while nothing was watching.
    pub(super) fn look_for_unmatched(&self, name: &ProcedureName) -> Result<()> {
        let Some(pattern) = self.pattern(name) else { return Ok(()) };
        let Some(last) = self.cx.store.good_case_summaries(name, 1)?.pop() else { return Ok(()) };
        let since = last.taken_at.unwrap_or(last.recorded_at);
        let files = std::fs::read_dir(pattern.folder(&self.cx.home.user)).into_iter().flatten().flatten();
        let newer: Vec<_> = files.map(|file| file.path()).filter(|path| came_at(path) > Some(since)).collect();
        if !newer.is_empty() {
            self.note_unmatched(&newer.iter().collect::<Vec<_>>());
        }
        Ok(())
    }

    /// No procedure takes it, and none has written it.
    fn is_unclaimed(&self, path: &Path) -> bool {
        self.procedures_triggered_by(path).is_empty() && stamp(path).is_some() && self.sensing.cause_of(path).is_empty()
    }

    pub(super) fn take_unmatched(&self) -> Result<()> {
        let now = Instant::now();
        let due: Vec<_> = self.unmatched.borrow_mut().extract_if(.., |_, due| *due <= now).collect();
        let mut files = BTreeMap::<_, Vec<_>>::new();
        // Closing a file that is still being written reports it again.
        for ((name, path), _) in
            due.into_iter().filter(|((_, path), _)| self.is_unclaimed(path) && !is_open_for_writing(path))
        {
            files.entry(name).or_default().push(path);
        }
        files.into_iter().try_for_each(|(name, mut files)| {
            files.sort_by_cached_key(|path| came_at(path));
            self.proposals.consider_unmatched(&name, files)
        })
    }

    /// A wider pattern has gone live for a file that came at `since`. That and the later ones are due, and no older one.
    pub fn take_files_since(&self, name: &ProcedureName, old: Option<&FilePattern>, since: Timestamp) -> Result<()> {
        for (path, stamp) in self.matching_files(name) {
            if old.is_none_or(|old| !old.matches(&path, &self.cx.home.user)) && came_at(&path) < Some(since) {
                self.cx.store.set_handled(name, &path, Some(stamp))?;
            }
        }
        self.take_present_files(name)
    }
}

/// A download may keep the server's time of modification, but it cannot set its change time.
fn came_at(path: &Path) -> Option<Timestamp> {
    path.metadata().ok().as_ref().map(changed_at)
}
