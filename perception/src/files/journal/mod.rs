//! The index as records, so that what changes while the sensor is not running can be found later.
//!
//! The records of a root always describe exactly what has been reported: each report brings a delta for its changes.
//! A whole `index` is the tree as it is, so it goes only with the last report of a look, when the two agree.

#[doc(hidden)]
pub mod codec;
mod index;
mod past;

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    path::{Path, PathBuf},
    time::SystemTime,
};

use self::index::{Header, Index, Rules};
use super::{Change, FileChange, Record, diff::Diff, tree::Tree};

/// Deltas may always add up to this much, however small the index.
const LEAST_ALLOWANCE: usize = 4096;

/// The default writes nothing down.
#[derive(Default)]
pub(super) struct Journal {
    /// When the sensor was resumed.
    start: Option<SystemTime>,
    books: BTreeMap<PathBuf, RootRecords>,
}

/// The state of one root's records.
enum RootRecords {
    /// As they were handed in, before the first look.
    Unread(Vec<Vec<u8>>),
    /// The root is not there yet. What was known of it is kept until it is.
    Awaited(Option<Stored>),
    Open {
        /// `None` until a whole index has been sent.
        extent: Option<Extent>,
        is_outdated: bool,
    },
}

/// Records that are intact. They stay encoded, which takes a fraction of the memory.
struct Stored {
    records: Vec<Vec<u8>>,
    rules: Rules,
    has_files: bool,
}

/// What the stored records cover, and how many bytes they take.
struct Extent {
    header: Header,
    whole: usize,
    deltas: usize,
}

impl Journal {
    pub fn resume(records: impl Iterator<Item = (PathBuf, Vec<Vec<u8>>)>) -> Self {
        let books = records.map(|(root, records)| (root, RootRecords::Unread(records))).collect();
        Self { start: Some(SystemTime::now()), books }
    }

    /// No event tells of a disk that is mounted, so these have to be polled.
    pub fn awaited_roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.books.iter().filter(|(_, book)| matches!(book, RootRecords::Awaited(_))).map(|(root, _)| root)
    }

    /// Adds to `diff` what became of each root that is now seen for the first time since the start.
    pub fn catch_up(&mut self, tree: &mut Tree, diff: &mut Diff) {
        let Some(start) = self.start else { return };
        self.books.retain(|path, _| tree.is_root(path));
        for root in tree.roots() {
            self.books.entry(root.path.clone()).or_insert(RootRecords::Open { extent: None, is_outdated: true });
        }
        let has_new_gitignore = mem::take(&mut tree.has_new_gitignore);
        for (root, book) in &mut self.books {
            match book {
                RootRecords::Open { is_outdated, .. } => *is_outdated |= has_new_gitignore,
                RootRecords::Unread(records) => {
                    *book = RootRecords::open(Stored::read(mem::take(records)), None, root, tree, diff)
                }
                RootRecords::Awaited(stored) => *book = RootRecords::open(stored.take(), Some(start), root, tree, diff),
            }
        }
    }

    /// What must be stored with the report of `changes`, which may be the last of its look.
    pub fn records(&mut self, changes: &[FileChange], is_last: bool, tree: &Tree) -> Vec<Record> {
        let record = |(root, book): (&PathBuf, &mut RootRecords)| {
            let RootRecords::Open { extent, is_outdated } = book else { return None };
            let delta = extent
                .as_mut()
                .and_then(|extent| delta(root, changes, tree).inspect(|delta| extent.deltas += delta.len()));
            let is_due = *is_outdated || extent.as_ref().is_none_or(|extent| extent.is_outgrown(root, tree));
            if !(is_last && is_due && tree.holds(root)) {
                return delta.map(|bytes| Record { root: root.clone(), bytes, replaces_earlier: false });
            }
            let index = Index::of(root, tree);
            let bytes = codec::whole(&index);
            (*extent, *is_outdated) =
                (Some(Extent { header: index.rules.header, whole: bytes.len(), deltas: 0 }), false);
            Some(Record { root: root.clone(), bytes, replaces_earlier: true })
        };
        self.books.iter_mut().filter_map(record).collect()
    }
}

impl RootRecords {
    /// `awaited_since` is set for a root that was not there at the start.
    fn open(
        stored: Option<Stored>,
        awaited_since: Option<SystemTime>,
        root: &Path,
        tree: &Tree,
        diff: &mut Diff,
    ) -> Self {
        if !tree.holds(root) {
            return Self::Awaited(stored);
        }
        let now = Index::of(root, tree);
        if stored.as_ref().is_some_and(|stored| now.is_mount_point_of(stored)) {
            return Self::Awaited(stored);
        }
        if awaited_since.is_some() {
            // The scan that came upon the root took all its files to be new.
            diff.forget_under(root);
        }
        match (&stored, awaited_since) {
            (Some(stored), _) => now.compare(stored, root, diff),
            (None, Some(start)) => now.announce_since(start, root, diff),
            (None, None) => {}
        }
        let is_outdated = stored.as_ref().is_none_or(|stored| stored.rules != now.rules);
        Self::Open { extent: stored.map(Stored::extent), is_outdated }
    }
}

impl Stored {
    fn read(records: Vec<Vec<u8>>) -> Option<Self> {
        let mut has_files = false;
        let rules = codec::read(&records, |_, stamp| has_files |= stamp.is_some())?;
        Some(Self { records, rules, has_files })
    }

    fn extent(self) -> Extent {
        let mut lengths = self.records.iter().map(Vec::len);
        Extent { header: self.rules.header, whole: lengths.next().unwrap_or_default(), deltas: lengths.sum() }
    }
}

impl Extent {
    fn is_outgrown(&self, root: &Path, tree: &Tree) -> bool {
        self.deltas > self.whole.max(LEAST_ALLOWANCE) || self.header.views != index::views(root, tree)
    }
}

fn delta(root: &Path, changes: &[FileChange], tree: &Tree) -> Option<Vec<u8>> {
    let origins = changes.iter().filter_map(|change| match &change.change {
        Change::Moved { from } => Some(from),
        _ => None,
    });
    let paths: BTreeSet<_> = changes.iter().map(|change| &change.path).chain(origins).collect();
    let entries: Vec<_> =
        paths.iter().filter_map(|path| Some((path.strip_prefix(root).ok()?, tree.stamp_of(path)))).collect();
    (!entries.is_empty()).then(|| codec::delta(entries))
}
