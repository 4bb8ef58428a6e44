//! Which logs a pattern names, and the file sensor's records.

use std::path::Path;

use daylily_perception::{files::journal::codec, logs::pattern};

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
    if codec::read(std::slice::from_ref(&record), |path, stamp| files.push((path.to_owned(), stamp))).is_none() {
        return;
    }
    let mut again = Vec::new();
    let written = codec::delta(files.iter().map(|(path, stamp)| (path.as_path(), *stamp)).collect());
    codec::read(&[record, written], |path, stamp| again.push((path.to_owned(), stamp))).unwrap();
    assert_eq!(again[files.len()..], files);
}
