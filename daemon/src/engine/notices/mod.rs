//! Telling the user: the stored outbox, quiet hours, reminders, and the ping.

mod batches;
mod cards;
mod outbox;
mod ping;
mod reminders;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashSet},
    rc::Rc,
};

use daylily_core::id::NoticeId;
use daylily_signal_schema::Fingerprint;
use jiff::Timestamp;

pub use self::cards::{Answer, Card, Cards};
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
            /// These are the notices that it took, each with its channel.
            leaving: RefCell<HashSet<(NoticeId, Fingerprint)>>,
            /// Each says why a channel's replies cannot be heard.
            reply_problems: RefCell<BTreeMap<Fingerprint, String>>,
            ping_due: Cell<Timestamp>,
            ping_problem: RefCell<Option<String>>,
        }
    }
}
