//! What one changed path of a stage means for the real file.

use std::{
    collections::{HashMap, HashSet},
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use daylily_core::files::{Effect, Entry, Identity, Owner, Snapshot};

use super::{
    Cause, Doubt, Stage, entries,
    layout::{Disk, Layout},
    list,
    metadata::{self, SET_ID_BITS, accessed_at, changed_at, modified_at, owner_behind},
    origins::{Origin, Origins},
    overlay::{is_opaque, is_whiteout},
    paths::is_reached_directly,
    reads::Reads,
};
use crate::{
    Context, Host,
    bundle::is_clutter,
    error::{Result, refuse},
    host::within,
};

pub struct Results<'a> {
    pub stage: &'a Stage,
    pub host: &'a Host,
    pub snapshot: &'a Snapshot,
    pub layout: &'a Layout,
    pub origins: Origins,
    pub reads: Reads,
    pub effects: Vec<Effect>,
    pub doubts: Vec<Doubt>,
}

impl Results<'_> {
    pub fn add(&mut self, path: PathBuf) -> Result<()> {
        let is_large = within(&path, &self.layout.large) || self.came_through_overlay(&path);
        let before = self.read_original(&path, is_large).trying_on("read", &path)?;
        let mut after = self.read_result(&path, before.as_ref()).trying_on("read the run's", &path)?;
        let is_newer = |real: Metadata| changed_at(&real) > self.snapshot.taken_at;
        let has_changed = is_large && path.symlink_metadata().is_ok_and(is_newer);
        if let Some((before, after)) =
            before.as_ref().zip(after.as_mut()).filter(|(_, after)| after.is_folder() && has_changed)
        {
            // Someone else has moved the folder's time on, and landing must not turn it back.
            after.modified = after.modified.max(before.modified);
        }
        let effect = Effect { path: path.clone().into(), before, after };
        let stays_a_folder = effect.after.as_ref().is_some_and(Entry::is_folder);
        if is_void(&effect) {
            self.effects.extend(stays_a_folder.then_some(effect));
            return Ok(());
        }
        if stays_a_folder && list(&self.stage.at(&path)).is_err() {
            refuse!("it left {} unreadable, so what it wrote there is not known", self.host.short(&path));
        }
        // A file that is moved in keeps its own times, but not those of a folder that the run has made anew.
        let is_remade = |folder: &Path| is_opaque(&self.stage.at(folder)) && folder.metadata().is_ok_and(is_newer);
        let came_late = is_large && effect.after.is_none() && path.parent().is_some_and(is_remade);
        if effect.before.is_some() && !stays_a_folder && effect.changes_essence() && (has_changed || came_late) {
            self.doubts.push(Doubt::new(path, Cause::ChangedMeanwhile));
        } else if is_large && !within(&path, &self.layout.overlaid) && self.is_not_what_was_copied(&effect) {
            self.doubts.push(Doubt::new(path, Cause::Replaced));
        }
        self.effects.push(effect);
        Ok(())
    }

    /// A file in a folder that was swapped for another has no new change time to tell by.
    fn is_not_what_was_copied(&self, effect: &Effect) -> bool {
        let copies =
            |entry: &Entry| entry.identity.map(|identity| self.origins.copies_of(identity)).into_iter().flatten();
        let is_from_here = |origin: &Origin| origin.path.as_ref() == Some(&effect.path);
        match (&effect.before, &effect.after) {
            (Some(before), _) => {
                !before.is_folder() && !copies(before).any(|(_, it)| is_from_here(it) || it.names_taken > 1)
            }
            (None, after) => after.iter().flat_map(copies).any(|(_, origin)| is_from_here(origin)),
        }
    }

    /// Whether the run has changed or removed a file that came after the snapshot, as it can in a large grant.
    fn came_through_overlay(&self, path: &Path) -> bool {
        let staged = self.stage.at(path).symlink_metadata().ok().filter(|staged| !is_whiteout(staged));
        let is_its_copy =
            |staged: Metadata| self.origins.get(staged.ino()).is_some_and(|it| it.path.as_deref() == Some(path));
        let is_late = |real: Metadata| changed_at(&real) >= self.snapshot.taken_at || entries::open(path).is_ok();
        within(path, &self.layout.overlaid)
            && !self.snapshot.entries.contains_key(path)
            && path.symlink_metadata().is_ok_and(is_late)
            && staged.is_none_or(is_its_copy)
    }

    fn read_original(&self, path: &Path, is_large: bool) -> io::Result<Option<Entry>> {
        let recorded = self.snapshot.entries.get(path).filter(|_| !is_large);
        if recorded.is_some() || self.layout.disk == Disk::Recorded || !is_reached_directly(path) {
            return Ok(recorded.cloned());
        }
        // What a whole snapshot lacks was not there, unless it could not be read. Then it could not be brought back.
        Ok(entries::read(path, &*self.host.blobs)?.filter(|_| is_large))
    }

    fn read_result(&mut self, path: &Path, before: Option<&Entry>) -> io::Result<Option<Entry>> {
        let staged = self.stage.at(path);
        // A link that the run put in place of a folder must not lead the engine anywhere.
        let found = staged.symlink_metadata().ok().filter(|found| is_reached_directly(&staged) && !is_whiteout(found));
        let Some(found) = found else { return Ok(None) };
        let origin = self.origin_of(path, &found);
        // A file with names on two of the stage's mounts has two copies, of which the one that was written counts.
        let written = origin.as_ref().filter(|origin| !origin.is_written).and_then(|origin| {
            self.origins.copies_of(origin.identity).find(|(_, twin)| twin.is_written).map(|(inode, _)| inode)
        });
        let is_written = written.is_some() || origin.as_ref().is_none_or(|origin| origin.is_written);
        let was_read = self.reads.opened.contains(&Identity::of(&staged, &found));
        let latest = written.map_or(staged, |inode| self.origins.path_of(inode));
        let Some(mut entry) = entries::read(&latest, &*self.host.blobs)? else { return Ok(None) };
        if !self.layout.has_namespaces
            && is_written
            && let Some(cause) = self.stage.put_real_paths_in(&mut entry, was_read, &*self.host.blobs)?
            && !is_clutter(path)
        {
            self.doubts.push(Doubt::new(path, cause));
        }
        let original_owner = match &origin {
            Some(origin) => Some(origin.owner),
            None => before.filter(|before| before.is_folder() && entry.is_folder()).and_then(Entry::owner),
        };
        let owner = Owner::from(&latest.symlink_metadata()?);
        let details = entry.details.get_or_insert_default();
        details.owner = original_owner
            .map(|original| owner_behind(owner, original))
            .or((owner != metadata::own()).then_some(owner));
        details.source = origin.as_ref().and_then(|origin| origin.path.clone()).filter(|source| **source != *path);
        details.has_other_names =
            origin.as_ref().and_then(|origin| self.origins.count_names(origin.identity)).unwrap_or(found.nlink()) > 1
                && !found.is_dir();
        entry.identity = match &origin {
            Some(origin) => Some(origin.identity),
            // A case's files have no origins, and a replay never lands.
            None if self.layout.disk == Disk::Recorded => before.and_then(|before| before.identity),
            None => details.has_other_names.then(|| Identity::made_up(found.ino())),
        };
        let is_unread = origin.as_ref().is_some_and(|origin| origin.accessed_at == details.accessed);
        let source = origin.and_then(|origin| origin.path?.symlink_metadata().ok());
        if let Some(real) = source.as_ref().filter(|_| is_unread) {
            // The run may have read it under another of its names.
            details.accessed = details.accessed.max(accessed_at(real));
        }
        let is_as_it_was =
            source.is_some_and(|real| (real.mode(), modified_at(&real)) == (found.mode(), entry.modified));
        if entry.mode & SET_ID_BITS != 0 && !entry.is_folder() && (is_written || !is_as_it_was) {
            entry.mode &= !SET_ID_BITS;
            self.doubts.push(Doubt::new(path, Cause::SetId));
        }
        Ok(Some(entry))
    }

    /// A landing changes the original, so that counts only if the run may write it.
    fn origin_of(&mut self, path: &Path, staged: &Metadata) -> Option<Origin> {
        let origin = self.origins.get(staged.ino()).filter(|_| !staged.is_dir())?;
        let is_granted = |path: &Path| within(path, &self.layout.staged) && !within(path, &self.layout.protected);
        match origin.path.as_deref().filter(|source| !is_granted(source) && !is_granted_twin(origin, path)) {
            Some(source) => {
                self.doubts.push(Doubt::new(source, Cause::LinkRefused));
                None
            }
            None => Some(origin.clone()),
        }
    }

    /// A folder whose time is as before still counts if a name in it changes, since the landing moves that time on.
    pub fn drop_unchanged_folders(&mut self) {
        let renamed = self.effects.iter().filter(|effect| !effect.is_in_place());
        let parents: HashSet<_> = renamed.filter_map(|effect| Some(effect.path.parent()?.to_owned())).collect();
        self.effects.retain(|effect| !is_void(effect) || parents.contains(&*effect.path));
    }

    /// Finds what the run did to one name of a file, and that would not reach the others.
    pub fn check_hard_links(&mut self) {
        let mut first_names = HashMap::new();
        for (effect, after) in self.effects.iter().filter_map(|effect| Some((effect, effect.after.as_ref()?))) {
            let Some(identity) = after.identity.filter(|_| self.layout.disk != Disk::Recorded) else { continue };
            if first_names.entry(identity).or_insert(after).essence() != after.essence() {
                self.doubts.push(Doubt::new(effect.path.clone(), Cause::SplitNames));
            }
        }
        let state = |path: &Path| {
            let found = path.symlink_metadata().ok()?;
            Some((found.mode(), found.len(), modified_at(&found), metadata::details(path, &found).ok()?.attributes))
        };
        for (inode, origin) in
            self.origins.all().filter(|(_, origin)| origin.is_written && self.origins.names_elsewhere(origin) > 0)
        {
            if let Some(path) = origin.path.as_ref().filter(|_| !first_names.contains_key(&origin.identity))
                && state(&self.origins.path_of(inode)) != state(path)
            {
                self.doubts.push(Doubt::new(path.clone(), Cause::ChangedThenDeleted));
            }
        }
    }
}

/// Whether the granted `path` is itself a name of the original.
fn is_granted_twin(origin: &Origin, path: &Path) -> bool {
    is_reached_directly(path) && path.symlink_metadata().is_ok_and(|real| origin.identity == Identity::of(path, &real))
}

fn is_void(effect: &Effect) -> bool {
    // Looking at a folder or a link moves its access time, so only a file's counts.
    let times =
        |entry: &Entry| (entry.modified, entry.blob().and(entry.details.as_ref()).map(|details| details.accessed));
    match (&effect.before, &effect.after) {
        (Some(before), Some(after)) => effect.is_incidental() && times(before) == times(after),
        (before, after) => before.is_none() && after.is_none(),
    }
}
