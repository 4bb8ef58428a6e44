//! Files and folders that outlast a power cut. Files that people edit too are replaced whole, and only if they
//! still hold what was read.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use tempfile::NamedTempFile;

#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Replaced {
    Yes,
    /// Someone else changed the file first, and their change stands.
    EditedMeanwhile,
}

/// A link stays a link: it is the file behind it that is replaced.
pub fn replace_if_unchanged(path: &Path, was: &[u8], content: &[u8]) -> io::Result<Replaced> {
    let path = path.canonicalize()?;
    let draft = draft_beside(&path, content)?;
    draft.as_file().set_permissions(path.metadata()?.permissions())?;
    if fs::read(&path)? != was {
        return Ok(Replaced::EditedMeanwhile);
    }
    draft.persist(&path)?;
    sync_folder_of(&path).map(|()| Replaced::Yes)
}

pub fn create_if_missing(path: &Path, content: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        return Ok(());
    }
    match draft_beside(path, content)?.persist_noclobber(path) {
        Err(error) if error.error.kind() != ErrorKind::AlreadyExists => Err(error.error),
        _ => sync_folder_of(path),
    }
}

/// Only its owner may read it, or the folders that are made for it.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    create_folders(folder_of(path))?;
    draft_beside(path, content)?.persist(path)?;
    sync_folder_of(path)
}

fn draft_beside(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::with_prefix_in(".daylily-", folder_of(path))?;
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// With those above it that are missing, for their owner alone. Their names outlast a power cut.
pub fn create_folders(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    missing.into_iter().filter(|folder| !folder.as_os_str().is_empty()).try_for_each(sync_folder_of)
}

/// Makes it last that `path` has come or gone.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    File::open(folder_of(path))?.sync_all()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_in_between_wins_and_a_link_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "edited").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();

        assert_eq!(replace_if_unchanged(&link, b"as read", b"new").unwrap(), Replaced::EditedMeanwhile);
        assert_eq!(fs::read(&file).unwrap(), b"edited");
        assert_eq!(replace_if_unchanged(&link, b"edited", b"new").unwrap(), Replaced::Yes);
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert!(link.is_symlink());
    }
}
