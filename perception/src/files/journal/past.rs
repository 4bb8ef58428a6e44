//! Comparing a root with what was known of it before this start.

use std::{
    collections::BTreeMap,
    fs, io,
    path::Path,
    time::{Duration, SystemTime},
};

use super::{
    Stored, codec,
    index::{Index, Scope},
};
use crate::files::{
    diff::Diff,
    stamp::{Found, Stamp},
};

/// The clock that stamps files runs up to a tick behind.
const TICK: Duration = Duration::from_millis(20);

fn lasting(stamp: &Stamp) -> Stamp {
    Stamp::lasting(stamp.identity, stamp.content)
}

impl Index<'_> {
    /// Whether this is the bare folder that the disk of `before` is mounted on, and not that disk emptied.
    pub(super) fn is_mount_point_of(&self, before: &Stored) -> bool {
        self.file_count == 0 && before.has_files && self.rules.header.identity != before.rules.header.identity
    }

    /// Records how this differs from `before`, in the files that the rules wanted both then and now.
    pub(super) fn compare(&self, before: &Stored, root: &Path, diff: &mut Diff) {
        // Nearly all files are unchanged, so those are told by their place, and no path is kept.
        let (mut unchanged, mut differing) = (vec![false; self.file_count], BTreeMap::new());
        codec::read(&before.records, |file, old| match self.find(file) {
            Some((place, new)) if old == Some(lasting(new)) => {
                unchanged[place] = true;
                differing.remove(file);
            }
            new => {
                if let Some((place, _)) = new {
                    unchanged[place] = false;
                }
                differing.insert(file.to_owned(), old);
            }
        });
        for ((file, _), _) in self.files().zip(unchanged).filter(|(_, is_unchanged)| !is_unchanged) {
            differing.entry(file).or_default();
        }
        let (mut old_scope, mut new_scope) = (Scope::new(root, &before.rules), Scope::new(root, &self.rules));
        for (file, old) in differing {
            let new = self.find(&file).map(|(_, stamp)| lasting(stamp));
            if old != new && old_scope.wants(&file) && new_scope.wants(&file) {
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
        let start = (start.as_secs().cast_signed(), start.subsec_nanos());
        for (file, stamp) in self.files() {
            let path = root.join(file);
            if let Ok(found) = Found::at(&path)
                && found.changed_at() >= start
            {
                diff.record_scanned(&path, None, lasting(stamp), &found);
            }
        }
    }
}

/// The files of a folder that cannot be read have not gone anywhere.
fn is_out_of_reach(file: &Path) -> bool {
    let listing = file.parent().map(fs::read_dir);
    listing.is_some_and(|listing| listing.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied))
}
