//! Looking after the store: forgetting, retention, backups, damage, and what Daylily finds wrong with its own setup.

mod backup;
mod damage;
mod erasing;
mod forgetting;
mod restore;
mod retention;
mod self_check;
pub mod traces;
mod tree;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use daylily_core::files::FilePath;
use daylily_store::StoreError;

use crate::{
    Error, Result,
    api::{Backup, Forgettable, Forgotten},
    engine::{
        catalog::Catalog,
        notices::Notices,
        preferences::Preferences,
        proposals::Proposals,
        sensing::Sensing,
        shared::{Context, Workers, part},
    },
    reply::Reply,
};

pub use self::{damage::StoreFiles, restore::restore};

part! {
    pub struct Maintenance {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            catalog: Rc<Catalog>,
            notices: Rc<Notices>,
            proposals: Rc<Proposals>,
            sensing: Rc<Sensing>,
            preferences: Rc<Preferences>,
        }
        owns {
            /// These wait until no worker holds a copy of anything, which it would store again.
            forgettings: RefCell<Vec<(Forgettable, Reply<Forgotten>)>>,
            /// It is `None` until it has been read from the store.
            ledger: Cell<Option<retention::Ledger>>,
            /// This is the fault that the store was last examined for.
            examined_for: RefCell<Option<Error>>,
            is_sweep_due: Cell<bool>,
        }
    }
}

impl Maintenance {
    pub fn back_up(&self, folder: FilePath, reply: &Reply<Backup>) {
        let (home, now) = (self.cx.home.clone(), self.cx.now());
        let asker = reply.clone();
        let show = move |stage| asker.show(crate::api::Progress::Stage(stage));
        // No blob is swept while a worker is at work.
        self.workers.answer_later(reply, move |_, _| backup::make(&home, &folder, now, show));
    }

    /// Looks after the store. Whatever takes something out of it waits until no worker may be using that.
    pub fn sweep_when_idle(&self) -> Result<()> {
        self.watch_store()?;
        if !self.workers.pool().is_idle() || self.cx.is_stopping() {
            return Ok(());
        }
        if self.workers.pool().is_empty() {
            self.forget_what_waits();
        }
        if self.cx.fault().is_some() {
            return Ok(());
        }
        self.keep_store_small(self.is_sweep_due.take())
    }

    pub fn request_sweep(&self) {
        self.is_sweep_due.set(true);
    }

    /// Ends the engine if its store is gone or damaged.
    fn watch_store(&self) -> Result<()> {
        if !self.cx.store.is_in_place() {
            return self.abandon_store();
        }
        let fault = self.cx.fault();
        if matches!(fault, Some(Error::Damaged(_))) && fault != *self.examined_for.borrow() {
            self.examined_for.replace(fault);
            self.examine_store()?;
        }
        Ok(())
    }

    pub fn examine_store(&self) -> Result<()> {
        let examined = self.cx.store.examine();
        if let Err(damage @ StoreError::Damaged(_)) = &examined {
            self.abandon_store()?;
            StoreFiles::of(&self.cx.home).mark_damaged(&damage.to_string())?;
        }
        Ok(examined?)
    }

    fn abandon_store(&self) -> Result<()> {
        self.cx.begin_stopping();
        self.workers.pool().cancel_all();
        Ok(self.cx.store.freeze()?)
    }
}
