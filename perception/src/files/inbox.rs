//! Where hints wait until their paths have come to rest. It never blocks a sender, and it is bounded.

use std::{
    collections::HashMap,
    mem,
    path::PathBuf,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::Root;

/// Long enough for the steps of one save to arrive together, and for the clock that stamps files to tick, so that
/// the next write looks different from this one.
const REST: Duration = Duration::from_millis(4);
/// How long half of a rename waits for the rest, which a busy machine can be slow to deliver.
const PAIRING: Duration = Duration::from_millis(50);
/// Files that are closed within this of each other get their rest even in an urgent folder.
const BURST: Duration = Duration::from_millis(50);
/// How long a path may stay busy before it is looked at anyway.
const PATIENCE: Duration = Duration::from_millis(500);
/// Past this many paths, the hints are dropped for one rescan.
const MAX_HINTS: usize = 10_000;

/// What seems to have happened at a path.
#[derive(Debug)]
pub(super) enum Hint {
    Writing,
    Closed,
    /// Nothing that tells whether a writer is at work, such as a new mode or time.
    Touched,
    /// The halves of a rename, which wait for the event that joins them.
    Leaving,
    Arriving,
    Arrived,
    Left {
        to: Option<PathBuf>,
    },
}

pub(super) struct Pending {
    since: Instant,
    due: Instant,
    /// The name may stand for something else now, so what was known of a folder there is void.
    pub replaced: bool,
    absent: bool,
    moved_to: Option<PathBuf>,
}

#[derive(Default)]
pub(super) struct Work {
    pub paths: Vec<(PathBuf, Pending)>,
    pub rescan: bool,
    pub roots: Option<Vec<Root>>,
}

#[derive(Default)]
pub(super) struct Inbox {
    state: Mutex<State>,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    pending: HashMap<PathBuf, Pending>,
    next_look: Option<Instant>,
    last_close: Option<Instant>,
    urgent_folders: Vec<PathBuf>,
    rescan: bool,
    roots: Option<Vec<Root>>,
    closed: bool,
}

impl Inbox {
    pub fn for_roots(roots: &[Root]) -> Self {
        Self {
            state: Mutex::new(State { urgent_folders: urgent_folders(roots), ..State::default() }),
            ..Self::default()
        }
    }

    pub fn hint(&self, path: PathBuf, hint: Hint) {
        let mut state = self.lock();
        if state.rescan {
            return;
        }
        if state.pending.len() >= MAX_HINTS {
            drop(state);
            return self.rescan();
        }
        let now = Instant::now();
        let new = Pending { since: now, due: now + REST, replaced: false, absent: false, moved_to: None };
        let is_urgent = matches!(hint, Hint::Closed)
            && state.urgent_folders.iter().any(|folder| path.starts_with(folder))
            && state.last_close.replace(now).is_none_or(|last| now - last >= BURST);
        let pending = state.pending.entry(path).or_insert(new);
        let latest = pending.since + PATIENCE;
        pending.due = match hint {
            Hint::Writing => latest,
            Hint::Touched => pending.due,
            Hint::Leaving | Hint::Arriving => latest.min(now + PAIRING),
            Hint::Closed if is_urgent => now,
            Hint::Closed | Hint::Arrived | Hint::Left { .. } => latest.min(now + REST),
        };
        pending.replaced |= !matches!(hint, Hint::Writing | Hint::Closed | Hint::Touched);
        pending.absent = matches!(hint, Hint::Leaving | Hint::Left { .. });
        if let Hint::Left { to: Some(to) } = hint {
            pending.moved_to = Some(to);
        }
        let due = pending.due;
        if state.next_look.is_none_or(|next| due < next) {
            state.next_look = Some(due);
            self.wake.notify_one();
        }
    }

    pub fn rescan(&self) {
        self.update(|state| {
            state.pending = HashMap::new();
            state.rescan = true;
        });
    }

    pub fn set_roots(&self, roots: Vec<Root>) {
        self.update(|state| {
            state.urgent_folders = urgent_folders(&roots);
            state.roots = Some(roots);
        });
    }

    pub fn close(&self) {
        self.update(|state| state.closed = true);
    }

    pub fn is_closed(&self) -> bool {
        self.lock().closed
    }

    /// Sleeps until there is work or `deadline` comes. `None` once the inbox is closed.
    pub fn wait(&self, deadline: Option<Instant>) -> Option<Work> {
        let mut state = self.lock();
        while !state.closed {
            let now = Instant::now();
            let paths = if state.next_look.is_some_and(|next| next <= now) { state.take_due(now) } else { Vec::new() };
            if !paths.is_empty() || state.rescan || state.roots.is_some() || deadline.is_some_and(|end| end <= now) {
                return Some(Work { paths, rescan: mem::take(&mut state.rescan), roots: state.roots.take() });
            }
            state = match state.next_look.into_iter().chain(deadline).min() {
                Some(until) => self.wake.wait_timeout(state, until - now).unwrap_or_else(PoisonError::into_inner).0,
                None => self.wake.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
        }
        None
    }

    /// The paths that something has just left, due or not.
    pub fn take_departures(&self) -> Vec<(PathBuf, Pending)> {
        self.lock().take(|pending| pending.absent)
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.lock());
        self.wake.notify_one();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn urgent_folders(roots: &[Root]) -> Vec<PathBuf> {
    roots.iter().filter(|root| root.is_urgent).map(|root| root.path.clone()).collect()
}

impl State {
    fn take_due(&mut self, now: Instant) -> Vec<(PathBuf, Pending)> {
        let taken = self.take(|pending| pending.due <= now);
        // Spacing the looks turns a flood into batches.
        let earliest = if taken.is_empty() { now } else { now + REST };
        self.next_look = self.pending.values().map(|pending| pending.due.max(earliest)).min();
        taken
    }

    /// Takes each rename's far end along, since a move shows only when both ends are looked at together.
    fn take(&mut self, wanted: impl Fn(&Pending) -> bool) -> Vec<(PathBuf, Pending)> {
        let mut taken: Vec<_> = self.pending.extract_if(|_, pending| wanted(pending)).collect();
        let mut far_ends: Vec<_> = taken.iter_mut().filter_map(|(_, pending)| pending.moved_to.take()).collect();
        while let Some(path) = far_ends.pop() {
            if let Some(mut pending) = self.pending.remove(&path) {
                far_ends.extend(pending.moved_to.take());
                taken.push((path, pending));
            }
        }
        taken
    }
}
