//! The supervisor's child, from the fork to the script.

use std::{
    convert::Infallible,
    io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write},
    os::unix::{net::UnixStream, process::CommandExt},
    process::{Command, exit},
};

use daylily_core::files::{FilePath, Owner};
use rustix::{
    process::{Pid, Resource, Rlimit, Signal, WaitOptions, set_parent_process_death_signal, setrlimit, wait},
    stdio::{dup2_stderr, dup2_stdin, dup2_stdout},
    thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs},
};
use serde::de::DeserializeOwned;

use super::{descriptors, filter, landlock, mounts, sys};
use crate::{
    Context,
    error::{Result, refuse},
    sandbox::{Confinement, Mount, Program, Spec},
};

/// How many of the supervisor's descendants are Daylily's own.
pub fn helper_processes(spec: &Spec) -> u32 {
    spec.has_namespaces().into()
}

/// The `user` is given if this process is in new namespaces. `setup` carries the seccomp listener and then, if the script
/// never starts, the reason.
pub fn become_specialist(user: Option<Owner>, spec: PipeReader, pipes: [PipeWriter; 3], setup: UnixStream) -> ! {
    complain(start(user, spec, pipes, &setup), &setup);
    exit(1)
}

fn complain(Err(error): Result<Infallible>, mut setup: &UnixStream) {
    let _ = write!(setup, "{error}");
}

fn start(
    user: Option<Owner>,
    spec: PipeReader,
    [stdout, stderr, ending]: [PipeWriter; 3],
    setup: &UnixStream,
) -> Result<Infallible> {
    let nothing = std::fs::File::open("/dev/null").trying("open /dev/null")?;
    dup2_stdin(nothing).and(dup2_stdout(stdout)).and(dup2_stderr(stderr)).trying("redirect output")?;
    set_parent_process_death_signal(Some(Signal::KILL)).trying("tie the run to its supervisor")?;
    sys::close_descriptors_on_exec().trying("close inherited files")?;

    // This needs no spec, so it is done while the stage is still being made.
    if let Some(user) = user {
        mounts::set_up_namespaces(user)?;
        filter::install_common().trying("apply seccomp")?;
    }
    let mut messages = BufReader::new(spec);
    let root: Option<(FilePath, Vec<Mount>)> = read_line(&mut messages).trying("read the run's mounts")?;
    // Outside namespaces of its own, root would change the mounts of the whole machine.
    if root.is_some() != user.is_some() {
        refuse!("the sandbox was started for another sort of run, which is a bug in Daylily");
    }
    root.iter().try_for_each(|(root, steps)| mounts::enter_root(root, steps))?;
    let spec: &Spec = &read_line(&mut messages).trying("read the run's description")?;
    drop(messages);
    if spec.confinement.as_ref().and_then(|confinement| confinement.root.as_ref()) != root.as_ref() {
        refuse!("the sandbox was given the mounts of another run, which is a bug in Daylily");
    }
    if root.is_none() {
        return run(spec, setup);
    }
    let child = match spec.program {
        Program::Shell(_) => sys::vfork(&|| complain(run(spec, setup), setup)).map(Some),
        // These stay in this program, and must not reach the memory of a process that is not confined.
        Program::Diagnose | Program::Specialist | Program::Nothing => sys::fork(),
    };
    match child.trying("start a process in the sandbox")? {
        Some(child) => reap(child, ending),
        None => run(spec, setup),
    }
}

fn run(spec: &Spec, setup: &UnixStream) -> Result<Infallible> {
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
        Program::Specialist => exit(crate::specialist::main(&spec.environment)),
        Program::Nothing => exit(0),
    }
}

fn read_line<T: DeserializeOwned>(pipe: &mut impl BufRead) -> io::Result<T> {
    Ok(serde_json::from_str(&pipe.lines().next().ok_or(io::ErrorKind::UnexpectedEof)??)?)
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
    if confinement.root.is_none() {
        filter::install_common().trying("apply seccomp")?;
    }
    let listener = filter::install(confinement).trying("apply seccomp")?;
    descriptors::send(setup, &[listener]).trying("hand the seccomp listener to the supervisor")
}

/// The work of PID 1, which exits when no descendant is left. It cannot die of a signal to pass one on, so it writes the
/// child's status to `ending`.
fn reap(child: Pid, mut ending: PipeWriter) -> ! {
    while let Ok(Some((process, status))) = rustix::io::retry_on_intr(|| wait(WaitOptions::empty())) {
        if process == child {
            let _ = ending.write_all(&status.as_raw().to_ne_bytes());
        }
    }
    exit(0)
}
