//! Write grants that are too large to copy.
//!
//! One overlay on the grants' common parent lets files be renamed from one grant to another. Its upper layer is the
//! mirror itself. So that it shows nothing else of that parent, the mirror gets a whiteout for each real neighbour on
//! the way to a large grant, and its other folders are marked opaque.

use std::{
    collections::BTreeSet,
    fs::{self, Metadata},
    io,
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::{Path, PathBuf},
};

use rustix::fs::{CWD, FileType, Mode, XattrFlags, lgetxattr, lsetxattr, mknodat};

use super::{inside, layout::Layout};
use crate::{
    Context,
    error::{Result, refuse},
    host::within,
    sandbox::mount_points,
};

const OPAQUE: &str = "user.overlay.opaque";

pub fn is_whiteout(metadata: &Metadata) -> bool {
    metadata.file_type().is_char_device() && metadata.rdev() == 0
}

pub fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    lgetxattr(folder, OPAQUE, &mut value[..]).is_ok() && value == *b"y"
}

/// Prepares the mirror, which must be otherwise complete, and returns the folders to put overlays on.
pub fn prepare(root: &Path, layout: &Layout) -> Result<Vec<PathBuf>> {
    let bases = choose_bases(layout)?;
    for base in &bases {
        let large = layout.large.iter().filter(|path| path.starts_with(base));
        let on_the_way = large.flat_map(|path| path.ancestors().skip(1)).filter(|folder| folder.starts_with(base));
        let on_the_way: BTreeSet<_> = on_the_way.collect();
        for folder in &on_the_way {
            let shows_through = |path: &Path| on_the_way.contains(path) || within(path, &layout.large);
            mask(root, folder, shows_through).trying_on("prepare an overlay on", folder)?;
        }
    }
    for path in layout.protected.iter().filter(|path| within(path, &layout.large)) {
        hide(root, path, layout).trying_on("hide", path)?;
    }
    Ok(bases)
}

/// A folder with a mount below it cannot be a lower layer.
fn choose_bases(layout: &Layout) -> Result<Vec<PathBuf>> {
    let mounts = mount_points();
    let mount_below = |folder: &Path| mounts.iter().find(|mount| mount.starts_with(folder) && *mount != folder);
    let mut bases = Vec::new();
    for path in &layout.large {
        let narrowest = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        if let Some(mount) = mount_below(narrowest) {
            refuse!(
                "{} is too large to copy and has a mount inside it ({}); grant less, or set writes = \"direct\"",
                narrowest.display(),
                mount.display()
            );
        }
        let usable: Vec<_> = narrowest.ancestors().take_while(|folder| mount_below(folder).is_none()).collect();
        let grants_in = |folder: &Path| layout.staged.iter().filter(|grant| grant.starts_with(folder)).count();
        let most = usable.last().map_or(0, |folder| grants_in(folder));
        bases.extend(usable.into_iter().find(|folder| grants_in(folder) == most).map(Path::to_owned));
    }
    Ok(super::paths::outermost(bases))
}

fn mask(root: &Path, folder: &Path, shows_through: impl Fn(&Path) -> bool) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let mirrored = inside(root, &path);
        match mirrored.symlink_metadata() {
            _ if shows_through(&path) => {}
            Ok(metadata) if metadata.is_dir() => lsetxattr(&mirrored, OPAQUE, b"y", XattrFlags::empty())?,
            Ok(_) => {}
            Err(_) => white_out(&mirrored)?,
        }
    }
    Ok(())
}

/// A protected path that does not exist is hidden too if its folder does, in case it appears during the run.
fn hide(root: &Path, path: &Path, layout: &Layout) -> io::Result<()> {
    let is_plain_folder = |folder: &&Path| folder.canonicalize().is_ok_and(|real| real == *folder);
    let Some(folder) = path.parent().filter(is_plain_folder) else { return Ok(()) };
    if within(folder, &layout.protected) || inside(root, path).symlink_metadata().is_ok() {
        return Ok(());
    }
    super::fill::mirror_folders(root, folder)?;
    white_out(&inside(root, path))
}

fn white_out(path: &Path) -> io::Result<()> {
    Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}
