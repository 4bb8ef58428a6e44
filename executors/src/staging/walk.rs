//! Walking a tree without leaving a trace on it.

use std::{
    ffi::OsStr,
    fs::Metadata,
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use rustix::fs::Dir;

use super::entries;
use crate::host::within;

/// All that is at and below `root`, parents first, without what is `left_out` or cannot be listed. No link is followed.
/// Unlike `walkdir`, it leaves the folders' access times as they are.
pub fn walk<'a>(root: &Path, left_out: &'a [PathBuf]) -> impl Iterator<Item = (PathBuf, Metadata)> + use<'a> {
    let nearby: Vec<_> = left_out.iter().filter(|path| path.starts_with(root)).collect();
    let (mut root, mut open) = (Some(root.to_owned()), Vec::new());
    std::iter::from_fn(move || {
        loop {
            let Some(path) = root.take().or_else(|| open.last_mut().and_then(Iterator::next)) else {
                drop(open.pop()?);
                continue;
            };
            if let Some(metadata) = path.symlink_metadata().ok().filter(|_| !within(&path, &nearby)) {
                open.extend(metadata.is_dir().then(|| list(&path).ok()).flatten());
                return Some((path, metadata));
            }
        }
    })
}

pub fn list(folder: &Path) -> io::Result<impl Iterator<Item = PathBuf> + use<>> {
    let (names, folder) = (Dir::new(entries::open(folder)?)?, folder.to_owned());
    Ok(names.map_while(Result::ok).filter_map(move |entry| {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        (name != "." && name != "..").then(|| folder.join(name))
    }))
}
