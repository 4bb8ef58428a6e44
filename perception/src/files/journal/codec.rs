//! The bytes of records.
//!
//! A record is a tag, a body and a checksum. A whole one holds the rules and then entries; a delta holds only entries.
//! An entry is a path, as the length it shares with the one before and the rest, and a stamp unless the file is gone.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::index::{Index, Rules};
use crate::files::stamp::Stamp;

/// A new layout, or a new way to make stamps, takes new tags.
const WHOLE: u8 = 1;
const DELTA: u8 = 2;
const CHECKSUM_BYTES: usize = 4;

pub(super) fn whole(index: &Index<'_>) -> Vec<u8> {
    let (mut writer, rules) = (Writer(vec![WHOLE]), &index.rules);
    writer.bytes(serde_json::json!(rules.header).to_string().as_bytes());
    writer.number(rules.excluded.len());
    rules.excluded.iter().for_each(|path| writer.bytes(path.as_os_str().as_bytes()));
    writer.number(rules.gitignores.len());
    for (folder, text) in &rules.gitignores {
        writer.bytes(folder.as_os_str().as_bytes());
        writer.bytes(text.as_bytes());
    }
    writer.end_with(index.files().map(|(path, stamp)| (path, Some(*stamp))))
}

pub fn delta(entries: Vec<(&Path, Option<Stamp>)>) -> Vec<u8> {
    Writer(vec![DELTA]).end_with(entries.into_iter())
}

/// Visits each entry, oldest first. `None` unless these are a whole record and its deltas, all intact.
pub fn read(records: &[Vec<u8>], mut visit: impl FnMut(&Path, Option<Stamp>)) -> Option<Rules> {
    let (first, deltas) = records.split_first()?;
    let mut reader = Reader::open(first, WHOLE)?;
    let header = serde_json::from_slice(reader.bytes()?).ok()?;
    let excluded = (0..reader.number()?).map(|_| reader.path()).collect::<Option<_>>()?;
    let count = reader.number()?;
    let gitignore = |_| Some((reader.path()?, String::from_utf8_lossy(reader.bytes()?).into_owned()));
    let gitignores = (0..count).map(gitignore).collect::<Option<_>>()?;
    reader.entries(&mut visit)?;
    for delta in deltas {
        Reader::open(delta, DELTA)?.entries(&mut visit)?;
    }
    Some(Rules { header, excluded, gitignores })
}

struct Writer(Vec<u8>);

impl Writer {
    /// Seven bits to a byte, lowest first.
    fn number(&mut self, mut number: usize) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.0.extend(bytes);
    }

    fn end_with(mut self, entries: impl Iterator<Item = (impl AsRef<Path>, Option<Stamp>)>) -> Vec<u8> {
        let mut previous = Vec::new();
        for (path, stamp) in entries {
            let path = path.as_ref().as_os_str().as_bytes();
            let shared = path.iter().zip(&previous).take_while(|(a, b)| a == b).count();
            self.number(shared << 1 | usize::from(stamp.is_some()));
            self.bytes(&path[shared..]);
            self.0.extend(stamp.iter().flat_map(|stamp| [stamp.identity, stamp.content]).flat_map(u64::to_le_bytes));
            path.clone_into(&mut previous);
        }
        let checksum = blake3::hash(&self.0);
        self.0.extend(&checksum.as_bytes()[..CHECKSUM_BYTES]);
        self.0
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn open(record: &'a [u8], tag: u8) -> Option<Self> {
        let (checked, checksum) = record.split_last_chunk::<CHECKSUM_BYTES>()?;
        let body = checked.strip_prefix(&[tag])?;
        blake3::hash(checked).as_bytes().starts_with(checksum).then_some(Self(body))
    }

    fn number(&mut self) -> Option<usize> {
        let last = self.0.iter().position(|&byte| byte < 0x80)?;
        Some(self.0.split_off(..=last)?.iter().rfold(0, |number, byte| number << 7 | usize::from(byte & 0x7f)))
    }

    fn word(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..size_of::<u64>())?.try_into().ok()?))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?;
        self.0.split_off(..length)
    }

    fn path(&mut self) -> Option<PathBuf> {
        self.bytes().map(|bytes| OsStr::from_bytes(bytes).into())
    }

    fn entries(mut self, visit: &mut impl FnMut(&Path, Option<Stamp>)) -> Option<()> {
        let mut name = Vec::new();
        while !self.0.is_empty() {
            let lead = self.number()?;
            name.truncate(lead >> 1);
            name.extend(self.bytes()?);
            let stamp = if lead & 1 == 1 { Some(Stamp::lasting(self.word()?, self.word()?)) } else { None };
            visit(OsStr::from_bytes(&name).as_ref(), stamp);
        }
        Some(())
    }
}
