//! `forget`: finding the tasks that hold something, and seeing the forgetting through.

use std::{
    collections::{BTreeSet, HashSet},
    fs::File,
    path::{Path, PathBuf},
};

use daylily_core::{
    delegated::{Draft, Purpose},
    files::{BlobId, Blobs, Effect, Entry},
    id::{Id, IncidentId, TaskId},
    incident::Incident,
    task::{Task, Work},
    words::list,
};
use daylily_executors::{Context, staging::real_path};
use daylily_store::{Fact, FactKind, Table, named_in};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use walkdir::WalkDir;

use super::{
    Maintenance,
    damage::StoreFiles,
    traces::{LEAST_TELLING_BYTES, Traces},
};
use crate::{
    Result,
    api::{Forgettable, Forgotten, Progress},
    error::refuse,
    reply::Reply,
};

/// Of a larger file, only whole copies are recognised.
const MAX_QUOTED_BYTES: u64 = 1 << 20;
const MAX_QUOTED_LINES: usize = 200_000;

/// Rows are deleted, and their bytes may still be on the disk. It outlasts a crash.
#[derive(Serialize, Deserialize)]
pub(super) struct ScrubDue;

impl Fact for ScrubDue {
    const KIND: FactKind = FactKind::ScrubDue;
}

impl Maintenance {
    pub fn preview_forgetting(&self, what: &Forgettable) -> Result<Forgotten> {
        self.cx.store.begin()?;
        let forgotten = self.forget_records(what);
        self.cx.store.roll_back()?;
        self.cx.reload().and(forgotten)
    }

    pub fn queue_forgetting(&self, what: Forgettable, reply: &Reply<Forgotten>) -> Result<()> {
        if !self.workers.pool().is_idle() {
            // A refusal should not have to wait.
            self.preview_forgetting(&what)?;
            reply.show(Progress::Step("waiting for the work that is running to end".into()));
        }
        self.forgettings.borrow_mut().push((what, reply.clone()));
        Ok(())
    }

    /// No worker is running.
    pub(super) fn forget_what_waits(&self) {
        for (what, reply) in self.forgettings.take() {
            if !reply.is_abandoned() {
                reply.send(self.forget(&what));
            }
        }
    }

    fn forget(&self, what: &Forgettable) -> Result<Forgotten> {
        let paths = self.paths_of(what)?;
        let overlaps = |root: &Path| paths.iter().any(|path| path.starts_with(root) || root.starts_with(path));
        let (forgotten, roots) = self.cx.atomically(|| {
            self.cx.store.set_fact("", &ScrubDue)?;
            Ok((self.forget_records(what)?, self.cx.store.drop_file_memory(overlaps)?))
        })?;
        self.preferences.invalidate();
        if roots > 0 && self.cx.is_daemon() {
            self.cx.note_fault(self.sensing.arm_sensors());
        }
        self.scrub().map_err(|error| {
            error.leading_to("it is forgotten, but its bytes stay on the disk until the next night")
        })?;
        Ok(forgotten)
    }

    pub(super) fn scrub(&self) -> Result<()> {
        self.sweep_blobs(&self.retained()?)?;
        self.cx.store.scrub()?;
        Ok(self.cx.store.clear_fact::<ScrubDue>("")?)
    }

    /// Returns the path as it was named, and with its links resolved.
    fn paths_of(&self, what: &Forgettable) -> Result<Vec<PathBuf>> {
        let Forgettable::Path(path) = what else { return Ok(Vec::new()) };
        let paths = BTreeSet::from([path.components().collect(), real_path(path)]);
        if paths.iter().any(|path: &PathBuf| self.cx.home.user.starts_with(path)) {
            refuse!(
                "all that Daylily knows is in {path}; to start from nothing, delete {}",
                self.cx.home.state.display()
            );
        }
        Ok(paths.into_iter().collect())
    }

    fn forget_records(&self, what: &Forgettable) -> Result<Forgotten> {
        let (paths, mut traces, mut forgotten) = (self.paths_of(what)?, Traces::default(), Forgotten::default());
        paths.iter().for_each(|path| traces.add_path(path, &self.cx.home.user));
        traces.tasks = match what {
            Forgettable::Task(id) => [self.cx.find::<Task>(*id)?.id].into(),
            Forgettable::Path(_) => {
                traces.contents = self.contents_at(&paths, &traces)?;
                self.tasks_that_hold(&paths, &traces)?
            }
        };
        self.add_runs_and_quotes(&mut traces)?;
        let incidents = self.incidents_that_hold(&traces)?;
        traces.tasks.extend(self.work_on(&incidents)?);
        traces.parents = self.parents_of(&traces)?;
        self.refuse_open_work(&traces)?;
        self.erase(&traces, &incidents, &mut forgotten)?;
        for path in &paths {
            self.erase_file(path, &traces, &mut forgotten)?;
        }
        forgotten.remains = self.remains(&paths, &traces)?;
        Ok(forgotten)
    }

    /// Returns what the files hold now, and what they held whenever a run saw them.
    fn contents_at(&self, paths: &[PathBuf], traces: &Traces) -> Result<HashSet<BlobId>> {
        let is_there = |path: &Path| paths.iter().any(|forgotten| path.starts_with(forgotten));
        let of_effects = |effects: &[Effect]| -> Vec<BlobId> {
            effects.iter().filter(|it| is_there(&it.path)).flat_map(Effect::entries).filter_map(Entry::blob).collect()
        };
        let mut contents = HashSet::new();
        for task in self.tasks_in(Table::Tasks, |json| traces.has_path(json))? {
            let task: Task = self.cx.find(task)?;
            let seen = task.run().and_then(|run| run.observation.as_ref()).map(|seen| &seen.effects[..]);
            let steps =
                task.delegated().into_iter().flat_map(|delegated| &delegated.steps).map(|step| &step.effects[..]);
            contents.extend(steps.chain(seen).chain(task.run().map(|run| run.landed())).flat_map(of_effects));
        }
        for task in self.tasks_in(Table::Cases, |json| traces.has_path(json))? {
            let entries = self.cx.store.case(task)?.into_iter().flat_map(|case| case.snapshot.entries);
            contents.extend(entries.filter(|(path, _)| is_there(path)).filter_map(|(_, entry)| entry.blob()));
        }
        let sizes = self.cx.blobs.sizes().trying("list the store's blobs")?;
        let files = paths.iter().flat_map(WalkDir::new).flatten();
        let alike = files.filter(|file| file.metadata().is_ok_and(|it| it.is_file() && sizes.contains(&it.len())));
        contents.extend(alike.filter_map(|file| File::open(file.path()).and_then(BlobId::of_stream).ok()));
        contents.retain(|id| self.cx.blobs.size_of(*id).is_some_and(|size| size >= LEAST_TELLING_BYTES as u64));
        Ok(contents)
    }

    /// Returns the tasks that name it or keep its content, and those that were let read it and printed a line of it.
    fn tasks_that_hold(&self, paths: &[PathBuf], traces: &Traces) -> Result<BTreeSet<TaskId>> {
        let small = traces.contents.iter().filter(|id| self.cx.blobs.size_of(**id) <= Some(MAX_QUOTED_BYTES));
        let lines = small.filter_map(|id| self.cx.blobs.get(*id).ok()).flat_map(|bytes| {
            let text = String::from_utf8_lossy(&bytes);
            // Files of one sort share their first line.
            let heading = usize::from(text.lines().nth(1).is_some());
            text.lines().skip(heading).map(|line| line.trim().to_owned()).collect::<Vec<_>>()
        });
        let lines: HashSet<_> = lines.filter(|line| line.len() >= LEAST_TELLING_BYTES).take(MAX_QUOTED_LINES).collect();
        let has_printed = |task: Task| {
            let grants = &task.package.contract.grants;
            let mut granted = grants.read.iter().chain(&grants.write).map(|grant| grant.resolve(&self.cx.home.user));
            let seen = task.run().and_then(|run| run.observation.as_ref());
            let mut printed = seen.into_iter().flat_map(|seen| seen.stdout.lines().chain(seen.stderr.lines()));
            granted.any(|grant| paths.iter().any(|path| path.starts_with(&grant)))
                && printed.any(|line| lines.contains(line.trim()))
        };
        self.tasks_in(Table::Tasks, |json| {
            traces.has_path_or_content(json) || (!lines.is_empty() && serde_json::from_str(json).is_ok_and(has_printed))
        })
    }

    pub(super) fn tasks_in(&self, table: Table, is_wanted: impl FnMut(&str) -> bool) -> Result<BTreeSet<TaskId>> {
        Ok(self.cx.store.rows_where(table, is_wanted)?.into_iter().map(|row| TaskId::from_number(row as u32)).collect())
    }

    /// A delegated task's runs go with it.
    fn add_runs_and_quotes(&self, traces: &mut Traces) -> Result<()> {
        for id in traces.tasks.clone() {
            let task: Task = self.cx.find(id)?;
            traces.tasks.extend(runs_of(&task));
        }
        for id in traces.tasks.clone() {
            traces.add_quotes_of(&self.cx.find(id)?);
        }
        for id in &self.tasks_in(Table::Tasks, |json| traces.is_said_in(json))? - &traces.tasks {
            traces.drop_quotes_of(&self.cx.find(id)?);
        }
        Ok(())
    }

    fn parents_of(&self, traces: &Traces) -> Result<BTreeSet<TaskId>> {
        let is_parent = |task: Task| traces.has_task_among(runs_of(&task));
        let parents =
            self.tasks_in(Table::Tasks, |json| traces.has_task_among(named_in(json)) && reads_as(json, is_parent))?;
        Ok(&parents - &traces.tasks)
    }

    fn incidents_that_hold(&self, traces: &Traces) -> Result<BTreeSet<IncidentId>> {
        let holds = |json: &str| {
            traces.has_path_or_content(json)
                || reads_as(json, |it: Incident| {
                    let work = it.investigation.as_ref().map(|last| last.task).into_iter().chain(it.model_repair);
                    traces.has_task_among(work.chain(it.missed.iter().copied()))
                        || (it.procedure.is_some() && traces.shows_in(json))
                        || it.evidence.iter().chain(it.latest_signals()).any(|signal| traces.shows_in_signal(signal))
                })
        };
        let rows = self.cx.store.rows_where(Table::Incidents, holds)?;
        Ok(rows.into_iter().map(|row| IncidentId::from_number(row as u32)).collect())
    }

    /// What was found out about an incident quotes its evidence.
    fn work_on(&self, incidents: &BTreeSet<IncidentId>) -> Result<BTreeSet<TaskId>> {
        let is_on_one = |task: Task| match task.work {
            Work::Investigate { incident, .. } | Work::Draft(Draft { purpose: Purpose::Repair(incident), .. }) => {
                incidents.contains(&incident)
            }
            _ => false,
        };
        self.tasks_in(Table::Tasks, |json| {
            named_in(json).any(|id| incidents.contains(&id)) && serde_json::from_str(json).is_ok_and(is_on_one)
        })
    }

    fn refuse_open_work(&self, traces: &Traces) -> Result<()> {
        let depends = |task: &Task| traces.has_task_among(runs_of(task).chain([task.id]));
        let open: Vec<_> = self.cx.store.open_records::<Task>()?.into_iter().filter(depends).collect();
        let Some(first) = open.first() else { return Ok(()) };
        refuse!(
            "nothing was forgotten, because open work holds it: {}. Let that end, or end it with `daylily task cancel {}`",
            list(open.iter().map(|task| format!("{} is {}", task.id, task.state))),
            first.id
        )
    }

    /// Returns what is the user's own to change.
    fn remains(&self, paths: &[PathBuf], traces: &Traces) -> Result<Vec<String>> {
        let mut remains = Vec::new();
        for (table, remark) in [
            (Table::Procedures, "A version of a procedure holds it; `daylily remove NAME` drops them all."),
            (Table::Proposals, "A proposal's files hold it; reject that, and forget again."),
            (Table::PreferenceVersions, "preferences.md names it, now or in its history."),
            (Table::Facts, "A preference, a note of today or an imported cron job names it."),
        ] {
            if !self.cx.store.rows_where(table, |json| traces.has_path_or_content(json))?.is_empty() {
                remains.push(remark.to_owned());
            }
        }
        let config = &self.cx.host().config;
        let mut roots = config.watch.iter().map(|watch| watch.path.resolve(&self.cx.home.user));
        if roots
            .any(|root| paths.iter().any(|path| path.exists() && (path.starts_with(&root) || root.starts_with(path))))
        {
            remains.push(
                "It is in a watched folder, so the sensor notes its name again unless `ignore` covers it.".to_owned(),
            );
        }
        let set_aside = StoreFiles::of(&self.cx.home).set_aside_folder();
        remains
            .extend(set_aside.exists().then(|| format!("The old stores in {} are not touched.", set_aside.display())));
        Ok(remains)
    }
}

fn runs_of(task: &Task) -> impl Iterator<Item = TaskId> {
    task.delegated().into_iter().flat_map(|delegated| &delegated.steps).filter_map(|step| step.run)
}

/// Returns whether a row is a record of this type that is wanted.
pub(super) fn reads_as<R: DeserializeOwned>(json: &str, is_wanted: impl FnOnce(R) -> bool) -> bool {
    serde_json::from_str(json).is_ok_and(is_wanted)
}
