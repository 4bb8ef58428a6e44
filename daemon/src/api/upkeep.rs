use std::collections::BTreeMap;

use daylily_core::{files::FilePath, id::TaskId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Forgettable {
    Task(TaskId),
    /// Absolute. It need not exist.
    Path(FilePath),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Forgotten {
    pub tasks: Vec<TaskId>,
    pub pinned_cases: Vec<TaskId>,
    /// How many of each other kind of record went, or lost a part.
    pub records: BTreeMap<String, usize>,
    /// What still holds it, each with the way to be rid of that.
    pub remains: Vec<String>,
}

impl Forgotten {
    pub fn is_nothing(&self) -> bool {
        self.tasks.is_empty() && self.records.is_empty()
    }

    pub(crate) fn count(&mut self, kind: &str, more: usize) {
        if more > 0 {
            *self.records.entry(kind.to_owned()).or_default() += more;
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Backup {
    pub path: FilePath,
    pub made_at: Timestamp,
    pub files: usize,
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restored {
    /// `None` for a fresh start.
    pub backup: Option<Backup>,
    /// Where what was there has gone, if anything was.
    pub set_aside: Option<FilePath>,
    /// The open tasks, which go on after `resume`. `None` if no engine could start to tell.
    pub would_run: Option<Vec<super::TaskRow>>,
}
