//! One inbox for all of a person's machines. Without `[fleet]`, nothing here starts a thread or reads the store.
//!
//! Each machine publishes a summary of itself when that changes and at each heartbeat, and reads the others' at the
//! same moments and when it is asked. It subscribes only to its own mail, so a large fleet wakes it no more than a
//! small one. A decision is mail to the item's machine, which answers with the outcome.

mod link;
mod messages;
mod orders;
mod peers;
mod publishing;
mod silence;
mod taking;
mod view;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap},
    rc::Rc,
    time::Instant,
};

use daylily_control::fleet::OrderId;
use daylily_core::{config, fleet::MachineName};
use daylily_perception::metrics::MetricsSensor;

pub use self::messages::Summary;
use crate::{
    Error, Result,
    engine::{
        notices::Notices,
        review::Review,
        sensing::Sensing,
        shared::{Context, Requester, Role, Workers, part},
        views::Views,
    },
};

part! {
    pub struct Fleet {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            requester: Requester,
            notices: Rc<Notices>,
            sensing: Rc<Sensing>,
            review: Rc<Review>,
            views: Rc<Views>,
        }
        owns {
            link: RefCell<link::LinkState>,
            /// It is `None` until it has been read from the store.
            peers: RefCell<Option<BTreeMap<MachineName, peers::Peer>>>,
            published: Cell<Option<publishing::Published>>,
            /// These callers wait for the outcome of a decision.
            waiters: RefCell<HashMap<OrderId, orders::Waiter>>,
        }
    }
}

impl Fleet {
    pub fn do_due_work(&self) -> Result<()> {
        self.follow_settings();
        self.release_waiters();
        let host = self.cx.host();
        let Some(settings) = host.config.fleet.as_ref().filter(|_| self.is_member()) else { return Ok(()) };
        self.connect_if_due(settings);
        self.publish_if_due(settings)
    }

    pub fn next_due(&self) -> Option<Instant> {
        [self.next_connection(), self.next_publication(), self.next_release()].into_iter().flatten().min()
    }

    /// A command's own engine can look and decide, but it does not speak for the machine.
    fn is_member(&self) -> bool {
        matches!(self.cx.role, Role::Daemon { .. })
    }

    fn settings(&self) -> Result<config::Fleet> {
        let lacking = "this machine is in no fleet; see `daylily fleet init` and `daylily fleet join`";
        self.cx.host().config.fleet.clone().ok_or_else(|| Error::Usage(lacking.into()))
    }
}

pub fn is_always_on(settings: &config::Fleet) -> bool {
    settings.always_on.unwrap_or_else(|| !MetricsSensor::finds_battery())
}
