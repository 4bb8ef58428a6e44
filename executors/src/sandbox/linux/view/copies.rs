//! An overlay copies a file as soon as it is changed, moved or linked. It leaves no note of which file that was, and
//! the file's other names stay with the original. So the supervisor has the copy made first, notes its origin, and
//! gives each other name to that same copy when the script comes to use it.

use std::{
    fs::{self, Metadata},
    io,
    os::unix::fs::{MetadataExt, chown},
    path::{Path, PathBuf},
};

use daylily_core::files::Identity;

use super::{Emulation, Found};
use crate::{
    host::within,
    sandbox::linux::call::{Answer, Call, HERE, Name},
    staging::{Cause, Handle, carried, inside, metadata, origins::Origin, paths::is_reached_directly, walk},
};

/// What a file is called for a moment, while the supervisor moves it.
pub const PASSING_NAME: &str = ".daylily-passing";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Write,
    /// It gets another name, or one more.
    Rename,
}

/// An overlay copies a file for any change of owner, even one that changes nothing.
pub fn copy_up(file: &Handle) -> io::Result<()> {
    const OVERLAY: u32 = 0x794c_7630;
    if rustix::fs::fstatfs(&file.descriptor)?.f_type as u32 == OVERLAY { chown(&file.path, None, None) } else { Ok(()) }
}

impl Emulation<'_> {
    pub(super) fn prepare_to_write(&mut self, found: Found) -> Option<Found> {
        let found = self.bring_up_to_date(found)?;
        let found = self.put_on_stage(found, Purpose::Write)?;
        self.check_not_outdated(&found);
        found.staged.iter().for_each(|staged| self.origins.mark_written(staged.ino()));
        Some(found)
    }

    /// Makes a name lead to the file's copy, if that has been written under another name.
    pub(super) fn bring_up_to_date(&mut self, found: Found) -> Option<Found> {
        let own = found.staged.as_ref().map(Metadata::ino);
        let identity = match self.origin_of(&found) {
            Some(origin) => Some(origin.identity),
            None if found.seen.nlink() > 1 => real_file(&found).map(|real| Identity::of(&found.path, &real)),
            None => None,
        };
        let written =
            |(inode, origin): &(u64, &Origin)| origin.is_written && Some(*inode) != own && self.has_name(*inode);
        let Some((inode, _)) = identity.and_then(|identity| self.origins.copies_of(identity).find(written)) else {
            return Some(found);
        };
        let path = found.path.clone();
        if own.is_some() || self.join(&found, inode).is_none() {
            self.doubt(&path, Cause::SplitNames);
        }
        self.find_again(&path)
    }

    /// Makes sure that the mirror has the file, and that its origin is known.
    pub(super) fn put_on_stage(&mut self, found: Found, purpose: Purpose) -> Option<Found> {
        let Some(real) = real_file(&found).filter(|_| within(&found.path, &self.view.overlaid)) else {
            return Some(found);
        };
        let origin = Origin::of(&found.path, &real);
        let twins: Vec<_> = self.origins.copies_of(origin.identity).map(|(inode, _)| inode).collect();
        if !twins.into_iter().any(|inode| self.join(&found, inode).is_some()) {
            let is_free = purpose == Purpose::Rename && self.carry(&real);
            // A file over the limit is left to the kernel, whose copying can be stopped.
            (is_free || real.blocks() * 512 <= self.staged_limit.0).then(|| copy_up(&found.handle).ok())??;
            let copy = self.in_mirror(&found.path).ok()?;
            self.origins.note(&copy, origin).ok()?;
        }
        self.find_again(&found.path)
    }

    /// Keeps a copy of a real file from counting towards the limit, and says whether there was room for that.
    pub(super) fn carry(&self, real: &Metadata) -> bool {
        let (stage, size) = (&self.view.stage, real.len().min(real.blocks() * 512));
        carried::has_room(stage, size) && carried::add(stage, size).is_ok()
    }

    /// An overlay only hides a name, so the file's other names would go on counting it. The kernel makes the call.
    pub(super) fn note_removal(&mut self, call: &Call, name: &Name) -> Option<Answer> {
        let found = self.find(call, name)?;
        let real = real_file(&found).filter(|real| real.nlink() > 1 && within(&found.path, &self.view.overlaid))?;
        self.removed.entry(Identity::of(&found.path, &real)).or_default().insert(found.path);
        None
    }

    /// How many names a file would have by now. `real` is how many it has on the disk.
    pub(super) fn count_names(&self, identity: Identity, real: u64) -> u64 {
        let is_gone = |path: &&PathBuf| {
            let is_another =
                |found: Found| self.origin_of(&found).is_none_or(|origin| origin.path.as_deref() != Some(path));
            self.find_again(path).is_none_or(|found| found.staged.is_some() && is_another(found))
        };
        let gone = self.removed.get(&identity).into_iter().flatten().filter(is_gone).count();
        self.origins.count_names(identity).unwrap_or(real).saturating_sub(gone as u64)
    }

    fn has_name(&self, inode: u64) -> bool {
        self.origins.path_of(inode).symlink_metadata().is_ok_and(|copy| copy.nlink() > 1)
    }

    /// Replaces a real file that shows through an overlay by a hard link to its copy, if that is on the same overlay.
    fn join(&mut self, found: &Found, inode: u64) -> Option<()> {
        let (origin, view) = (self.origins.get(inode)?.clone(), self.view);
        let overlay =
            view.overlaid.iter().find(|root| found.path.starts_with(root)).filter(|_| self.has_name(inode))?;
        let is_copy =
            |path: &Path| self.in_mirror(path).and_then(|copy| copy.metadata()).is_ok_and(|copy| copy.ino() == inode);
        let moved = || {
            let (copy, _) = walk(&inside(&view.root, overlay), &[]).find(|(_, copy)| copy.ino() == inode)?;
            Some(Path::new("/").join(copy.strip_prefix(&view.root).ok()?))
        };
        let name = origin.path.as_deref().filter(|path| is_copy(path)).map(Path::to_owned).or_else(moved)?;
        let (twin, folder) = (self.find_again(&name)?, self.find_again(found.path.parent()?)?);
        let (passing, name) = (folder.handle.path.join(PASSING_NAME), folder.handle.path.join(found.path.file_name()?));
        let joined = metadata::open_to_owner(&folder.handle.path, 0o700)
            .and_then(|()| twin.handle.link_to(&passing))
            .and_then(|()| fs::rename(&passing, name));
        let _ = fs::remove_file(passing);
        restore(&folder.handle, &folder.seen).and(joined).ok()?;
        let origin = Origin { names_taken: origin.names_taken + 1, ..origin };
        self.origins.note(&self.in_mirror(&found.path).ok()?, origin).ok()
    }

    pub(super) fn find_again(&self, path: &Path) -> Option<Found> {
        let name = Name { folder: HERE, path: path.to_owned(), follows_links: false };
        let handle = match &self.root {
            Some(root) => name.open_in(root),
            None => self.in_mirror(path),
        };
        self.identify(handle.ok()?)
    }
}

/// The real file, where that is what the specialist sees.
fn real_file(found: &Found) -> Option<Metadata> {
    let is_real = found.staged.is_none() && !found.seen.is_dir();
    is_real.then(|| found.path.symlink_metadata().ok()).flatten().filter(|_| is_reached_directly(&found.path))
}

/// Puts back the mode and the time of a folder that the supervisor has worked in.
pub fn restore(folder: &Handle, before: &Metadata) -> io::Result<()> {
    metadata::set(&folder.path.join("."), metadata::mode(before), metadata::modified_at(before), None)
}
