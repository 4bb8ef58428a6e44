//! What the events of the kernel's watches hint at.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::fs::inotify::ReadFlags;

use super::inbox::{Hint, Inbox};
use crate::watcher::Event;

pub(super) struct Events {
    inbox: Arc<Inbox>,
    /// The cookie of the last rename, and the paths that it left.
    leaving: Option<(u32, Vec<PathBuf>)>,
}

impl Events {
    pub fn new(inbox: Arc<Inbox>) -> Self {
        Self { inbox, leaving: None }
    }

    /// A rename comes in two halves, less the one that lies outside the watched folders.
    pub fn forward(&mut self, event: Event) {
        let Event::Changed { kind, cookie, paths } = event else { return self.inbox.rescan() };
        let is = |kinds| kind.intersects(kinds);
        let rename = self.leaving.take_if(|(earlier, _)| is(ReadFlags::MOVED_TO) && *earlier == cookie);
        let origins = rename.map(|(_, origins)| origins).unwrap_or_default();
        for path in &paths {
            let hint = match kind - ReadFlags::ISDIR {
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
            self.leaving = Some((cookie, paths));
        }
    }
}

/// A link of either kind is whole from the start: no writer is going to close it.
fn is_link(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.is_symlink() || file.nlink() > 1)
}
