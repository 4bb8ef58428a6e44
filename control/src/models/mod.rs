//! When a model may be called.

mod attempts;
mod breaker;
mod budget;

pub use attempts::{Attempt, MAX_WAITS, next_attempt};
pub use breaker::{Breaker, choose};
pub use budget::{Ledger, Spent};
