//! Calling models: budgets, pacing, outages, and the proxy through which a specialist reaches one.

mod calls;
mod checks;
mod specialists;
mod tool_proxy;

use std::rc::Rc;

use crate::engine::{
    notices::Notices,
    policy::Policy,
    shared::{Context, Workers, part},
};

pub use self::{
    calls::{Account, ModelClient, NO_MODEL},
    tool_proxy::{ExternalTools, SharedActivity, Stop, TaskToolProxy},
};

part! {
    pub struct Models {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            policy: Rc<Policy>,
            notices: Rc<Notices>,
        }
    }
}
