//! The marks that an overlay leaves in its upper layer, which is the mirror itself.

use std::{
    fs::Metadata,
    io,
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::Path,
};

use rustix::fs::{CWD, FileType, Mode, lgetxattr, mknodat};

/// It stands where a real file was deleted.
pub fn is_whiteout(metadata: &Metadata) -> bool {
    metadata.file_type().is_char_device() && metadata.rdev() == 0
}

pub fn white_out(path: &Path) -> io::Result<()> {
    Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}

/// Whether the folder was made anew, so that the real one's files do not show through it.
pub fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    lgetxattr(folder, "user.overlay.opaque", &mut value[..]).is_ok() && value == *b"y"
}
