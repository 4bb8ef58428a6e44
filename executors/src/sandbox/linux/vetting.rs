//! The supervisor's answers to the calls that seccomp passes to it.
//!
//! A call's memory can change after it is read, so a call with a pointer is never let through on the strength of what
//! the pointer held: the supervisor makes the call itself, from its own copy. Tracing lets calls through, but it only
//! takes notes; Landlock still decides.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    net::{Ipv4Addr, SocketAddr, TcpStream},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{ffi::OsStrExt, fs::FileExt},
    },
    path::{Path, PathBuf},
};

use libc::c_long;
use rustix::{event::PollFlags, fs::OFlags, io::Errno, process::Pid};

use super::{formats::socket_address, metadata, sys::Listener, trace::Trace, tree};
use crate::sandbox::{Confinement, Report};

/// Each names its target in its first argument.
pub const SIGNAL_CALLS: [c_long; 5] =
    [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];

const MAX_REFUSED_CONNECTIONS: usize = 8;

/// A call that is waiting for its answer.
pub struct Call {
    pub number: c_long,
    pub arguments: [u64; 6],
    thread: u32,
}

impl Call {
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
        File::open(self.proc("mem"))?.read_at(buffer, address)
    }

    pub fn read_path(&self, address: u64) -> io::Result<PathBuf> {
        let mut buffer = [0; libc::PATH_MAX as usize];
        let length = self.read(address, &mut buffer)?;
        let end = buffer[..length].iter().position(|byte| *byte == 0).ok_or(Errno::NAMETOOLONG)?;
        Ok(OsStr::from_bytes(&buffer[..end]).into())
    }

    /// A link to what the caller's descriptor refers to. `AT_FDCWD` is its working folder.
    pub fn descriptor(&self, number: u64) -> PathBuf {
        if number as i32 == libc::AT_FDCWD { self.proc("cwd") } else { self.proc(format!("fd/{}", number as i32)) }
    }

    pub fn proc(&self, entry: impl AsRef<Path>) -> PathBuf {
        Path::new("/proc").join(self.thread.to_string()).join(entry)
    }
}

enum Answer {
    Proceed,
    Done(io::Result<()>),
}

pub struct Vetting<'a> {
    listener: Listener,
    confinement: &'a Confinement,
    /// No process that could ask is left.
    pub is_over: bool,
    trace: Trace,
    refused_connections: Vec<String>,
}

impl<'a> Vetting<'a> {
    pub fn new(listener: Listener, confinement: &'a Confinement) -> Self {
        Self { listener, confinement, is_over: false, trace: Trace::default(), refused_connections: Vec::new() }
    }

    pub fn attend(&mut self, events: PollFlags) {
        self.is_over |= events.contains(PollFlags::HUP);
        if events.contains(PollFlags::IN) {
            self.answer_one();
        }
    }

    fn answer_one(&mut self) {
        // Receiving and responding fail only if the caller has died or been interrupted meanwhile.
        let Ok(notification) = self.listener.receive() else { return };
        let call =
            Call { number: notification.data.nr.into(), arguments: notification.data.args, thread: notification.pid };
        let (error, flags) = match self.decide(notification.id, &call) {
            Answer::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Done(Ok(())) => (0, 0),
            Answer::Done(Err(error)) => (-error.raw_os_error().unwrap_or(libc::EACCES), 0),
        };
        let _ = self.listener.respond(libc::seccomp_notif_resp { id: notification.id, val: 0, error, flags });
    }

    pub fn add_to(self, report: &mut Report) {
        report.attempts = self.trace.into_attempts();
        report.refused_connections = self.refused_connections;
    }

    fn decide(&mut self, id: u64, call: &Call) -> Answer {
        if call.number == libc::SYS_connect {
            Answer::Done(self.connect(id, call))
        } else if SIGNAL_CALLS.contains(&call.number) {
            if may_signal(call.arguments[0] as i32) { Answer::Proceed } else { Answer::Done(Err(Errno::PERM.into())) }
        } else if metadata::CALLS.contains(&call.number) {
            Answer::Done(metadata::change(call, &self.confinement.writable))
        } else {
            self.trace.note(call);
            Answer::Proceed
        }
    }

    fn connect(&mut self, id: u64, call: &Call) -> io::Result<()> {
        let address = read_address(call).ok_or(Errno::ACCESS)?;
        if self.confinement.broker_port.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port))) != Some(address) {
            let address = address.to_string();
            if self.refused_connections.len() < MAX_REFUSED_CONNECTIONS && !self.refused_connections.contains(&address)
            {
                self.refused_connections.push(address);
            }
            return Err(Errno::ACCESS.into());
        }
        let number = call.arguments[0] as u32;
        let info = fs::read_to_string(call.proc(format!("fdinfo/{number}")))?;
        let octal = tree::field(&info, "flags:").and_then(|octal| u32::from_str_radix(octal, 8).ok());
        let flags = OFlags::from_bits_retain(octal.ok_or(Errno::BADF)?);
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_nonblocking(flags.contains(OFlags::NONBLOCK))?;
        self.listener.replace_descriptor(id, number, stream.as_fd(), flags)
    }
}

impl AsFd for Vetting<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.0.as_fd()
    }
}

fn read_address(call: &Call) -> Option<SocketAddr> {
    let mut raw = [0; 24];
    call.read(call.arguments[1], &mut raw).ok()?;
    socket_address(raw)
}

/// The specialist has a session of its own, so its own group, or one that a descendant leads, holds no stranger.
fn may_signal(target: i32) -> bool {
    target == 0 || (target != -1 && target.checked_abs().and_then(Pid::from_raw).is_some_and(tree::is_descendant))
}
