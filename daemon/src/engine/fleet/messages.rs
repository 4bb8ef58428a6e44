//! What machines say to each other. They may run different versions, so a field that is added needs a default.

use daylily_control::fleet::{Order, OrderId};
use daylily_core::{files::BlobId, fleet::MachineName, id::ReviewId, units::Period};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::api::{FleetProcedure, ReviewItem};

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub machine: MachineName,
    pub sequence: u64,
    pub sent_at: Timestamp,
    /// It is `None` for a machine that the user has removed.
    pub state: Option<State>,
    /// It is of the state, and tells a reader whether there is more to store than a heartbeat.
    pub digest: BlobId,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    pub heartbeat: Period,
    pub is_always_on: bool,
    pub has_channels: bool,
    pub is_halted: bool,
    pub problems: Vec<String>,
    pub procedures: Vec<FleetProcedure>,
    pub waiting: Vec<Offer>,
    pub waiting_count: usize,
}

impl State {
    pub fn ids(&self) -> Vec<ReviewId> {
        self.waiting.iter().map(|offer| offer.item.id).collect()
    }
}

/// A summary lists these without their details, which are a message of their own.
#[derive(Clone, Serialize, Deserialize)]
pub struct Offer {
    pub content: BlobId,
    pub item: ReviewItem,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mail {
    Order(Order),
    Outcome(OrderId, Outcome),
}

/// What a decision did, or why it did nothing.
pub type Outcome = Result<Vec<String>, String>;

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    // Only a map with keys that are not text can fail, and no message has one.
    serde_json::to_vec(message).unwrap_or_default()
}

pub fn digest(message: &impl Serialize) -> BlobId {
    BlobId::of(&encode(message))
}
