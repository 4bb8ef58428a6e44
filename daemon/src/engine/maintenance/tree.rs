//! Copying files durably, for their owner alone.

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt, symlink},
    path::Path,
};

use daylily_executors::Context;
use walkdir::WalkDir;

use crate::Result;

/// It fails if something is there.
pub fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

pub fn create_file(path: &Path, is_executable: bool) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(if is_executable { 0o700 } else { 0o600 }).open(path)
}

/// Copies a file or a folder to where nothing is. `from` is followed if it is a link, and links inside it stay links.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let from = from.canonicalize().trying_on("read", from)?;
    for entry in WalkDir::new(&from) {
        let entry = entry.trying_on("read", &from)?;
        let (source, kind) = (entry.path(), entry.file_type());
        let target: std::path::PathBuf = to.components().chain(source.components().skip(from.iter().count())).collect();
        let copied = match () {
            () if kind.is_dir() => create_folder(&target),
            () if kind.is_symlink() => fs::read_link(source).and_then(|link| symlink(link, &target)),
            () if kind.is_file() => copy_file(source, &target),
            () => Ok(()),
        };
        copied.trying(format_args!("copy {} to {}", source.display(), target.display()))?;
    }
    Ok(())
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    let is_executable = source.metadata()?.permissions().mode() & 0o100 != 0;
    io::copy(&mut source, &mut create_file(to, is_executable)?).map(drop)
}

/// Syncs the whole file system at once, which is much quicker than each of thousands of files.
pub fn sync(folder: &Path) -> Result<()> {
    Ok(File::open(folder).and_then(|folder| Ok(rustix::fs::syncfs(folder)?)).trying_on("sync", folder)?)
}

/// A folder that is removed unless it has been renamed.
pub struct Scratch<'a>(pub &'a Path);

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.0);
    }
}
