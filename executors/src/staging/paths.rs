use std::{
    collections::BTreeMap,
    fs,
    path::{Component, Path, PathBuf},
};

use daylily_core::files::FilePath;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, StatxAttributes, StatxFlags, openat2, statx};

use crate::{
    Context,
    error::{Result, refuse},
    host::within,
};

/// More pieces than this would mean as many mounts or rules.
const MAX_PIECES: usize = 5_000;

/// Where the absolute `path` is in the mirror at `root`.
pub fn inside(root: &Path, path: &Path) -> PathBuf {
    root.components().chain(path.components().skip(1)).collect()
}

/// Where a path really is, even if its end does not exist. The links on the way are added to `aliases`.
pub fn resolve(path: &Path, aliases: &mut BTreeMap<FilePath, FilePath>) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path.components() {
        real.push(part);
        if real.is_symlink()
            && let Ok(target) = real.canonicalize()
        {
            aliases.insert(real.into(), target.clone().into());
            real = target;
        }
    }
    real
}

/// Where a file at `path` is, or would be if it were made. Unlike [`resolve`], it follows links that lead nowhere yet.
pub fn real_path(path: &Path) -> PathBuf {
    real_path_from(PathBuf::new(), path)
}

/// The same for a path that starts from a folder which is known to be `real`.
pub fn real_path_from(real: PathBuf, path: &Path) -> PathBuf {
    follow(real, path, &mut 0, &mut |_| ())
}

/// Every real path that is looked up on the way to `path`. A link at any of them would lead it elsewhere.
pub fn route(path: &Path) -> Vec<PathBuf> {
    let mut passed = Vec::new();
    follow(PathBuf::new(), path, &mut 0, &mut |step| passed.push(step.to_owned()));
    passed
}

fn follow(mut real: PathBuf, path: &Path, links: &mut u8, pass: &mut dyn FnMut(&Path)) -> PathBuf {
    /// The kernel's own limit, which is what ends a loop.
    const MAX_LINKS: u8 = 40;
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        let step = real.join(part);
        pass(&step);
        real = match fs::read_link(&step).ok().filter(|_| *links < MAX_LINKS) {
            Some(target) => {
                *links += 1;
                follow(real, &target, links, pass)
            }
            None => step,
        };
    }
    real
}

/// Whether the folder that holds `path` exists, with no link on the way.
pub fn is_reached_directly(path: &Path) -> bool {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    path.parent().is_some_and(|folder| openat2(CWD, folder, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).is_ok())
}

pub fn is_mount_point(path: &Path) -> bool {
    statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW | AtFlags::NO_AUTOMOUNT, StatxFlags::empty())
        .is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

/// The fewest paths that cover all of `root` but the holes. Mounts and Landlock can only allow, so this is how
/// something is left out of a grant.
pub fn carve(root: &Path, holes: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (mut pieces, mut uncut) = (Vec::new(), vec![root.to_owned()]);
    while let Some(path) = uncut.pop() {
        if holes.contains(&path) {
            continue;
        }
        let has_hole = holes.iter().any(|hole| hole.starts_with(&path));
        if has_hole && path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            uncut.extend(super::list(&path).trying_on("list", &path)?);
        } else {
            pieces.push(path);
        }
        if pieces.len() + uncut.len() > MAX_PIECES {
            refuse!(
                "{} has over {MAX_PIECES} entries around a part that must be left out; grant less of it",
                root.display()
            );
        }
    }
    Ok(pieces)
}

/// Without those that another of them contains.
pub fn outermost(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut sorted: Vec<_> = paths.into_iter().collect();
    sorted.sort();
    sorted.into_iter().fold(Vec::new(), |mut kept, path| {
        if !within(&path, &kept) {
            kept.push(path);
        }
        kept
    })
}
