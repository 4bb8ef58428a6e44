//! A namespace knows only the user's own ids, so an overlay can change nothing that has another owner or group. A
//! script may shrug that refusal off, so its result is held.

use std::path::Path;

use rustix::fs::{Access, access};

use super::Emulation;
use crate::{
    host::within,
    staging::{Cause, inside, metadata, real_path},
};

impl Emulation<'_> {
    /// For a path that the script is about to write, make or remove.
    pub(super) fn check_owners(&mut self, path: &Path) {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { return };
        let (view, path) = (self.view, real_path(folder).join(name));
        let is_foreign = |path: &&Path| {
            path.symlink_metadata().is_ok_and(|real| metadata::own() != (&real).into())
                && inside(&view.root, path).symlink_metadata().is_err()
        };
        let would_be_allowed = || [&path, folder].iter().any(|path| access(*path, Access::WRITE_OK).is_ok());
        let mut overlaid = path.ancestors().take_while(|path| within(path, &view.overlaid));
        if let Some(foreign) = overlaid.find(is_foreign).filter(|_| would_be_allowed()) {
            self.doubt(foreign, Cause::OtherOwner);
        }
    }
}
