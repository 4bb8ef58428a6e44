//! Notes of the paths that a specialist reaches for, since the kernel's refusal does not say which one it was.

use std::{
    collections::HashSet,
    fs,
    path::{Component, Path, PathBuf},
};

use daylily_core::{files::FilePath, run::Access};
use libc::*;

use super::call::{ACCESS_MODE, Call};
use crate::{
    host::within,
    sandbox::{Attempt, Use},
};

const MAX_ATTEMPTS: usize = 20_000;

/// A call, the argument that holds a path, whether a folder's descriptor comes just before it, and what it is for.
/// The flags in the next argument can turn reading into writing.
const PATH_ARGUMENTS: &[(c_long, usize, bool, Use)] = &[
    (SYS_openat, 1, true, Use::Read),
    (SYS_execve, 0, false, Use::Execute),
    (SYS_fchmodat, 1, true, Use::Change),
    (SYS_fchownat, 1, true, Use::Change),
    (SYS_utimensat, 1, true, Use::Change),
    (SYS_linkat, 1, true, Use::Change),
    (SYS_chdir, 0, false, Use::Probe),
    (SYS_newfstatat, 1, true, Use::Probe),
    (SYS_statx, 1, true, Use::Probe),
    (SYS_faccessat, 1, true, Use::Probe),
    (SYS_faccessat2, 1, true, Use::Probe),
    (SYS_mkdirat, 1, true, Use::Write),
    (SYS_unlinkat, 1, true, Use::Remove),
    (SYS_linkat, 3, true, Use::Write),
    (SYS_truncate, 0, false, Use::Write),
    (SYS_symlinkat, 2, true, Use::Write),
    (SYS_renameat2, 1, true, Use::Remove),
    (SYS_renameat2, 3, true, Use::Write),
];

#[cfg(target_arch = "x86_64")]
const OLDER_PATH_ARGUMENTS: &[(c_long, usize, bool, Use)] = &[
    (SYS_open, 0, false, Use::Read),
    (SYS_chmod, 0, false, Use::Change),
    (SYS_link, 0, false, Use::Change),
    (SYS_creat, 0, false, Use::Write),
    (SYS_stat, 0, false, Use::Probe),
    (SYS_lstat, 0, false, Use::ProbeLink),
    (SYS_access, 0, false, Use::Probe),
    (SYS_mkdir, 0, false, Use::Write),
    (SYS_rmdir, 0, false, Use::Remove),
    (SYS_unlink, 0, false, Use::Remove),
    (SYS_link, 1, false, Use::Write),
    (SYS_symlink, 1, false, Use::Write),
    (SYS_rename, 0, false, Use::Remove),
    (SYS_rename, 1, false, Use::Write),
    (SYS_renameat, 1, true, Use::Remove),
    (SYS_renameat, 3, true, Use::Write),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_PATH_ARGUMENTS: &[(c_long, usize, bool, Use)] = &[];

pub fn calls() -> impl Iterator<Item = c_long> {
    PATH_ARGUMENTS.iter().chain(OLDER_PATH_ARGUMENTS).map(|(call, ..)| *call).chain([SYS_getdents64])
}

/// Those that make or remove a name.
pub fn writing_calls() -> impl Iterator<Item = c_long> {
    let all = PATH_ARGUMENTS.iter().chain(OLDER_PATH_ARGUMENTS);
    all.filter(|(.., purpose)| matches!(purpose, Use::Write | Use::Remove)).map(|(call, ..)| *call)
}

/// What a call reaches for: all of it, or only the names that it uses with the `wanted` access.
pub fn attempts(call: &Call, wanted: Option<Access>) -> impl Iterator<Item = Attempt> {
    let arguments = PATH_ARGUMENTS.iter().chain(OLDER_PATH_ARGUMENTS).filter(|(number, ..)| *number == call.number);
    arguments.filter_map(move |&(_, place, has_folder, purpose)| {
        let writes = call.arguments[place + 1] as i32 & (ACCESS_MODE | O_CREAT | O_TRUNC) != O_RDONLY;
        let flags = call.arguments[if call.number == SYS_statx { 2 } else { 3 }] as i32;
        let stays_at_link = [SYS_statx, SYS_newfstatat].contains(&call.number) && flags & AT_SYMLINK_NOFOLLOW != 0;
        let purpose = match purpose {
            Use::Read if writes => Use::Write,
            Use::Probe if stays_at_link => Use::ProbeLink,
            purpose => purpose,
        };
        if wanted.is_some_and(|wanted| wanted != purpose.access() || purpose == Use::Change) {
            return None;
        }
        let folder = if has_folder { call.arguments[place - 1] } else { AT_FDCWD as u64 };
        Some(Attempt { path: absolute(call, folder, call.arguments[place])?.into(), purpose })
    })
}

#[derive(Default)]
pub struct Trace {
    attempts: Vec<Attempt>,
    seen: HashSet<Attempt>,
}

impl Trace {
    pub fn note(&mut self, call: &Call, readable: &[FilePath]) {
        let listed = (call.number == SYS_getdents64).then(|| fs::read_link(call.descriptor(call.arguments[0])).ok());
        let listed = listed.flatten().map(|path| Attempt { path: path.into(), purpose: Use::List });
        for attempt in attempts(call, None).chain(listed) {
            // A run that reads much must not hide what it writes, or is refused.
            let is_routine = || attempt.purpose.access() == Access::Read && within(&attempt.path, readable);
            let has_room =
                self.attempts.len() < MAX_ATTEMPTS || (self.attempts.len() < 10 * MAX_ATTEMPTS && !is_routine());
            if has_room && self.seen.insert(attempt.clone()) {
                self.attempts.push(attempt);
            }
        }
    }

    pub fn into_attempts(self) -> Vec<Attempt> {
        self.attempts
    }
}

fn absolute(call: &Call, folder: u64, address: u64) -> Option<PathBuf> {
    let name = call.read_path(address).ok().filter(|name| name != Path::new(""))?;
    let path = if name.is_absolute() { name } else { fs::read_link(call.descriptor(folder)).ok()?.join(name) };
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    Some(plain)
}
