//! Renames and hard links. An overlay refuses to rename a real folder, no call crosses from one of the stage's mounts
//! to another, and Landlock's first version allows none between folders. The supervisor makes those itself.

use std::{
    ffi::OsStr,
    fs, io,
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::{Path, PathBuf},
};

use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

use super::{
    Emulation, Found,
    copies::{PASSING_NAME, Purpose, restore},
};
use crate::{
    host::within,
    sandbox::{
        is_open_for_writing,
        linux::{
            call::{Call, Name},
            tree,
        },
    },
    staging::{
        Cause, Handle, TEMP_FOLDER, WORK_FOLDER, carried, entries, inside, list, metadata, origins::Origin, walk,
    },
};

/// A name in a folder that is held.
struct Place {
    folder: Handle,
    /// Through the handle, and with any slash at its end.
    held: PathBuf,
    real: PathBuf,
}

fn crosses_mounts(result: &io::Result<()>) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::CrossesDevices)
}

/// Whether the real disk would have allowed it.
fn are_on_one_disk(one: &Path, other: &Path) -> bool {
    let device =
        |path: &Path| path.ancestors().skip(1).find_map(|folder| folder.metadata().ok()).map(|found| found.dev());
    device(one) == device(other)
}

impl Emulation<'_> {
    pub(super) fn rename(&mut self, call: &Call, from: Name, to: Name, flags: u32) -> Option<io::Result<()>> {
        let flags = RenameFlags::from_bits(flags).filter(|flags| !flags.contains(RenameFlags::WHITEOUT))?;
        let (from, to) = (self.place(call, from)?, self.place(call, to)?);
        self.check_owners_of_moved(&from.real);
        if self.view.overlaid.is_empty() && self.can_move_between_folders() {
            return None;
        }
        // The kernel would object to the mounts before it looked for the file.
        if let Err(error) = from.held.symlink_metadata() {
            return Some(Err(error));
        }
        let source = self.put_on_stage(self.find_movable(&from)?, Purpose::Rename)?;
        // Renaming a file onto another name of itself does nothing, which the stage must know them to be.
        if let Some(target) =
            self.find_again(&to.real).filter(|target| target.seen.nlink() > 1 || flags == RenameFlags::EXCHANGE)
        {
            self.put_on_stage(target, Purpose::Rename);
        }
        let rename = |from: &Path| Ok(renameat_with(CWD, from, CWD, &to.held, flags)?);
        let renamed = rename(&from.held);
        let is_allowed =
            self.is_scratch(&from.real) || self.is_scratch(&to.real) || are_on_one_disk(&from.real, &to.real);
        if !crosses_mounts(&renamed) || flags.contains(RenameFlags::EXCHANGE) || !is_allowed {
            return Some(renamed);
        }
        if let Err(error) = self.check_movable(&source, &to, flags) {
            return Some(Err(error.into()));
        }
        if source.seen.is_dir() && tree::working_folders().iter().any(|folder| folder.starts_with(&from.real)) {
            self.doubt(&from.real, Cause::MovedWhileOpen);
        }
        let passing = Place::beside(&to, PASSING_NAME).ok()?;
        let moved = self.move_tree(&from, &passing).and_then(|()| rename(&passing.held));
        if moved.is_err() && passing.held.symlink_metadata().is_ok() {
            self.doubt(&from.real, Cause::MoveCutShort);
        }
        Some(moved)
    }

    /// What the kernel would have answered, if it had not stopped at the mounts.
    fn check_movable(&self, source: &Found, to: &Place, flags: RenameFlags) -> Result<(), Errno> {
        let is_folder = source.seen.is_dir();
        let is_locked = || rustix::fs::access(&source.handle.path, rustix::fs::Access::WRITE_OK).is_err();
        let is_too_large = || {
            let size = walk(&source.handle.path.join("."), &[]).map(|(_, found)| found.blocks() * 512).sum();
            size > self.staged_limit.0 && !carried::has_room(&self.view.stage, size)
        };
        match to.held.symlink_metadata() {
            Ok(_) if flags.contains(RenameFlags::NOREPLACE) => Err(Errno::EXIST),
            Ok(target) if target.is_dir() && !is_folder => Err(Errno::ISDIR),
            Ok(target) if !target.is_dir() && is_folder => Err(Errno::NOTDIR),
            Ok(_) if is_folder && list(&to.held).is_ok_and(|mut names| names.next().is_some()) => Err(Errno::NOTEMPTY),
            _ if !is_folder && to.held.as_os_str().as_bytes().ends_with(b"/") => Err(Errno::NOTDIR),
            _ if is_folder && is_locked() && source.path.parent() != to.real.parent() => Err(Errno::ACCESS),
            _ if self.view.overlaid.iter().any(|root| root.starts_with(&source.path)) => Err(Errno::BUSY),
            // The script's own copying can be stopped at the limit.
            _ if is_folder && is_too_large() => Err(Errno::XDEV),
            _ => Ok(()),
        }
    }

    fn move_tree(&mut self, from: &Place, to: &Place) -> io::Result<()> {
        let source =
            self.find_movable(from).and_then(|found| self.put_on_stage(found, Purpose::Rename)).ok_or(Errno::XDEV)?;
        if source.seen.is_dir() {
            // Its own parent changes here, which takes a right that the script's rename did not need.
            metadata::open_to_owner(&source.handle.path, 0o700)?;
        }
        let renamed = fs::rename(&from.held, &to.held);
        if !crosses_mounts(&renamed) {
            return if source.seen.is_dir() { restore(&source.handle, &source.seen).and(renamed) } else { renamed };
        }
        if !source.seen.is_dir() {
            if source.seen.is_file() && is_open_for_writing(&inside(&self.view.root, &from.real)) {
                self.doubt(&from.real, Cause::MovedWhileOpen);
            }
            self.copy_across(&source, from, to)?;
            return fs::remove_file(&from.held).inspect_err(|_| drop(fs::remove_file(&to.held)));
        }
        fs::create_dir(&to.held)?;
        let (old, new) = (source.handle.path.join("."), Handle::open(&to.held)?);
        for child in list(&old)?.collect::<Vec<_>>() {
            let name = child.file_name().unwrap_or_default();
            self.move_tree(&Place::within(&source.handle, &from.real, name)?, &Place::within(&new, &to.real, name)?)?;
        }
        restore(&source.handle, &source.seen)?;
        metadata::copy(&old, &source.seen, &new.path.join("."))?;
        fs::remove_dir(&from.held)
    }

    /// The copy has the same origin, so the landing makes one file of the two again.
    fn copy_across(&mut self, source: &Found, from: &Place, to: &Place) -> io::Result<()> {
        let origin = match self.origin_of(source) {
            Some(origin) => origin.clone(),
            None => {
                let original = self.in_mirror(&source.path)?;
                let origin = Origin::new_file(&original.metadata()?);
                self.origins.note(&original, origin.clone()).map(|()| origin)?
            }
        };
        if origin.path.is_some() {
            self.carry(&source.seen);
        }
        entries::copy(&from.held, &source.seen, &to.held)?;
        self.origins.note(&self.in_mirror(&to.real)?, Origin { is_written: false, names_taken: 0, ..origin })
    }

    pub(super) fn link(&mut self, call: &Call, from: &Name, to: Name) -> Option<io::Result<()>> {
        let (source, to) = (self.find(call, from)?, self.place(call, to)?);
        if source.seen.is_dir() || !are_on_one_disk(&source.path, &to.real) {
            return None;
        }
        // Tools such as rsync make a copy instead, without a word.
        if !within(&source.path, &self.view.staged) {
            self.doubt(&source.path, Cause::LinkRefused);
            return Some(Err(Errno::XDEV.into()));
        }
        self.check_owners(&source.path);
        let source = self.put_on_stage(source, Purpose::Rename)?;
        let linked = source.handle.link_to(&to.held);
        if !crosses_mounts(&linked) {
            return Some(linked);
        }
        let folder = self.find_again(source.path.parent()?)?;
        let from = Place::within(&folder.handle, &folder.path, source.path.file_name()?).ok()?;
        Some(self.copy_across(&source, &from, &to))
    }

    /// Whether it is in the run's own folders. Scripts write there first, and then rename into place.
    fn is_scratch(&self, path: &Path) -> bool {
        let is_near_grant = self.view.granted.iter().any(|grant| path.starts_with(grant) || grant.starts_with(path));
        let is_in_mirror = || path.parent().is_some_and(|folder| self.in_mirror(folder).is_ok());
        path.parent().is_some_and(|folder| within(folder, &[TEMP_FOLDER, WORK_FOLDER, "/tmp"]))
            && !is_near_grant
            && is_in_mirror()
    }

    fn find_movable(&self, place: &Place) -> Option<Found> {
        if !self.is_scratch(&place.real) {
            return self.find_again(&place.real);
        }
        let handle = Handle::open(&place.folder.path.join(place.real.file_name()?)).ok()?;
        // What is only mounted there is not in the mirror, and is not the run's own.
        let seen = self.in_mirror(&place.real).ok()?.metadata().ok()?;
        let is_own = handle.metadata().is_ok_and(|held| (held.dev(), held.ino()) == (seen.dev(), seen.ino()));
        is_own.then(|| Found { handle, path: place.real.clone(), staged: Some(seen.clone()), seen })
    }

    /// `None` unless the script may write the name, since the supervisor is not held by Landlock.
    fn place(&mut self, call: &Call, name: Name) -> Option<Place> {
        let (whole, last) = (name.path.as_os_str().as_bytes(), name.path.file_name()?);
        let end = whole.iter().rposition(|byte| *byte != b'/')? + 1;
        let start = whole[..end].strip_suffix(last.as_bytes())?.len();
        let folder =
            Name { path: Path::new(OsStr::from_bytes(&whole[..start])).join("."), follows_links: true, ..name };
        let folder = self.hold(call, &folder)?;
        let real = self.real_path_of(&folder)?.join(last);
        let held = folder.path.join(OsStr::from_bytes(&whole[start..]));
        (within(&real, &self.view.staged) || self.is_scratch(&real)).then_some(Place { folder, held, real })
    }
}

impl Place {
    fn within(folder: &Handle, real: &Path, name: &OsStr) -> io::Result<Self> {
        let folder = Handle::from(OwnedFd::from(folder.descriptor.try_clone()?));
        Ok(Self { held: folder.path.join(name), real: real.join(name), folder })
    }

    fn beside(other: &Self, name: &str) -> io::Result<Self> {
        Self::within(&other.folder, other.real.parent().unwrap_or(&other.real), name.as_ref())
    }
}
