//! The engine: it feeds `daylily-control`, and carries out its decisions.
//!
//! One engine runs a home, the one that holds its lock. That is the daemon if there is one, and otherwise whichever
//! command came first, for as long as that command takes. Either way it answers [`api::Request`]s on the home's socket,
//! so every face of Daylily reaches it in the same way: through a [`Client`].
//!
//! The engine is one thread that owns the store and takes one input at a time. Whatever may be slow runs on a worker,
//! whose result comes back as an input. It is crash-only: stopping, being killed and a failing store all lead to the
//! same recovery. It is made of parts, each of which uses only those below it; `engine/parts.rs` lists them.

pub mod api;
mod client;
mod clock;
mod crontab;
mod doctor;
mod engine;
mod error;
mod home;
mod reply;
pub mod setup;
mod socket;
mod timers;
mod working_copy;

pub use client::{Claim, Client, Daemon, report};
pub use clock::Clock;
pub use crontab::{installed_cron, read_crontab};
pub use daylily_executors::broker::random_token;
pub use daylily_store::{Spool, write_private};
pub use engine::Simulator;
#[doc(hidden)]
pub use engine::{Traces, apply_patch, diff_of_texts};
pub use error::Error;
pub use home::Home;
pub use timers::Timers;

/// What the `scan` commands and `exec` share with the sensors and the nightly pass.
pub mod senses {
    pub use daylily_executors::sandbox::ProcessStat;
    pub use daylily_language::notes::classify;
    pub use daylily_perception::{detector, fingerprint};
}

/// The supervisor is this same binary, so `main` must know it.
pub mod sandbox {
    pub use daylily_executors::sandbox::{SUPERVISOR_ARGUMENT, supervise};
}

type Result<T> = std::result::Result<T, Error>;
