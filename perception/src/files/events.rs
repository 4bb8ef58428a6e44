//! What the events of the kernel's watches hint at.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs,
    mem::MaybeUninit,
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::{
    fs::inotify::{Event, ReadFlags, Reader},
    io::Errno,
};

use super::inbox::{Hint, Inbox};

const BUFFER_BYTES: usize = 4096;

pub(super) struct Events {
    inbox: Arc<Inbox>,
    /// By the number of their watch. Paths that lead to one folder share it.
    folders: BTreeSet<(i32, Arc<Path>)>,
    /// The cookie of the last rename, and the paths that it left.
    leaving: Option<(u32, Vec<PathBuf>)>,
}

impl Events {
    pub fn new(inbox: Arc<Inbox>) -> Self {
        Self { inbox, folders: BTreeSet::new(), leaving: None }
    }

    pub fn subscribe(&mut self, watch: i32, folder: &Arc<Path>) {
        self.folders.insert((watch, Arc::clone(folder)));
    }

    pub fn unsubscribe(&mut self, watch: i32, folder: &Arc<Path>) {
        self.folders.remove(&(watch, Arc::clone(folder)));
    }

    pub fn folders(&self, watch: i32) -> impl Iterator<Item = &Path> {
        let onwards = self.folders.range((watch, Path::new("").into())..);
        onwards.map_while(move |(number, folder)| (*number == watch).then_some(&**folder))
    }

    /// Moves all that is in the kernel's `queue` to the inbox.
    pub fn read(&mut self, queue: &OwnedFd) {
        let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
        let mut reader = Reader::new(queue, &mut buffer);
        loop {
            match reader.next() {
                Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => self.inbox.rescan(),
                Ok(event) => self.forward(&event),
                Err(Errno::AGAIN) => return,
                Err(_) => return self.inbox.rescan(),
            }
        }
    }

    /// A rename comes in two halves, less the one that lies outside the watched folders.
    fn forward(&mut self, event: &Event) {
        let is = |kinds| event.events().intersects(kinds);
        let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
        let path = |folder: &Path| name.map_or_else(|| folder.to_owned(), |name| folder.join(name));
        let paths: Vec<_> = self.folders(event.wd()).map(path).collect();
        let rename = self.leaving.take_if(|(cookie, _)| is(ReadFlags::MOVED_TO) && *cookie == event.cookie());
        let origins = rename.map(|(_, origins)| origins).unwrap_or_default();
        for path in &paths {
            let hint = match event.events() - ReadFlags::ISDIR {
                ReadFlags::CREATE if !is(ReadFlags::ISDIR) && !is_link(path) => Hint::Writing,
                ReadFlags::MODIFY => Hint::Writing,
                ReadFlags::CLOSE_WRITE => Hint::Closed,
                ReadFlags::MOVED_FROM => Hint::Leaving,
                ReadFlags::MOVED_TO if !origins.is_empty() => Hint::Arriving,
                ReadFlags::CREATE | ReadFlags::MOVED_TO => Hint::Arrived,
                ReadFlags::DELETE | ReadFlags::DELETE_SELF | ReadFlags::MOVE_SELF | ReadFlags::UNMOUNT => {
                    Hint::Left { to: None }
                }
                ReadFlags::ATTRIB => Hint::Touched,
                _ => continue,
            };
            self.inbox.hint(path.clone(), hint);
        }
        for (origin, path) in origins.into_iter().zip(paths.iter().cycle()) {
            self.inbox.hint(origin, Hint::Left { to: Some(path.clone()) });
        }
        if is(ReadFlags::MOVED_FROM) {
            self.leaving = Some((event.cookie(), paths));
        }
    }
}

/// A link of either kind is whole from the start: no writer is going to close it.
fn is_link(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.is_symlink() || file.nlink() > 1)
}
