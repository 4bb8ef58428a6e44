//! How each answer reads on a terminal.

mod day;
pub mod fleet;
mod overview;
mod records;
mod review;
mod tasks;

pub use day::*;
pub use overview::*;
pub use records::*;
pub use review::*;
pub use tasks::*;
