//! The kernel's watches on indexed folders, and what their events hint at.
//!
//! Each folder has a watch of its own, because a recursive one would also enter what is ignored.

use std::{fs, io, mem, os::unix::fs::MetadataExt, path::Path, sync::Arc};

use notify::{
    Config, ErrorKind, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
    event::{CreateKind, ModifyKind, RenameMode},
};

use super::{
    fault::Fault,
    inbox::{Hint, Inbox},
};

pub(super) struct Watches {
    inbox: Arc<Inbox>,
    /// Made when first needed, and tried again for as long as the system refuses.
    watcher: Option<RecommendedWatcher>,
}

impl Watches {
    pub fn new(inbox: Arc<Inbox>) -> Self {
        Self { inbox, watcher: None }
    }

    /// Watches a folder, or renews its watch. After a fault it has to be polled instead.
    pub fn add(&mut self, folder: &Path) -> Result<(), Fault> {
        let watcher = self.watcher.take().map_or_else(|| self.connect(), Ok);
        let watcher = self.watcher.insert(watcher.map_err(|error| Fault::NoWatcher(error.to_string()))?);
        watcher.watch(folder, RecursiveMode::NonRecursive).or_else(|error| match error.kind {
            ErrorKind::MaxFilesWatch => Err(Fault::WatchLimit),
            // The folder has just gone, and its parent's watch will tell if it comes back.
            ErrorKind::PathNotFound => Ok(()),
            ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::NotADirectory => Ok(()),
            kind => Err(Fault::Unwatchable(notify::Error::new(kind).to_string())),
        })
    }

    pub fn remove(&mut self, folder: &Path) {
        if let Some(watcher) = &mut self.watcher {
            // This fails when the watch has already gone with its folder.
            watcher.unwatch(folder).ok();
        }
    }

    pub fn flush(&mut self) {
        if let Some(watcher) = &mut self.watcher {
            // A request makes notify read the kernel's queue, and it delivers that before it answers the next.
            watcher.update_paths(Vec::new()).ok();
            watcher.update_paths(Vec::new()).ok();
        }
    }

    fn connect(&self) -> notify::Result<RecommendedWatcher> {
        let inbox = Arc::clone(&self.inbox);
        let mut last_rename = None;
        let on_event = move |event: notify::Result<Event>| match event {
            Ok(event) if !event.need_rescan() => forward(event, &mut last_rename, &inbox),
            _ => inbox.rescan(),
        };
        let all_but_reads = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        RecommendedWatcher::new(on_event, Config::default().with_event_kinds(all_but_reads).with_follow_symlinks(false))
    }
}

/// A rename comes as `From`, `To` and `Both`, less the parts that lie outside the watched folders.
fn forward(event: Event, last_rename: &mut Option<usize>, inbox: &Inbox) {
    let rename = event.tracker();
    let is_paired = rename.is_some() && mem::replace(last_rename, rename) == rename;
    let mut paths = event.paths.into_iter();
    let Some(path) = paths.next() else { return };
    let hint = match event.kind {
        EventKind::Create(CreateKind::File) if !is_link(&path) => Hint::Writing,
        EventKind::Modify(ModifyKind::Data(_)) => Hint::Writing,
        EventKind::Access(_) => Hint::Closed,
        EventKind::Modify(ModifyKind::Name(RenameMode::From)) if rename.is_some() => Hint::Leaving,
        EventKind::Modify(ModifyKind::Name(RenameMode::To)) if is_paired => Hint::Arriving,
        EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(RenameMode::To)) => Hint::Arrived,
        EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)) => Hint::Left { to: paths.next() },
        _ => Hint::Touched,
    };
    inbox.hint(path, hint);
}

/// A link of either kind is whole from the start: no writer is going to close it.
fn is_link(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.is_symlink() || file.nlink() > 1)
}
