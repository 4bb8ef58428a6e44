//! The sensor's thread: wait for hints, look, report.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    FileChange, FileReport, MAX_BATCH, Record, Root,
    ancestors::AncestorWatches,
    diff::Diff,
    fault::Fault,
    inbox::{Hint, Inbox, Pending, Work},
    journal::Journal,
    tree::Tree,
    watches::Watches,
};
use crate::Health;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A large tree is polled less often: the pause is this many times as long as the look took.
const POLL_PAUSE_FACTOR: u32 = 20;

pub(super) struct Worker {
    inbox: Arc<Inbox>,
    tree: Tree,
    ancestors: AncestorWatches,
    journal: Journal,
    /// The roots that the thread has yet to arm.
    later: Vec<Root>,
    /// The faults that the caller has been told of, by root.
    told: BTreeMap<PathBuf, Fault>,
}

impl Worker {
    pub fn arm(
        roots: Vec<Root>,
        later: Vec<Root>,
        excluded: Vec<PathBuf>,
        journal: Journal,
        inbox: Arc<Inbox>,
    ) -> Self {
        let mut ancestors = AncestorWatches::default();
        ancestors.follow(&[&roots[..], &later].concat(), &inbox);
        let mut tree = Tree::new(roots, excluded, Watches::new(Arc::clone(&inbox)));
        tree.scan(paths_of(tree.roots()), &[], &mut Diff::muted());
        Self { inbox, tree, ancestors, journal, later, told: BTreeMap::new() }
    }

    pub fn run(mut self, mut report: impl FnMut(FileReport, Vec<Record>)) {
        let later = mem::take(&mut self.later);
        if !later.is_empty() {
            self.tree.replace_roots([self.tree.roots(), &later].concat());
            self.tree.scan(paths_of(&later), &[], &mut Diff::muted());
            // Whoever looks at the folders next must know which of them are away.
            self.tell(Vec::new(), &mut report);
            report(FileReport::Armed, Vec::new());
        }
        let mut changes = self.conclude(Diff::default());
        let mut next_poll = None;
        let mut pause = POLL_INTERVAL;
        loop {
            self.tell(changes, &mut report);
            next_poll = self.folders_to_poll().next().map(|_| next_poll.unwrap_or(Instant::now() + pause));
            let Some(work) = self.inbox.wait(next_poll) else { return };
            let started = Instant::now();
            let polls = next_poll.take_if(|due| *due <= started).is_some();
            changes = self.look(work, polls);
            if polls {
                pause = POLL_INTERVAL.max(started.elapsed() * POLL_PAUSE_FACTOR);
            }
        }
    }

    fn tell(&mut self, changes: Vec<FileChange>, report: &mut impl FnMut(FileReport, Vec<Record>)) {
        let health = self.health_news();
        let mut send = |news, records| {
            if !self.inbox.is_closed() {
                report(news, records);
            }
        };
        health.into_iter().for_each(|health| send(FileReport::Health(health), Vec::new()));
        let mut rest = &changes[..];
        loop {
            // A file that moved and was modified is told in one report, since one record covers both.
            let splits_a_file = rest.get(MAX_BATCH).is_some_and(|next| next.path == rest[MAX_BATCH - 1].path);
            let (batch, later) = rest.split_at(rest.len().min(MAX_BATCH) - usize::from(splits_a_file));
            let records = self.journal.records(batch, later.is_empty(), &self.tree);
            if !batch.is_empty() || !records.is_empty() {
                send(FileReport::Changed(batch.to_vec()), records);
            }
            if later.is_empty() {
                return;
            }
            rest = later;
        }
    }

    fn folders_to_poll(&self) -> impl Iterator<Item = &PathBuf> {
        self.tree.folders_to_poll().chain(self.journal.awaited_roots())
    }

    fn look(&mut self, work: Work, polls: bool) -> Vec<FileChange> {
        let mut diff = Diff::default();
        let mut folders = self.check(work.paths, &mut diff);
        let mut new_roots = Vec::new();
        if let Some(roots) = work.roots {
            let former = self.tree.replace_roots(roots);
            new_roots.extend(self.tree.roots().iter().filter(|root| !former.contains(root)).cloned());
            let dropped = former.iter().filter(|root| !self.tree.roots().contains(root));
            folders.extend(dropped.chain(&new_roots).map(|root| root.path.clone()));
        }
        if work.rescan {
            folders.extend(paths_of(self.tree.roots()));
        }
        if polls {
            folders.extend(self.folders_to_poll().cloned());
        }
        if !folders.is_empty() {
            self.ancestors.follow(self.tree.roots(), &self.inbox);
            self.tree.scan(folders, &new_roots, &mut diff);
            // A file that moved into a folder too new to have a watch was only seen to leave.
            self.tree.flush_events();
            let folders = self.check(self.inbox.take_departures(), &mut diff);
            self.tree.scan(folders, &new_roots, &mut diff);
        }
        self.conclude(diff)
    }

    fn conclude(&mut self, mut diff: Diff) -> Vec<FileChange> {
        self.journal.catch_up(&mut self.tree, &mut diff);
        let findings = diff.finish();
        for file in findings.unsettled {
            self.tree.forget(&file);
            self.inbox.hint(file, Hint::Touched);
        }
        findings.changes
    }

    /// Returns the folders that need a scan.
    fn check(&mut self, paths: Vec<(PathBuf, Pending)>, diff: &mut Diff) -> BTreeSet<PathBuf> {
        paths.iter().flat_map(|(path, pending)| self.tree.check(path, pending.replaced, diff)).collect()
    }

    /// A root that is dropped while at fault counts as recovered, so that no complaint outlives it.
    fn health_news(&mut self) -> Vec<Health> {
        let roots = self.tree.roots().iter();
        let faults = roots.filter_map(|root| self.tree.fault_of(&root.path).map(|it| (root.path.clone(), it.clone())));
        let faults = faults.collect();
        let former = mem::replace(&mut self.told, faults);
        let recovered = former.keys().filter(|root| !self.told.contains_key(*root)).map(|root| (root, None));
        let failing = self.told.iter().filter(|(root, fault)| former.get(*root) != Some(fault));
        recovered
            .chain(failing.map(|(root, fault)| (root, Some(fault))))
            .map(|(root, fault)| Health {
                subject: root.display().to_string(),
                problem: fault.map(Fault::to_string),
                still_senses: fault.is_some_and(Fault::still_senses),
            })
            .collect()
    }
}

fn paths_of(roots: &[Root]) -> BTreeSet<PathBuf> {
    roots.iter().map(|root| root.path.clone()).collect()
}
