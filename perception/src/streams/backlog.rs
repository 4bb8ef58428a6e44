//! What a command has printed before. Many begin with their recent past, and do so again at each restart.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash},
};

use crate::output::Finding;

/// At this many, the half that was seen longest ago is forgotten.
const MAX_REMEMBERED: usize = 20_000;

/// Errors are kept apart from samples, which are many and would crowd them out.
#[derive(Default)]
pub(super) struct Backlog {
    errors: Tally,
    samples: Tally,
}

#[derive(Default)]
struct Tally {
    counts: HashMap<u64, Count>,
    seen: usize,
}

#[derive(Default)]
struct Count {
    this_run: u32,
    /// The most in any one earlier run.
    earlier: u32,
    last_seen: usize,
}

impl Backlog {
    pub fn begin_run(&mut self) {
        for count in self.errors.counts.values_mut().chain(self.samples.counts.values_mut()) {
            count.earlier = count.earlier.max(std::mem::take(&mut count.this_run));
        }
    }

    /// Notes a finding, and says whether an earlier run printed the same as many times.
    pub fn repeats(&mut self, finding: &Finding) -> bool {
        match finding {
            Finding::Error(event) => self.errors.repeats(event.text.trim()),
            Finding::Sample(sample) => self.samples.repeats((&sample.name, sample.value.to_bits(), &sample.line)),
        }
    }
}

impl Tally {
    fn repeats(&mut self, what: impl Hash) -> bool {
        self.seen += 1;
        if self.counts.len() >= MAX_REMEMBERED {
            let mut times: Vec<_> = self.counts.values().map(|count| count.last_seen).collect();
            let median = *times.select_nth_unstable(MAX_REMEMBERED / 2).1;
            self.counts.retain(|_, count| count.last_seen >= median);
        }
        let key = self.counts.hasher().hash_one(what);
        let count = self.counts.entry(key).or_default();
        count.last_seen = self.seen;
        count.this_run = count.this_run.saturating_add(1);
        count.this_run <= count.earlier
    }
}
