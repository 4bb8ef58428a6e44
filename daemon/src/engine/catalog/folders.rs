//! Reading a procedure's folder, and telling cheaply that it still holds the live version.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use daylily_core::{
    id::ProposalId,
    procedure::{Bundle, MANIFEST_FILE, ProcedureName},
    units::Period,
};
use daylily_executors::{bundle, staging::changed_at};
use jiff::Timestamp;

use super::Catalog;
use crate::{Result, error::refuse};

/// Some file systems keep times this coarsely, so a newer file could change again and keep its time.
const COARSEST_TIME: Period = Period::seconds(2);

/// A folder that was found to hold a version, with the state of everything in it.
pub(super) struct Unedited {
    version: ProposalId,
    states: Vec<(PathBuf, (u64, Timestamp))>,
}

fn state_of(found: &Metadata) -> (u64, Timestamp) {
    (found.ino(), changed_at(found))
}

impl Catalog {
    pub fn working_copy(&self, name: &ProcedureName) -> Result<Bundle> {
        let folder = self.cx.home.procedure(name);
        if !folder.is_dir() {
            refuse!("there is no folder {}; `daylily add` makes one", folder.display());
        }
        let (mut states, settled) = (Vec::new(), COARSEST_TIME.before(Timestamp::now()));
        let note = |path: &Path, found: &Metadata| states.push((path.to_owned(), state_of(found)));
        let files = bundle::files_in(&folder, &*self.cx.blobs, note)?;
        let Some(procedure) = self.get(name).filter(|it| *it.live.bundle.files() == files) else {
            return Ok(bundle::assemble(files, &folder.join(MANIFEST_FILE), &*self.cx.blobs)?);
        };
        if states.iter().all(|(_, (_, changed))| *changed < settled) {
            self.unedited.borrow_mut().insert(name.clone(), Unedited { version: procedure.live.proposal, states });
        }
        Ok(procedure.live.bundle.clone())
    }

    /// The same, but a folder that is known to hold the live version is not read again.
    pub fn working_copy_or_live(&self, name: &ProcedureName) -> Result<Bundle> {
        let is_as_it_was = |known: &Unedited, version| {
            known.version == version
                && known.states.iter().all(|(path, state)| path.metadata().is_ok_and(|now| state_of(&now) == *state))
        };
        let live = self.get(name);
        match live
            .filter(|it| self.unedited.borrow().get(name).is_some_and(|known| is_as_it_was(known, it.live.proposal)))
        {
            Some(procedure) => Ok(procedure.live.bundle.clone()),
            None => self.working_copy(name),
        }
    }
}
