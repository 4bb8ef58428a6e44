//! Terminals and shared memory without namespaces.
//!
//! `/dev/pts` and `/dev/shm` also hold those of the user's other programs, so Landlock keeps both closed. The supervisor
//! opens the run's own terminals for it, and keeps its shared memory in a folder of the stage.

use std::{
    fs, io,
    os::fd::AsFd,
    path::{Path, PathBuf},
};

use libc::*;
use rustix::{
    fs::{Mode, OFlags},
    pty::{OpenptFlags, ioctl_tiocgptpeer},
};

use super::{
    call::{ACCESS_MODE, Answer, Call},
    tree,
};

/// Those that open, with the place of their flags. Only opening for both reading and writing is passed on.
pub const OPENING_CALLS: &[(c_long, u8)] = &[
    (SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (SYS_open, 1),
];

pub const NAMING_CALLS: &[c_long] = &[
    SYS_linkat,
    SYS_unlinkat,
    #[cfg(target_arch = "x86_64")]
    SYS_link,
    #[cfg(target_arch = "x86_64")]
    SYS_unlink,
];

/// `None` leaves the call to the sandbox's other rules.
#[expect(non_upper_case_globals, reason = "libc's names for system calls")]
pub fn answer(call: &Call, shared_memory: &Path) -> Option<Answer> {
    let [a, b, c, d, ..] = call.arguments;
    let shared = |address| shared_file(&call.read_path(address).ok()?, shared_memory);
    let open = |address, flags: u64| {
        let path = (flags as c_int & ACCESS_MODE == O_RDWR).then(|| call.read_path(address).ok())??;
        let flags = OFlags::from_bits_retain(flags as u32);
        let Some(file) = shared_file(&path, shared_memory) else {
            return Some(open_terminal(call, master_of(call, path.strip_prefix("/dev/pts").ok()?)?, flags));
        };
        let opened = rustix::fs::open(file, flags | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR).map_err(Into::into);
        Some(opened.and_then(|file| call.add_descriptor(file.as_fd(), flags)))
    };
    Some(match call.number {
        SYS_ioctl => Answer::Read(open_terminal(call, a, OFlags::from_bits_retain(c as u32))),
        SYS_openat => Answer::Read(open(b, c)?),
        SYS_linkat => Answer::Done(fs::hard_link(shared(b)?, shared(d)?)),
        SYS_unlinkat => Answer::Done(fs::remove_file(shared(b)?)),
        #[cfg(target_arch = "x86_64")]
        SYS_open => Answer::Read(open(a, b)?),
        #[cfg(target_arch = "x86_64")]
        SYS_link => Answer::Done(fs::hard_link(shared(a)?, shared(b)?)),
        #[cfg(target_arch = "x86_64")]
        SYS_unlink => Answer::Done(fs::remove_file(shared(a)?)),
        _ => return None,
    })
}

fn shared_file(path: &Path, shared_memory: &Path) -> Option<PathBuf> {
    let name = path.file_name().filter(|_| path.parent() == Some("/dev/shm".as_ref()))?;
    fs::create_dir_all(shared_memory).ok().map(|()| shared_memory.join(name))
}

/// The caller's descriptor for the other end of the terminal with this number.
fn master_of(call: &Call, terminal: &Path) -> Option<u64> {
    let leads_there = |entry: &fs::DirEntry| {
        fs::read_to_string(entry.path())
            .is_ok_and(|info| tree::field(&info, "tty-index:").map(Path::new) == Some(terminal))
    };
    fs::read_dir(call.proc("fdinfo")).ok()?.flatten().find(leads_there)?.file_name().to_str()?.parse().ok()
}

fn open_terminal(call: &Call, master: u64, flags: OFlags) -> io::Result<usize> {
    let how = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    call.add_descriptor(ioctl_tiocgptpeer(call.borrow_descriptor(master)?, how)?.as_fd(), flags)
}
