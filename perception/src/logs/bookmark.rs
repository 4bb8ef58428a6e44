//! A place in a file, and finding that file again whatever it is now called.

use std::{
    collections::BTreeSet,
    fs::{self, File, Metadata},
    io,
    os::unix::fs::FileExt,
    path::Path,
    time::SystemTime,
};

use daylily_core::files::Identity;
use serde::{Deserialize, Serialize};

use super::pattern::{Entry, Pattern};

/// How much of what was read is read again each time, to see that the file is still the same.
pub(super) const OVERLAP_BYTES: usize = 4096;
/// Stores of format 4 have a digest of only so much for a package log.
const SHORT_OVERLAP_BYTES: usize = 256;

/// The birth time is there because inodes are reused. The device is not, because its number can change at a reboot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileId {
    inode: u64,
    born: Option<SystemTime>,
}

impl From<Identity> for FileId {
    fn from(Identity { inode, born }: Identity) -> Self {
        Self { inode, born: born.and_then(|born| born.try_into().ok()).filter(|&born| born >= SystemTime::UNIX_EPOCH) }
    }
}

/// The default is the start of a log that does not exist yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Bookmark {
    pub file: FileId,
    /// When the file was last written, as of this reading.
    pub modified: Option<SystemTime>,
    /// How far the file was read.
    #[serde(alias = "offset")]
    pub read: u64,
    /// Of the bytes just before `read`: if they have changed, so has the file.
    pub digest: String,
    /// Where to read on. Before `read` while a line or a stack trace is unfinished.
    pub settled: u64,
    /// The series whose latest value was not finite.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub diverged: BTreeSet<String>,
}

impl Bookmark {
    pub fn at(file: &File, read: u64) -> io::Result<Self> {
        let (metadata, digest) = (file.metadata()?, digest(&before(file, read)?));
        let (file, modified) = (Identity::of_open(file)?.into(), Some(modified(&metadata)));
        Ok(Self { file, modified, read, digest, settled: read, diverged: BTreeSet::new() })
    }

    pub fn end_of(path: &Path) -> io::Result<Self> {
        match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            file => file.and_then(|file| Self::at(&file, file.metadata()?.len())),
        }
    }

    pub fn is_end_of(&self, path: &Path, found: &Metadata) -> bool {
        self.is_of(Identity::of(path, found)) && self.read == found.len()
    }

    /// Whether the file holds what the bookmark was made on.
    pub fn fits(&self, file: &File) -> bool {
        let is_same = |bytes: &[u8], most: usize| digest(&bytes[bytes.len().saturating_sub(most)..]) == self.digest;
        before(file, self.read).is_ok_and(|it| is_same(&it, OVERLAP_BYTES) || is_same(&it, SHORT_OVERLAP_BYTES))
    }

    /// The files that `bookmarks` may be in now.
    pub(super) fn candidates(bookmarks: &[Self], pattern: &Pattern) -> Vec<Entry> {
        let entries = pattern.neighbours().filter_map(|path| Some(Entry::new(fs::metadata(&path).ok()?, path)));
        let may_hold = |entry: &Entry, mark: &Self| mark.is_of(entry.identity) || mark.may_be_copied_to(entry, pattern);
        entries.filter(|entry| entry.metadata.is_file() && bookmarks.iter().any(|mark| may_hold(entry, mark))).collect()
    }

    /// Opens the marked file or, if that was copied and truncated, the copy.
    pub(super) fn find<'a>(&self, pattern: &Pattern, candidates: &'a [Entry]) -> Option<(File, &'a Path)> {
        let originals = candidates.iter().filter(|entry| self.is_of(entry.identity));
        let copies = candidates.iter().filter(|entry| self.may_be_copied_to(entry, pattern));
        let opened = |entry: &'a Entry| Some((File::open(&entry.path).ok()?, &*entry.path));
        originals.chain(copies).filter_map(opened).find(|(file, _)| self.fits(file))
    }

    pub fn is_of(&self, file: Identity) -> bool {
        FileId::from(file) == self.file
    }

    fn may_be_copied_to(&self, entry: &Entry, pattern: &Pattern) -> bool {
        self.read > 0 && Some(modified(&entry.metadata)) >= self.modified && pattern.names_copy(&entry.path)
    }
}

/// The overlap that ends at `offset`.
fn before(file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let start = offset.saturating_sub(OVERLAP_BYTES as u64);
    let mut bytes = vec![0; (offset - start) as usize];
    file.read_exact_at(&mut bytes, start).map(|()| bytes)
}

/// Never before 1970, which cannot be serialised.
pub(super) fn modified(metadata: &Metadata) -> SystemTime {
    metadata.modified().map_or(SystemTime::UNIX_EPOCH, |time| time.max(SystemTime::UNIX_EPOCH))
}

/// When the file was made or, where that is not recorded, last written.
pub(super) fn born(entry: &Entry) -> SystemTime {
    FileId::from(entry.identity).born.unwrap_or_else(|| modified(&entry.metadata))
}

pub(super) fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..16].to_owned()
}
