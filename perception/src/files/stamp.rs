//! All that the index remembers of a file.

use std::{
    fs::Metadata,
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::MetadataExt,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    /// Follows the file when it is renamed.
    pub identity: u64,
    /// Changes when the file is written or replaced, but not with its mode or owner.
    pub version: u64,
}

impl Stamp {
    /// `None` for whatever is not reported: folders, sockets, pipes and devices.
    pub fn of(file: &Metadata) -> Option<Self> {
        (file.is_file() || file.is_symlink()).then(|| {
            // A deleted file's inode number is given to the next new file, so the number alone would fake a move.
            let born = file.created().or_else(|_| file.modified()).ok();
            Self {
                identity: hash((file.dev(), file.ino(), born)),
                version: hash((file.ino(), file.len(), file.mtime(), file.mtime_nsec())),
            }
        })
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
