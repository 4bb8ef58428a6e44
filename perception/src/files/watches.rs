//! The kernel's watches on indexed folders.
//!
//! Each folder has a watch of its own, because a recursive one would also enter what is ignored.

use std::{path::Path, sync::Arc};

use rustix::{fs::inotify::WatchFlags, io::Errno};

use super::{events::Events, fault::Fault, inbox::Inbox};
use crate::watcher::Watcher;

const ALL_BUT_READS: WatchFlags =
    WatchFlags::ALL_EVENTS.difference(WatchFlags::ACCESS.union(WatchFlags::OPEN).union(WatchFlags::CLOSE_NOWRITE));

pub(super) struct Watches {
    inbox: Arc<Inbox>,
    /// It is made when first needed, and tried again for as long as the system refuses.
    watcher: Option<Watcher>,
}

impl Watches {
    pub fn new(inbox: Arc<Inbox>) -> Self {
        Self { inbox, watcher: None }
    }

    /// Watches a folder, or renews its watch. After a fault it has to be polled instead.
    pub fn add(&mut self, folder: &Arc<Path>) -> Result<(), Fault> {
        let watcher = self.watcher.take().map_or_else(|| self.start(), Ok)?;
        match self.watcher.insert(watcher).add(folder) {
            // If the folder has just gone, its parent's watch will tell when it comes back.
            Ok(()) | Err(Errno::NOENT | Errno::NOTDIR) => Ok(()),
            Err(Errno::NOSPC) => Err(Fault::WatchLimit),
            Err(error) => Err(Fault::Unwatchable(error.to_string())),
        }
    }

    pub fn remove(&mut self, folder: &Path) {
        self.watcher.iter_mut().for_each(|watcher| watcher.remove(folder));
    }

    pub fn flush(&self) {
        self.watcher.iter().for_each(Watcher::flush);
    }

    fn start(&self) -> Result<Watcher, Fault> {
        let mut events = Events::new(Arc::clone(&self.inbox));
        Watcher::start(ALL_BUT_READS, move |event| events.forward(event))
            .map_err(|error| Fault::NoWatcher(error.to_string()))
    }
}
