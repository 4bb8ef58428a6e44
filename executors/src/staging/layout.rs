//! How each granted path reaches the specialist.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use daylily_core::{
    files::{Capture, FilePath, Root, Snapshot},
    procedure::Bundle,
};

use super::{
    paths::{carve, outermost, resolve},
    toolchains::{self, SYSTEM},
};
use crate::{
    Host, bundle,
    error::{Result, refuse},
    host::within,
};

const FOLDER_DELETIONS: [&str; 6] = ["rm -r", "rm -fr", "rm -R", "rmdir", "rmtree", "rmSync"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disk {
    /// Today's files, with writes held back.
    Staged,
    /// Today's files, written in place.
    Direct,
    /// A case's files.
    Recorded,
}

/// All by real path.
#[derive(Debug)]
pub struct Layout {
    pub disk: Disk,
    pub has_namespaces: bool,
    /// Writable in the stage.
    pub staged: Vec<PathBuf>,
    /// The part of `staged` that is too large for the snapshot, and comes from the disk.
    pub large: Vec<PathBuf>,
    /// Writable in place.
    pub direct: Vec<PathBuf>,
    /// Filled from the snapshot.
    pub copied: Vec<PathBuf>,
    /// Shown as they are on the disk, read-only: programs, and read grants that are too large to copy.
    pub shown: Vec<PathBuf>,
    /// Read grants that are too large for the snapshot, and are copied from the disk because nothing can be mounted.
    /// A link would not do: `tar` and `cp -a` would save the link, and nobody would notice.
    pub large_copies: Vec<PathBuf>,
    /// Whether a granted folder can be deleted and made anew. That lets a stray write beside it seem to work until the
    /// run ends, so it is only for scripts that delete folders at all.
    pub may_remake_roots: bool,
    pub aliases: BTreeMap<FilePath, FilePath>,
    pub protected: Vec<PathBuf>,
}

impl Layout {
    pub fn plan(host: &Host, bundle: &Bundle, snapshot: &Snapshot, disk: Disk) -> Result<Self> {
        let roots = |wanted: &dyn Fn(&Root) -> bool| {
            outermost(snapshot.roots.iter().filter(|root| wanted(root)).map(|root| root.real.to_path_buf()))
        };
        let is_today = disk != Disk::Recorded;
        let protected = host.protected();
        let direct = roots(&|root| root.writable && disk == Disk::Direct);
        let staged = roots(&|root| root.writable && disk != Disk::Direct);
        let large = roots(&|root| root.writable && disk == Disk::Staged && root.capture == Capture::TooLarge);
        for path in &direct {
            check_direct(host, path, &protected)?;
        }

        let mut aliases = snapshot.aliases.clone();
        let programs = SYSTEM.iter().map(PathBuf::from).chain(toolchains::find(host, bundle, &protected));
        let programs: Vec<_> = programs.map(|path| resolve(&path, &mut aliases)).collect();
        let complete = roots(&|root| root.capture == Capture::Whole || (root.writable && is_today));
        let large_reads = roots(&|root| !root.writable && root.capture == Capture::TooLarge);
        let has_namespaces = host.enforcement().has_namespaces();
        let must_copy = |path: &PathBuf| {
            let is_program = within(path, &programs) || !toolchains::installation(path, &host.home).is_empty();
            !has_namespaces
                && (!is_today || !staged.is_empty())
                && path.is_dir()
                && !is_program
                && !within(path, &complete)
        };
        let (large_copies, large_reads): (Vec<_>, Vec<_>) = large_reads.into_iter().partition(must_copy);
        let shown = programs.into_iter().chain(large_reads).filter(|path| path.exists() && !within(path, &complete));
        let shown = outermost(shown);

        let from_disk: Vec<_> = direct.iter().chain(&large).collect();
        let copied = roots(&|root| match (root.writable, root.capture) {
            _ if within(&root.real, &from_disk) => false,
            (true, _) => true,
            (false, Capture::TooLarge) => false,
            (false, _) => !(is_today && within(&root.real, &shown)),
        });
        let deletes_folders = |text: &str| FOLDER_DELETIONS.iter().any(|deletion| text.contains(deletion));
        let may_remake_roots = large.is_empty()
            && staged.iter().all(|root| root.ancestors().count() > 2)
            && bundle::texts(bundle, &*host.blobs).any(|(_, text)| deletes_folders(&text));
        Ok(Self {
            large_copies,
            may_remake_roots,
            disk,
            has_namespaces,
            staged,
            large,
            direct,
            copied,
            shown,
            aliases,
            protected,
        })
    }

    /// Whether the specialist finds the user's files in the mirror, and not on the real disk.
    pub fn is_mirrored(&self) -> bool {
        self.has_namespaces || self.disk == Disk::Recorded || !self.staged.is_empty()
    }

    /// What is shown, cut around all that is protected or that the stage has its own version of.
    pub fn shown_pieces(&self, home: &Path) -> Result<Vec<PathBuf>> {
        let own = self.copied.iter().chain(&self.large).chain(&self.direct);
        let mut pieces = Vec::new();
        for root in &self.shown {
            // A home that lies under a system folder is still the user's.
            let home = (within(root, SYSTEM) && home != root).then(|| home.to_owned());
            let holes = own.clone().chain(&self.protected).cloned().chain(home).filter(|hole| hole.starts_with(root));
            pieces.extend(carve(root, &holes.collect::<Vec<_>>())?);
        }
        Ok(pieces)
    }
}

fn check_direct(host: &Host, path: &Path, protected: &[PathBuf]) -> Result<()> {
    let name = host.short(path);
    if let Some(kept) = protected.iter().find(|kept| kept.starts_with(path)) {
        refuse!("{name} holds {}, which is protected, so it cannot be written directly; grant less", host.short(kept));
    }
    if !path.exists() {
        refuse!("{name} does not exist, and writes = \"direct\" needs it to");
    }
    Ok(())
}
