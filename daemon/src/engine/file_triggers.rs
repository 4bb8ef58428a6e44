//! File triggers. The sensor only says where to look: a file is due when it has lain still in a state that its
//! procedure has not dealt with. That one rule covers saves by rename, lost events and files that came during downtime.

use std::{
    collections::{BTreeMap, HashMap, HashSet, hash_map::Entry},
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use daylily_core::{
    files::{FilePath, Move, Stamp, is_unfinished},
    id::TaskId,
    procedure::{FilePattern, ProcedureName},
    review::Action,
    task::{Run, Task, TaskState, Trigger},
};
use daylily_executors::{sandbox::is_open_for_writing, staging::real_path};
use daylily_perception::files::{Change, FileChange};
use walkdir::WalkDir;

use super::{Engine, runs::lineage_after};
use crate::{Error, Result};

/// How soon a file that is not ready is looked at again, at the least.
const SECOND_LOOK: Duration = Duration::from_millis(250);
const MAX_CAUSES: usize = 50_000;
/// So many runs in a row, each on a file that the one before may have written, look like a loop.
const MAX_DOUBTFUL_RUNS: u8 = 5;

#[derive(Default)]
pub struct Arrivals {
    settling: BTreeMap<(ProcedureName, PathBuf), (Instant, Stamp)>,
    /// What Daylily itself last left at a path, and the procedures that led to it.
    causes: HashMap<PathBuf, (Option<Stamp>, Vec<ProcedureName>)>,
    /// The files that a direct run may have written itself, each with how many such runs in a row led to it.
    doubtful: HashMap<(ProcedureName, PathBuf), (Stamp, u8)>,
}

impl Arrivals {
    pub fn next_due(&self) -> Option<Instant> {
        self.settling.values().map(|(due, _)| *due).min()
    }

    pub fn cause_of(&self, path: &Path) -> Vec<ProcedureName> {
        let known = self.causes.get(path).or_else(|| self.causes.get(&real_path(path)));
        known.filter(|(left, _)| *left == stamp(path)).map(|(_, lineage)| lineage.clone()).unwrap_or_default()
    }
}

impl Engine {
    pub(super) fn procedures_triggered_by(&self, path: &Path) -> Vec<ProcedureName> {
        self.procedures.keys().filter(|name| self.is_triggered_by(name, path)).cloned().collect()
    }

    pub(super) fn is_triggered_by(&self, name: &ProcedureName, path: &Path) -> bool {
        self.pattern(name).is_some_and(|pattern| pattern.matches(path, &self.home.user))
    }

    fn pattern(&self, name: &ProcedureName) -> Option<&FilePattern> {
        self.procedures.get(name)?.manifest().on.file.as_ref()
    }

    fn matching_files(&self, name: &ProcedureName) -> Vec<(PathBuf, Stamp)> {
        self.pattern(name).map(|pattern| self.files_matching(pattern)).unwrap_or_default()
    }

    /// Oldest first.
    pub(super) fn files_matching(&self, pattern: &FilePattern) -> Vec<(PathBuf, Stamp)> {
        let entries =
            WalkDir::new(pattern.folder(&self.home.user)).max_depth(pattern.depth().unwrap_or(usize::MAX)).into_iter();
        let paths =
            entries.filter_entry(|entry| entry.path() != self.home.state).flatten().map(walkdir::DirEntry::into_path);
        let matching = paths.filter(|path| pattern.matches(path, &self.home.user));
        let mut files: Vec<_> = matching.filter_map(|path| stamp(&path).map(|stamp| (path, stamp))).collect();
        files.sort_by(|(a, at), (b, bt)| (at.modified, a).cmp(&(bt.modified, b)));
        files
    }

    pub(super) fn existing_files(&self, name: &ProcedureName) -> Result<Vec<FilePath>> {
        if self.procedure(name)?.manifest().on.file.is_none() {
            return Err(Error::Usage(format!("{name} has no file trigger, so there are no files to run it on")));
        }
        let tasks = self.store.latest_about::<Task>(name.as_str(), u32::MAX)?;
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
            if !taken_up.contains(path.as_path()) && !self.store.has_run_on(name, &path)? {
                files.push(path.into());
            }
        }
        Ok(files)
    }

    /// The files that are there when a trigger goes live do not set it off.
    pub(super) fn pass_over_existing_files(&mut self, name: &ProcedureName) -> Result<()> {
        Ok(self
            .matching_files(name)
            .into_iter()
            .try_for_each(|(path, stamp)| self.store.set_handled(name, &path, Some(stamp)))?)
    }

    /// The files that were dealt with stay so in their new place, and those that arrived there meanwhile are due.
    pub(super) fn follow_handled_files(&mut self, name: &ProcedureName, moved: &Move) -> Result<()> {
        for path in self.store.handled_paths(name)? {
            self.store.set_handled(name, &moved.apply(&path), self.store.handled(name, &path)?)?;
        }
        Ok(())
    }

    /// Finds what arrived while nothing was watching.
    pub(super) fn look_for_files(&mut self, name: &ProcedureName) -> Result<()> {
        let present: Vec<_> = self.matching_files(name).into_iter().map(|(path, _)| path).collect();
        // A folder with no file left may be a mount that is away, and then its files will be back.
        let known = if present.is_empty() { Vec::new() } else { self.store.handled_paths(name)? };
        self.atomically(|engine| present.iter().chain(&known).try_for_each(|path| engine.note_file(name, path)))
    }

    pub(super) fn note_files(&mut self, paths: &[&PathBuf]) -> Result<()> {
        let concerned =
            paths.iter().flat_map(|path| self.procedures_triggered_by(path).into_iter().map(move |name| (name, path)));
        let concerned: Vec<_> = concerned.collect();
        if concerned.is_empty() {
            return Ok(());
        }
        self.atomically(|engine| concerned.iter().try_for_each(|(name, path)| engine.note_file(name, path)))
    }

    fn note_file(&mut self, name: &ProcedureName, path: &Path) -> Result<()> {
        let Some(on) = self.procedures.get(name).map(|procedure| &procedure.manifest().on).filter(|_| self.is_daemon())
        else {
            return Ok(());
        };
        let folder = on.file.as_ref().map(|pattern| pattern.folder(&self.home.user)).unwrap_or_default();
        let is_away =
            !folder.is_dir() || self.senses.problems.get(&*folder.to_string_lossy()).is_some_and(|it| !it.still_senses);
        match stamp(path) {
            None if !is_away => self.store.set_handled(name, path, None)?,
            Some(now) if !is_unfinished(path) && !now.is_same_as(self.store.handled(name, path)?) => {
                self.arrivals.settling.insert((name.clone(), path.to_owned()), (Instant::now() + on.settle.0, now));
            }
            _ => {}
        }
        Ok(())
    }

    /// Notes that Daylily wrote these real paths, so that they do not trigger the procedures in `causes`.
    pub(super) fn note_written<'a>(
        &mut self,
        paths: impl Iterator<Item = &'a Path>,
        causes: &[ProcedureName],
    ) -> Result<()> {
        if self.arrivals.causes.len() > MAX_CAUSES {
            self.arrivals.causes.clear();
        }
        let home = &self.home.user;
        let patterns = causes.iter().filter_map(|name| Some((name, self.pattern(name)?.clone())));
        let patterns: Vec<_> =
            patterns.map(|(name, pattern)| (name, real_path(&pattern.folder(home)), pattern)).collect();
        for path in paths {
            let left = stamp(path);
            for (name, real_folder, pattern) in &patterns {
                let named = path
                    .strip_prefix(real_folder)
                    .map_or_else(|_| path.to_owned(), |rest| pattern.folder(home).join(rest));
                if pattern.matches(&named, home) {
                    self.store.set_handled(name, &named, left)?;
                }
            }
            self.arrivals.causes.insert(path.to_owned(), (left, causes.to_vec()));
        }
        Ok(())
    }

    /// What a direct run wrote does not trigger it, and what others brought meanwhile does. A file that could be either
    /// triggers it too, but not for ever.
    pub(super) fn note_written_directly(&mut self, run: &Run) -> Result<()> {
        let traced = run.observation.as_ref().and_then(|seen| seen.written.as_ref());
        let changed = run.landed().iter().filter(|effect| effect.after.is_some()).map(|effect| &*effect.path);
        let own: HashSet<_> = match traced {
            Some(written) => written.iter().map(|path| real_path(path)).collect(),
            None => changed.chain(run.trigger.file()).map(real_path).collect(),
        };
        self.note_written(own.iter().map(PathBuf::as_path), &lineage_after(run))?;

        let (name, doubtful) = (&run.procedure, &mut self.arrivals.doubtful);
        let before = run.trigger.file().and_then(|path| doubtful.remove(&(name.clone(), path.to_owned())));
        let runs = before.map_or(1, |(_, runs)| runs.saturating_add(1));
        if doubtful.len() > MAX_CAUSES {
            doubtful.retain(|(_, path), _| path.exists());
        }
        for (path, now) in self.matching_files(name) {
            let key = (name.clone(), path);
            let is_known = self.arrivals.doubtful.get(&key).is_some_and(|(seen, _)| *seen == now);
            if is_known || now.is_same_as(self.store.handled(name, &key.1)?) {
                continue;
            }
            let real = real_path(&key.1);
            if own.contains(&real) {
                // It is a link to what the run wrote.
                self.store.set_handled(name, &key.1, Some(now))?;
            } else if traced.is_none() || real.ancestors().any(|folder| own.contains(folder)) {
                // A trace shows that a folder was moved here, but not what was in it.
                self.arrivals.doubtful.insert(key, (now, runs));
            }
        }
        Ok(())
    }

    /// Without waiting for them to lie still.
    pub(super) fn take_present_files(&mut self, name: &ProcedureName) -> Result<()> {
        let (running, mut downloads) = (HashSet::new(), Downloads::default());
        (self.matching_files(name).into_iter())
            .try_for_each(|(path, seen)| self.take_file(name.clone(), path, seen, &running, &mut downloads))
    }

    pub(super) fn take_settled_files(&mut self) -> Result<()> {
        let now = Instant::now();
        let mut due: Vec<_> = self.arrivals.settling.extract_if(.., |_, (due, _)| *due <= now).collect();
        if due.is_empty() {
            return Ok(());
        }
        due.sort_by_key(|(_, (_, seen))| seen.modified);
        let running = self.tickets.values().filter(|ticket| ticket.state == TaskState::Running);
        let running: HashSet<_> = running.filter_map(|ticket| ticket.procedure.clone()).collect();
        let mut downloads = Downloads::default();
        let mut names: Vec<_> = due.iter().map(|((name, _), _)| name.clone()).collect();
        let mut known = HashSet::new();
        names.retain(|name| known.insert(name.clone()));
        // One procedure's failure must not take back the runs of another.
        for name in names {
            let mut files = due.extract_if(.., |((own, _), _)| *own == name);
            let taken = self.atomically(|engine| {
                files.try_for_each(|((name, path), (_, seen))| {
                    engine.take_file(name, path, seen, &running, &mut downloads)
                })
            });
            self.survive(taken);
        }
        Ok(())
    }

    fn take_file(
        &mut self,
        name: ProcedureName,
        path: PathBuf,
        seen: Stamp,
        running: &HashSet<ProcedureName>,
        downloads: &mut Downloads,
    ) -> Result<()> {
        let procedure = self.procedures.get(&name).filter(|_| self.is_triggered_by(&name, &path));
        let (Some(procedure), Some(now)) = (procedure, stamp(&path)) else { return Ok(()) };
        let (manifest, handled) = (procedure.manifest(), self.store.handled(&name, &path)?);
        // While it is off, its files wait: they are looked for when it is on again.
        if now.is_same_as(handled) || !self.is_on(procedure) {
            return Ok(());
        }
        // A run that writes in place may be the one that is changing this file.
        if now != seen
            || (manifest.writes_in_place() && running.contains(&name))
            || downloads.is_being_written(&path, now)
        {
            self.arrivals.settling.insert((name, path), (Instant::now() + manifest.on.settle.0.max(SECOND_LOOK), now));
            return Ok(());
        }
        self.store.set_handled(&name, &path, Some(now))?;
        let lineage = self.arrivals.cause_of(&path);
        if lineage.contains(&name) {
            return Ok(());
        }
        if !self.is_watched(&path) {
            self.take_file_signals(&[FileChange {
                path: path.clone(),
                change: if handled.is_some() { Change::Modified } else { Change::Created },
            }])?;
        }
        let id = self.queue_run(Run::new(name.clone(), Trigger::File { path: path.as_path().into() }, lineage))?;
        match self.arrivals.doubtful.entry((name, path)) {
            Entry::Occupied(known) if known.get().0 != now => _ = known.remove(),
            Entry::Occupied(known) if known.get().1 >= MAX_DOUBTFUL_RUNS => return self.ask_whether_it_loops(id),
            _ => {}
        }
        Ok(())
    }

    fn ask_whether_it_loops(&mut self, id: TaskId) -> Result<()> {
        let mut task: Task = self.find(id)?;
        self.advance(&mut task, TaskState::WaitingForUser, "its file may be the procedure's own output")?;
        let why = format!(
            "For {MAX_DOUBTFUL_RUNS} runs in a row, the next file came while the procedure was writing, so it may be running on its own output."
        );
        self.ask_about(&task, Action::Start(id), vec![format!("Start {id}? {}.", task.package.objective), why])
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().filter(fs::Metadata::is_file).as_ref().map(Stamp::from)
}

/// The names, up to their first dot, of the unfinished downloads in each folder that has been looked into.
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
