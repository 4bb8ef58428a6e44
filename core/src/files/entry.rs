use std::{collections::BTreeMap, fs::Metadata, ops::Range, os::unix::fs::MetadataExt};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{BlobId, FilePath, Identity};

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub content: Content,
    pub mode: u32,
    pub modified: Timestamp,
    /// Entries with the same identity are one file, under several names or at several times. A file that a run has
    /// made has one only if it has several names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    /// `None` where they are not known, and so are left as they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Details>>,
}

/// The metadata that few scripts look at, and that must survive all the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    pub accessed: Timestamp,
    /// `None` for what a run has made, if it belongs to whomever its folder gives it to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    /// The user's extended attributes and the access control lists. Like a path, a name need not be UTF-8.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<FilePath, Vec<u8>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holes: Vec<Range<u64>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_other_names: bool,
    /// The name that the file had before the run, if that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<FilePath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub user: u32,
    pub group: u32,
}

impl From<&Metadata> for Owner {
    fn from(metadata: &Metadata) -> Self {
        Self { user: metadata.uid(), group: metadata.gid() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    File { blob: BlobId, size: u64 },
    Folder,
    Link { target: FilePath },
    Pipe,
    Socket,
}

impl Entry {
    pub fn new(content: Content, mode: u32, modified: Timestamp) -> Self {
        Self { content, mode, modified, identity: None, details: None }
    }

    /// What a person would call a change: the content, the mode and the attributes, but no time and no inode.
    pub fn essence(&self) -> impl PartialEq + '_ {
        let attributes = self.details.as_ref().map(|details| &details.attributes);
        (&self.content, self.mode, attributes.filter(|attributes| !attributes.is_empty()))
    }

    pub fn owner(&self) -> Option<Owner> {
        self.details.as_ref()?.owner
    }

    pub fn holes(&self) -> &[Range<u64>] {
        self.details.as_ref().map_or(&[], |details| &details.holes)
    }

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
