//! Making a stage behave as the real files would.
//!
//! The supervisor sees each call that names a file. It reports the original's metadata for a copy ([`status`],
//! [`listing`], [`access_lists`]), keeps hard links together when an overlay copies a file ([`copies`]), makes the renames
//! that the stage's mounts refuse ([`moves`]), and takes locks where other programs see them ([`locking`]). What it cannot
//! keep ([`owners`], [`races`]) becomes a doubt, which holds the result for review.
//!
//! It acts only on the stage and through handles. Of the real files it reads the metadata, and one byte to move an
//! access time on.

mod access_lists;
mod copies;
mod listing;
mod locking;
mod moves;
mod owners;
mod races;
mod status;

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, Metadata},
    io::{self, Read},
    os::{
        fd::AsFd,
        unix::fs::{MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
};

use daylily_core::{
    files::{Identity, Owner},
    run::Access,
    units::Size,
};
use jiff::Timestamp;
use libc::*;
pub use locking::LOCK_COMMANDS;

use self::locking::Locks;
use super::{
    call::{ACCESS_MODE, Answer, Call, HERE, Name},
    landlock::ABI_WITH_REFER,
    metadata::{Change, What},
    trace,
};
use crate::{
    host::within,
    sandbox::{Confinement, Report, Use, View},
    staging::{
        Cause, Doubt, Handle, inside,
        metadata::{MODE_BITS, is_access_list, modified_at, own, owner_behind},
        origins::{Origin, Origins},
        paths::is_reached_directly,
        reads::Reads,
    },
};

const CALLS: &[c_long] = &[
    SYS_openat,
    SYS_openat2,
    SYS_truncate,
    SYS_newfstatat,
    SYS_fstat,
    SYS_statx,
    SYS_renameat2,
    SYS_linkat,
    SYS_flock,
    SYS_getdents64,
    SYS_getxattr,
    SYS_lgetxattr,
    SYS_fgetxattr,
];
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[c_long] = &[SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_rename, SYS_renameat, SYS_link];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[c_long] = &[SYS_RENAMEAT];
/// The C library uses it on Arm, where `libc` has no name for it.
#[cfg(not(target_arch = "x86_64"))]
const SYS_RENAMEAT: c_long = 38;
#[cfg(target_arch = "x86_64")]
const SYS_RENAMEAT: c_long = SYS_renameat;

const MAX_DOUBTS: usize = 10;

pub fn calls() -> impl Iterator<Item = c_long> {
    CALLS.iter().chain(OLDER_CALLS).copied().chain(trace::writing_calls())
}

pub struct Emulation<'a> {
    view: &'a View,
    confinement: &'a Confinement,
    staged_limit: Size,
    /// The specialist's root, with namespaces. It is known from the first call on.
    root: Option<Handle>,
    origins: Origins,
    reads: Reads,
    /// The names of real files with several that the script has asked to remove from an overlay.
    removed: HashMap<Identity, BTreeSet<PathBuf>>,
    /// Each name that the script has written, with the real file that had it at that time.
    written: HashMap<PathBuf, Option<Identity>>,
    locks: Locks,
    doubts: Vec<Doubt>,
}

/// A granted file, or a folder above one, that the specialist has named.
struct Found {
    handle: Handle,
    /// The real path that it stands at.
    path: PathBuf,
    seen: Metadata,
    /// What the mirror has there. `None` if the real file shows through an overlay or a mount.
    staged: Option<Metadata>,
}

impl<'a> Emulation<'a> {
    pub fn new(view: &'a View, confinement: &'a Confinement, staged_limit: Size) -> io::Result<Self> {
        let origins = Origins::load(&view.stage)?;
        Ok(Self {
            view,
            confinement,
            staged_limit,
            root: None,
            origins,
            reads: Reads::load(&view.stage)?,
            removed: HashMap::new(),
            written: HashMap::new(),
            locks: Locks::default(),
            doubts: Vec::new(),
        })
    }

    pub fn add_to(mut self, report: &mut Report) -> io::Result<()> {
        self.check_races();
        report.doubts = self.doubts;
        (report.locks, report.held_locks) = self.locks.finish();
        self.reads.save(&self.view.stage)?;
        self.origins.save()
    }

    /// `None` leaves the call to the kernel.
    #[expect(non_upper_case_globals, reason = "libc's names for system calls")]
    pub fn answer(&mut self, call: &Call) -> Option<Answer> {
        const NOFOLLOW: u64 = AT_SYMLINK_NOFOLLOW as u64;
        let [a, b, c, d, e, _] = call.arguments;
        let name = |folder, address, flags| call.name(folder, address, flags).ok();
        trace::attempts(call, Some(Access::Write))
            .for_each(|attempt| self.note_write(&attempt.path, attempt.purpose == Use::Remove));
        let done = match call.number {
            SYS_openat => match name(a, b, 0)? {
                name if is_mount_table(&name.path) => return Some(show_mounts(call, &name.path, c as i32)),
                name => self.open(call, name, c as i32),
            },
            SYS_openat2 => {
                let mut flags = [0; 8];
                call.read(c, &mut flags).ok()?;
                self.open(call, name(a, b, 0)?, u64::from_ne_bytes(flags) as i32)
            }
            SYS_truncate => self.open(call, name(HERE, a, 0)?, O_WRONLY),
            SYS_newfstatat => self.stat(call, &name(a, b, d)?, c),
            SYS_fstat => self.stat(call, &name(a, 0, 0).filter(|_| a as i32 >= 0)?, b),
            SYS_statx => self.statx(call, &name(a, b, c)?, d as u32, e),
            SYS_renameat2 => self.rename(call, name(a, b, NOFOLLOW)?, name(c, d, NOFOLLOW)?, e as u32),
            SYS_RENAMEAT => self.rename(call, name(a, b, NOFOLLOW)?, name(c, d, NOFOLLOW)?, 0),
            SYS_linkat => {
                let nofollow = if e as i32 & AT_SYMLINK_FOLLOW == 0 { NOFOLLOW } else { 0 };
                self.link(call, &name(a, b, e | nofollow)?, name(c, d, NOFOLLOW)?)
            }
            SYS_getdents64 => return self.list(call).map(Answer::Read),
            SYS_getxattr => return self.read_access_list(call, || name(HERE, a, 0)).map(Answer::Read),
            SYS_lgetxattr => return self.read_access_list(call, || name(HERE, a, NOFOLLOW)).map(Answer::Read),
            SYS_fgetxattr => return self.read_access_list(call, || name(a, 0, 0)).map(Answer::Read),
            SYS_unlinkat => return self.note_removal(call, &name(a, b, NOFOLLOW)?),
            SYS_flock | SYS_fcntl => return self.lock(call),
            #[cfg(target_arch = "x86_64")]
            SYS_open => self.open(call, name(HERE, a, 0)?, b as i32),
            #[cfg(target_arch = "x86_64")]
            SYS_creat => self.open(call, name(HERE, a, 0)?, O_WRONLY),
            #[cfg(target_arch = "x86_64")]
            SYS_stat => self.stat(call, &name(HERE, a, 0)?, b),
            #[cfg(target_arch = "x86_64")]
            SYS_lstat => self.stat(call, &name(HERE, a, NOFOLLOW)?, b),
            #[cfg(target_arch = "x86_64")]
            SYS_rename => self.rename(call, name(HERE, a, NOFOLLOW)?, name(HERE, b, NOFOLLOW)?, 0),
            #[cfg(target_arch = "x86_64")]
            SYS_link => self.link(call, &name(HERE, a, NOFOLLOW)?, name(HERE, b, NOFOLLOW)?),
            #[cfg(target_arch = "x86_64")]
            SYS_unlink => return self.note_removal(call, &name(HERE, a, NOFOLLOW)?),
            _ => None,
        };
        done.map(Answer::Done)
    }

    /// A change of metadata. `None` leaves it to the sandbox's own rules.
    pub fn change(&mut self, call: &Call, change: &Change) -> Option<io::Result<()>> {
        let found = self.find(call, &change.file).filter(|found| within(&found.path, &self.view.staged))?;
        self.note_write(&found.path, false);
        let found = self.prepare_to_write(found)?;
        let past_namespace = |this: &Self, what: &What| {
            what.make(&copies::copy_up(&found.handle).and_then(|()| this.in_mirror(&found.path))?.path, MODE_BITS)
        };
        match &change.what {
            // A namespace knows only one group, so the others are given past it. The owner is the one that was shown.
            What::Owner { user, group } => {
                let owner = self.owner_of(&found);
                let what = What::Owner {
                    user: user.filter(|user| *user != owner.user),
                    group: group.filter(|group| *group != owner.group),
                };
                if own().user == 0 && user.is_some_and(|user| user != owner.user) {
                    self.doubt(&found.path, Cause::OwnerLost);
                }
                Some(past_namespace(self, &what))
            }
            What::SetAttribute(name, ..) | What::RemoveAttribute(name) if is_access_list(name) => {
                let made = past_namespace(self, &change.what);
                // The list sets the mode, of which an overlay keeps its own copy until it is next used to change it.
                Some(made.and_then(|()| copies::copy_up(&found.handle)))
            }
            // Set-id bits do no harm on a stage, and hold its result.
            _ => self.confinement.root.is_none().then(|| change.what.make(&found.handle.path, MODE_BITS)),
        }
    }

    fn open(&mut self, call: &Call, name: Name, flags: c_int) -> Option<io::Result<()>> {
        if flags & (O_PATH | O_DIRECTORY) != 0 || flags & (O_CREAT | O_EXCL) == O_CREAT | O_EXCL {
            return None;
        }
        let handle = self.hold(call, &Name { follows_links: flags & O_NOFOLLOW == 0, ..name })?;
        if self.confinement.root.is_none() && flags & ACCESS_MODE != O_WRONLY && self.real_path_of(&handle).is_some() {
            // A temporary file counts too, since it may yet be renamed into a grant.
            self.reads.opened.insert(Identity::of_open(&handle.descriptor).ok()?);
        }
        let found = self.identify(handle).filter(|found| found.seen.is_file())?;
        let found = match flags & (ACCESS_MODE | O_TRUNC) != O_RDONLY && within(&found.path, &self.view.staged) {
            true => self.prepare_to_write(found)?,
            false => self.bring_up_to_date(found)?,
        };
        if flags & O_TRUNC == 0 {
            self.check_not_outdated(&found);
        }
        if flags & ACCESS_MODE == O_RDONLY && flags & O_NOATIME == 0 && self.view.counts_reads {
            // An overlay does not count every way of reading, so its copy is read too.
            let copy = found.staged.as_ref().map(|_| inside(&self.view.root, &found.path));
            for path in self.original_of(&found).into_iter().chain(copy.as_deref()).filter(|it| is_reached_directly(it))
            {
                let opened = fs::File::options().read(true).custom_flags(O_NOFOLLOW | O_NONBLOCK).open(path);
                let _ = opened.and_then(|mut file| file.read(&mut [0]));
            }
        }
        None
    }

    /// A script that waits for a lock expects to see what its holder wrote.
    fn check_not_outdated(&mut self, found: &Found) {
        let Some(origin) = self.origin_of(found).filter(|_| self.locks.is_any_held(self.view)) else { return };
        let Some(path) = origin.path.clone().filter(|_| !origin.is_written) else { return };
        let state = |found: &Metadata| (found.len(), Some(modified_at(found)).filter(|_| found.len() > 0));
        if path.symlink_metadata().ok().map(|real| state(&real)) != Some(state(&found.seen)) {
            self.doubt(&path, Cause::ChangedBeforeLock);
        }
    }

    /// A copy does not show what has come since it was made.
    fn note_look(&mut self, found: &Found) {
        if found.staged.is_some() && !within(&found.path, &self.view.overlaid) {
            self.reads.looked_at.insert(found.path.clone().into(), Timestamp::now());
        }
    }

    fn find(&mut self, call: &Call, name: &Name) -> Option<Found> {
        let handle = self.hold(call, name)?;
        self.identify(handle)
    }

    fn hold(&mut self, call: &Call, name: &Name) -> Option<Handle> {
        if self.confinement.root.is_some() && self.root.is_none() {
            self.root = Some(
                call.open(&Name { folder: HERE, path: "/proc/self/root".into(), follows_links: true }, None).ok()?,
            );
        }
        call.open(name, self.root.as_ref()).ok()
    }

    fn identify(&self, handle: Handle) -> Option<Found> {
        let path = self.real_path_of(&handle)?;
        let grants = &self.view.granted;
        if !within(&path, grants) && !grants.iter().any(|grant| grant.starts_with(&path)) {
            return None;
        }
        let seen = handle.metadata().ok()?;
        let staged = match within(&path, &self.view.overlaid) {
            true => inside(&self.view.root, &path).symlink_metadata().ok(),
            false => (within(&path, &self.view.mirrored) || !within(&path, grants)).then(|| seen.clone()),
        };
        Some(Found { handle, path, seen, staged })
    }

    fn real_path_of(&self, handle: &Handle) -> Option<PathBuf> {
        let seen = fs::read_link(&handle.path).ok()?;
        match self.confinement.root {
            Some(_) => Some(seen).filter(|seen| seen.is_absolute()),
            None => Some(Path::new("/").join(seen.strip_prefix(&self.view.root).ok()?)),
        }
    }

    /// The file in the mirror itself, and not as an overlay shows it.
    fn in_mirror(&self, path: &Path) -> io::Result<Handle> {
        Handle::open_directly(&inside(&self.view.root, path))
    }

    fn origin_of(&self, found: &Found) -> Option<&Origin> {
        self.origins.get(found.staged.as_ref().filter(|staged| !staged.is_dir())?.ino())
    }

    /// The path of the real file that it is, or is a copy of.
    fn original_of<'f>(&'f self, found: &'f Found) -> Option<&'f Path> {
        if found.staged.is_none() { Some(&found.path) } else { self.origin_of(found)?.path.as_deref() }
    }

    fn owner_of(&self, found: &Found) -> Owner {
        let real_folder = || real_folder(found).as_ref().map(Owner::from);
        let original = self.origin_of(found).map(|origin| origin.owner).or_else(real_folder);
        original.map_or((&found.seen).into(), |original| owner_behind((&found.seen).into(), original))
    }

    fn can_move_between_folders(&self) -> bool {
        self.confinement.landlock_abi >= ABI_WITH_REFER
    }

    fn doubt(&mut self, path: &Path, cause: Cause) {
        let doubt = Doubt::new(path, cause);
        if self.doubts.len() < MAX_DOUBTS && !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
    }
}

/// A landing keeps the real folder wherever the stage has one, so a folder's original is known by its path.
fn real_folder(found: &Found) -> Option<Metadata> {
    found.seen.is_dir().then(|| found.path.symlink_metadata().ok()).flatten().filter(Metadata::is_dir)
}

fn is_mount_table(path: &Path) -> bool {
    ["/proc/mounts", "/proc/self/mounts", "/proc/self/mountinfo", "/etc/mtab"].iter().any(|table| path == *table)
}

/// In the run's own table every grant is a mount, and a script would take an empty mount point for its disk.
fn show_mounts(call: &Call, table: &Path, flags: c_int) -> Answer {
    let flags = rustix::fs::OFlags::from_bits_retain((flags & O_CLOEXEC) as u32);
    Answer::Read(fs::File::open(table).and_then(|table| call.add_descriptor(table.as_fd(), flags)))
}
