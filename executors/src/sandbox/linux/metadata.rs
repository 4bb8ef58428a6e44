//! Changes of mode, owner and times, which Landlock does not cover. Without read-only mounts to stop them, the
//! supervisor makes them on the specialist's behalf, and only where it may write.

use std::{
    fs, io,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use daylily_core::files::FilePath;
use libc::*;
use rustix::{
    fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps},
    io::Errno,
};

use super::vetting::Call;
use crate::host::within;

pub const SYS_FCHMODAT2: c_long = 452;

pub const CALLS: &[c_long] = &[
    SYS_fchmod,
    SYS_fchmodat,
    SYS_FCHMODAT2,
    SYS_fchown,
    SYS_fchownat,
    SYS_utimensat,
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

enum Change {
    Mode(u64),
    Owner(u64, u64),
    Times(u64),
}

#[expect(non_upper_case_globals, reason = "libc's names for system calls")]
pub fn change(call: &Call, writable: &[FilePath]) -> io::Result<()> {
    let [a, b, c, d, e, _] = call.arguments;
    let (folder, name, flags, change) = match call.number {
        SYS_fchmod => (a, 0, 0, Change::Mode(b)),
        SYS_fchmodat => (a, b, 0, Change::Mode(c)),
        SYS_FCHMODAT2 => (a, b, d, Change::Mode(c)),
        SYS_fchown => (a, 0, 0, Change::Owner(b, c)),
        SYS_fchownat => (a, b, e, Change::Owner(c, d)),
        SYS_utimensat => (a, b, d, Change::Times(c)),
        #[cfg(target_arch = "x86_64")]
        SYS_chmod => (AT_FDCWD as u64, a, 0, Change::Mode(b)),
        #[cfg(target_arch = "x86_64")]
        SYS_chown => (AT_FDCWD as u64, a, 0, Change::Owner(b, c)),
        #[cfg(target_arch = "x86_64")]
        SYS_lchown => (AT_FDCWD as u64, a, AT_SYMLINK_NOFOLLOW as u64, Change::Owner(b, c)),
        _ => return Err(Errno::NOSYS.into()),
    };
    let name = if name == 0 { PathBuf::new() } else { call.read_path(name)? };
    let mut open_flags = OFlags::PATH | OFlags::CLOEXEC;
    open_flags.set(OFlags::NOFOLLOW, flags as i32 & AT_SYMLINK_NOFOLLOW != 0 && name != Path::new(""));

    // From here on the file is held, so that swapping a link cannot redirect the change.
    let file = rustix::fs::open(locate(call, folder, &name), open_flags, Mode::empty())?;
    let held = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
    if !within(&fs::read_link(&held)?, writable) {
        return Err(Errno::ACCESS.into());
    }
    match change {
        Change::Mode(mode) => Ok(rustix::fs::chmod(&held, Mode::from_raw_mode(mode as u32 & 0o1777))?),
        Change::Times(address) => Ok(rustix::fs::utimensat(CWD, &held, &read_times(call, address)?, AtFlags::empty())?),
        Change::Owner(user, group) => {
            let stat = rustix::fs::fstat(&file)?;
            let stays = |wanted: u64, now: u32| [u32::MAX, now].contains(&(wanted as u32));
            if stays(user, stat.st_uid) && stays(group, stat.st_gid) { Ok(()) } else { Err(Errno::PERM.into()) }
        }
    }
}

/// A path by which the supervisor reaches what the caller means.
fn locate(call: &Call, folder: u64, name: &Path) -> PathBuf {
    match name.strip_prefix("/proc/self") {
        Ok(entry) => call.proc(entry),
        Err(_) if name == Path::new("") => call.descriptor(folder),
        Err(_) => call.descriptor(folder).join(name),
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
