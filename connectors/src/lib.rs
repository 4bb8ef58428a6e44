//! Clients of outside systems: a [`model`], [`mcp`] servers, the [`calendar`], the [`web`], the channels that
//! [`notify`] the user, and the [`fleet`].
//!
//! Each call blocks its thread, makes one attempt within limits of time and size, and ends early when its
//! [`CancelToken`](daylily_core::cancel::CancelToken) is cancelled. The asynchronous libraries underneath run on a small
//! runtime that lasts for the call. Only an MCP connection, a listener and the fleet's link last longer, and nothing is
//! stored. Whether to call, and whether to try again, is for the caller to decide.
//!
//! What comes back is untrusted. An HTTP client follows no redirect by itself, and shows no proxy a request, so a
//! credential goes only where it was meant to. Errors name a host and not a whole address, and secrets are scrubbed from
//! what they quote.
//!
//! The settings, the secrets and the running of the user's own commands come from a
//! [`Machine`](daylily_core::machine::Machine), so this crate knows nothing of the sandbox.

pub mod calendar;
mod error;
pub mod fleet;
mod http;
pub mod mcp;
#[cfg(test)]
mod mock;
pub mod model;
pub mod notify;
pub mod web;

pub use error::ConnectorError;
