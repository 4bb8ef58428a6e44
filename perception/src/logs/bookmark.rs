//! A place in a file, and finding that file again whatever it is now called.

use std::{
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{pattern::Pattern, tail::Tail};

/// The birth time is there because inodes are reused. The device is not, because its number can change at a reboot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct FileId {
    inode: u64,
    born: Option<SystemTime>,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), born: metadata.created().ok().filter(|&born| born >= SystemTime::UNIX_EPOCH) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Bookmark {
    pub file: FileId,
    /// When the file was last written, as of this reading.
    pub modified: SystemTime,
    /// How far the file was read.
    pub read: u64,
    /// Of the bytes just before `read`: if they have changed, so has the file.
    pub digest: String,
    /// Where to read on. Before `read` while a line or a stack trace is unfinished.
    pub settled: u64,
}

impl Bookmark {
    /// Reads on in the marked file or, if that was copied and truncated, in the copy.
    pub fn find(&self, pattern: &Pattern) -> Option<Tail> {
        let mut copy = None;
        for path in pattern.neighbours().ok()? {
            let Some(metadata) = fs::metadata(&path).ok().filter(Metadata::is_file) else { continue };
            if FileId::of(&metadata) == self.file {
                if let Ok(Some(tail)) = Tail::resume(&path, self) {
                    return Some(tail);
                }
            } else if copy.is_none()
                && self.read > 0
                && modified(&metadata) >= self.modified
                && pattern.names_copy(&path)
            {
                copy = Tail::resume(&path, self).ok().flatten();
            }
        }
        copy
    }
}

/// Never before 1970, which cannot be serialised.
pub(super) fn modified(metadata: &Metadata) -> SystemTime {
    metadata.modified().map_or(SystemTime::UNIX_EPOCH, |time| time.max(SystemTime::UNIX_EPOCH))
}

/// When the file was made or, where that is not recorded, last written.
pub(super) fn born(metadata: &Metadata) -> SystemTime {
    FileId::of(metadata).born.unwrap_or_else(|| modified(metadata))
}

pub(super) fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..16].to_owned()
}
