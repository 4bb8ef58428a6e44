//! Naming jobs after what they run.

use std::collections::{BTreeMap, HashSet};

use crate::procedure::ProcedureName;

pub(super) fn wrapped_name(command: &str) -> Option<ProcedureName> {
    command.split_once(" exec --name ")?.1.split_whitespace().next()?.parse().ok()
}

/// The names of the jobs so far.
#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<ProcedureName>,
    /// The number that each stem had last, so that many jobs of one program do not each count up from the start.
    numbers: BTreeMap<String, u32>,
}

impl Names {
    /// The name that the command is wrapped under, or else one that is unlike those before it.
    pub fn give(&mut self, command: &str) -> Option<ProcedureName> {
        if let Some(name) = wrapped_name(command) {
            self.taken.insert(name.clone());
            return Some(name);
        }
        let stem = stem_of(command);
        let number = self.numbers.entry(stem.clone()).or_default();
        loop {
            *number += 1;
            let name: ProcedureName =
                if *number == 1 { stem.clone() } else { format!("{stem}-{number}") }.parse().ok()?;
            if self.taken.insert(name.clone()) {
                return Some(name);
            }
        }
    }
}

/// The program or script that does the work.
fn stem_of(command: &str) -> String {
    const WRAPPERS: &[&str] = &[
        "sh", "bash", "env", "nice", "ionice", "timeout", "flock", "chronic", "python", "python3", "node", "perl",
        "ruby",
    ];
    const PREPARATIONS: &[&str] = &["cd ", ". ", "test ", "[ ", "command -v "];
    let mut parts = command.split(['&', ';', '|']).map(|part| part.trim().trim_start_matches(['{', '(', ' ']));
    let working = parts.find(|part| !part.is_empty() && !PREPARATIONS.iter().any(|start| part.starts_with(start)));
    let words = working.unwrap_or(command).split_whitespace().filter(|word| {
        !word.starts_with('-')
            && !word.contains('=')
            && !word.ends_with(".lock")
            && !["/tmp/", "/run/", "/var/lock/"].iter().any(|locks| word.starts_with(locks))
    });
    let mut stems = words.filter_map(|word| word.trim_matches(['"', '\'']).rsplit('/').next()?.split('.').next());
    let stem = stems.find(|stem| {
        !WRAPPERS.contains(stem) && stem.starts_with(char::is_alphabetic) && stem.parse::<ProcedureName>().is_ok()
    });
    stem.unwrap_or("job").chars().take(56).collect()
}
