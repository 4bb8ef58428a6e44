//! A system call that seccomp has passed to the supervisor.

use std::{
    ffi::OsStr,
    fs, io,
    os::{
        fd::{BorrowedFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
};

use libc::{c_int, c_long, seccomp_notif};
use rustix::{
    fs::{Mode, OFlags, ResolveFlags, openat2},
    io::Errno,
    process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open},
};

use super::{
    sys::{self, Listener},
    tree,
};
use crate::staging::Handle;

/// Stands for the caller's working folder, in calls that take no folder's descriptor.
pub const HERE: u64 = libc::AT_FDCWD as u64;

/// The bits of `open`'s flags that choose reading or writing. musl's `O_ACCMODE` also holds `O_PATH`.
pub const ACCESS_MODE: c_int = 0b11;

pub enum Answer {
    Proceed,
    Done(io::Result<()>),
    /// The call returns this number: how much it has read, or a descriptor.
    Read(io::Result<usize>),
    /// The caller goes on waiting, and the call is tried again.
    Later,
}

pub struct Call<'a> {
    pub number: c_long,
    pub arguments: [u64; 6],
    id: u64,
    thread: u32,
    listener: &'a Listener,
}

/// A file as a call names it.
pub struct Name {
    /// The descriptor of the folder that `path` starts from, or of the file itself if `path` is empty.
    pub folder: u64,
    pub path: PathBuf,
    pub follows_links: bool,
}

impl Name {
    /// For an absolute path. No link leads out of `root`.
    pub fn open_in(&self, root: &Handle) -> io::Result<Handle> {
        let how = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
        // The kernel gives up on `..` when anything at all is renamed meanwhile.
        let mut attempts =
            std::iter::repeat_with(|| openat2(&root.descriptor, &self.path, self.flags(), Mode::empty(), how))
                .take(100);
        Ok(attempts.find(|opened| !matches!(opened, Err(Errno::AGAIN))).unwrap_or(Err(Errno::AGAIN))?.into())
    }

    fn flags(&self) -> OFlags {
        let follows = self.follows_links || self.path == Path::new("");
        OFlags::PATH | OFlags::CLOEXEC | if follows { OFlags::empty() } else { OFlags::NOFOLLOW }
    }
}

impl<'a> Call<'a> {
    pub fn new(listener: &'a Listener, seccomp_notif { id, pid, data, .. }: seccomp_notif) -> Self {
        Self { number: data.nr.into(), arguments: data.args, id, thread: pid, listener }
    }

    pub fn thread(&self) -> u32 {
        self.thread
    }

    pub fn is_pending(&self) -> bool {
        self.listener.is_pending(self.id)
    }

    pub fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
        sys::read_memory(self.thread, address, buffer)
    }

    /// The memory is only the caller's to give while it still waits.
    pub fn write<T: ?Sized>(&self, address: u64, value: &T) -> io::Result<()> {
        if self.is_pending() { sys::write_memory(self.thread, address, value) } else { Err(Errno::INTR.into()) }
    }

    pub fn read_path(&self, address: u64) -> io::Result<PathBuf> {
        let mut buffer = [0; libc::PATH_MAX as usize];
        // Most paths are short, and reading on into another page costs as much again.
        let found = [256, buffer.len()].into_iter().find_map(|most| {
            let length = self.read(address, &mut buffer[..most]).ok()?;
            buffer[..length].iter().position(|byte| *byte == 0)
        });
        Ok(OsStr::from_bytes(&buffer[..found.ok_or(Errno::FAULT)?]).into())
    }

    /// `flags` are those of the `…at` calls. An `address` of 0 names the descriptor itself.
    pub fn name(&self, folder: u64, address: u64, flags: u64) -> io::Result<Name> {
        let path = if address == 0 { PathBuf::new() } else { self.read_path(address)? };
        if address != 0 && path == Path::new("") && flags as i32 & libc::AT_EMPTY_PATH == 0 {
            return Err(Errno::NOENT.into());
        }
        Ok(Name { folder, path, follows_links: flags as i32 & libc::AT_SYMLINK_NOFOLLOW == 0 })
    }

    /// Holds what the caller would reach by that name. `root` is the caller's own, if it has one.
    pub fn open(&self, name: &Name, root: Option<&Handle>) -> io::Result<Handle> {
        let open = |path: &Path| Ok(rustix::fs::open(path, name.flags(), Mode::empty())?.into());
        match (name.path.strip_prefix("/proc/self"), root) {
            (Ok(entry), _) => open(&self.proc(entry)),
            _ if name.path == Path::new("") => open(&self.descriptor(name.folder)),
            (_, None) => open(&self.descriptor(name.folder).join(&name.path)),
            (_, Some(root)) if name.path.is_absolute() => name.open_in(root),
            (_, Some(root)) => {
                Name { path: fs::read_link(self.descriptor(name.folder))?.join(&name.path), ..*name }.open_in(root)
            }
        }
    }

    /// What the caller sees as `/`.
    pub fn root(&self) -> io::Result<Handle> {
        self.open(&Name { folder: HERE, path: "/proc/self/root".into(), follows_links: true }, None)
    }

    /// A link to what the caller's descriptor refers to. [`HERE`] is its working folder.
    pub fn descriptor(&self, number: u64) -> PathBuf {
        if number as i32 == libc::AT_FDCWD { self.proc("cwd") } else { self.proc(format!("fd/{}", number as i32)) }
    }

    /// The caller's own open file, with its place in it.
    pub fn borrow_descriptor(&self, number: u64) -> io::Result<OwnedFd> {
        let status = fs::read_to_string(self.proc("status"))?;
        let process =
            tree::field(&status, "Tgid:").and_then(|id| Pid::from_raw(id.parse().ok()?)).ok_or(Errno::SRCH)?;
        Ok(pidfd_getfd(pidfd_open(process, PidfdFlags::empty())?, number as i32, PidfdGetfdFlags::empty())?)
    }

    pub fn proc(&self, entry: impl AsRef<Path>) -> PathBuf {
        Path::new("/proc").join(self.thread.to_string()).join(entry)
    }

    /// Puts `source` in place of the caller's descriptor `number`.
    pub fn replace_descriptor(&self, number: u32, source: BorrowedFd<'_>, flags: OFlags) -> io::Result<()> {
        self.listener.give(self.id, Some(number), source, flags).map(drop)
    }

    /// Returns the number that `source` gets in the caller.
    pub fn add_descriptor(&self, source: BorrowedFd<'_>, flags: OFlags) -> io::Result<usize> {
        self.listener.give(self.id, None, source, flags)
    }
}
