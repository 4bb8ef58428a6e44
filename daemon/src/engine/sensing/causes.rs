//! Remembering which files Daylily itself wrote, so that a procedure is not set off by its own work.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use daylily_core::{files::Stamp, procedure::ProcedureName};
use daylily_executors::staging::real_path;

use super::Sensing;

const MAX_CAUSES: usize = 50_000;

/// Each path has what Daylily last left there, and the procedures that led to it.
pub(super) type Causes = HashMap<PathBuf, (Option<Stamp>, Vec<ProcedureName>)>;

impl Sensing {
    pub fn note_causes(&self, written: Vec<(PathBuf, Option<Stamp>)>, procedures: &[ProcedureName]) {
        let mut causes = self.causes.borrow_mut();
        if causes.len() > MAX_CAUSES {
            causes.clear();
        }
        causes.extend(written.into_iter().map(|(path, left)| (path, (left, procedures.to_vec()))));
    }

    /// It is empty unless the file is still as Daylily left it.
    pub fn cause_of(&self, path: &Path) -> Vec<ProcedureName> {
        let causes = self.causes.borrow();
        let known = causes.get(path).or_else(|| causes.get(&real_path(path)));
        known.filter(|(left, _)| *left == stamp(path)).map(|(_, lineage)| lineage.clone()).unwrap_or_default()
    }
}

pub fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().filter(fs::Metadata::is_file).as_ref().map(Stamp::from)
}
