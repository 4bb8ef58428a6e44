//! Sleeping until a log changes.

use std::{
    io,
    path::Path,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use rustix::{
    fs::inotify::{ReadFlags, WatchFlags},
    io::Errno,
};

use super::pattern::Pattern;
use crate::watcher::{Event, MOVES_AND_REMOVALS, Watcher};

/// Wakes the sensor's thread. Any number of calls count as one.
#[derive(Default)]
pub(super) struct Waker {
    state: Mutex<WakeReasons>,
    changed: Condvar,
}

#[derive(Clone, Copy, Default)]
pub(super) struct WakeReasons {
    files: bool,
    /// A folder on the way to a log was itself made, moved or removed, or events were lost.
    pub folders: bool,
    pub stop: bool,
}

impl Waker {
    pub fn stop(&self) {
        self.wake(|reasons| reasons.stop = true);
    }

    fn wake(&self, mark: impl FnOnce(&mut WakeReasons)) {
        mark(&mut self.lock());
        self.changed.notify_one();
    }

    fn lock(&self) -> MutexGuard<'_, WakeReasons> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits to be woken, or for `deadline`, but for at least `rest` unless told to stop.
    pub fn wait(&self, rest: Duration, deadline: Option<Instant>) -> WakeReasons {
        let rested = self.changed.wait_timeout_while(self.lock(), rest, |reasons| !reasons.stop);
        let limit = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let state = rested.unwrap_or_else(PoisonError::into_inner).0;
        let woken = self
            .changed
            .wait_timeout_while(state, limit, |reasons| !(reasons.files || reasons.folders || reasons.stop));
        std::mem::take(&mut woken.unwrap_or_else(PoisonError::into_inner).0)
    }
}

/// Watches on the folders of the logs.
pub(super) struct Watches {
    watcher: io::Result<Watcher>,
}

/// From best to worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Coverage {
    Watched,
    FolderMissing,
    Refused(String),
}

impl Watches {
    pub fn new(patterns: Vec<Pattern>, waker: Arc<Waker>) -> Self {
        let on_event = move |event| {
            let Event::Changed { kind, paths, .. } = event else {
                return waker.wake(|reasons| reasons.folders = true);
            };
            let is_write = kind.contains(ReadFlags::MODIFY);
            for path in &paths {
                if !is_write && patterns.iter().any(|pattern| pattern.passes_through(path)) && !path.is_file() {
                    waker.wake(|reasons| reasons.folders = true);
                } else if patterns.iter().any(|pattern| pattern.matches(path)) {
                    waker.wake(|reasons| reasons.files = true);
                }
            }
        };
        let kinds = MOVES_AND_REMOVALS | WatchFlags::CREATE | WatchFlags::MODIFY | WatchFlags::ATTRIB;
        Self { watcher: Watcher::start(kinds, on_event) }
    }

    pub fn cover(&mut self, folder: &Path) -> Coverage {
        match &mut self.watcher {
            Ok(watcher) if watcher.contains(folder) => Coverage::Watched,
            _ if !folder.is_dir() => Coverage::FolderMissing,
            Ok(watcher) => match watcher.add(&folder.into()) {
                Ok(()) => Coverage::Watched,
                Err(Errno::NOENT | Errno::NOTDIR) => Coverage::FolderMissing,
                Err(Errno::NOSPC) => Coverage::Refused("the system's limit on watched folders is reached".to_owned()),
                Err(error) => Coverage::Refused(error.to_string()),
            },
            Err(error) => Coverage::Refused(error.to_string()),
        }
    }

    /// Drops every watch, so that each is made again on the folder that now has its path.
    pub fn clear(&mut self) {
        self.watcher.iter_mut().for_each(Watcher::clear);
    }
}
