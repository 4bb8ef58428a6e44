//! Daylily's decisions, with no clock and no I/O.
