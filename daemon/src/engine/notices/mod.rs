//! Telling the user: the stored outbox, quiet hours, reminders, and the ping.

mod batches;
mod outbox;
mod ping;
mod reminders;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use jiff::Timestamp;

use crate::engine::{
    policy::Policy,
    shared::{Context, WorkerId, Workers, part},
};

part! {
    pub struct Notices {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            policy: Rc<Policy>,
        }
        owns {
            /// It is `None` while nothing waits.
            due: Cell<Option<Timestamp>>,
            /// This is the worker that last took notices to send.
            delivery: Cell<Option<WorkerId>>,
            ping_due: Cell<Timestamp>,
            ping_problem: RefCell<Option<String>>,
        }
    }
}
