//! errands
