//! `stat` on a stage. Backup and build tools remember inodes and change times, so they get those of the originals.

use std::{io, os::unix::fs::MetadataExt};

use daylily_core::files::{Identity, Owner};
use jiff::Timestamp;
use rustix::fs::{AtFlags, StatxFlags, StatxTimestamp, fstat, major, minor, statx};

use super::{Emulation, Found, real_folder};
use crate::{
    host::within,
    sandbox::linux::call::{Call, Name},
    staging::metadata::{changed_at, modified_at, timespec},
};

/// Keeps the inode of a new file apart from the real ones, where the stage is on another disk.
const NEW_FILE: u64 = 1 << 47;

pub(super) struct Status {
    device: u64,
    pub inode: u64,
    mode: u32,
    names: u64,
    owner: Owner,
    changed_at: Timestamp,
    born: Option<Timestamp>,
}

impl Emulation<'_> {
    pub(super) fn stat(&mut self, call: &Call, name: &Name, address: u64) -> Option<io::Result<()>> {
        let (found, status) = self.look_at(call, name)?;
        let (mut stat, changed_at) = (fstat(&found.handle.descriptor).ok()?, timespec(status.changed_at));
        (stat.st_dev, stat.st_ino, stat.st_mode, stat.st_nlink) =
            (status.device, status.inode, status.mode, status.names as _);
        (stat.st_uid, stat.st_gid) = (status.owner.user, status.owner.group);
        (stat.st_ctime, stat.st_ctime_nsec) = (changed_at.tv_sec, changed_at.tv_nsec as _);
        Some(call.write(address, &stat))
    }

    pub(super) fn statx(&mut self, call: &Call, name: &Name, mask: u32, address: u64) -> Option<io::Result<()>> {
        let (found, status) = self.look_at(call, name)?;
        let mut stat =
            statx(&found.handle.descriptor, "", AtFlags::EMPTY_PATH, StatxFlags::from_bits_retain(mask)).ok()?;
        let set = |field: &mut StatxTimestamp, time| {
            (field.tv_sec, field.tv_nsec) = (timespec(time).tv_sec, timespec(time).tv_nsec as _)
        };
        (stat.stx_dev_major, stat.stx_dev_minor, stat.stx_ino) =
            (major(status.device), minor(status.device), status.inode);
        (stat.stx_mode, stat.stx_nlink) = (status.mode as _, status.names as _);
        (stat.stx_uid, stat.stx_gid) = (status.owner.user, status.owner.group);
        set(&mut stat.stx_ctime, status.changed_at);
        status.born.into_iter().for_each(|born| set(&mut stat.stx_btime, born));
        Some(call.write(address, &stat))
    }

    fn look_at(&mut self, call: &Call, name: &Name) -> Option<(Found, Status)> {
        let found = self.find(call, name)?;
        let found = self.bring_up_to_date(found)?;
        if !found.seen.is_dir() {
            self.note_look(&found);
        }
        let status = self.status(&found);
        Some((found, status))
    }

    pub(super) fn status(&self, found: &Found) -> Status {
        let seen = &found.seen;
        let mut status = Status {
            device: seen.dev(),
            inode: seen.ino(),
            mode: seen.mode(),
            names: seen.nlink(),
            owner: self.owner_of(found),
            changed_at: changed_at(seen),
            born: None,
        };
        let copied = self.origin_of(found).zip(found.staged.as_ref());
        if let Some((origin, _)) = copied {
            status.names = self.count_names(origin.identity, origin.names);
        }
        if let Some((origin, _)) = copied.filter(|(origin, _)| origin.path.is_some()) {
            (status.device, status.inode, status.born) = (origin.device, origin.identity.inode, origin.identity.born);
            if status.changed_at == origin.copied_at {
                status.changed_at = origin.changed_at;
            }
        } else if let Some(real) = real_folder(found) {
            (status.device, status.inode, status.born) =
                (real.dev(), real.ino(), Identity::of(&found.path, &real).born);
            let is_writable = within(&found.path, &self.view.staged);
            if !is_writable || (real.mode(), modified_at(&real)) == (seen.mode(), modified_at(seen)) {
                (status.mode, status.names, status.changed_at) = (real.mode(), real.nlink(), changed_at(&real));
            }
        } else if found.staged.is_none() && !within(&found.path, &self.view.overlaid) {
            // It is mounted as it really is, and only the namespace would hide its owner.
        } else if let Some(real) = found.path.ancestors().find_map(|path| path.symlink_metadata().ok()) {
            status.device = real.dev();
            if let Some(staged) = &found.staged {
                let inode = copied.map_or(staged.ino(), |(origin, _)| !origin.identity.inode);
                status.inode = if staged.dev() == real.dev() { inode } else { inode | NEW_FILE };
            } else if seen.nlink() > 1 {
                status.names = self.count_names(Identity::of(&found.path, &real), seen.nlink());
            }
        }
        status
    }
}
