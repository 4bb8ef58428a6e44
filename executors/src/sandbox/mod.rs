//! The sandbox: one specialist, and the supervisor that watches it from outside.
//!
//! ```text
//! engine ── pipe ── supervisor ─┬─ setup ── init (PID 1) ── specialist      with namespaces
//!                               └─ specialist                               without
//! ```
//!
//! The engine re-executes its own binary as the supervisor, with an empty environment, and sends it a [`Spec`]. The
//! supervisor forks the specialist, which confines itself before it runs anything. When a limit is reached, a second
//! after the specialist ends, or when the pipe closes because the engine is gone, the supervisor kills all that is left.

mod enforcement;
mod linux;
mod output;
mod spec;

use std::{
    io::{Read, Write},
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Command, Stdio},
    sync::RwLock,
};

use daylily_core::cancel::CancelToken;
pub use enforcement::Enforcement;
pub use linux::{
    ProcessStat, can_set_clocks, is_listened_on, is_open_for_writing, lock_range, mount_points, supervise, weigh,
};
#[doc(hidden)]
pub use linux::{formats, status_field};
pub use spec::{Attempt, Confinement, Gateway, Introduction, Mount, Program, Report, Spec, Use, View};

use crate::{
    Context,
    error::{Result, refuse},
    staging::locks::HeldLocks,
};

/// The first argument that makes the binary a supervisor. `main` must hand over to [`supervise`] before any thread starts.
pub const SUPERVISOR_ARGUMENT: &str = "__supervise";

/// Held for reading while a script is being written, and for writing while a process is started. A child that is between
/// fork and exec shares the open file, and the script would be "busy" when its own specialist came to run it.
pub(crate) static SPAWNING: RwLock<()> = RwLock::new(());

/// Runs one specialist to its end.
pub fn launch(spec: &Spec, cancel: &CancelToken) -> Result<Report> {
    let (mut report, report_writer) = UnixStream::pair().trying("make a socket pair")?;
    let spawning = SPAWNING.write();
    let mut supervisor = Command::new("/proc/self/exe")
        .arg0("daylily")
        .arg(SUPERVISOR_ARGUMENT)
        .env_clear()
        // Ctrl-C is for the engine. The supervisor must outlive it to clean up.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(OwnedFd::from(report_writer))
        .stderr(Stdio::piped())
        .spawn()
        .trying("start a supervisor")?;
    drop(spawning);
    let mut open_pipe = None;
    if let Some(mut pipe) = supervisor.stdin.take() {
        let mut line = serde_json::to_vec(spec).trying("describe the run")?;
        line.push(b'\n');
        // If the supervisor is already gone, what it printed says why.
        if pipe.write_all(&line).is_ok() {
            open_pipe = Some(cancel.drop_on_cancel(pipe));
        }
    }
    let mut json = Vec::new();
    let locks =
        linux::descriptors::receive(&report).and_then(|(_, locks)| report.read_to_end(&mut json).map(|_| locks));
    let output = supervisor.wait_with_output();
    drop(open_pipe);
    let output = output.trying("wait for the supervisor")?;
    if !output.status.success() {
        refuse!("the sandbox failed ({}): {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
    }
    let held_locks = HeldLocks(locks.trying("read the supervisor's report")?);
    Ok(Report { held_locks, ..serde_json::from_slice(&json).trying("read the supervisor's report")? })
}
