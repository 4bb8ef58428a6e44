//! Delegated tasks: from a model's plan to steps with contracts, and from each step's end to the next move.

pub mod grants;
pub mod plan;
pub mod steps;
