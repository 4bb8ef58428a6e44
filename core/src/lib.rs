//! Daylily's domain types.
