//! Deciding from a phone: notices with buttons, and the taps and words that come back.
//!
//! A reply is taken at least once, because the place in its channel is stored only with the answer. It takes effect
//! at most once, because an item that has been decided refuses a second decision.

mod cards;
mod commands;
mod listeners;
mod replies;
mod wording;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use daylily_signal_schema::Fingerprint;
use jiff::Timestamp;

use crate::engine::{
    catalog::Catalog,
    notices::Notices,
    preferences::Preferences,
    review::Review,
    shared::{Context, Requester, Workers, part},
    tasks::Tasks,
};

part! {
    pub struct Phone {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            requester: Requester,
            catalog: Rc<Catalog>,
            notices: Rc<Notices>,
            tasks: Rc<Tasks>,
            preferences: Rc<Preferences>,
            review: Rc<Review>,
        }
        owns {
            listeners: RefCell<BTreeMap<Fingerprint, listeners::Listener>>,
            /// This is when a reply that was no button was last answered.
            stray_answered_at: Cell<Option<Timestamp>>,
        }
    }
}
