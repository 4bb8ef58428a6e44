//! Everything that acts: the sandbox, staging, the broker, replay and the built-in repairs.
//!
//! A [`run`] takes a snapshot of what is granted, lays it out on a stage, and has a fresh specialist work there. What
//! changed on the stage is read back as effects, which reach the real files only through [`staging::landing`]. A
//! [`replay`] is the same run on the snapshot of a past one, with recordings in place of the network. A [`repair`] is
//! an edit that the evidence suggests and that replay bears out. An [`adapter`] gives a script a changed input in the
//! form that it knows.
//!
//! Executors make one attempt and report what they saw. They keep no state and decide nothing.

pub mod adapter;
pub mod amend;
pub mod broker;
pub mod bundle;
pub mod diagnosis;
mod error;
mod host;
#[cfg(test)]
mod mock;
mod no_blobs;
mod outside_code;
pub mod repair;
pub mod replay;
pub mod requires;
pub mod run;
pub mod sandbox;
mod secrets;
pub mod specialist;
pub mod staging;
mod tool_settings;

pub use error::{Context, ExecError};
pub use host::Host;
pub use no_blobs::NoBlobs;
pub use outside_code::outside_code;
