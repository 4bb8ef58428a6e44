//! The state of the kill switch, which every part that starts work must respect.

use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::context::Context;

pub const HALTED: &str = "Daylily is halted; `daylily resume` releases it";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Halt {
    pub since: Timestamp,
    pub reminded_at: Timestamp,
    /// This is when the backup was made, if it is a restore that halted Daylily.
    #[serde(default)]
    pub restored_from: Option<Timestamp>,
}

impl Halt {
    pub fn new(since: Timestamp, restored_from: Option<Timestamp>) -> Self {
        Self { since, reminded_at: since, restored_from }
    }
}

impl Fact for Halt {
    const KIND: FactKind = FactKind::Halt;
}

impl Context {
    pub fn halt(&self) -> Option<Halt> {
        self.halt.get()
    }

    pub fn is_halted(&self) -> bool {
        self.halt().is_some()
    }

    /// It changes only the copy in memory, so that a halt works even if the store does not.
    pub fn set_halt(&self, halt: Option<Halt>) {
        self.halt.set(halt);
    }

    pub fn restored_from(&self) -> Option<Timestamp> {
        self.halt().and_then(|halt| halt.restored_from)
    }
}
