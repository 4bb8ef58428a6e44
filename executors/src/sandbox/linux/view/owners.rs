//! A namespace knows only the user's own ids, so an overlay can change nothing that has another owner or group. A
//! script may shrug that refusal off, so its result is held.

use std::{os::unix::fs::MetadataExt, path::Path};

use rustix::fs::{Access, access};

use super::Emulation;
use crate::{
    host::within,
    staging::{Cause, inside, metadata, walk},
};

impl Emulation<'_> {
    /// For a real path that the script is about to write, make or remove.
    pub(super) fn check_owners(&mut self, path: &Path) {
        let view = self.view;
        let is_foreign = |path: &&Path| {
            path.symlink_metadata().is_ok_and(|real| metadata::own() != (&real).into())
                && inside(&view.root, path).symlink_metadata().is_err()
        };
        let would_be_allowed = || path.ancestors().take(2).any(|path| access(path, Access::WRITE_OK).is_ok());
        let mut overlaid = path.ancestors().take_while(|path| within(path, &view.overlaid));
        if let Some(foreign) = overlaid.find(is_foreign).filter(|_| would_be_allowed()) {
            self.doubt(foreign, Cause::OtherOwner);
        }
    }

    /// A folder that is moved lands as a new one, and only root could have moved one that is someone else's.
    pub(super) fn check_owners_of_moved(&mut self, path: &Path) {
        let mut moved = (metadata::own().user == 0).then(|| walk(path, &[])).into_iter().flatten();
        if let Some((folder, _)) = moved.find(|(_, real)| real.is_dir() && real.uid() != 0) {
            self.doubt(&folder, Cause::OwnerLost);
        }
    }
}
