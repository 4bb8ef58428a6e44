//! Measuring a run against its limits.

use std::{
    collections::HashSet,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::{Duration, Instant},
};

use daylily_core::run::Limit;

use super::{specialist::helper_processes, tree};
use crate::{
    sandbox::Spec,
    staging::{carried, walk},
};

/// How often memory and processes are counted.
pub const PULSE: Duration = Duration::from_millis(25);

pub struct Gauges<'a> {
    spec: &'a Spec,
    pub started: Instant,
    next_count: Instant,
    next_weighing: Instant,
    pub peak_memory: u64,
}

impl<'a> Gauges<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        let started = Instant::now();
        Self { spec, started, next_count: started + PULSE, next_weighing: started + PULSE * 4, peak_memory: 0 }
    }

    pub fn passed_limit(&mut self) -> Option<Limit> {
        let (now, limits) = (Instant::now(), self.spec.limits);
        if now - self.started >= limits.timeout.0 {
            return Some(Limit::Time(limits.timeout));
        }
        if now >= self.next_count {
            let usage = tree::usage();
            self.next_count = now + PULSE;
            self.peak_memory = self.peak_memory.max(usage.memory);
            if usage.processes.saturating_sub(helper_processes(self.spec)) > limits.processes {
                return Some(Limit::Processes(limits.processes));
            }
            if usage.memory > limits.memory.0 {
                return Some(Limit::Memory(limits.memory));
            }
        }
        if now < self.next_weighing {
            return None;
        }
        let passed = self.staged_too_much();
        // A stage of many files is slow to weigh, so it is weighed less often.
        self.next_weighing = Instant::now() + (now.elapsed() * 10).max(PULSE * 4);
        passed
    }

    pub fn staged_too_much(&self) -> Option<Limit> {
        let (stage, laid_out) = self.spec.stage.as_ref()?;
        let limit = self.spec.limits.staged;
        (weigh(walk(stage, &[])).saturating_sub(laid_out + carried::total(stage)) > limit.0)
            .then_some(Limit::Staged(limit))
    }
}

/// The room that these files take. Each name counts as a block at least, so that empty files and hard links are bounded
/// too.
pub fn weigh(files: impl IntoIterator<Item = (PathBuf, Metadata)>) -> u64 {
    let mut seen = HashSet::new();
    let size = |found: Metadata| match found.nlink() == 1 || seen.insert(found.ino()) {
        true => found.size().min(found.blocks() * 512).max(512),
        false => 512,
    };
    files.into_iter().map(|(_, found)| found).map(size).sum()
}
