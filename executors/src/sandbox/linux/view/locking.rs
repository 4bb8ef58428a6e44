//! A lock on a copy excludes nobody, so the supervisor first takes the same lock on the real file. It keeps that even
//! when the script lets go, because what the script wrote under it has yet to land.

use std::{collections::HashMap, fs::File, io, path::PathBuf};

use daylily_core::{files::FilePath, run::Lock};
use libc::*;
use rustix::io::Errno;

use super::Emulation;
use crate::{
    host::within,
    sandbox::{
        View,
        linux::{
            call::{Answer, Call},
            descriptors,
        },
    },
    staging::{
        Cause,
        locks::{self, HeldLocks},
    },
};

pub const LOCK_COMMANDS: [c_int; 4] = [F_SETLK, F_SETLKW, F_OFD_SETLK, F_OFD_SETLKW];

#[derive(Default)]
pub struct Locks {
    taken: Vec<Lock>,
    /// One open file holds all locks on a path, so that they do not exclude each other.
    files: HashMap<FilePath, File>,
}

impl Locks {
    pub fn is_any_held(&self, view: &View) -> bool {
        !(self.taken.is_empty() && view.locks.is_empty())
    }

    pub fn finish(mut self) -> (Vec<Lock>, HeldLocks) {
        self.taken.sort_by(|one, other| one.path.cmp(&other.path));
        (self.taken, HeldLocks(self.files.into_values().map(Into::into).collect()))
    }

    fn try_take(&mut self, lock: Lock) -> io::Result<bool> {
        let opened = if self.files.contains_key(&lock.path) { None } else { locks::open(&lock) };
        // Where there is no real file yet, the lock is still noted, since there may be one when the result lands.
        if !opened.as_ref().or(self.files.get(&lock.path)).map_or(Ok(true), |file| locks::try_lock(file, &lock))? {
            return Ok(false);
        }
        // A database takes shared locks of `fcntl`'s sort just to read, and keeping those would stop its writers.
        if lock.range.is_none() || lock.is_exclusive {
            if opened.is_some() && self.files.len() == descriptors::MOST {
                return Err(Errno::NOLCK.into());
            }
            self.files.extend(opened.map(|file| (lock.path.clone(), file)));
            self.taken.push(lock);
        }
        Ok(true)
    }
}

impl Emulation<'_> {
    /// Once it has the real lock, the kernel takes the one on the copy, which keeps the run's own processes apart.
    pub(super) fn lock(&mut self, call: &Call) -> Option<Answer> {
        let Request { is_exclusive, range, waits } = request(call)?;
        let path = self.real_file_to_lock(call)?.into();
        let lock = Lock { path, is_exclusive, range };
        let covers = |held: &Lock| held.path == lock.path && held.range == range && held.is_exclusive >= is_exclusive;
        if self.locks.taken.iter().any(covers) || self.view.locks.iter().any(|held| held.path == lock.path) {
            return None;
        }
        match self.locks.try_take(lock.clone()) {
            Ok(true) => None,
            Ok(false) if waits => Some(Answer::Later),
            // A database locks parts of its files, and takes a refusal for damage when the copy shows no other user.
            Ok(false) if range.is_some_and(|(_, length)| length != 0) => {
                self.doubt(&lock.path, Cause::InUse);
                None
            }
            Ok(false) => Some(Answer::Done(Err(Errno::WOULDBLOCK.into()))),
            Err(error) => Some(Answer::Done(Err(error))),
        }
    }

    /// `None` where the script has the real file itself.
    fn real_file_to_lock(&mut self, call: &Call) -> Option<PathBuf> {
        let handle = self.hold(call, &call.name(call.arguments[0], 0, 0).ok()?)?;
        // A run has a /tmp of its own, but a lock there is meant for the one that everyone shares.
        let in_tmp = self.real_path_of(&handle).filter(|path| path.parent() == Some("/tmp".as_ref()) && path.is_file());
        let Some(found) = self.identify(handle) else { return in_tmp };
        let is_staged = found.staged.is_some() || within(&found.path, &self.view.overlaid);
        is_staged.then(|| self.original_of(&found).unwrap_or(&found.path).to_owned())
    }
}

struct Request {
    is_exclusive: bool,
    range: Option<(i64, i64)>,
    waits: bool,
}

/// `None` for letting go.
fn request(call: &Call) -> Option<Request> {
    let command = call.arguments[1] as c_int;
    if call.number == SYS_flock {
        let (is_exclusive, waits) = (command & LOCK_EX != 0, command & LOCK_NB == 0);
        return (command & LOCK_UN == 0).then_some(Request { is_exclusive, range: None, waits });
    }
    let mut words = [[0; 8]; 3];
    call.read(call.arguments[2], words.as_flattened_mut()).ok()?;
    let [kind, whence] = [0, 2].map(|at| c_int::from(i16::from_ne_bytes([words[0][at], words[0][at + 1]])));
    // A range that starts from the caller's place in the file is taken for the whole file.
    let range = if whence == SEEK_SET { (i64::from_ne_bytes(words[1]), i64::from_ne_bytes(words[2])) } else { (0, 0) };
    let waits = [F_SETLKW, F_OFD_SETLKW].contains(&command);
    (kind != F_UNLCK).then_some(Request { is_exclusive: kind == F_WRLCK, range: Some(range), waits })
}
