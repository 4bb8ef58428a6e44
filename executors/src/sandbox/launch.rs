//! The engine's side of a supervisor: starting it, handing it a [`Spec`], and reading its [`Report`].

use std::{
    io::{Read, Write},
    mem,
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Child, Command, Stdio},
};

use daylily_core::cancel::CancelToken;
use rustix::{
    process::Pid,
    thread::{sched_getaffinity, sched_getcpu, sched_setaffinity},
};
use serde::Serialize;

use super::{Confinement, NAMESPACES_ARGUMENT, Report, SPAWNING, SUPERVISOR_ARGUMENT, Spec, linux};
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
    has_root: bool,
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
        let _ = move_to_another_core(Pid::from_child(&process));
        Ok(Self { process, report, has_root: false })
    }

    /// Lets it make the mounts while the rest of the spec is worked out. That must have the same root.
    pub fn enter(&mut self, confinement: Option<&Confinement>) -> Result<()> {
        match mem::replace(&mut self.has_root, true) {
            true => Ok(()),
            false => self.send(&confinement.and_then(|confinement| confinement.root.as_ref())),
        }
    }

    fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(message).trying("describe the run")?;
        line.push(b'\n');
        // If the supervisor is already gone, what it printed says why.
        let _ = self.process.stdin.as_mut().map(|pipe| pipe.write_all(&line));
        Ok(())
    }

    pub fn run(mut self, spec: &Spec, cancel: &CancelToken) -> Result<Report> {
        self.enter(spec.confinement.as_ref())?;
        self.send(spec)?;
        let open_pipe = self.process.stdin.take().map(|pipe| cancel.drop_on_cancel(pipe));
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

/// The kernel often leaves a new process waiting behind its parent, although another core is idle.
fn move_to_another_core(process: Pid) -> rustix::io::Result<()> {
    let all = sched_getaffinity(None)?;
    let mut others = all;
    others.unset(sched_getcpu());
    sched_setaffinity(Some(process), &others)?;
    sched_setaffinity(Some(process), &all)
}

impl Drop for Supervisor {
    /// Waiting closes its input, which ends one that was never told what to run.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
