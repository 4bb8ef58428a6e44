//! The sandbox: one specialist, and the supervisor that watches it from outside.
//!
//! ```text
//! engine ── pipe ── supervisor ─┬─ init (PID 1) ── specialist      with namespaces
//!                               └─ specialist                      without
//! ```
//!
//! The engine re-executes its own binary as the supervisor, with an empty environment. That forks the specialist, which
//! enters its namespaces while the engine makes the stage. Both then get the [`Spec`], and the specialist confines itself
//! before it runs anything. When a limit is reached, a second after the specialist ends, or when the pipe closes because
//! the engine is gone, the supervisor kills all that is left.

mod enforcement;
mod launch;
mod linux;
mod output;
mod spec;

use std::sync::RwLock;

pub use enforcement::Enforcement;
pub use launch::{Supervisor, launch};
pub use linux::{
    ProcessStat, can_set_clocks, is_listened_on, is_open_for_writing, lock_range, mount_points, supervise, weigh,
};
#[doc(hidden)]
pub use linux::{formats, status_field};
pub use spec::{Attempt, Confinement, Gateway, Introduction, Mount, Program, Report, Spec, Use, View};

/// The first argument that makes the binary a supervisor. `main` must hand over to [`supervise`] before any thread starts.
pub const SUPERVISOR_ARGUMENT: &str = "__supervise";
/// It follows that argument if the specialist is to have namespaces.
const NAMESPACES_ARGUMENT: &str = "namespaces";

/// Held for reading while a script is being written, and for writing while a process is started. A child that is between
/// fork and exec shares the open file, and the script would be "busy" when its own specialist came to run it.
pub(crate) static SPAWNING: RwLock<()> = RwLock::new(());
