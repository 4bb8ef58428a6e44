//! Preferences: the file, the night that writes to it, and the lines that bind.

mod bindings;
mod file;
mod lines;
mod night;
mod questions;
mod telling;
mod terms;

pub(super) use self::bindings::Mind;
