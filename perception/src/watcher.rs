//! The kernel's watches on single folders, for every sensor that waits for files.
//!
//! This uses inotify directly. The `notify` crate keeps four copies of each folder's path, which is 4 MiB for 10,000
//! folders, and cannot be asked for the events that are still queued.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsStr,
    io::{self, PipeReader, PipeWriter},
    mem::MaybeUninit,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags},
    io::Errno,
};

const BUFFER_BYTES: usize = 4096;

/// An entry of the folder, or the folder itself, is renamed or removed.
pub const MOVES_AND_REMOVALS: WatchFlags =
    WatchFlags::MOVE.union(WatchFlags::MOVE_SELF).union(WatchFlags::DELETE).union(WatchFlags::DELETE_SELF);

pub enum Event {
    Changed {
        kind: ReadFlags,
        /// The two halves of a rename have the same cookie.
        cookie: u32,
        /// There are several if the folder is watched under several names.
        paths: Vec<PathBuf>,
    },
    /// The kernel has dropped events, so anything may have changed.
    Lost,
}

/// Hands events to a callback on a thread of its own, until it is dropped.
pub struct Watcher {
    shared: Arc<Shared>,
    kinds: WatchFlags,
    /// The kernel's number for each watch.
    numbers: HashMap<Arc<Path>, i32>,
    /// The thread ends when this closes.
    _stop: PipeWriter,
}

struct Shared {
    queue: OwnedFd,
    listener: Mutex<Listener>,
}

struct Listener {
    /// Paths that lead to one folder share the number of its watch.
    folders: BTreeSet<(i32, Arc<Path>)>,
    on_event: Box<dyn FnMut(Event) + Send>,
}

impl Watcher {
    pub fn start(kinds: WatchFlags, on_event: impl FnMut(Event) + Send + 'static) -> io::Result<Self> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let listener = Mutex::new(Listener { folders: BTreeSet::new(), on_event: Box::new(on_event) });
        let shared = Arc::new(Shared { queue, listener });
        let (for_thread, (stopped, _stop)) = (Arc::clone(&shared), io::pipe()?);
        thread::Builder::new().name("file events".into()).spawn(move || for_thread.listen(&stopped))?;
        Ok(Self { shared, kinds, numbers: HashMap::new(), _stop })
    }

    /// Watches a folder, or renews its watch. `NOSPC` means that the system's limit on watches is reached.
    pub fn add(&mut self, folder: &Arc<Path>) -> Result<(), Errno> {
        // The lock comes first, so that no event of the watch is read before its folder is known.
        let mut listener = self.shared.listener();
        let number = inotify::add_watch(&self.shared.queue, &**folder, self.kinds | WatchFlags::ONLYDIR)?;
        listener.folders.insert((number, Arc::clone(folder)));
        if let Some(former) = self.numbers.insert(Arc::clone(folder), number).filter(|former| *former != number) {
            listener.release(&self.shared.queue, former, Arc::clone(folder));
        }
        Ok(())
    }

    pub fn contains(&self, folder: &Path) -> bool {
        self.numbers.contains_key(folder)
    }

    pub fn remove(&mut self, folder: &Path) {
        if let Some((folder, number)) = self.numbers.remove_entry(folder) {
            self.shared.listener().release(&self.shared.queue, number, folder);
        }
    }

    pub fn clear(&mut self) {
        for (folder, number) in self.numbers.drain() {
            self.shared.listener().release(&self.shared.queue, number, folder);
        }
    }

    /// Hands over all that the kernel has queued, on this thread.
    pub fn flush(&self) {
        self.shared.listener().read(&self.shared.queue);
    }
}

impl Shared {
    fn listen(&self, stopped: &PipeReader) {
        let mut polled = [PollFd::new(stopped, PollFlags::IN), PollFd::new(&self.queue, PollFlags::IN)];
        while polled[0].revents().is_empty() {
            // An interrupted wait finds nothing to read.
            let _ = poll(&mut polled, None);
            self.listener().read(&self.queue);
        }
    }

    fn listener(&self) -> MutexGuard<'_, Listener> {
        self.listener.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listener {
    fn read(&mut self, queue: &OwnedFd) {
        let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
        let mut reader = Reader::new(queue, &mut buffer);
        loop {
            match reader.next() {
                Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => (self.on_event)(Event::Lost),
                Ok(event) if event.events().contains(ReadFlags::IGNORED) => {}
                Ok(event) => {
                    let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
                    let path = |folder: &Path| name.map_or_else(|| folder.to_owned(), |name| folder.join(name));
                    let paths = self.folders_of(event.wd()).map(path).collect();
                    (self.on_event)(Event::Changed { kind: event.events(), cookie: event.cookie(), paths });
                }
                Err(Errno::AGAIN) => return,
                Err(_) => return (self.on_event)(Event::Lost),
            }
        }
    }

    fn folders_of(&self, watch: i32) -> impl Iterator<Item = &Path> {
        let onwards = self.folders.range((watch, Path::new("").into())..);
        onwards.map_while(move |(number, folder)| (*number == watch).then_some(&**folder))
    }

    fn release(&mut self, queue: &OwnedFd, watch: i32, folder: Arc<Path>) {
        self.folders.remove(&(watch, folder));
        if self.folders_of(watch).next().is_none() {
            // This fails when the watch has already gone with its folder.
            inotify::remove_watch(queue, watch).ok();
        }
    }
}
