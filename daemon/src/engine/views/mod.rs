//! The answers that draw on many parts: status, details and the doctor. It changes nothing.

mod details;
mod doctor;
mod runs;
mod status;
mod summaries;

use std::rc::Rc;

use crate::engine::{
    catalog::Catalog,
    models::Models,
    notices::Notices,
    preferences::Preferences,
    proposals::Proposals,
    review::Review,
    sensing::Sensing,
    shared::{Context, Workers, part},
    tasks::Tasks,
    triggers::Triggers,
};

part! {
    pub struct Views {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            catalog: Rc<Catalog>,
            notices: Rc<Notices>,
            tasks: Rc<Tasks>,
            models: Rc<Models>,
            proposals: Rc<Proposals>,
            sensing: Rc<Sensing>,
            triggers: Rc<Triggers>,
            preferences: Rc<Preferences>,
            review: Rc<Review>,
        }
        owns {
            summaries: summaries::Summaries,
        }
    }
}
