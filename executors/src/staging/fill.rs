//! Filling the mirror.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, File, Metadata, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use daylily_core::{
    files::{Entry, Snapshot},
    units::Size,
};

use super::{
    Handle, Stage, entries,
    layout::{Disk, Layout},
    metadata,
    origins::{Origin, Origins},
    overlay,
    paths::is_reached_directly,
    toolchains::SYSTEM,
    walk,
};
use crate::{
    Context, Host,
    adapter::files::AdaptedFile,
    error::{Result, refuse},
    host::within,
};

/// How much of a grant is copied where it cannot be mounted.
const MAX_COPIED_ENTRIES: usize = 20_000;
const MAX_COPIED_SIZE: Size = Size::mebibytes(1024);

/// A mirrored folder gets its metadata last, when nothing more is put into it.
enum Model<'a> {
    Real(Metadata),
    Recorded(&'a Entry),
}

struct Filler<'a> {
    stage: &'a Stage,
    host: &'a Host,
    layout: &'a Layout,
    folders: BTreeMap<PathBuf, Model<'a>>,
    origins: Origins,
}

impl Stage {
    pub(super) fn fill(&self, host: &Host, layout: &Layout, snapshot: &Snapshot, pieces: &[PathBuf]) -> Result<()> {
        let origins = Origins::load(&self.folder).trying("make a stage")?;
        let mut filler = Filler { stage: self, host, layout, folders: BTreeMap::new(), origins };
        let roots = || layout.copied.iter().chain(&layout.overlaid);
        for folder in roots().filter_map(|root| root.parent()).chain([host.home.as_path()]) {
            filler.make_way_to(folder).trying_on("mirror", folder)?;
        }
        for root in &layout.overlaid {
            filler.prepare_overlay(root).trying_on("prepare an overlay on", root)?;
        }
        let apart: Vec<_> =
            layout.protected.iter().chain(&layout.overlaid).chain(&layout.direct).chain(pieces).cloned().collect();
        match layout.disk {
            Disk::Recorded => filler.lay_out_case(snapshot)?,
            _ => layout.copied.iter().try_for_each(|root| filler.copy(root, &apart))?,
        }
        for file in &self.adapted {
            filler.put_adapted(file).trying_on("adapt", &file.path)?;
        }
        let apart: Vec<_> = apart.into_iter().chain(roots().cloned()).collect();
        layout.large_copies.iter().try_for_each(|root| filler.copy(root, &apart))?;
        for piece in pieces.iter().chain(&layout.direct) {
            if layout.has_namespaces || !within(piece, SYSTEM) {
                filler.make_place_for(piece).trying_on("make a place for", piece)?;
            }
        }
        let present: Vec<_> = pieces.iter().chain(&layout.direct).chain(&layout.overlaid).collect();
        for (link, target) in layout.aliases.iter().filter(|(link, _)| !within(link, &present)) {
            let target =
                if layout.has_namespaces || within(target, SYSTEM) { target.to_path_buf() } else { self.at(target) };
            filler.link(link, &target).trying_on("link", link)?;
        }
        filler.finish()
    }
}

impl<'a> Filler<'a> {
    /// Makes the folders above a grant. Their owner keeps full access, and their group passes on as it really does.
    fn make_way_to(&mut self, folder: &Path) -> io::Result<()> {
        // A replay cannot know which parents existed, and must not depend on today's.
        let exists = |folder: &&Path| self.layout.disk == Disk::Recorded || folder.is_dir();
        let missing: Vec<_> = folder.ancestors().filter(exists).take_while(|it| !self.stage.at(it).exists()).collect();
        for folder in missing.into_iter().rev() {
            let copy = self.stage.at(folder);
            fs::create_dir(&copy)?;
            if let Ok(real) = folder.metadata() {
                let _ = metadata::copy(folder, &real, &copy);
                metadata::open_to_owner(&copy, 0o700)?;
            }
        }
        Ok(())
    }

    fn make_folder(&mut self, folder: &Path, model: Model<'a>) -> io::Result<()> {
        self.folders.insert(folder.to_owned(), model);
        fs::create_dir_all(self.stage.at(folder))
    }

    /// A protected path that does not exist is hidden too if its folder does, in case it appears during the run.
    fn prepare_overlay(&mut self, root: &Path) -> io::Result<()> {
        self.make_folder(root, Model::Real(root.metadata()?))?;
        let protected = &self.layout.protected;
        for path in protected.iter().filter(|path| path.starts_with(root) && is_reached_directly(path)) {
            if path.parent().is_some_and(|folder| within(folder, protected))
                || self.stage.at(path).symlink_metadata().is_ok()
            {
                continue;
            }
            for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(root)) {
                self.make_folder(folder, Model::Real(folder.metadata()?))?;
            }
            overlay::white_out(&self.stage.at(path))?;
        }
        Ok(())
    }

    fn copy(&mut self, root: &Path, left_out: &[PathBuf]) -> Result<()> {
        let Some(found) = survey(root, left_out) else {
            refuse!(
                "{} holds over {MAX_COPIED_ENTRIES} files or {MAX_COPIED_SIZE}, which is too much to stage {}",
                self.host.short(root),
                match self.layout.has_namespaces {
                    true => "as a single file; grant its folder, or set writes = \"direct\"",
                    false =>
                        "without user namespaces; grant less, set writes = \"direct\", or try `daylily doctor --fix`",
                }
            );
        };
        found.into_iter().try_for_each(|(path, real)| self.copy_one(&path, real).trying_on("copy", &path))
    }

    fn copy_one(&mut self, path: &Path, real: Metadata) -> io::Result<()> {
        let copy = self.stage.at(path);
        if real.is_dir() {
            return self.make_folder(path, Model::Real(real));
        }
        let own = Origin::of(path, &real);
        let twin = self.origins.copies_of(own.identity).find(|(_, origin)| origin.device == real.dev());
        if let Some((inode, origin)) = twin {
            let origin = Origin { names_taken: origin.names_taken + 1, ..origin.clone() };
            fs::hard_link(self.origins.path_of(inode), &copy)?;
            return self.origins.note(&Handle::open(&copy)?, origin);
        }
        match entries::copy(path, &real, &copy) {
            // The script could not have read it either, but it would have seen that it is there.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let file = File::create(&copy)?;
                file.set_len(real.len()).and(file.set_modified(real.modified()?))?;
                file.set_permissions(Permissions::from_mode(0o0))?;
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unsupported) => return Ok(()),
            copied => copied?,
        }
        self.origins.note(&Handle::open(&copy)?, own)
    }

    /// Under an overlay the file has no copy yet, and one in the mirror hides the real one.
    fn put_adapted(&mut self, file: &AdaptedFile) -> io::Result<()> {
        let (path, copy) = (&*file.path, self.stage.at(&file.path));
        if within(path, &self.layout.overlaid) {
            for folder in path.ancestors().skip(1).take_while(|folder| within(folder, &self.layout.overlaid)) {
                self.make_folder(folder, Model::Real(folder.metadata()?))?;
            }
            self.copy_one(path, path.symlink_metadata()?)?;
        }
        // A link on the way could lead to the real file.
        let found = copy.symlink_metadata().ok().filter(|found| found.is_file() && is_reached_directly(&copy));
        let found = found.ok_or(ErrorKind::NotFound)?;
        metadata::open_to_owner(&copy, 0o600)?;
        let mut content = File::create(&copy)?;
        io::copy(&mut self.host.blobs.open(file.blobs.1)?, &mut content)?;
        content.set_modified(found.modified()?).and(content.set_permissions(found.permissions()))?;
        match self.origins.get(found.ino()).cloned() {
            Some(origin) => self.origins.note(&Handle::open(&copy)?, origin),
            None => Ok(()),
        }
    }

    fn lay_out_case(&mut self, snapshot: &'a Snapshot) -> Result<()> {
        let mut first_names = HashMap::new();
        for (path, entry) in self.layout.copied.iter().flat_map(|root| snapshot.under(root)) {
            let copy = self.stage.at(path);
            let first =
                entry.identity.zip(entry.blob()).map(|file| first_names.entry(file).or_insert_with(|| copy.clone()));
            let created = fs::create_dir_all(copy.parent().unwrap_or(&copy)).and_then(|()| match first {
                _ if entry.is_folder() => self.make_folder(path, Model::Recorded(entry)),
                Some(first) if *first != copy => fs::hard_link(first, &copy),
                _ => entries::create(&copy, entry, &*self.host.blobs).and_then(|_| finish_recorded(&copy, entry)),
            });
            created.trying_on("copy", path)?;
        }
        Ok(())
    }

    /// A mount point, or without namespaces a link.
    fn make_place_for(&self, piece: &Path) -> io::Result<()> {
        let place = self.stage.at(piece);
        fs::create_dir_all(place.parent().unwrap_or(&place))?;
        match fs::read_link(piece) {
            Ok(target) => self.link(piece, &target),
            Err(_) if !self.layout.has_namespaces => self.link(piece, piece),
            Err(_) if piece.is_dir() => fs::create_dir_all(place),
            Err(_) => File::create(place).map(drop),
        }
    }

    fn link(&self, link: &Path, target: &Path) -> io::Result<()> {
        let link = self.stage.at(link);
        fs::create_dir_all(link.parent().unwrap_or(&link))?;
        if link.symlink_metadata().is_ok() { Ok(()) } else { symlink(target, link) }
    }

    fn finish(self) -> Result<()> {
        for (path, model) in self.folders.iter().rev() {
            let finished = match model {
                Model::Real(real) => metadata::copy(path, real, &self.stage.at(path)),
                Model::Recorded(entry) => finish_recorded(&self.stage.at(path), entry),
            };
            finished.trying_on("copy", path)?;
        }
        self.origins.save().trying("make a stage")
    }
}

/// All that is at and below `root`, or `None` if that is too much to copy.
pub(super) fn survey(root: &Path, left_out: &[PathBuf]) -> Option<Vec<(PathBuf, Metadata)>> {
    let found: Vec<_> = walk(root, left_out).take(MAX_COPIED_ENTRIES + 1).collect();
    let size: u64 = found.iter().map(|(_, real)| real.len().min(real.blocks() * 512)).sum();
    (found.len() <= MAX_COPIED_ENTRIES && size <= MAX_COPIED_SIZE.0).then_some(found)
}

/// Like all on a stage, it is the user's own, whoever owned the real file.
fn finish_recorded(copy: &Path, entry: &Entry) -> io::Result<()> {
    let mut entry = entry.clone();
    entry.details.iter_mut().for_each(|details| details.owner = None);
    entries::finish(copy, &entry)
}
