use std::{fs::Metadata, os::unix::fs::MetadataExt};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{BlobId, FilePath};

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub content: Content,
    pub mode: u32,
    pub modified: Timestamp,
    /// Known for what was seen on the real disk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    File { blob: BlobId, size: u64 },
    Folder,
    Link { target: FilePath },
}

impl Entry {
    pub fn blob(&self) -> Option<BlobId> {
        match self.content {
            Content::File { blob, .. } => Some(blob),
            _ => None,
        }
    }

    pub fn size(&self) -> u64 {
        match self.content {
            Content::File { size, .. } => size,
            _ => 0,
        }
    }

    pub fn is_folder(&self) -> bool {
        self.content == Content::Folder
    }
}

/// What a file keeps when it is renamed. The time of birth tells it from a later file that reuses the inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub inode: u64,
    pub born: Option<Timestamp>,
}

impl From<&Metadata> for Identity {
    fn from(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), born: metadata.created().ok().and_then(|time| time.try_into().ok()) }
    }
}

/// Enough of a file's metadata to tell that it was written or replaced, without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub modified: Timestamp,
}

impl Stamp {
    /// A restored backup or a remounted disk has new inodes. They count only where times are too coarse to tell by.
    pub fn is_same_as(self, known: Option<Self>) -> bool {
        known.is_some_and(|known| {
            (known.size, known.modified) == (self.size, self.modified)
                && (known.inode == self.inode || self.modified.subsec_nanosecond() != 0)
        })
    }
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        let modified = Timestamp::new(metadata.mtime(), metadata.mtime_nsec() as i32).unwrap_or_default();
        Self { inode: metadata.ino(), size: metadata.len(), modified }
    }
}
