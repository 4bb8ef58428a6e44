//! The supervisor's answers to the calls that seccomp passes to it.
//!
//! A call's memory can change after it is read, so a call with a pointer is never let through on the strength of what
//! the pointer held: the supervisor makes the call itself, from its own copy. Tracing and the view of the stage let
//! calls through, but they only take notes and prepare the stage; Landlock still decides.

use std::{
    collections::BTreeSet,
    io,
    os::fd::{AsFd, BorrowedFd},
    time::Instant,
};

use daylily_core::{run::Feature, units::Size};
use libc::{c_long, seccomp_notif};
use rustix::{event::PollFlags, io::Errno, process::Pid};

use super::{
    call::{Answer, Call},
    clock::Clock,
    devices,
    filter::FORBIDDEN,
    gauges::PULSE,
    metadata::{self, Change},
    network::Internet,
    sockets::{self, Sockets},
    sys::Listener,
    trace::Trace,
    tree,
    view::Emulation,
};
use crate::sandbox::{Confinement, Report};

/// Each names its target in its first argument.
pub const SIGNAL_CALLS: [c_long; 5] =
    [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];

/// The kernel's own error for a call that a signal has interrupted, which it restarts if the handler asks for that.
const ERESTARTSYS: i32 = 512;

pub struct Vetting<'a> {
    listener: Listener,
    confinement: &'a Confinement,
    emulation: Option<Emulation<'a>>,
    /// No process that could ask is left.
    pub is_over: bool,
    /// Calls that wait for a lock, a connection or a deadline, with when they were last tried.
    blocked: Vec<(seccomp_notif, Instant)>,
    trace: Trace,
    sockets: Sockets<'a>,
    refused_features: BTreeSet<Feature>,
    internet: Internet<'a>,
    clock: Option<Clock<'a>>,
}

impl<'a> Vetting<'a> {
    pub fn new(listener: Listener, confinement: &'a Confinement, staged_limit: Size) -> io::Result<Self> {
        Ok(Self {
            listener,
            confinement,
            emulation: confinement
                .view
                .as_ref()
                .map(|view| Emulation::new(view, confinement, staged_limit))
                .transpose()?,
            is_over: false,
            blocked: Vec::new(),
            trace: Trace::default(),
            sockets: Sockets::new(confinement),
            refused_features: BTreeSet::new(),
            internet: Internet::new(confinement),
            clock: confinement.clock.map(|start| Clock::new(start, confinement)),
        })
    }

    pub fn attend(&mut self, events: PollFlags) {
        self.is_over |= events.contains(PollFlags::HUP);
        // Receiving and responding fail only if the caller has died or been interrupted meanwhile.
        if events.contains(PollFlags::IN)
            && let Ok(notification) = self.listener.receive()
        {
            self.answer(notification);
        }
        self.internet.resolve();
        self.sockets.forward();
        let due: Vec<_> = self.blocked.extract_if(.., |(_, tried)| tried.elapsed() >= PULSE).collect();
        for (notification, _) in due {
            if tree::has_pending_signal(notification.pid) {
                self.respond(notification.id, Err(io::Error::from_raw_os_error(ERESTARTSYS)), 0);
            } else if self.listener.is_pending(notification.id) {
                self.answer(notification);
            }
        }
    }

    fn answer(&mut self, notification: seccomp_notif) {
        let id = notification.id;
        match self.decide(notification) {
            Answer::Proceed => self.respond(id, Ok(0), libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Done(result) => self.respond(id, result.map(|()| 0), 0),
            Answer::Read(result) => self.respond(id, result, 0),
            Answer::Later => self.blocked.push((notification, Instant::now())),
        }
    }

    fn respond(&self, id: u64, result: io::Result<usize>, flags: u32) {
        let error = result.as_ref().err().map_or(0, |error| -error.raw_os_error().unwrap_or(libc::EACCES));
        let _ = self.listener.respond(libc::seccomp_notif_resp { id, val: result.unwrap_or(0) as i64, error, flags });
    }

    pub fn add_to(self, report: &mut Report) -> io::Result<()> {
        report.attempts = self.trace.into_attempts();
        report.refused_features = self.refused_features;
        self.sockets.add_to(report);
        self.internet.add_to(report);
        report.on_system_clock = self.clock.map(|clock| clock.missed).unwrap_or_default();
        self.emulation.map_or(Ok(()), |emulation| emulation.add_to(report))
    }

    fn decide(&mut self, notification: seccomp_notif) -> Answer {
        let call = Call::new(&self.listener, notification);
        let shares_host = self.confinement.root.is_none();
        if let Some(answer) = shares_host.then(|| devices::answer(&call, &self.confinement.shared_memory())).flatten() {
            return answer;
        }
        if self.confinement.trace {
            self.trace.note(&call, &self.confinement.readable);
        }
        if let Some(answer) = self.internet.answer(&call).or_else(|| self.clock.as_mut()?.answer(&call)) {
            return answer;
        }
        let mut refuse = |feature| {
            self.refused_features.insert(feature);
            Answer::Done(Err(Errno::ACCESS.into()))
        };
        if let Some((_, name)) = FORBIDDEN.iter().find(|(number, _)| *number == call.number) {
            refuse(Feature::SystemCall((*name).to_owned()))
        } else if sockets::CALLS.contains(&call.number) {
            self.sockets.answer(&call).unwrap_or_else(refuse)
        } else if call.number == libc::SYS_connect {
            self.sockets.connect(&call).unwrap_or(Answer::Done(Err(Errno::ACCESS.into())))
        } else if SIGNAL_CALLS.contains(&call.number) {
            if may_signal(call.arguments[0] as i32) { Answer::Proceed } else { Answer::Done(Err(Errno::PERM.into())) }
        } else if call.number == libc::SYS_rt_sigaction {
            let _ = restart_after_children(&call);
            Answer::Proceed
        } else if metadata::CALLS.contains(&call.number) {
            let change = Change::read(&call);
            let emulated = change
                .as_ref()
                .ok()
                .zip(self.emulation.as_mut())
                .and_then(|(change, emulation)| emulation.change(&call, change));
            match emulated {
                Some(result) => Answer::Done(result),
                None if self.confinement.root.is_some() => Answer::Proceed,
                None => Answer::Done(change.and_then(|change| change.make(&call, &self.confinement.writable))),
            }
        } else {
            self.emulation.as_mut().and_then(|emulation| emulation.answer(&call)).unwrap_or(Answer::Proceed)
        }
    }
}

impl AsFd for Vetting<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.0.as_fd()
    }
}

/// A call that waits for the supervisor can be interrupted, and no shell expects `test -f` to fail because a job in the
/// background has ended. So the handler for that is made one after which calls go on.
fn restart_after_children(call: &Call) -> io::Result<()> {
    // In the kernel's `sigaction`, the flags follow the handler.
    let (address, mut flags) = (call.arguments[1].saturating_add(8), [0; 8]);
    call.read(address, &mut flags)?;
    call.write(address, &(u64::from_ne_bytes(flags) | libc::SA_RESTART as u64))
}

/// The specialist has a session of its own, so its own group, or one that a descendant leads, holds no stranger.
fn may_signal(target: i32) -> bool {
    target == 0 || (target != -1 && target.checked_abs().and_then(Pid::from_raw).is_some_and(tree::is_descendant))
}
