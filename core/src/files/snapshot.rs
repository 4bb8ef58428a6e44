use std::{collections::BTreeMap, ops::Bound, path::Path};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Entry, FilePath, Move};

/// The granted files as a run found them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// By the system's clock, which is the one that file times follow.
    pub taken_at: Timestamp,
    /// The name of the time zone then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    pub roots: Vec<Root>,
    /// By real path, with links resolved.
    pub entries: BTreeMap<FilePath, Entry>,
    /// The links on the way to the roots, each with the real path that it leads to.
    pub aliases: BTreeMap<FilePath, FilePath>,
}

/// One granted path, or the trigger file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Root {
    pub named: FilePath,
    pub real: FilePath,
    pub writable: bool,
    pub capture: Capture,
    /// The mount that held it. If that is gone, the path has not moved: its disk is away.
    pub mount: Option<FilePath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Capture {
    Whole,
    Missing,
    TooLarge,
}

impl Snapshot {
    /// The start of the second in which it was taken. Quick runs that start then all see the same second.
    pub fn second(&self) -> Timestamp {
        Timestamp::from_second(self.taken_at.as_second()).unwrap_or(self.taken_at)
    }

    pub fn is_partial(&self) -> bool {
        self.roots.iter().any(|root| root.capture == Capture::TooLarge)
    }

    /// The entry at `path` and all below it, parents first.
    pub fn under<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a FilePath, &'a Entry)> {
        let from_path = self.entries.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from_path.take_while(move |(found, _)| found.starts_with(path))
    }

    /// The entry at a path as the procedure names it.
    pub fn entry_named(&self, named: &Path) -> Option<&Entry> {
        let root = self.roots.iter().find(|root| named.starts_with(&root.named))?;
        self.entries.get(&root.resolve(named))
    }

    /// Makes it look as if the move had happened before the snapshot was taken.
    pub fn apply(&mut self, moved: &Move) {
        let was_there = self.under(&moved.from).next().is_some();
        let entries = std::mem::take(&mut self.entries).into_iter();
        self.entries = entries.map(|(path, entry)| (moved.apply(&path), entry)).collect();
        // A root that had already gone says nothing about what is at its new place.
        self.roots.retain(|root| was_there || root.capture != Capture::Missing || !root.real.starts_with(&moved.from));
        for root in &mut self.roots {
            (root.named, root.real) = (moved.apply(&root.named), moved.apply(&root.real));
        }
    }
}

impl Root {
    /// The real path of something that is named through this root.
    pub fn resolve(&self, named: &Path) -> FilePath {
        Move { from: self.named.clone(), to: self.real.clone() }.apply(named)
    }
}
