//! How each granted path reaches the specialist.

use std::{
    collections::BTreeMap,
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::{Path, PathBuf},
};

use daylily_core::{
    files::{Capture, FilePath, Root, Snapshot},
    procedure::{Bundle, Manifest},
};

use super::{
    fill, metadata,
    paths::{carve, outermost, real_path, resolve},
    toolchains::{self, SYSTEM},
    walk,
};
use crate::{
    Host, bundle,
    error::{Result, refuse},
    host::within,
    run::sockets,
    sandbox::mount_points,
    tool_settings,
};

/// So few entries are copied sooner than an overlay is mounted.
const ALWAYS_COPIED: usize = 16;
const OWNERS_SAMPLED: usize = 2_000;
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
    /// The part of `staged` that is too large for the snapshot.
    pub large: Vec<PathBuf>,
    /// The part of `staged` that lies under overlays. Each has its own, which shows nothing that is beside it.
    pub overlaid: Vec<PathBuf>,
    /// Writable in place.
    pub direct: Vec<PathBuf>,
    /// Copied into the mirror, from the disk or from a case.
    pub copied: Vec<PathBuf>,
    /// Shown as they are on the disk, read-only: programs, and read grants that are not copied.
    pub shown: Vec<PathBuf>,
    /// Shown in the same way, although they may be in protected places: secret files, sockets and SSH's settings.
    pub exempt: Vec<PathBuf>,
    /// Read grants that are too large for the snapshot, and are copied from the disk because nothing can be mounted.
    /// A link would not do: `tar` and `cp -a` would save the link, and nobody would notice.
    pub large_copies: Vec<PathBuf>,
    /// Whether a granted folder can be deleted and made anew. That lets a stray write beside it seem to work until the
    /// run ends, so it is only for scripts that delete folders at all.
    pub may_remake_roots: bool,
    /// Every grant, and the trigger file.
    pub granted: Vec<PathBuf>,
    /// The files that an adapter has converted. Each needs a copy of its own in the mirror.
    pub adapted: Vec<PathBuf>,
    pub aliases: BTreeMap<FilePath, FilePath>,
    pub protected: Vec<PathBuf>,
    pub uses_sockets: bool,
}

impl Layout {
    pub fn plan(host: &Host, bundle: &Bundle, snapshot: &Snapshot, disk: Disk, adapted: Vec<PathBuf>) -> Result<Self> {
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
        if let Some(path) = adapted.iter().find(|path| within(path, &direct)) {
            refuse!("{} needs its adapter, which cannot work where writes are direct", host.short(path));
        }

        let mut aliases = snapshot.aliases.clone();
        let programs = SYSTEM.iter().map(PathBuf::from).chain(toolchains::find(host, bundle, &protected));
        let settings = tool_settings::shown(host).into_iter().filter(|path| !within(&real_path(path), &protected));
        let programs: Vec<_> = programs.chain(settings).map(|path| resolve(&path, &mut aliases)).collect();
        let has_namespaces = host.enforcement().has_namespaces();
        let deletes_folders = |text: &str| FOLDER_DELETIONS.iter().any(|deletion| text.contains(deletion));
        let may_remake_roots = large.is_empty()
            && staged.iter().all(|root| root.ancestors().count() > 2)
            && bundle::texts(bundle, &*host.blobs).any(|(_, text)| deletes_folders(&text));
        let mut overlaid = Vec::new();
        for root in staged.iter().filter(|root| has_namespaces && is_today && root.is_dir()) {
            let is_large = large.contains(root);
            let is_copied = match is_large {
                true => has_other_owners(root, &protected) && fill::survey(root, &protected).is_some(),
                false => may_remake_roots || !suits_an_overlay(root, snapshot, &host.stages),
            };
            if is_copied {
                continue;
            }
            match mount_points().iter().find(|mount| mount.starts_with(root) && *mount != root) {
                None => overlaid.push(root.clone()),
                Some(mount) if is_large => refuse!(
                    "{} is too large to copy and has a mount inside it ({}); grant less, or set writes = \"direct\"",
                    host.short(root),
                    host.short(mount)
                ),
                Some(_) => {}
            }
        }

        // A read grant is mounted whole, so one with something to keep apart inside it is copied.
        let apart: Vec<_> = protected.iter().chain(&staged).chain(&direct).chain(&adapted).collect();
        let is_mounted = |root: &Root| {
            let is_plain = has_namespaces && is_today && !apart.iter().any(|path| path.starts_with(&root.real));
            !root.writable && (root.capture == Capture::TooLarge || (root.capture == Capture::Whole && is_plain))
        };
        let complete =
            roots(&|root| (root.capture == Capture::Whole && !is_mounted(root)) || (root.writable && is_today));
        let must_copy = |path: &PathBuf| {
            let is_program = || within(path, &programs) || !toolchains::installation(path, &host.home).is_empty();
            !has_namespaces
                && (!is_today || !staged.is_empty())
                && path.is_dir()
                && !is_program()
                && !within(path, &complete)
        };
        let (large_copies, reads): (Vec<_>, Vec<_>) = roots(&is_mounted).into_iter().partition(must_copy);
        let shown =
            outermost(programs.into_iter().chain(reads).filter(|path| path.exists() && !within(path, &complete)));

        let uncopied: Vec<_> = direct.iter().chain(&overlaid).collect();
        let copied = roots(&|root| {
            !within(&root.real, &uncopied)
                && (root.writable
                    || root.capture == Capture::Whole && adapted.iter().any(|path| path.starts_with(&root.real))
                    || !(is_mounted(root) || is_today && within(&root.real, &shown)))
        });
        let mut exempt = exempt(host, bundle.manifest(), &mut aliases)?;
        // What another grant or a program's folder already holds needs no place of its own.
        let granted = roots(&|_| true);
        exempt.retain(|path| within(path, &protected) || !(within(path, &granted) || within(path, &shown)));
        if let Some(path) = exempt.iter().find(|path| within(path, &overlaid)) {
            refuse!("{} is protected, and lies in a folder that may be written; grant less of that", host.short(path));
        }
        Ok(Self {
            exempt,
            large_copies,
            may_remake_roots,
            disk,
            has_namespaces,
            staged,
            large,
            overlaid,
            granted,
            direct,
            copied,
            shown,
            adapted,
            aliases,
            protected,
            uses_sockets: !bundle.manifest().grants.sockets.is_empty(),
        })
    }

    /// Whether the specialist finds the user's files in the mirror, and not on the real disk.
    pub fn is_mirrored(&self) -> bool {
        self.has_namespaces || self.disk == Disk::Recorded || !self.staged.is_empty() || !self.adapted.is_empty()
    }

    /// What is shown, cut around all that is protected or that the stage has its own version of.
    pub fn shown_pieces(&self, home: &Path) -> Result<Vec<PathBuf>> {
        let own = self.copied.iter().chain(&self.overlaid).chain(&self.direct);
        let mut pieces = Vec::new();
        for root in &self.shown {
            // A home that lies under a system folder is still the user's.
            let home = (within(root, SYSTEM) && home != root).then(|| home.to_owned());
            let holes = own.clone().chain(&self.protected).cloned().chain(home).filter(|hole| hole.starts_with(root));
            pieces.extend(carve(root, &holes.collect::<Vec<_>>())?);
        }
        Ok([pieces, self.exempt.clone()].concat())
    }
}

fn exempt(host: &Host, manifest: &Manifest, aliases: &mut BTreeMap<FilePath, FilePath>) -> Result<Vec<PathBuf>> {
    let (off_limits, mut pieces) = (host.off_limits(), Vec::new());
    for secret in manifest.grants.secret_files.iter().filter(|_| !host.withholds_secrets) {
        let path = resolve(&secret.resolve(&host.home), aliases);
        if within(&path, &off_limits) || host.home.starts_with(&path) || within(&path, &["/proc", "/dev"]) {
            refuse!("{secret} cannot be among secret_files; name only the files or folders that hold its secrets");
        }
        pieces.extend(carve(&path, &off_limits)?);
    }
    // Scripts look whether a socket is there before they use it.
    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|found| found.file_type().is_socket());
    let sockets = sockets::granted(host, manifest).into_iter().filter(is_socket);
    let for_ssh = tool_settings::shown_for_ssh(host, manifest);
    pieces.extend(for_ssh.into_iter().chain(sockets).map(|path| resolve(&path, aliases)));
    Ok(outermost(pieces.into_iter().filter(|path| path.exists() && !within(path, &off_limits))))
}

/// An overlay cannot change a file of another owner or group, and refuses some file systems. The stage's own suits it.
fn suits_an_overlay(root: &Path, snapshot: &Snapshot, stages: &Path) -> bool {
    let (device, own) = (|path: &Path| path.metadata().ok().map(|found| found.dev()), Some(metadata::own()));
    snapshot.under(root).nth(ALWAYS_COPIED).is_some()
        && snapshot.under(root).all(|(_, entry)| entry.owner() == own)
        && device(root) == device(stages)
}

/// It looks at only the first entries, since a grant may hold millions. The supervisor notices any that come later.
fn has_other_owners(root: &Path, left_out: &[PathBuf]) -> bool {
    let own = metadata::own();
    walk(root, left_out).take(OWNERS_SAMPLED).any(|(_, found)| own != (&found).into())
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
