//! The engine's side of a supervisor: starting it, handing it a [`Spec`], and reading its [`Report`].

use std::{
    io::{Read, Write},
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Child, Command, Stdio},
};

use daylily_core::cancel::CancelToken;

use super::{NAMESPACES_ARGUMENT, Report, SPAWNING, SUPERVISOR_ARGUMENT, Spec, linux};
use crate::{
    Context,
    error::{Result, refuse},
    staging::locks::HeldLocks,
};

/// Runs one specialist to its end.
pub fn launch(spec: &Spec, cancel: &CancelToken) -> Result<Report> {
    Supervisor::start(spec.has_namespaces())?.run(spec, cancel)
}

/// It waits to be told what to run, so it can load and make namespaces while the stage is being made.
pub struct Supervisor {
    process: Child,
    report: UnixStream,
}

impl Supervisor {
    pub fn start(has_namespaces: bool) -> Result<Self> {
        let (report, report_writer) = UnixStream::pair().trying("make a socket pair")?;
        let _spawning = SPAWNING.write();
        let process = Command::new("/proc/self/exe")
            .arg0("daylily")
            .arg(SUPERVISOR_ARGUMENT)
            .args(has_namespaces.then_some(NAMESPACES_ARGUMENT))
            .env_clear()
            // Ctrl-C is for the engine. The supervisor must outlive it to clean up.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(OwnedFd::from(report_writer))
            .stderr(Stdio::piped())
            .spawn()
            .trying("start a supervisor")?;
        Ok(Self { process, report })
    }

    pub fn run(mut self, spec: &Spec, cancel: &CancelToken) -> Result<Report> {
        let mut open_pipe = None;
        if let Some(mut pipe) = self.process.stdin.take() {
            let mut line = serde_json::to_vec(spec).trying("describe the run")?;
            line.push(b'\n');
            // If the supervisor is already gone, what it printed says why.
            if pipe.write_all(&line).is_ok() {
                open_pipe = Some(cancel.drop_on_cancel(pipe));
            }
        }
        let (mut json, mut complaint) = (Vec::new(), Vec::new());
        let locks = linux::descriptors::receive(&self.report)
            .and_then(|(_, locks)| self.report.read_to_end(&mut json).map(|_| locks));
        let heard = self.process.stderr.take().map(|mut pipe| pipe.read_to_end(&mut complaint)).transpose();
        let status = heard.and_then(|_| self.process.wait()).trying("wait for the supervisor")?;
        drop(open_pipe);
        let complaint = String::from_utf8_lossy(&complaint);
        match status.code() {
            Some(0) => {}
            // It has given up, and said why.
            Some(1) => refuse!("{}", complaint.trim()),
            _ => refuse!("the sandbox failed ({status}): {}", complaint.trim()),
        }
        let held_locks = HeldLocks(locks.trying("read the supervisor's report")?);
        Ok(Report { held_locks, ..serde_json::from_slice(&json).trying("read the supervisor's report")? })
    }
}

impl Drop for Supervisor {
    /// Waiting closes its input, which ends one that was never told what to run.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
