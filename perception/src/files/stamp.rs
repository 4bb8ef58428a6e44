//! All that the index remembers of a file.

use std::{fs::Metadata, os::unix::fs::MetadataExt, time::SystemTime};

/// Packed, since there is one for every file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub struct Stamp {
    /// Follows the file when it is renamed.
    pub identity: u64,
    /// Of its length and time alone, since some file systems number their files anew at each mount.
    pub content: u64,
    /// The low half of its number, which tells it from a replacement of the same length and time.
    inode: u32,
}

impl Stamp {
    /// `None` for whatever is not reported: folders, sockets, pipes and devices.
    pub fn of(file: &Metadata) -> Option<Self> {
        (file.is_file() || file.is_symlink()).then(|| {
            let content = hash([file.len(), file.mtime().cast_unsigned(), file.mtime_nsec().cast_unsigned()]);
            Self { identity: identity(file), content, inode: file.ino() as u32 }
        })
    }

    /// As much of a stamp as can be compared across a reboot.
    pub fn lasting(identity: u64, content: u64) -> Self {
        Self { identity, content, inode: 0 }
    }

    /// Changes when the file is written or replaced, but not with its mode or owner.
    pub fn version(self) -> (u64, u32) {
        (self.content, self.inode)
    }
}

/// A deleted file's inode number is given to the next new file, so the number alone would fake a move. The device is
/// left out, because its number can change at a reboot.
pub(super) fn identity(file: &Metadata) -> u64 {
    let born = file.created().or_else(|_| file.modified()).ok();
    let born = born.and_then(|born| born.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default();
    hash([file.ino(), born.as_secs(), born.subsec_nanos().into()])
}

/// Stamps are stored, so this must not change with the compiler, as the standard hasher may.
fn hash<const N: usize>(values: [u64; N]) -> u64 {
    let digest = blake3::hash(values.map(u64::to_le_bytes).as_flattened());
    u64::from_le_bytes(std::array::from_fn(|index| digest.as_bytes()[index]))
}
