//! The procedures that are live, with their folders and their recorded runs.

mod adjustments;
mod cases;
mod folders;
mod history;

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use daylily_control::aggregation;
use daylily_core::{
    incident::Incident,
    procedure::{Procedure, ProcedureName, Switch},
};
use daylily_executors::staging::OtherGrant;

use crate::{
    Result,
    engine::shared::{Context, part},
    error::refuse,
};

use self::adjustments::Adjusted;
pub use self::history::{History, StoredHistory, profile_of, redacted};

part! {
    pub struct Catalog {
        uses {
            cx: Rc<Context>,
        }
        owns {
            /// This is a copy of what is in the store.
            live: RefCell<BTreeMap<ProcedureName, Rc<Procedure>>>,
            unedited: RefCell<BTreeMap<ProcedureName, folders::Unedited>>,
        }
    }
}

impl Catalog {
    pub fn reload(&self) -> Result<()> {
        let stored = self.cx.store.procedures()?.into_iter();
        self.live.replace(stored.map(|procedure| (procedure.name.clone(), Rc::new(procedure))).collect());
        Ok(())
    }

    pub fn get(&self, name: &ProcedureName) -> Option<Rc<Procedure>> {
        self.live.borrow().get(name).cloned()
    }

    pub fn contains(&self, name: &ProcedureName) -> bool {
        self.live.borrow().contains_key(name)
    }

    /// They are in the order of their names.
    pub fn all(&self) -> Vec<Rc<Procedure>> {
        self.live.borrow().values().cloned().collect()
    }

    pub fn names(&self) -> Vec<ProcedureName> {
        self.live.borrow().keys().cloned().collect()
    }

    /// The refusal says what to do if there is none.
    pub fn procedure(&self, name: &ProcedureName) -> Result<Rc<Procedure>> {
        match self.get(name) {
            Some(procedure) => Ok(procedure),
            None if self.cx.home.procedure(name).is_dir() => {
                refuse!("{name} has no approved version yet; run `daylily propose {name}` and approve it")
            }
            None => refuse!("there is no procedure {name}; `daylily status` lists them, and `daylily add` makes one"),
        }
    }

    pub fn save(&self, procedure: Procedure) -> Result<()> {
        self.cx.store.save_procedure(&procedure)?;
        self.live.borrow_mut().insert(procedure.name.clone(), Rc::new(procedure));
        Ok(())
    }

    pub fn remove(&self, name: &ProcedureName) -> Result<()> {
        self.live.borrow_mut().remove(name);
        self.cx.store.clear_fact::<Adjusted>(name.as_str())?;
        Ok(self.cx.store.remove_procedure(name)?)
    }

    /// Returns the grants that a run of this procedure, or a step of none, must not redirect.
    pub fn grants_besides(&self, name: Option<&ProcedureName>) -> Vec<OtherGrant> {
        let others = self.all().into_iter().filter(|other| Some(&other.name) != name);
        others.flat_map(|other| OtherGrant::all_of(&other.name, other.manifest(), &self.cx.home.user)).collect()
    }

    pub fn is_on(&self, procedure: &Procedure) -> bool {
        match procedure.switch {
            Switch::On => true,
            Switch::Off => false,
            Switch::OffUntil(time) => time <= self.cx.now(),
        }
    }

    /// Returns the procedure's open incident.
    pub fn incident_of(&self, name: &ProcedureName) -> Result<Option<Incident>> {
        let latest = self.cx.store.latest_about::<Incident>(&aggregation::procedure_key(name.as_str()).0, 1)?.pop();
        Ok(latest.filter(|incident| incident.closed.is_none()))
    }
}
