//! The queue: every change of a task's state, what a task asks the user, and which task starts next.

mod approvals;
mod cancelling;
mod dispatch;
mod journal;
mod open;
mod order;
mod queue;
mod waiters;
mod work;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
};

use daylily_control::dispatch::Ticket;
use daylily_core::id::TaskId;

use crate::{
    api::RunReport,
    engine::{
        catalog::Catalog,
        notices::Notices,
        shared::{Context, Pool, part},
    },
    reply::Reply,
};

pub use self::{
    journal::Change,
    work::{delegated_of, lineage_after, run_of},
};

part! {
    pub struct Tasks {
        uses {
            cx: Rc<Context>,
            pool: Rc<Pool>,
            catalog: Rc<Catalog>,
            notices: Rc<Notices>,
        }
        owns {
            /// This is a copy of the open tasks in the store.
            tickets: RefCell<BTreeMap<TaskId, Ticket>>,
            /// Each run that a step waits for has the step's task and its place in the plan.
            parents: RefCell<HashMap<TaskId, (TaskId, usize)>>,
            /// These count as running while their requirements are looked for.
            places_held: RefCell<HashSet<TaskId>>,
            /// These could not be started, and wait for the recovery.
            held_up: RefCell<HashSet<TaskId>>,
            first_own_task: Cell<Option<TaskId>>,
            /// A command runs these although they are from before its first own task.
            adopted: RefCell<HashSet<TaskId>>,
            waiters: RefCell<Vec<(TaskId, Reply<RunReport>)>>,
        }
    }
}
