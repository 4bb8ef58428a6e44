//! How each answer reads on a terminal.

mod day;
mod overview;
mod review;
mod status;
mod tasks;

pub use day::*;
pub use overview::*;
pub use review::*;
pub use status::*;
pub use tasks::*;
