//! The sensor against the real kernel.

mod changes;
mod load;
mod resume;
mod roots;
mod scope;

use std::{
    cell::RefCell,
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver},
    time::Duration,
};

use tempfile::TempDir;

use super::*;

/// Only a failing test waits this long.
const GIVE_UP: Duration = Duration::from_secs(60);

/// A scratch folder, and the records kept for its roots. Tests name paths relative to it.
struct Disk(TempDir, RefCell<HashMap<PathBuf, Vec<Vec<u8>>>>);

impl Disk {
    fn with(files: &[&str]) -> Self {
        let disk = Self(TempDir::new().unwrap(), RefCell::default());
        for folder in ["w", "outside", "fence"] {
            fs::create_dir(disk.path(folder)).unwrap();
        }
        files.iter().for_each(|file| disk.write(file, "first"));
        disk
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn root(&self, name: &str) -> Root {
        Root { path: self.path(name), depth: None, ignore: None, is_urgent: false }
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Makes the whole file appear at once, however slowly the test is run.
    fn put(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.write("outside/draft", text);
        self.rename("outside/draft", name);
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn watch(&self, roots: &[Root]) -> Watched<'_> {
        self.watch_excluding(roots, Vec::new())
    }

    /// The sensor blocks on each report until the test takes it.
    fn watch_excluding(&self, roots: &[Root], excluded: Vec<PathBuf>) -> Watched<'_> {
        let (sender, reports) = mpsc::sync_channel(0);
        let report = move |report| drop(sender.send((report, Vec::new())));
        let sensor = FileSensor::start(self.fenced(roots), Vec::new(), excluded, report).unwrap();
        Watched { disk: self, sensor, reports, fences: 0 }
    }

    /// From the records of the reports that were taken. Dropping the result loses the others, as a kill would.
    fn resume(&self, roots: &[Root]) -> Watched<'_> {
        fs::remove_dir_all(self.path("fence")).unwrap();
        fs::create_dir(self.path("fence")).unwrap();
        self.1.borrow_mut().remove(&self.path("fence"));
        let with_records = |root: Root| (root.clone(), self.1.borrow().get(&root.path).cloned().unwrap_or_default());
        let roots = self.fenced(roots).into_iter().map(with_records).collect();
        let (sender, reports) = mpsc::sync_channel(0);
        let sensor =
            FileSensor::resume(roots, Vec::new(), move |report, records| drop(sender.send((report, records)))).unwrap();
        Watched { disk: self, sensor, reports, fences: 0 }
    }

    fn store(&self, Record { root, bytes, replaces_earlier }: Record) {
        let mut stored = self.1.borrow_mut();
        let records = stored.entry(root).or_default();
        records.retain(|_| !replaces_earlier);
        records.push(bytes);
    }

    fn fenced(&self, roots: &[Root]) -> Vec<Root> {
        [roots, &[self.root("fence")]].concat()
    }
}

struct Watched<'a> {
    disk: &'a Disk,
    sensor: FileSensor,
    reports: Receiver<(FileReport, Vec<Record>)>,
    fences: usize,
}

impl Watched<'_> {
    fn set_roots(&self, roots: &[Root]) {
        self.sensor.set_roots(self.disk.fenced(roots));
    }

    /// Asserts that exactly these things are reported, in any order.
    #[track_caller]
    fn expect(&mut self, expected: &[&str]) {
        let mut seen = Vec::new();
        while seen.len() < expected.len() {
            seen.extend(self.next());
        }
        seen.extend(self.drain());
        seen.sort();
        let mut expected = expected.to_vec();
        expected.sort();
        assert_eq!(seen, expected);
    }

    /// All that is left to report. Events keep their order, so a file made now is heard of last; a second one
    /// flushes what the sensor put off for another look.
    fn drain(&mut self) -> Vec<String> {
        let mut seen = Vec::new();
        for _ in 0..2 {
            self.fences += 1;
            let fence = format!("fence/{}", self.fences);
            self.disk.write(&fence, "");
            while !seen.contains(&format!("created {fence}")) {
                seen.extend(self.next());
            }
        }
        seen.retain(|line| !line.contains(" fence/"));
        seen
    }

    #[track_caller]
    fn next(&self) -> Vec<String> {
        let name = |path: &Path| path.strip_prefix(self.disk.0.path()).unwrap().display().to_string();
        let describe = |FileChange { path, change }| match change {
            Change::Created => format!("created {}", name(&path)),
            Change::Modified => format!("modified {}", name(&path)),
            Change::Removed => format!("removed {}", name(&path)),
            Change::Moved { from } => format!("moved {} {}", name(&from), name(&path)),
        };
        let (report, records) = self.reports.recv_timeout(GIVE_UP).expect("a report");
        let least = usize::from(records.is_empty());
        records.into_iter().for_each(|record| self.disk.store(record));
        match report {
            FileReport::Changed(batch) => {
                assert!((least..=MAX_BATCH).contains(&batch.len()));
                batch.into_iter().map(describe).collect()
            }
            FileReport::Armed => vec!["armed".into()],
            FileReport::Health(Health { subject, problem, .. }) => {
                let problem = problem.unwrap_or("recovered".into());
                let cause = problem.split([';', ':']).next().unwrap();
                vec![format!("{}: {cause}", name(subject.as_ref()))]
            }
        }
    }
}
