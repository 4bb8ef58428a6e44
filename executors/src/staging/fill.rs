//! Filling the mirror.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use daylily_core::{files::Snapshot, units::Size};

use super::{
    Stage, entries, inside,
    layout::{Disk, Layout},
    snapshot::walk,
    toolchains::SYSTEM,
};
use crate::{
    Context, Host,
    error::{Result, refuse},
    host::within,
};

/// How much of a large grant is copied where there is no overlay.
const MAX_COPIED_ENTRIES: usize = 20_000;
const MAX_COPIED_SIZE: Size = Size::mebibytes(1024);

impl Stage {
    pub(super) fn fill(&self, host: &Host, layout: &Layout, snapshot: &Snapshot, pieces: &[PathBuf]) -> Result<()> {
        let roots = || layout.copied.iter().chain(&layout.large);
        let parents = roots().filter_map(|root| root.parent());
        for folder in parents.chain([host.home.as_path()]) {
            // A replay cannot know which parents existed, and must not depend on today's.
            let existing = folder.ancestors().find(|folder| layout.disk == Disk::Recorded || folder.is_dir());
            mirror_folders(&self.root, existing.unwrap_or(folder)).trying_on("mirror", folder)?;
        }
        for path in &layout.large {
            match layout.has_namespaces {
                true if path.is_dir() => mirror_folders(&self.root, path).trying_on("mirror", path)?,
                true => {}
                false => self.copy_large(host, path, &layout.protected)?,
            }
        }
        let apart: Vec<_> = layout.protected.iter().chain(roots()).chain(pieces).cloned().collect();
        for path in &layout.large_copies {
            self.copy_large(host, path, &apart)?;
        }
        let mut folders = Vec::new();
        for (path, entry) in layout.copied.iter().flat_map(|root| snapshot.under(root)) {
            let copy = self.at(path);
            let created = fs::create_dir_all(copy.parent().unwrap_or(&copy))
                .and_then(|()| entries::create(&copy, entry, &*host.blobs))
                .and_then(|file| file.map_or(Ok(()), |file| entries::finish(&file, entry)));
            created.trying_on("copy", path)?;
            folders.extend(entry.is_folder().then_some((copy, entry)));
        }
        for piece in pieces.iter().chain(&layout.direct) {
            if layout.has_namespaces || !within(piece, SYSTEM) {
                self.make_place_for(piece, layout.has_namespaces).trying_on("make a place for", piece)?;
            }
        }
        let present: Vec<_> = pieces.iter().chain(&layout.direct).chain(&layout.large).collect();
        for (link, target) in layout.aliases.iter().filter(|(link, _)| !within(link, &present)) {
            let target =
                if layout.has_namespaces || within(target, SYSTEM) { target.to_path_buf() } else { self.at(target) };
            self.link(link, &target).trying_on("link", link)?;
        }
        for (copy, entry) in folders.into_iter().rev() {
            File::open(&copy).and_then(|folder| entries::finish(&folder, entry)).trying_on("copy", copy)?;
        }
        Ok(())
    }

    /// A mount point, or without namespaces a link.
    fn make_place_for(&self, piece: &Path, has_namespaces: bool) -> io::Result<()> {
        let place = self.at(piece);
        fs::create_dir_all(place.parent().unwrap_or(&place))?;
        match fs::read_link(piece) {
            Ok(target) => self.link(piece, &target),
            Err(_) if !has_namespaces => self.link(piece, piece),
            Err(_) if piece.is_dir() => fs::create_dir_all(place),
            Err(_) => File::create(place).map(drop),
        }
    }

    fn link(&self, link: &Path, target: &Path) -> io::Result<()> {
        let link = self.at(link);
        fs::create_dir_all(link.parent().unwrap_or(&link))?;
        if link.symlink_metadata().is_ok() { Ok(()) } else { symlink(target, link) }
    }

    fn copy_large(&self, host: &Host, root: &Path, left_out: &[PathBuf]) -> Result<()> {
        let found = walk(root, left_out).filter_map(|entry| Some((entry.metadata().ok()?, entry.into_path())));
        let found: Vec<_> = found.take(MAX_COPIED_ENTRIES + 1).collect();
        if found.len() > MAX_COPIED_ENTRIES
            || found.iter().map(|(metadata, _)| metadata.len()).sum::<u64>() > MAX_COPIED_SIZE.0
        {
            refuse!(
                "{} holds over {MAX_COPIED_ENTRIES} files or {MAX_COPIED_SIZE}, which is too much to stage without user \
                 namespaces; grant less, set writes = \"direct\", or see `daylily doctor`",
                host.short(root)
            );
        }
        for (metadata, path) in found {
            let copy = self.at(&path);
            let copied = match fs::read_link(&path) {
                Ok(target) => symlink(target, copy),
                Err(_) if metadata.is_dir() => mirror_folders(&self.root, &path),
                Err(_) if metadata.is_file() => {
                    fs::copy(&path, &copy).and_then(|_| File::open(&copy)?.set_modified(metadata.modified()?))
                }
                Err(_) => Ok(()),
            };
            // The script could not have read it either.
            if !copied.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) {
                copied.trying_on("copy", path)?;
            }
        }
        Ok(())
    }
}

/// Makes `folder` and its parents in the mirror, with the real ones' modes as far as the owner keeps full access.
pub(super) fn mirror_folders(root: &Path, folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|folder| !inside(root, folder).exists()).collect();
    for folder in missing.into_iter().rev() {
        let mode = folder.metadata().map_or(0o755, |metadata| metadata.mode() & entries::MODE_BITS);
        fs::create_dir(inside(root, folder))?;
        fs::set_permissions(inside(root, folder), Permissions::from_mode(mode | 0o700))?;
    }
    Ok(())
}
