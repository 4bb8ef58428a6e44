//! Taking a script's locks on the real files, where other programs see them.

use std::{fs::File, io, os::fd::OwnedFd};

use daylily_core::run::Lock;
use rustix::fs::{FlockOperation, flock};

use super::{entries, paths::is_reached_directly};
use crate::{
    Context, Host,
    error::{Result, refuse},
    sandbox::lock_range,
};

/// Locks that last until this is dropped.
#[derive(Debug, Default)]
pub struct HeldLocks(pub(crate) Vec<OwnedFd>);

impl HeldLocks {
    /// Fails if another program has one of them.
    pub fn take(host: &Host, locks: &[Lock]) -> Result<Self> {
        let mut held = Vec::new();
        for locks in locks.chunk_by(|one, other| one.path == other.path) {
            let Some(file) = open(&locks[0]) else { continue };
            for lock in locks {
                if !try_lock(&file, lock).trying_on("lock", &lock.path)? {
                    refuse!("{} is locked by another program", host.short(&lock.path));
                }
            }
            held.push(file.into());
        }
        Ok(Self(held))
    }
}

/// `None` if there is no such file, which nobody can have locked then.
pub(crate) fn open(lock: &Lock) -> Option<File> {
    entries::open(&lock.path).ok().filter(|_| is_reached_directly(&lock.path))
}

/// Says whether it was free.
pub(crate) fn try_lock(file: &File, lock: &Lock) -> io::Result<bool> {
    let taken = match (lock.range, lock.is_exclusive) {
        (Some(range), is_exclusive) => lock_range(file, range, is_exclusive),
        (None, true) => flock(file, FlockOperation::NonBlockingLockExclusive).map_err(Into::into),
        (None, false) => flock(file, FlockOperation::NonBlockingLockShared).map_err(Into::into),
    };
    match taken {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        taken => taken.map(|()| true),
    }
}
