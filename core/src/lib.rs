//! Daylily's domain types.

pub mod preferences;
