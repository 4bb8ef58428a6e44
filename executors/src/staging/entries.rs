//! Between an [`Entry`] and the disk.

use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink},
    path::Path,
};

use daylily_core::files::{Blobs, Content, Entry, Stamp};
use jiff::Timestamp;

/// Set-id bits are not carried: a script must not be able to leave a set-uid program behind.
pub const MODE_BITS: u32 = 0o777;

/// Keeps the content. `None` if nothing is there, or only a socket, pipe or device. Links are not followed.
pub fn read(path: &Path, blobs: &dyn Blobs) -> io::Result<Option<Entry>> {
    let metadata = match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        other => other?,
    };
    let content = if metadata.is_dir() {
        Content::Folder
    } else if metadata.is_symlink() {
        Content::Link { target: fs::read_link(path)?.into() }
    } else if metadata.is_file() {
        let (blob, size) = blobs.put_file(&mut open(path)?)?;
        Content::File { blob, size }
    } else {
        return Ok(None);
    };
    let (mode, modified) = (metadata.mode() & MODE_BITS, Stamp::from(&metadata).modified);
    Ok(Some(Entry { content, mode, modified, identity: Some((&metadata).into()) }))
}

/// Opens what was just seen to be a file, without following or hanging on what may have replaced it.
pub fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

/// Creates the entry where nothing is. A folder gets its mode and time from [`finish`], once it is filled.
pub fn create(path: &Path, entry: &Entry, blobs: &dyn Blobs) -> io::Result<Option<File>> {
    match &entry.content {
        Content::Folder => fs::create_dir_all(path).map(|()| None),
        Content::Link { target } => symlink(target, path).map(|()| None),
        Content::File { blob, .. } => {
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
            io::copy(&mut blobs.open(*blob)?, &mut file)?;
            Ok(Some(file))
        }
    }
}

/// Sets the mode and the time of modification.
pub fn finish(file: &File, entry: &Entry) -> io::Result<()> {
    file.set_modified(entry.modified.try_into().map_err(io::Error::other)?)?;
    let mode = file.metadata()?.mode();
    // Some file systems refuse any change of mode, so none is made that is not needed.
    if mode & MODE_BITS == entry.mode {
        Ok(())
    } else {
        file.set_permissions(Permissions::from_mode(mode & !MODE_BITS | entry.mode))
    }
}

/// When the file was last written, renamed or otherwise changed. Unlike the time of modification, it cannot be set.
pub fn changed_at(metadata: &Metadata) -> Timestamp {
    Timestamp::new(metadata.ctime(), metadata.ctime_nsec() as i32).unwrap_or_default()
}
