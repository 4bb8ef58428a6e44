//! Which logs a pattern names, and the file sensor's records.

#[path = "../../perception/src/files/journal/codec.rs"]
mod codec;
#[path = "../../perception/src/logs/pattern.rs"]
mod pattern;
#[path = "../../perception/src/files/stamp.rs"]
pub mod stamp;

/// What the codec needs of the index, without the tree that it is a view of.
mod index {
    use std::{collections::BTreeMap, path::PathBuf};

    use super::stamp::Stamp;

    pub(super) struct Rules {
        pub header: serde_json::Value,
        pub excluded: Vec<PathBuf>,
        pub gitignores: BTreeMap<PathBuf, String>,
    }

    pub(super) struct Index<'a> {
        pub rules: Rules,
        pub files: &'a [(PathBuf, Stamp)],
    }

    impl Index<'_> {
        pub fn files(&self) -> impl Iterator<Item = (PathBuf, &Stamp)> {
            self.files.iter().map(|(path, stamp)| (path.clone(), stamp))
        }
    }
}

use std::path::Path;

use crate::halves;

pub fn patterns(text: &str) {
    let (written, path) = halves(text);
    let (pattern, path) = (pattern::Pattern::new(written.as_ref()), Path::new(path));
    pattern.matches(path);
    pattern.names_copy(path);
    pattern.passes_through(path);
}

pub fn records(bytes: &[u8]) {
    // With a true checksum, or no input would get past it.
    let checksum = blake3::hash(bytes);
    let mut files = Vec::new();
    let record = [bytes, &checksum.as_bytes()[..4]].concat();
    let Some(rules) = codec::read(&[record], |path, stamp| files.extend(stamp.map(|it| (path.to_owned(), it)))) else {
        return;
    };
    let mut again = Vec::new();
    let written = codec::whole(&index::Index { rules, files: &files });
    codec::read(&[written], |path, stamp| again.push((path.to_owned(), stamp.unwrap()))).unwrap();
    assert_eq!(again, files);
}
