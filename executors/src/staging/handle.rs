use std::{
    fs::{File, Metadata},
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::{Path, PathBuf},
};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, linkat, openat2};

const FLAGS: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// A file, folder or link that is held, so that swapping a link cannot redirect what is done through `path`.
pub struct Handle {
    pub path: PathBuf,
    pub descriptor: File,
}

impl Handle {
    /// A link at the end of the path is not followed.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(rustix::fs::open(path, FLAGS, Mode::empty())?.into())
    }

    /// No link on the way is followed either.
    pub fn open_directly(path: &Path) -> io::Result<Self> {
        Ok(openat2(CWD, path, FLAGS, Mode::empty(), ResolveFlags::NO_SYMLINKS)?.into())
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        self.descriptor.metadata()
    }

    /// Gives it one more name.
    pub fn link_to(&self, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, &self.path, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

impl From<OwnedFd> for Handle {
    fn from(descriptor: OwnedFd) -> Self {
        Self { path: format!("/proc/self/fd/{}", descriptor.as_raw_fd()).into(), descriptor: descriptor.into() }
    }
}
