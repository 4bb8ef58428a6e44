//! Daylily's decisions, with no clock and no I/O.

pub mod consolidation;
pub mod notes;
