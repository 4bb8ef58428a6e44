//! Changes of mode, owner, times and extended attributes, which Landlock does not cover. Without read-only mounts to
//! stop them, the supervisor makes them on the specialist's behalf, and only where it may write.

use std::{
    fs, io,
    os::unix::fs::{MetadataExt, chown},
    path::{Path, PathBuf},
};

use daylily_core::files::FilePath;
use libc::*;
use rustix::{
    fs::{AtFlags, CWD, Mode, Timespec, Timestamps, XattrFlags},
    io::Errno,
};

use super::call::{Call, HERE, Name};
use crate::{
    host::within,
    staging::metadata::{MODE_BITS, SET_ID_BITS, is_carried, may_give_to},
};

pub const SYS_FCHMODAT2: c_long = 452;

pub const CALLS: &[c_long] = &[
    SYS_fchmod,
    SYS_fchmodat,
    SYS_FCHMODAT2,
    SYS_fchown,
    SYS_fchownat,
    SYS_utimensat,
    SYS_setxattr,
    SYS_lsetxattr,
    SYS_fsetxattr,
    SYS_removexattr,
    SYS_lremovexattr,
    SYS_fremovexattr,
    #[cfg(target_arch = "x86_64")]
    SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    SYS_chown,
    #[cfg(target_arch = "x86_64")]
    SYS_lchown,
    // The C library has not used these three for many years. They are listed so that they fail.
    #[cfg(target_arch = "x86_64")]
    SYS_utime,
    #[cfg(target_arch = "x86_64")]
    SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    SYS_futimesat,
];

/// The kernel's own limit.
const MAX_ATTRIBUTE_SIZE: u64 = 1 << 16;

pub struct Change {
    pub file: Name,
    pub what: What,
}

pub enum What {
    Mode(u32),
    /// `None` leaves it as it is.
    Owner {
        user: Option<u32>,
        group: Option<u32>,
    },
    Times(Timestamps),
    SetAttribute(PathBuf, Vec<u8>, XattrFlags),
    RemoveAttribute(PathBuf),
}

impl Change {
    #[expect(non_upper_case_globals, reason = "libc's names for system calls")]
    pub fn read(call: &Call) -> io::Result<Self> {
        const NOFOLLOW: u64 = AT_SYMLINK_NOFOLLOW as u64;
        let [a, b, c, d, e, _] = call.arguments;
        let mode = |mode: u64| What::Mode(mode as u32 & MODE_BITS);
        let id = |id: u64| Some(id as u32).filter(|id| *id != u32::MAX);
        let owner = |user, group| What::Owner { user: id(user), group: id(group) };
        let set = || {
            let mut value = vec![0; Some(d).filter(|size| *size <= MAX_ATTRIBUTE_SIZE).ok_or(Errno::TOOBIG)? as usize];
            if call.read(c, &mut value)? != value.len() {
                return Err(io::Error::from(Errno::FAULT));
            }
            Ok(What::SetAttribute(call.read_path(b)?, value, XattrFlags::from_bits_retain(e as u32)))
        };
        let remove = || call.read_path(b).map(What::RemoveAttribute);
        let (folder, name, flags, what) = match call.number {
            SYS_fchmod => (a, 0, 0, mode(b)),
            SYS_fchmodat => (a, b, 0, mode(c)),
            SYS_FCHMODAT2 => (a, b, d, mode(c)),
            SYS_fchown => (a, 0, 0, owner(b, c)),
            SYS_fchownat => (a, b, e, owner(c, d)),
            SYS_utimensat => (a, b, d, What::Times(read_times(call, c)?)),
            SYS_setxattr => (HERE, a, 0, set()?),
            SYS_lsetxattr => (HERE, a, NOFOLLOW, set()?),
            SYS_fsetxattr => (a, 0, 0, set()?),
            SYS_removexattr => (HERE, a, 0, remove()?),
            SYS_lremovexattr => (HERE, a, NOFOLLOW, remove()?),
            SYS_fremovexattr => (a, 0, 0, remove()?),
            #[cfg(target_arch = "x86_64")]
            SYS_chmod => (HERE, a, 0, mode(b)),
            #[cfg(target_arch = "x86_64")]
            SYS_chown => (HERE, a, 0, owner(b, c)),
            #[cfg(target_arch = "x86_64")]
            SYS_lchown => (HERE, a, NOFOLLOW, owner(b, c)),
            _ => return Err(Errno::NOSYS.into()),
        };
        Ok(Self { file: call.name(folder, name, flags)?, what })
    }

    pub fn make(&self, call: &Call, writable: &[FilePath]) -> io::Result<()> {
        let file = call.open(&self.file, None)?;
        if !within(&fs::read_link(&file.path)?, writable) {
            return Err(Errno::ACCESS.into());
        }
        self.what.make(&file.path, !SET_ID_BITS)
    }
}

impl What {
    /// The supervisor may be root, and does no more than a user could. A file can get only the `file_bits` of a mode.
    pub fn make(&self, held: &Path, file_bits: u32) -> io::Result<()> {
        let found = held.metadata()?;
        match self {
            Self::Mode(mode) => {
                Ok(rustix::fs::chmod(held, Mode::from_raw_mode(if found.is_dir() { *mode } else { mode & file_bits }))?)
            }
            Self::Times(times) => Ok(rustix::fs::utimensat(CWD, held, times, AtFlags::empty())?),
            Self::Owner { user, group } => {
                let group = group.filter(|group| *group != found.gid());
                match user.is_none_or(|user| user == found.uid()) && group.is_none_or(may_give_to) {
                    true => chown(held, None, group),
                    false => Err(Errno::PERM.into()),
                }
            }
            Self::SetAttribute(name, ..) | Self::RemoveAttribute(name) if !is_carried(name) => {
                Err(Errno::OPNOTSUPP.into())
            }
            Self::SetAttribute(name, value, flags) => Ok(rustix::fs::setxattr(held, name, value, *flags)?),
            Self::RemoveAttribute(name) => Ok(rustix::fs::removexattr(held, name)?),
        }
    }
}

fn read_times(call: &Call, address: u64) -> io::Result<Timestamps> {
    let mut words = [0, UTIME_NOW, 0, UTIME_NOW].map(i64::to_ne_bytes);
    if address != 0 && call.read(address, words.as_flattened_mut())? != size_of_val(&words) {
        return Err(Errno::FAULT.into());
    }
    let [access_seconds, access_nanos, seconds, nanos] = words.map(i64::from_ne_bytes);
    Ok(Timestamps {
        last_access: Timespec { tv_sec: access_seconds, tv_nsec: access_nanos },
        last_modification: Timespec { tv_sec: seconds, tv_nsec: nanos },
    })
}
