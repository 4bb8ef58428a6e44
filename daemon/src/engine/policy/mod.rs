//! What the preferences in force forbid, and what they want asked first. `preferences` keeps it in step with the file.

mod terms;

use std::{cell::RefCell, fs, rc::Rc};

use daylily_core::{
    files::{BlobId, Stamp},
    preferences::{Binding, InForce},
};
use daylily_language::rules::{Force, force_today};
use daylily_store::{Fact, FactKind};
use serde::{Deserialize, Serialize};

use crate::engine::shared::{Context, part};

part! {
    pub struct Policy {
        uses {
            cx: Rc<Context>,
        }
        owns {
            cache: RefCell<PreferenceCache>,
        }
    }
}

#[derive(Default)]
struct PreferenceCache {
    in_force: Rc<[InForce]>,
    /// These are the preferences in force that code can enforce.
    bindings: Rc<[Binding]>,
}

/// Reading the preferences for rules would otherwise be most of what a start takes.
#[derive(Serialize, Deserialize)]
struct StoredBindings {
    source: BlobId,
    bindings: Vec<Binding>,
}

impl Fact for StoredBindings {
    const KIND: FactKind = FactKind::Bindings;
}

/// The program counts too, since another build may read the same words differently.
fn source_of(in_force: &[InForce]) -> BlobId {
    let program = fs::metadata("/proc/self/exe").ok().map(|found| Stamp::from(&found));
    BlobId::of(&serde_json::to_vec(&(program, in_force)).unwrap_or_default())
}

impl Policy {
    pub fn in_force(&self) -> Rc<[InForce]> {
        self.cache.borrow().in_force.clone()
    }

    pub fn bindings(&self) -> Rc<[Binding]> {
        self.cache.borrow().bindings.clone()
    }

    pub fn set_in_force(&self, in_force: Vec<InForce>) {
        let source = source_of(&in_force);
        let stored = self.cx.store.fact::<StoredBindings>("").ok().flatten().filter(|it| it.source == source);
        let StoredBindings { bindings, .. } = stored.unwrap_or_else(|| {
            let read = StoredBindings { source, bindings: self.read_bindings(&in_force) };
            // The rules hold even if they cannot be stored.
            self.cx.note_fault(self.cx.store.set_fact("", &read).map_err(Into::into));
            read
        });
        self.cache.replace(PreferenceCache { bindings: bindings.into(), in_force: in_force.into() });
        self.forbid_paths();
    }

    fn read_bindings(&self, in_force: &[InForce]) -> Vec<Binding> {
        let forces = in_force.iter().map(|it| force_today(it, self.cx.today()));
        forces.flat_map(|force| if let Force::Enforced(bindings) = force { bindings } else { Vec::new() }).collect()
    }

    /// What is running keeps the host that it began with, but its changes to a forbidden path do not land.
    pub fn forbid_paths(&self) {
        let bindings = self.bindings();
        let banned = bindings.iter().filter_map(Binding::banned_path);
        self.cx.set_forbidden(banned.map(|path| path.resolve(&self.cx.home.user)).collect());
    }
}
