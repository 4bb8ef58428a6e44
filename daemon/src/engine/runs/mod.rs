//! A procedure's run, from its start to what follows from its end, and the landing and undoing of any task's files.

mod bans;
mod ending;
mod landings;
mod missed;
mod order;
mod reports;
mod starting;
mod suspects;
mod trials;
mod undo;
mod worker;

use std::rc::Rc;

use crate::engine::{
    catalog::Catalog,
    models::Models,
    notices::Notices,
    policy::Policy,
    preferences::Preferences,
    proposals::Proposals,
    sensing::Sensing,
    shared::{Context, Workers, part},
    tasks::Tasks,
    triggers::Triggers,
    versions::Versions,
};

pub use self::{landings::Landing, reports::remark_on_folder};

part! {
    pub struct Runs {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            catalog: Rc<Catalog>,
            policy: Rc<Policy>,
            notices: Rc<Notices>,
            tasks: Rc<Tasks>,
            models: Rc<Models>,
            proposals: Rc<Proposals>,
            sensing: Rc<Sensing>,
            triggers: Rc<Triggers>,
            preferences: Rc<Preferences>,
            versions: Rc<Versions>,
        }
    }
}
