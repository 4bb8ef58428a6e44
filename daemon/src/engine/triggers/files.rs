//! File triggers. The sensor only says where to look: a file is due when it has lain still in a state that its
//! procedure has not dealt with. That one rule covers saves by rename, lost events and files that came during downtime.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use daylily_core::{
    files::{FilePath, Move, Stamp, is_unfinished},
    procedure::{FilePattern, Procedure, ProcedureName},
    task::{Run, Task, TaskState, Trigger},
};
use daylily_executors::sandbox::is_open_for_writing;
use daylily_perception::files::{Change, FileChange};
use walkdir::WalkDir;

use super::Triggers;
use crate::{Error, Result, engine::sensing::stamp};

/// This is how soon a file that is not ready is looked at again, at the least.
const SECOND_LOOK: Duration = Duration::from_millis(250);

/// A change that its procedure has not dealt with.
pub(super) struct Settling {
    /// At this time the file counts as having lain still.
    due: Instant,
    /// It must then still be in this state.
    seen: Stamp,
    /// If someone else made it, the file gets a run even if the procedure writes to it meanwhile. That run has this lineage.
    owed: Option<Vec<ProcedureName>>,
}

impl Triggers {
    pub(super) fn procedures_triggered_by(&self, path: &Path) -> Vec<ProcedureName> {
        let triggered = self.catalog.all().into_iter().filter(|procedure| self.matches(procedure, path));
        triggered.map(|procedure| procedure.name.clone()).collect()
    }

    pub fn is_triggered_by(&self, name: &ProcedureName, path: &Path) -> bool {
        self.catalog.get(name).is_some_and(|procedure| self.matches(&procedure, path))
    }

    fn matches(&self, procedure: &Procedure, path: &Path) -> bool {
        procedure.manifest().on.file.as_ref().is_some_and(|pattern| pattern.matches(path, &self.cx.home.user))
    }

    pub(super) fn pattern(&self, name: &ProcedureName) -> Option<FilePattern> {
        self.catalog.get(name)?.manifest().on.file.clone()
    }

    pub(super) fn matching_files(&self, name: &ProcedureName) -> Vec<(PathBuf, Stamp)> {
        self.pattern(name).map(|pattern| self.files_matching(&pattern)).unwrap_or_default()
    }

    /// The oldest comes first.
    pub fn files_matching(&self, pattern: &FilePattern) -> Vec<(PathBuf, Stamp)> {
        let entries = WalkDir::new(pattern.folder(&self.cx.home.user))
            .max_depth(pattern.depth().unwrap_or(usize::MAX))
            .into_iter();
        let paths = entries
            .filter_entry(|entry| entry.path() != self.cx.home.state)
            .flatten()
            .map(walkdir::DirEntry::into_path);
        let matching = paths.filter(|path| pattern.matches(path, &self.cx.home.user));
        let mut files: Vec<_> = matching.filter_map(|path| stamp(&path).map(|stamp| (path, stamp))).collect();
        files.sort_by(|(a, at), (b, bt)| (at.modified, a).cmp(&(bt.modified, b)));
        files
    }

    pub fn existing_files(&self, name: &ProcedureName) -> Result<Vec<FilePath>> {
        if self.catalog.procedure(name)?.manifest().on.file.is_none() {
            return Err(Error::Usage(format!("{name} has no file trigger, so there are no files to run it on")));
        }
        let tasks = self.cx.store.latest_about::<Task>(name.as_str(), u32::MAX)?;
        let taken_up = tasks
            .iter()
            .filter(|task| !matches!(task.state, TaskState::Failed | TaskState::Cancelled))
            .filter_map(Task::run);
        let taken_up: HashSet<_> = taken_up
            .filter(|run| run.files != daylily_core::task::Files::Undone)
            .filter_map(|run| run.trigger.file())
            .collect();
        let mut files = Vec::new();
        for (path, _) in self.matching_files(name) {
            if !taken_up.contains(path.as_path()) && !self.cx.store.has_run_on(name, &path)? {
                files.push(path.into());
            }
        }
        Ok(files)
    }

    /// The files that are there when a trigger goes live do not set it off.
    pub fn pass_over_existing_files(&self, name: &ProcedureName) -> Result<()> {
        Ok(self
            .matching_files(name)
            .into_iter()
            .try_for_each(|(path, stamp)| self.cx.store.set_handled(name, &path, Some(stamp)))?)
    }

    /// The files that were dealt with stay so in their new place, and those that arrived there meanwhile are due.
    pub fn follow_handled_files(&self, name: &ProcedureName, moved: &Move) -> Result<()> {
        for path in self.cx.store.handled_paths(name)? {
            self.cx.store.set_handled(name, &moved.apply(&path), self.cx.store.handled(name, &path)?)?;
        }
        Ok(())
    }

    /// Finds what arrived while nothing was watching.
    pub(super) fn look_for_files(&self, name: &ProcedureName) -> Result<()> {
        let present: Vec<_> = self.matching_files(name).into_iter().map(|(path, _)| path).collect();
        // A folder with no file left may be a mount that is away, and then its files will be back.
        if present.is_empty() {
            return Ok(());
        }
        let paths: BTreeSet<_> = present.into_iter().chain(self.cx.store.handled_paths(name)?).collect();
        self.cx.atomically(|| paths.iter().try_for_each(|path| self.note_file(name, path)))
    }

    pub fn note_files(&self, paths: &[&PathBuf]) -> Result<()> {
        self.note_unmatched(paths);
        let concerned =
            paths.iter().flat_map(|path| self.procedures_triggered_by(path).into_iter().map(move |name| (name, path)));
        let concerned: Vec<_> = concerned.collect();
        if concerned.is_empty() {
            return Ok(());
        }
        self.cx.atomically(|| concerned.iter().try_for_each(|(name, path)| self.note_file(name, path)))
    }

    /// Returns the lineage of the run that the file is owed for someone else's change.
    pub(super) fn owed_run(&self, name: &ProcedureName, path: &Path) -> Result<Option<Vec<ProcedureName>>> {
        match self.settling.borrow().get(&(name.clone(), path.to_owned())) {
            Some(Settling { seen, owed: Some(lineage), .. })
                if !seen.is_same_as(self.cx.store.handled(name, path)?) =>
            {
                Ok(Some(lineage.clone()))
            }
            _ => Ok(None),
        }
    }

    fn note_file(&self, name: &ProcedureName, path: &Path) -> Result<()> {
        let Some(procedure) = self.catalog.get(name).filter(|_| self.cx.is_daemon()) else { return Ok(()) };
        let on = &procedure.manifest().on;
        let folder = on.file.as_ref().map(|pattern| pattern.folder(&self.cx.home.user)).unwrap_or_default();
        let is_away = !folder.is_dir() || self.sensing.cannot_see(&folder);
        let key = (name.clone(), path.to_owned());
        match stamp(path) {
            None if is_away => {}
            None => {
                self.settling.borrow_mut().remove(&key);
                self.cx.store.set_handled(name, path, None)?;
            }
            Some(now) if !is_unfinished(path) && !now.is_same_as(self.cx.store.handled(name, path)?) => {
                let is_foreign =
                    |lineage: &Vec<_>| !lineage.contains(name) && !self.writers().any(|it| self.may_write(&it, path));
                let owed = self.owed_run(name, path)?.or_else(|| Some(self.sensing.cause_of(path)).filter(is_foreign));
                let change = Settling { due: Instant::now() + on.settle.0, seen: now, owed };
                self.settling.borrow_mut().insert(key, change);
            }
            Some(_) => _ = self.settling.borrow_mut().remove(&key),
        }
        Ok(())
    }

    /// It does not wait for them to lie still.
    pub(super) fn take_present_files(&self, name: &ProcedureName) -> Result<()> {
        let mut downloads = Downloads::default();
        self.matching_files(name).into_iter().try_for_each(|(path, seen)| {
            let change = Settling { due: Instant::now(), seen, owed: None };
            self.take_file(name.clone(), path, change, &mut downloads)
        })
    }

    /// A run is about to read its file, which may have changed since it last lay still. Returns whether the run may go
    /// on. If not, the file gets another run when it has settled.
    pub fn claim_file(&self, name: &ProcedureName, path: &Path, has_settled_meanwhile: bool) -> Result<bool> {
        let Some(now) = stamp(path).filter(|_| self.cx.is_daemon() && self.is_triggered_by(name, path)) else {
            return Ok(true);
        };
        if now.is_same_as(self.cx.store.handled(name, path)?) {
            return Ok(true);
        }
        // A file that is saved over and over would otherwise never be at rest when its turn comes.
        let may_go_on = has_settled_meanwhile && !Downloads::default().is_being_written(path, now);
        self.cx.store.set_handled(name, path, may_go_on.then_some(now))?;
        self.note_file(name, path).map(|()| may_go_on)
    }

    pub fn take_settled_files(&self) -> Result<()> {
        self.cx.note_fault(self.take_unmatched());
        let now = Instant::now();
        let mut due: Vec<_> = self.settling.borrow_mut().extract_if(.., |_, change| change.due <= now).collect();
        if due.is_empty() {
            return Ok(());
        }
        due.sort_by_key(|(_, change)| change.seen.modified);
        let mut downloads = Downloads::default();
        let mut names: Vec<_> = due.iter().map(|((name, _), _)| name.clone()).collect();
        let mut known = HashSet::new();
        names.retain(|name| known.insert(name.clone()));
        // One procedure's failure must not take back the runs of another.
        for name in names {
            let mut files = due.extract_if(.., |((own, _), _)| *own == name);
            let taken = self.cx.atomically_unsynced(|| {
                files.try_for_each(|((name, path), change)| self.take_file(name, path, change, &mut downloads))
            });
            self.cx.note_fault(taken);
        }
        Ok(())
    }

    fn take_file(&self, name: ProcedureName, path: PathBuf, change: Settling, downloads: &mut Downloads) -> Result<()> {
        let procedure = self.catalog.get(&name).filter(|_| self.is_triggered_by(&name, &path));
        let (Some(procedure), Some(now)) = (procedure, stamp(&path)) else { return Ok(()) };
        let (manifest, handled) = (procedure.manifest(), self.cx.store.handled(&name, &path)?);
        // While it is off, its files wait: they are looked for when it is on again.
        if now.is_same_as(handled) || !self.catalog.is_on(&procedure) {
            return Ok(());
        }
        // A run that writes in place may be the one that is changing this file.
        if now != change.seen
            || self.writers().any(|writer| writer.name == name)
            || downloads.is_being_written(&path, now)
        {
            let due = Instant::now() + manifest.on.settle.0.max(SECOND_LOOK);
            self.settling.borrow_mut().insert((name, path), Settling { due, seen: now, ..change });
            return Ok(());
        }
        self.cx.store.set_handled(&name, &path, Some(now))?;
        let latest = Some(self.sensing.cause_of(&path)).filter(|lineage| !lineage.contains(&name));
        let Some(lineage) = change.owed.or(latest) else { return Ok(()) };
        if manifest.sandbox && self.tasks.running().is_empty() {
            self.cx.host().expect_run();
        }
        if !self.sensing.is_watched(&path) {
            self.sensing.take_file_signals(&[FileChange {
                path: path.clone(),
                change: if handled.is_some() { Change::Modified } else { Change::Created },
            }])?;
        }
        let id =
            self.tasks.queue_run(Run::new(name.clone(), Trigger::File { path: path.as_path().into() }, lineage))?;
        let may_be_looping = self.doubtful.borrow_mut().may_be_looping(name, path, now);
        if may_be_looping { self.ask_whether_it_loops(id) } else { Ok(()) }
    }

    pub fn next_settled(&self) -> Option<Instant> {
        self.settling.borrow().values().map(|change| change.due).chain(self.unmatched.borrow().values().copied()).min()
    }

    pub fn look_for_all_files(&self) -> Result<()> {
        self.catalog
            .names()
            .iter()
            .try_for_each(|name| self.look_for_files(name).and_then(|()| self.look_for_unmatched(name)))
    }
}

/// These are the names, up to their first dot, of the unfinished downloads in each folder that has been looked into.
#[derive(Default)]
struct Downloads(HashMap<PathBuf, HashSet<OsString>>);

impl Downloads {
    /// Firefox holds the name with an empty `a.zip` while it fills `a.zip.part`, or `a.Xy12.zip.part`.
    fn is_being_written(&mut self, path: &Path, stamp: Stamp) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_prefix()) else { return false };
        let list = || {
            let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            paths
                .filter(|path| is_unfinished(path))
                .filter_map(|path| path.file_prefix().map(ToOwned::to_owned))
                .collect()
        };
        is_open_for_writing(path)
            || path.with_added_extension("aria2").exists()
            || (stamp.size == 0 && self.0.entry(folder.to_owned()).or_insert_with(list).contains(name))
    }
}
