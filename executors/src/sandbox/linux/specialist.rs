//! The supervisor's child, from the fork to the script.

use std::{
    convert::Infallible,
    io::{self, IoSlice, PipeWriter, Read, Write},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Command, exit},
};

use rustix::{
    net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg},
    process::{
        Pid, Resource, Rlimit, Signal, WaitOptions, WaitStatus, set_parent_process_death_signal, setrlimit, wait,
    },
    stdio::{dup2_stderr, dup2_stdin, dup2_stdout},
    thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs},
};

use super::{filter, landlock, mounts, sys};
use crate::{
    Context,
    error::Result,
    sandbox::{Confinement, Program, Spec},
};

/// How many of the supervisor's descendants are Daylily's own, with namespaces.
pub const HELPER_PROCESSES: u32 = 2;

/// `setup` carries the seccomp listener and then, if the script never starts, the reason.
pub fn become_specialist(spec: &Spec, [stdout, stderr]: [PipeWriter; 2], mut setup: UnixStream) -> ! {
    let Err(error) = start(spec, stdout, stderr, &setup);
    let _ = write!(setup, "{error}");
    exit(1)
}

fn start(spec: &Spec, stdout: PipeWriter, stderr: PipeWriter, setup: &UnixStream) -> Result<Infallible> {
    let nothing = std::fs::File::open("/dev/null").trying("open /dev/null")?;
    dup2_stdin(nothing).and(dup2_stdout(stdout)).and(dup2_stderr(stderr)).trying("redirect output")?;
    set_parent_process_death_signal(Some(Signal::KILL)).trying("tie the run to its supervisor")?;
    sys::close_descriptors_on_exec().trying("close inherited files")?;

    if let Some(Confinement { root: Some((root, steps)), broker_port, .. }) = &spec.confinement {
        mounts::enter_namespaces(broker_port.is_some())?;
        let status = fork_init()?;
        mounts::enter_root(root, steps)?;
        fork_under_init(status)?;
    }
    // Without a terminal, it can neither type into the user's nor signal the supervisor's group.
    rustix::process::setsid().trying("start a session")?;
    std::env::set_current_dir(&spec.folder).trying_on("enter", &spec.folder)?;
    if let Some(confinement) = &spec.confinement {
        confine(spec, confinement, setup)?;
    }
    match &spec.program {
        Program::Shell(script) => {
            let variables = spec.environment.iter().map(|(name, value)| (name, value.as_os_str()));
            Err(Command::new("/bin/sh").args(["-c", script]).envs(variables).exec()).trying("start /bin/sh")
        }
        Program::Diagnose => exit(crate::diagnosis::specialist()),
        Program::Nothing => exit(0),
    }
}

fn confine(spec: &Spec, confinement: &Confinement, setup: &UnixStream) -> Result<()> {
    let limit = |resource, most| setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    limit(Resource::Core, 0).trying("forbid core dumps")?;
    // Far enough over for the supervisor to see that the limit was passed. A lower one may be in force already.
    if let Some((_, laid_out)) = spec.stage {
        let _ = limit(Resource::Fsize, spec.limits.staged.0.saturating_add(laid_out + 1));
    }
    landlock::restrict(confinement).trying("apply Landlock")?;
    let none = CapabilitySet::empty();
    set_no_new_privs(true).trying("give up privileges")?;
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
        .trying("give up capabilities")?;
    let listener = filter::install(confinement).trying("apply seccomp")?;
    hand_over(listener, setup).map(drop).trying("hand the seccomp listener to the supervisor")
}

fn hand_over(listener: OwnedFd, setup: &UnixStream) -> io::Result<usize> {
    let descriptors = [listener.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    Ok(sendmsg(setup, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?)
}

/// Returns in PID 1, with a pipe for the signal that ends the script: PID 1 cannot die of one to pass it on.
fn fork_init() -> Result<PipeWriter> {
    let (mut reader, writer) = io::pipe().trying("make a pipe")?;
    let Some(init) = sys::fork().trying("start the sandbox's first process")? else {
        set_parent_process_death_signal(Some(Signal::KILL)).trying("tie the sandbox to its supervisor")?;
        return Ok(writer);
    };
    drop(writer);
    let status = reap_until(init)?;
    let mut signal = [0];
    match reader.read_exact(&mut signal).ok().map(|()| signal[0].into()).or(status.terminating_signal()) {
        Some(signal) => sys::die_of(signal),
        None => exit(status.exit_status().unwrap_or(1)),
    }
}

/// Returns in the process that runs the script. When PID 1 exits, the kernel kills all that is left.
fn fork_under_init(mut signal_pipe: PipeWriter) -> Result<()> {
    let Some(script) = sys::fork().trying("start the script's process")? else { return Ok(()) };
    let status = reap_until(script)?;
    if let Some(signal) = status.terminating_signal() {
        signal_pipe.write_all(&[signal as u8]).trying("pass a signal on")?;
    }
    exit(status.exit_status().unwrap_or(1))
}

fn reap_until(child: Pid) -> Result<WaitStatus> {
    loop {
        match rustix::io::retry_on_intr(|| wait(WaitOptions::empty())).trying("wait for the script")? {
            Some((ended, status)) if ended == child => return Ok(status),
            _ => {}
        }
    }
}
