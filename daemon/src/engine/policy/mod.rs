//! What the preferences in force forbid, and what they want asked first. `preferences` keeps it in step with the file.

mod terms;

use std::{cell::RefCell, rc::Rc};

use daylily_core::preferences::{Binding, InForce};
use daylily_language::rules::{Force, force_today};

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

impl Policy {
    pub fn in_force(&self) -> Rc<[InForce]> {
        self.cache.borrow().in_force.clone()
    }

    pub fn bindings(&self) -> Rc<[Binding]> {
        self.cache.borrow().bindings.clone()
    }

    pub fn set_in_force(&self, in_force: Vec<InForce>) {
        let forces = in_force.iter().map(|it| force_today(it, self.cx.today()));
        let bindings =
            forces.flat_map(|force| if let Force::Enforced(bindings) = force { bindings } else { Vec::new() });
        self.cache.replace(PreferenceCache { bindings: bindings.collect(), in_force: in_force.into() });
        self.forbid_paths();
    }

    /// What is running keeps the host that it began with, but its changes to a forbidden path do not land.
    pub fn forbid_paths(&self) {
        let bindings = self.bindings();
        let banned = bindings.iter().filter_map(Binding::banned_path);
        self.cx.set_forbidden(banned.map(|path| path.resolve(&self.cx.home.user)).collect());
    }
}
