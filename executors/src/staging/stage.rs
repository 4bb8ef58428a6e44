//! A stage, from its making to its removal.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use daylily_core::{
    files::{FilePath, Snapshot},
    procedure::Bundle,
};

use super::{
    collect::Baseline,
    inside,
    layout::{Disk, Layout},
    metadata::changed_at,
    ticks::await_tick,
    walk,
};
use crate::{
    Context, Host,
    adapter::files::AdaptedFile,
    bundle,
    error::Result,
    sandbox::{Confinement, weigh},
};

/// What belongs to the run and not to the user. Nothing in it lands.
pub const OWN_FOLDER: &str = "/daylily";
pub const WORK_FOLDER: &str = "/daylily/procedure";
pub const TEMP_FOLDER: &str = "/daylily/tmp";

pub struct Stage {
    pub(super) folder: PathBuf,
    pub root: PathBuf,
    /// `None` for a run outside the sandbox, which gets only its own folder.
    pub(super) mirror: Option<Mirror>,
    /// The files whose copies hold other content than they do.
    pub(crate) adapted: Vec<AdaptedFile>,
}

pub(super) struct Mirror {
    pub layout: Layout,
    pub baseline: Baseline,
    confinement: Confinement,
    weight: u64,
}

impl Stage {
    /// A stage with only the procedure's own folder on it.
    pub fn bare(host: &Host, bundle: &Bundle) -> Result<Self> {
        let folder = tempfile::tempdir_in(&host.stages).trying_on("make a stage in", &host.stages)?.keep();
        let stage = Self { root: folder.join("root"), folder, mirror: None, adapted: Vec::new() };
        fs::create_dir_all(stage.at(TEMP_FOLDER)).trying("make a stage")?;
        bundle::write_out(bundle, &stage.at(WORK_FOLDER), &*host.blobs).trying("copy the procedure's folder")?;
        Ok(stage)
    }

    /// Puts the grants on a bare stage. `on_mountable` is called as soon as the mounts could be made.
    pub(crate) fn lay_out(
        mut self,
        host: &Host,
        bundle: &Bundle,
        snapshot: &Snapshot,
        disk: Disk,
        adapted: Vec<AdaptedFile>,
        on_mountable: impl FnOnce(&Confinement) -> Result<()>,
    ) -> Result<Self> {
        host.enforcement().require_landlock()?;
        let layout =
            Layout::plan(host, bundle, snapshot, disk, adapted.iter().map(|file| file.path.to_path_buf()).collect())?;
        self.adapted = adapted;
        let pieces = layout.shown_pieces(&host.home)?;
        if layout.is_mirrored() {
            self.fill(host, &layout, snapshot, &pieces)?;
        }
        let confinement = match layout.has_namespaces {
            true => self.confine_by_mounts(host, &layout, pieces)?,
            false => self.confine_by_rules(host, &layout, snapshot, pieces)?,
        };
        on_mountable(&confinement)?;
        let files = Vec::from_iter(walk(&self.folder, &[]));
        // A change of nothing but metadata shows only in the change time.
        if let Some(latest) = files.iter().map(|(_, found)| changed_at(found)).max() {
            await_tick(&self.folder, latest);
        }
        let (baseline, weight) = (Baseline::of(&files, &self.root, &layout), weigh(files));
        self.mirror = Some(Mirror { layout, baseline, confinement, weight });
        Ok(self)
    }

    pub fn confinement(&self) -> Option<Confinement> {
        self.mirror.as_ref().map(|mirror| mirror.confinement.clone())
    }

    /// The folder to weigh, and its weight before the run.
    pub fn scale(&self) -> Option<(FilePath, u64)> {
        self.mirror.as_ref().map(|mirror| (self.folder.clone().into(), mirror.weight))
    }

    /// Where the engine finds a path of the mirror.
    pub fn at(&self, path: impl AsRef<Path>) -> PathBuf {
        inside(&self.root, path.as_ref())
    }

    /// The path by which the specialist reaches one of the user's files, or of its own.
    pub fn seen(&self, path: impl AsRef<Path>) -> FilePath {
        let (path, layout) = (path.as_ref(), self.mirror.as_ref().map(|mirror| &mirror.layout));
        let is_relocated = match layout {
            Some(layout) if layout.has_namespaces => false,
            _ => path.starts_with(OWN_FOLDER) || layout.is_some_and(Layout::is_mirrored),
        };
        if is_relocated { self.at(path).into() } else { path.into() }
    }

    /// The reverse of [`Self::seen`].
    pub fn real(&self, seen: &Path) -> PathBuf {
        seen.strip_prefix(&self.root).map_or_else(|_| seen.to_owned(), |rest| Path::new("/").join(rest))
    }

    /// Takes the stage's own location out of a text, so that the paths in it are the real ones.
    pub fn with_real_paths(&self, text: &str) -> String {
        text.replace(&*self.root.to_string_lossy(), "")
    }

    /// What is there to be read without a grant, or through a large one.
    pub fn shown(&self) -> &[PathBuf] {
        self.mirror.as_ref().map_or(&[], |mirror| &mirror.layout.shown)
    }

    /// What is there to be read although it may be protected.
    pub fn exempt(&self) -> &[PathBuf] {
        self.mirror.as_ref().map_or(&[], |mirror| &mirror.layout.exempt)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Err(error) = remove_tree(&self.folder) {
            tracing::warn!("could not remove the stage {}: {error}", self.folder.display());
        }
    }
}

/// Removes a tree even if a run has left folders in it that their owner may not enter.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        let mut locked = vec![folder.to_owned()];
        while let Some(folder) = locked.pop() {
            fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
            let entries = fs::read_dir(folder)?.flatten();
            locked.extend(
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
            );
        }
        fs::remove_dir_all(folder)
    })
}
