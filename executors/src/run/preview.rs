//! What a run would be given, without starting it.

use daylily_core::files::{BlobId, Snapshot};

use super::Job;
use crate::{adapter::files::adapt_files, staging::snapshot};

impl Job<'_> {
    /// Also returns the inputs that an adapter would change, each with its adapted form. `None` if it could not start.
    pub fn preview(self) -> Option<(Snapshot, Vec<(BlobId, BlobId)>)> {
        let snapshot = snapshot::take(self.host, self.bundle.manifest(), self.trigger).ok()?;
        let adapted = adapt_files(self.host, self.bundle.manifest(), self.trigger, &snapshot).ok()?;
        Some((snapshot, adapted.into_iter().map(|file| file.blobs).collect()))
    }
}
