//! Looking after the store: forgetting, retention, backups, and what to do when it is damaged.

mod backup;
mod damage;
mod erasing;
mod forgetting;
mod restore;
mod retention;
mod traces;
mod tree;

use daylily_core::files::FilePath;
use daylily_store::StoreError;

pub(super) use self::damage::{BLOBS, DATABASE};
pub use self::{damage::StoreFiles, restore::restore};
use super::Engine;
use crate::{
    Error, Result,
    api::{Backup, Forgettable, Forgotten},
    reply::Reply,
};

#[derive(Default)]
pub struct Keeper {
    /// These wait until no worker holds a copy of anything, which it would store again.
    forgettings: Vec<(Forgettable, Reply<Forgotten>)>,
    /// `None` until it has been read from the store.
    ledger: Option<retention::Ledger>,
    /// The trouble that the store was last examined for.
    examined_for: Option<Error>,
}

impl Engine {
    pub(super) fn back_up(&mut self, folder: FilePath, reply: &Reply<Backup>) {
        let (home, now) = (self.home.clone(), self.now());
        // No blob is swept while a worker is at work.
        self.answer_later(reply, move |_, _| backup::make(&home, &folder, now));
    }

    /// Looks after the store. Whatever takes something out of it waits until no worker may be using that.
    pub(super) fn sweep_when_idle(&mut self) -> Result<()> {
        self.watch_store()?;
        if !self.workers.is_empty() || self.is_stopping {
            return Ok(());
        }
        if self.workers.untethered == 0 {
            self.forget_what_waits();
        }
        if self.trouble.is_some() {
            return Ok(());
        }
        let is_night = std::mem::take(&mut self.is_sweep_due);
        self.keep_store_small(is_night)
    }

    /// Ends the engine if its store is gone or damaged.
    fn watch_store(&mut self) -> Result<()> {
        if !self.store.is_in_place() {
            return self.abandon_store();
        }
        let trouble = self.trouble.as_ref().map(|(trouble, _)| trouble);
        if matches!(trouble, Some(Error::Damaged(_))) && trouble != self.keeper.examined_for.as_ref() {
            self.keeper.examined_for = trouble.cloned();
            self.examine_store()?;
        }
        Ok(())
    }

    pub(super) fn examine_store(&mut self) -> Result<()> {
        let examined = self.store.examine();
        if let Err(damage @ StoreError::Damaged(_)) = &examined {
            self.abandon_store()?;
            StoreFiles::of(&self.home).condemn(&damage.to_string())?;
        }
        Ok(examined?)
    }

    fn abandon_store(&mut self) -> Result<()> {
        self.is_stopping = true;
        self.workers.cancel_all();
        Ok(self.store.freeze()?)
    }
}
