//! The tasks that the coordinator delegates: a plan of steps, each of which a fresh specialist does.

mod approvals;
mod landing;
mod plans;
mod steps;
mod worker;

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use daylily_core::id::TaskId;

use crate::engine::{
    catalog::Catalog,
    models::Models,
    notices::Notices,
    policy::Policy,
    runs::Runs,
    shared::{Context, Workers, part},
    tasks::Tasks,
};

pub use self::plans::UserRequest;

part! {
    pub struct Delegation {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            catalog: Rc<Catalog>,
            policy: Rc<Policy>,
            notices: Rc<Notices>,
            tasks: Rc<Tasks>,
            models: Rc<Models>,
            runs: Rc<Runs>,
        }
        owns {
            /// They are kept by task, and by place in its plan.
            steps: RefCell<BTreeMap<(TaskId, usize), steps::Running>>,
        }
    }
}
