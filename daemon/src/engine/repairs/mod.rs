//! Looking into incidents and writing changes to procedures: by the built-in repairs, by a model, or by an agent.

pub mod agents;
mod assignment;
mod drafts;
mod first_try;
mod investigations;
mod requests;
mod writer;

use std::rc::Rc;

use crate::engine::{
    catalog::Catalog,
    models::Models,
    preferences::Preferences,
    proposals::Proposals,
    sensing::Sensing,
    shared::{Context, Workers, part},
    tasks::Tasks,
    triggers::Triggers,
};

part! {
    pub struct Repairs {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            catalog: Rc<Catalog>,
            tasks: Rc<Tasks>,
            models: Rc<Models>,
            proposals: Rc<Proposals>,
            sensing: Rc<Sensing>,
            triggers: Rc<Triggers>,
            preferences: Rc<Preferences>,
        }
    }
}
