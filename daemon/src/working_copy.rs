//! Writing to a procedure's folder, which is the user's.

use std::{
    collections::BTreeSet,
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use daylily_core::{
    files::{Blobs, FilePath},
    procedure::{Bundle, BundleFile},
};
use daylily_executors::{Context, ExecError};
use daylily_store::{Replaced, create_if_missing, replace_if_unchanged};
use similar::TextMerge;

/// Makes the change from `base` to `new` in the folder, around the user's own edits. Returns the files in which the
/// two collide; those are left as the user has them.
pub fn write_back(
    folder: &Path,
    base: Option<&Bundle>,
    new: &Bundle,
    blobs: &dyn Blobs,
) -> Result<Vec<FilePath>, ExecError> {
    let names: BTreeSet<_> = base.into_iter().chain([new]).flat_map(|bundle| bundle.files().keys()).collect();
    let mut collisions = Vec::new();
    for name in names {
        let (was, is) = (base.and_then(|base| base.files().get(name)), new.files().get(name));
        let path = folder.join(name);
        if was != is && !merge(&path, was, is, blobs).trying_on("write", &path)? {
            collisions.push(name.clone());
        }
    }
    Ok(collisions)
}

fn merge(path: &Path, was: Option<&BundleFile>, is: Option<&BundleFile>, blobs: &dyn Blobs) -> io::Result<bool> {
    let content = |file: Option<&BundleFile>| file.map(|file| blobs.get(file.blob)).transpose();
    let (base, new) = (content(was)?, content(is)?);
    let users = path.exists().then(|| fs::read(path)).transpose()?;
    let is_merged = match (&base, &users, &new) {
        _ if users == new => true,
        (None, None, Some(new)) => {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            create_if_missing(path, new).map(|()| true)?
        }
        (_, _, None) if users == base => fs::remove_file(path).map(|()| true)?,
        (Some(base), Some(users), Some(new)) => {
            let merged = if users == base { Some(new.clone()) } else { merge_lines(base, users, new) };
            merged.map(|merged| replace_if_unchanged(path, users, &merged)).transpose()? == Some(Replaced::Yes)
        }
        _ => false,
    };
    if let Some(is) = is.filter(|is| is_merged && was.map(|was| was.executable) != Some(is.executable)) {
        fs::set_permissions(path, Permissions::from_mode(if is.executable { 0o755 } else { 0o644 }))?;
    }
    Ok(is_merged)
}

fn merge_lines(base: &[u8], users: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let merge =
        TextMerge::from_lines(str::from_utf8(base).ok()?, str::from_utf8(users).ok()?, str::from_utf8(new).ok()?);
    (!merge.is_conflicted()).then(|| merge.to_string().into_bytes())
}
