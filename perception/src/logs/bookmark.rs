//! A place in a file, and finding that file again whatever it is now called.

use std::{
    collections::BTreeSet,
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{
    pattern::{Entry, Pattern},
    tail::Tail,
};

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
    /// The series whose latest value was not finite.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub diverged: BTreeSet<String>,
}

impl Bookmark {
    /// The files that `bookmarks` may be in now.
    pub fn candidates(bookmarks: &[Self], pattern: &Pattern) -> Vec<Entry> {
        let entries = pattern.neighbours().filter_map(|path| Some(Entry { metadata: fs::metadata(&path).ok()?, path }));
        let may_hold = |entry: &Entry, mark: &Self| mark.is_in(entry) || mark.may_be_copied_to(entry, pattern);
        entries.filter(|entry| entry.metadata.is_file() && bookmarks.iter().any(|mark| may_hold(entry, mark))).collect()
    }

    /// Reads on in the marked file or, if that was copied and truncated, in the copy.
    pub fn find(&self, pattern: &Pattern, candidates: &[Entry]) -> Option<Tail> {
        let originals = candidates.iter().filter(|entry| self.is_in(entry));
        let copies = candidates.iter().filter(|entry| self.may_be_copied_to(entry, pattern));
        originals.chain(copies).find_map(|entry| Tail::resume(&entry.path, self).ok().flatten())
    }

    fn is_in(&self, entry: &Entry) -> bool {
        FileId::of(&entry.metadata) == self.file
    }

    fn may_be_copied_to(&self, entry: &Entry, pattern: &Pattern) -> bool {
        self.read > 0 && modified(&entry.metadata) >= self.modified && pattern.names_copy(&entry.path)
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

pub fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..16].to_owned()
}
