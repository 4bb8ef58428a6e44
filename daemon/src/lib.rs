//! Daylily's engine.
