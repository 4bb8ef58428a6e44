//! What one look at the disk found to differ from the index, and the changes that this amounts to.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    Change, FileChange,
    stamp::{Found, Stamp},
};

/// A file that a scan finds younger than this may still be open: its first events came before its folder's watch.
const FRESH: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Diff {
    files: BTreeMap<PathBuf, Difference>,
    /// Files and folders that were ignored until now.
    revealed: HashSet<PathBuf>,
    muted: bool,
}

struct Difference {
    before: Option<Stamp>,
    after: Option<Stamp>,
    note: Option<Note>,
}

#[derive(Clone, Copy, PartialEq)]
enum Note {
    Announced,
    Fresh,
}

#[derive(Default)]
pub(super) struct Findings {
    /// In order of path.
    pub changes: Vec<FileChange>,
    /// New files that need another look before they are reported.
    pub unsettled: Vec<PathBuf>,
}

impl Diff {
    /// For filling the index without reporting.
    pub fn muted() -> Self {
        Self { muted: true, ..Self::default() }
    }

    pub fn record(&mut self, path: &Path, before: Option<Stamp>, after: Option<Stamp>) {
        if before != after && !self.muted {
            self.files.entry(path.to_owned()).or_insert(Difference { before, after, note: None }).after = after;
        }
    }

    /// Records a file that a scan came upon, with no event to say whether it is finished.
    pub fn record_scanned(&mut self, path: &Path, before: Option<Stamp>, after: Stamp, file: &Found) {
        self.record(path, before, Some(after));
        if let Some(difference) = self.files.get_mut(path)
            && file.age().is_some_and(|age| age < FRESH)
        {
            difference.note.get_or_insert(Note::Fresh);
        }
    }

    /// Has a file reported as created, even if another root knew it.
    pub fn announce(&mut self, path: &Path, stamp: Stamp) {
        self.files
            .insert(path.to_owned(), Difference { before: None, after: Some(stamp), note: Some(Note::Announced) });
    }

    /// Keeps what is at or below `path` from being taken for new.
    pub fn reveal(&mut self, path: &Path) {
        self.revealed.insert(path.to_owned());
    }

    /// Drops what was recorded of the files below `folder`.
    pub fn forget_under(&mut self, folder: &Path) {
        self.files.retain(|path, _| !path.starts_with(folder));
    }

    pub fn finish(self) -> Findings {
        let mut departed: HashMap<u64, Vec<(&PathBuf, Stamp)>> = HashMap::new();
        for (path, difference) in &self.files {
            if let (Some(before), None) = (difference.before, difference.after) {
                departed.entry(before.identity).or_default().push((path, before));
            }
        }
        let mut findings = Findings::default();
        let mut report = |path: &Path, change| findings.changes.push(FileChange { path: path.to_owned(), change });
        for (path, difference) in &self.files {
            match (difference.before, difference.after) {
                (Some(before), Some(after)) if before.version() != after.version() => report(path, Change::Modified),
                (None, Some(_)) if difference.note == Some(Note::Announced) => report(path, Change::Created),
                (None, Some(after)) => match departed.get_mut(&{ after.identity }).and_then(Vec::pop) {
                    Some((from, before)) => {
                        report(path, Change::Moved { from: from.clone() });
                        if before.version() != after.version() {
                            report(path, Change::Modified);
                        }
                    }
                    None if path.ancestors().any(|place| self.revealed.contains(place)) => {}
                    None if difference.note == Some(Note::Fresh) => findings.unsettled.push(path.clone()),
                    None => report(path, Change::Created),
                },
                _ => {}
            }
        }
        departed.into_values().flatten().for_each(|(path, _)| report(path, Change::Removed));
        findings.changes.sort_by(|a, b| a.path.cmp(&b.path));
        findings
    }
}
