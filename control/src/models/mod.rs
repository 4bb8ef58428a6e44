//! When a model may be called.

mod breaker;
mod budget;

pub use breaker::{Breaker, choose};
pub use budget::{Ledger, Spent};
