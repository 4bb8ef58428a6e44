//! Unified diffs, as the user is shown them.

use std::{collections::BTreeSet, time::Duration};

use daylily_core::{
    files::{BlobId, Blobs},
    procedure::Bundle,
};
use similar::TextDiff;

pub fn of_bundles(old: Option<&Bundle>, new: &Bundle, blobs: &dyn Blobs) -> String {
    let names: BTreeSet<_> = old.into_iter().chain([new]).flat_map(|bundle| bundle.files().keys()).collect();
    let mut diff = String::new();
    for name in names {
        let (was, is) = (old.and_then(|old| old.files().get(name)), new.files().get(name));
        if was == is {
            continue;
        }
        let [from, to] = [("a", was), ("b", is)]
            .map(|(side, file)| file.map_or("/dev/null".to_owned(), |_| format!("{side}/{name}")));
        diff += &format!("--- {from}\n+++ {to}\n");
        if let Some((_, is)) = was.zip(is).filter(|(was, is)| was.executable != is.executable) {
            diff += if is.executable { "it is now executable\n" } else { "it is no longer executable\n" };
        }
        diff += &of_blobs(was.map(|file| file.blob), is.map(|file| file.blob), blobs);
    }
    diff
}

/// Stray bytes do not make a script binary: what is approved must be shown.
pub fn of_blobs(was: Option<BlobId>, is: Option<BlobId>, blobs: &dyn Blobs) -> String {
    let [Ok(was), Ok(is)] = [was, is].map(|blob| blob.map_or(Ok(Vec::new()), |blob| blobs.get(blob))) else {
        return "its stored content cannot be read\n".to_owned();
    };
    if [&was, &is].iter().any(|bytes| bytes.iter().take(256).any(|byte| *byte == 0)) {
        return format!("binary content, {} bytes before and {} after\n", was.len(), is.len());
    }
    of_texts(&String::from_utf8_lossy(&was), &String::from_utf8_lossy(&is))
}

pub fn of_texts(was: &str, is: &str) -> String {
    TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(was, is).unified_diff().to_string()
}
