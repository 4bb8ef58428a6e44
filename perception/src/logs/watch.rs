//! Sleeping until a log changes.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher, event::ModifyKind};

use super::pattern::Pattern;

/// Wakes the sensor's thread. Any number of rings count as one.
#[derive(Default)]
pub(super) struct Bell {
    state: Mutex<Rung>,
    changed: Condvar,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Rung {
    files: bool,
    /// A folder on the way to a log was itself made, moved or removed, or events were lost.
    pub folders: bool,
    pub stop: bool,
}

impl Bell {
    pub fn stop(&self) {
        self.ring(|rung| rung.stop = true);
    }

    fn ring(&self, mark: impl FnOnce(&mut Rung)) {
        mark(&mut self.lock());
        self.changed.notify_one();
    }

    fn lock(&self) -> MutexGuard<'_, Rung> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a ring or for `deadline`, but for at least `rest` unless told to stop.
    pub fn wait(&self, rest: Duration, deadline: Option<Instant>) -> Rung {
        let rested = self.changed.wait_timeout_while(self.lock(), rest, |rung| !rung.stop);
        let limit = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let state = rested.unwrap_or_else(PoisonError::into_inner).0;
        let woken = self.changed.wait_timeout_while(state, limit, |rung| !(rung.files || rung.folders || rung.stop));
        std::mem::take(&mut woken.unwrap_or_else(PoisonError::into_inner).0)
    }
}

/// Watches on the folders of the logs.
pub(super) struct Watches {
    watcher: notify::Result<RecommendedWatcher>,
    folders: HashSet<PathBuf>,
}

/// From best to worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Coverage {
    Watched,
    FolderMissing,
    Refused(String),
}

impl Watches {
    pub fn new(patterns: Vec<Pattern>, bell: Arc<Bell>) -> Self {
        let on_event = move |event: notify::Result<Event>| {
            let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
                return bell.ring(|rung| rung.folders = true);
            };
            let is_write = matches!(event.kind, EventKind::Modify(ModifyKind::Data(_)));
            for path in &event.paths {
                if !is_write && patterns.iter().any(|pattern| pattern.passes_through(path)) && !path.is_file() {
                    bell.ring(|rung| rung.folders = true);
                } else if patterns.iter().any(|pattern| pattern.matches(path)) {
                    bell.ring(|rung| rung.files = true);
                }
            }
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        Self { watcher: RecommendedWatcher::new(on_event, config), folders: HashSet::new() }
    }

    pub fn cover(&mut self, folder: &Path) -> Coverage {
        if self.folders.contains(folder) {
            return Coverage::Watched;
        }
        if !folder.is_dir() {
            return Coverage::FolderMissing;
        }
        match self.watcher.as_mut().map(|watcher| watcher.watch(folder, RecursiveMode::NonRecursive)) {
            Ok(Ok(())) => {
                self.folders.insert(folder.to_owned());
                Coverage::Watched
            }
            Ok(Err(error)) if matches!(error.kind, notify::ErrorKind::PathNotFound) => Coverage::FolderMissing,
            Ok(Err(error)) => Coverage::Refused(notify::Error::new(error.kind).to_string()),
            Err(error) => Coverage::Refused(error.to_string()),
        }
    }

    /// Drops every watch, so that each is made again on the folder that now has its path.
    pub fn clear(&mut self) {
        let Ok(watcher) = &mut self.watcher else { return };
        for folder in self.folders.drain() {
            // This fails if the watch ended with its folder.
            let _ = watcher.unwatch(&folder);
        }
    }
}
