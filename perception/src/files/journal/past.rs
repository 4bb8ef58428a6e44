//! Comparing a root with what was known of it before this start.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, SystemTime},
};

use super::index::{Index, Scope};
use crate::files::diff::Diff;

/// The clock that stamps files runs up to a tick behind.
const TICK: Duration = Duration::from_millis(20);

impl Index {
    /// Whether this is the bare folder that the disk of `before` is mounted on, and not that disk emptied.
    pub(super) fn is_mount_point_of(&self, before: &Self) -> bool {
        self.files.is_empty() && !before.files.is_empty() && self.rules.header.identity != before.rules.header.identity
    }

    /// Records how this differs from `before`, in the files that the rules wanted both then and now.
    pub(super) fn compare(&self, before: &Self, root: &Path, diff: &mut Diff) {
        let (mut old_scope, mut new_scope) = (Scope::new(root, &before.rules), Scope::new(root, &self.rules));
        let new_files = self.files.keys().filter(|file| !before.files.contains_key(*file));
        for file in before.files.keys().chain(new_files) {
            let (old, new) = (before.files.get(file).copied(), self.files.get(file).copied());
            if old != new && old_scope.wants(file) && new_scope.wants(file) {
                let path = root.join(file);
                if new.is_some() || !is_out_of_reach(&path) {
                    diff.record(&path, old, new);
                }
            }
        }
    }

    /// For a root with no records that turned up late: what it already held at the `start` is no news.
    pub(super) fn announce_since(&self, start: SystemTime, root: &Path, diff: &mut Diff) {
        let start = start.duration_since(SystemTime::UNIX_EPOCH + TICK).unwrap_or_default();
        let start = (start.as_secs().cast_signed(), i64::from(start.subsec_nanos()));
        for (file, stamp) in &self.files {
            let path = root.join(file);
            if let Ok(found) = fs::symlink_metadata(&path)
                && (found.ctime(), found.ctime_nsec()) >= start
            {
                diff.record_scanned(&path, None, *stamp, &found);
            }
        }
    }
}

/// The files of a folder that cannot be read have not gone anywhere.
fn is_out_of_reach(file: &Path) -> bool {
    let listing = file.parent().map(fs::read_dir);
    listing.is_some_and(|listing| listing.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied))
}
