//! When a procedure that writes in place seems to be running on its own output.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use daylily_core::{files::Stamp, procedure::ProcedureName};

/// So many runs in a row, each on a file that the one before may have written, look like a loop.
pub const MAX_DOUBTFUL_RUNS: u8 = 5;
const MAX_FILES: usize = 50_000;

/// The files that came while a procedure was writing. Each has how many such runs in a row led to it.
#[derive(Default)]
pub struct DoubtfulFiles(HashMap<(ProcedureName, PathBuf), (Stamp, u8)>);

impl DoubtfulFiles {
    /// A run on `trigger` has ended, and may have written these files.
    pub fn note_run(&mut self, name: &ProcedureName, trigger: Option<&Path>, files: Vec<(PathBuf, Stamp)>) {
        let before = trigger.and_then(|path| self.0.remove(&(name.clone(), path.to_owned())));
        let runs = before.map_or(1, |(_, runs)| runs.saturating_add(1));
        for (path, stamp) in files {
            let known = self.0.entry((name.clone(), path)).or_insert((stamp, runs));
            if known.0 != stamp {
                *known = (stamp, runs);
            }
        }
    }

    /// A file that has changed since is no longer the run's, and a run on it starts a new count.
    pub fn may_be_looping(&mut self, name: ProcedureName, path: PathBuf, now: Stamp) -> bool {
        let key = (name, path);
        if self.0.get(&key).is_some_and(|(stamp, _)| *stamp != now) {
            self.0.remove(&key);
        }
        self.0.get(&key).is_some_and(|(_, runs)| *runs >= MAX_DOUBTFUL_RUNS)
    }

    pub fn thin_out(&mut self, exists: impl Fn(&Path) -> bool) {
        if self.0.len() > MAX_FILES {
            self.0.retain(|(_, path), _| exists(path));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unbroken_chain_of_runs_is_a_loop() {
        let name: ProcedureName = "copy".parse().unwrap();
        let file = |number: u64| PathBuf::from(number.to_string());
        let stamp = |size| Stamp { inode: 1, size, modified: Default::default() };
        let first_to_loop = |edited| {
            let mut files = DoubtfulFiles::default();
            (1..20).find(|number| {
                files.note_run(&name, Some(&file(number - 1)), vec![(file(*number), stamp(0))]);
                files.may_be_looping(name.clone(), file(*number), stamp((*number == edited).into()))
            })
        };
        assert_eq!([first_to_loop(0), first_to_loop(3)], [Some(5), Some(8)]);
    }
}
