//! Why a folder is not being sensed as it should be.

use std::{io, path::PathBuf};

use super::filter::MAX_GITIGNORE_BYTES;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(super) enum Fault {
    #[error("the folder is missing; create it, mount it or correct the path, and it will be watched")]
    Missing,
    #[error("this is not a folder; watch the folder that holds it")]
    NotAFolder,
    #[error("the folder cannot be read: {0}")]
    Unreadable(String),
    #[error(
        "the system's limit on watched folders is reached, so changes are found late, by polling; \
         raise it with `sudo sysctl fs.inotify.max_user_watches=1048576`, or ignore large folders"
    )]
    WatchLimit,
    #[error(
        "the system refuses another watcher ({0}), so changes are found late, by polling; \
         raise its limit with `sudo sysctl fs.inotify.max_user_instances=1024`"
    )]
    NoWatcher(String),
    #[error("a folder cannot be watched ({0}), so its changes are found late, by polling")]
    Unwatchable(String),
    #[error("an ignore pattern has no effect until it is corrected: {0}")]
    BadPattern(String),
    #[error("{} is larger than the limit of {} KiB, so it has no effect", .0.display(), MAX_GITIGNORE_BYTES >> 10)]
    HugeGitignore(PathBuf),
}

impl Fault {
    /// Whether the folder is gone, as opposed to out of sight.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::Missing | Self::NotAFolder)
    }

    pub fn still_senses(&self) -> bool {
        !self.is_absence() && !matches!(self, Self::Unreadable(_))
    }

    pub fn needs_polling(&self) -> bool {
        !matches!(self, Self::BadPattern(_) | Self::HugeGitignore(_))
    }

    /// Whether the fault is also that of a root further up.
    pub fn concerns_outer_roots(&self) -> bool {
        matches!(self, Self::WatchLimit | Self::NoWatcher(_) | Self::Unwatchable(_) | Self::HugeGitignore(_))
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            _ => Self::Unreadable(error.to_string()),
        }
    }
}
