//! The kernel's watches on indexed folders.
//!
//! Each folder has a watch of its own, because a recursive one would also enter what is ignored. They are set
//! without `notify`, whose books on a folder take more memory than all of its index.

use std::{
    collections::HashMap,
    io::{self, PipeReader, PipeWriter},
    os::fd::OwnedFd,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::inotify::{self, CreateFlags, WatchFlags},
    io::Errno,
};

use super::{events::Events, fault::Fault, inbox::Inbox};

const ALL_BUT_READS: WatchFlags =
    WatchFlags::ALL_EVENTS.difference(WatchFlags::ACCESS.union(WatchFlags::OPEN).union(WatchFlags::CLOSE_NOWRITE));

pub(super) struct Watches {
    inbox: Arc<Inbox>,
    /// Made when first needed, and tried again for as long as the system refuses. Its thread ends with the pipe.
    watcher: Option<(Arc<Watcher>, PipeWriter)>,
    /// The kernel's number for each watch.
    numbers: HashMap<Arc<Path>, i32>,
}

struct Watcher {
    queue: OwnedFd,
    events: Mutex<Events>,
}

impl Watches {
    pub fn new(inbox: Arc<Inbox>) -> Self {
        Self { inbox, watcher: None, numbers: HashMap::new() }
    }

    /// Watches a folder, or renews its watch. After a fault it has to be polled instead.
    pub fn add(&mut self, folder: &Arc<Path>) -> Result<(), Fault> {
        let watcher = self.watcher.take().map_or_else(|| Watcher::start(Arc::clone(&self.inbox)), Ok);
        let (watcher, _) = self.watcher.insert(watcher.map_err(|error| Fault::NoWatcher(error.to_string()))?);
        // Locked first, so that no event of the watch is read before its folder is known.
        let mut events = watcher.events();
        let number = match inotify::add_watch(&watcher.queue, &**folder, ALL_BUT_READS | WatchFlags::ONLYDIR) {
            Ok(number) => number,
            Err(Errno::NOSPC) => return Err(Fault::WatchLimit),
            // The folder has just gone, and its parent's watch will tell if it comes back.
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(()),
            Err(error) => return Err(Fault::Unwatchable(error.to_string())),
        };
        events.subscribe(number, folder);
        if let Some(former) = self.numbers.insert(Arc::clone(folder), number).filter(|former| *former != number) {
            watcher.release(&mut events, former, folder);
        }
        Ok(())
    }

    pub fn remove(&mut self, folder: &Path) {
        if let (Some((watcher, _)), Some((folder, number))) = (&self.watcher, self.numbers.remove_entry(folder)) {
            watcher.release(&mut watcher.events(), number, &folder);
        }
    }

    pub fn flush(&self) {
        if let Some((watcher, _)) = &self.watcher {
            watcher.events().read(&watcher.queue);
        }
    }
}

impl Watcher {
    fn start(inbox: Arc<Inbox>) -> io::Result<(Arc<Self>, PipeWriter)> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let watcher = Arc::new(Self { queue, events: Mutex::new(Events::new(inbox)) });
        let (listener, (stop, stopper)) = (Arc::clone(&watcher), io::pipe()?);
        thread::Builder::new().name("file events".into()).spawn(move || listener.listen(&stop))?;
        Ok((watcher, stopper))
    }

    fn listen(&self, stop: &PipeReader) {
        let mut polled = [PollFd::new(stop, PollFlags::IN), PollFd::new(&self.queue, PollFlags::IN)];
        while polled[0].revents().is_empty() {
            // An interrupted wait finds nothing to read.
            let _ = poll(&mut polled, None);
            self.events().read(&self.queue);
        }
    }

    fn release(&self, events: &mut Events, number: i32, folder: &Arc<Path>) {
        events.unsubscribe(number, folder);
        if events.folders(number).next().is_none() {
            // This fails when the watch has already gone with its folder.
            inotify::remove_watch(&self.queue, number).ok();
        }
    }

    fn events(&self) -> MutexGuard<'_, Events> {
        self.events.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
