//! The process that watches one specialist from outside its sandbox.

use std::{
    io::{self, BufRead, PipeReader, PipeWriter, Read, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    process::{ExitCode, ExitStatus},
    time::{Duration, Instant},
};

use daylily_core::run::Failure;
use rustix::{
    event::{PollFd, PollFlags, poll},
    pipe::{fcntl_getpipe_size, fcntl_setpipe_size},
    process::{Pid, PidfdFlags, WaitOptions, pidfd_open, wait},
    thread::{sched_getaffinity, sched_setaffinity},
};

use super::{
    descriptors,
    gauges::{Gauges, PULSE},
    specialist::{become_specialist, helper_processes},
    sys::{self, Listener},
    tree,
    vetting::Vetting,
};
use crate::{
    Context,
    error::Result,
    sandbox::{NAMESPACES_ARGUMENT, Report, Spec, output::Output},
    staging::metadata,
};

/// How long what a script started may go on after the script has ended, as a `tee` that is still writing must.
const GRACE: Duration = Duration::from_secs(1);

/// The supervisor's `main`: reads a [`Spec`] from standard input and writes a [`Report`] to standard output.
pub fn supervise() -> ExitCode {
    let outcome = run(std::env::args_os().any(|argument| argument == NAMESPACES_ARGUMENT));
    tree::kill_all();
    let send = |report: Report| {
        descriptors::send(io::stdout(), &report.held_locks.0)?;
        let mut engine = io::stdout().lock();
        engine.write_all(&serde_json::to_vec(&report)?).and_then(|()| engine.flush())
    };
    match outcome.and_then(|report| send(report).trying("report")) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// Reads two lines from the engine, the root and then the spec, and passes each on to the specialist.
fn relay_spec(child: Pid, mut specialist: PipeWriter) -> io::Result<Spec> {
    relay_line(&mut specialist)?;
    // The child may have been forked in the moment in which the engine kept this process off one core.
    let _ = sched_getaffinity(None).and_then(|all| sched_setaffinity(Some(child), &all));
    Ok(serde_json::from_str(&relay_line(&mut specialist)?)?)
}

fn relay_line(specialist: &mut PipeWriter) -> io::Result<String> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    // The specialist may be stuck in a mount, and no limit is watched until this has been written.
    if fcntl_getpipe_size(&specialist)? < line.len() {
        let _ = fcntl_setpipe_size(&specialist, line.len());
    }
    // If the specialist is already gone, what it wrote to `setup` says why.
    let _ = specialist.write_all(line.as_bytes());
    Ok(line)
}

fn run(has_namespaces: bool) -> Result<Report> {
    tree::adopt_orphans().trying("keep track of the run's processes")?;
    let (stdout, stdout_writer) = io::pipe().trying("make a pipe")?;
    let (stderr, stderr_writer) = io::pipe().trying("make a pipe")?;
    let (ending, ending_writer) = io::pipe().trying("make a pipe")?;
    let (mut setup, setup_writer) = UnixStream::pair().trying("make a socket pair")?;
    let (spec_reader, spec_writer) = io::pipe().trying("make a pipe")?;
    let user = has_namespaces.then(metadata::own);
    let forked = match user {
        Some(_) => sys::fork_into_namespaces().trying("create namespaces"),
        None => sys::fork().trying("start a specialist"),
    };
    let Some(child) = forked? else {
        drop((stdout, stderr, ending, setup, spec_writer));
        become_specialist(user, spec_reader, [stdout_writer, stderr_writer, ending_writer], setup_writer)
    };
    drop((stdout_writer, stderr_writer, ending_writer, setup_writer, spec_reader));
    let spec = &relay_spec(child, spec_writer).trying("read the run's description")?;

    let mut watch = Watch {
        spec,
        child,
        streams: [stdout, stderr].map(|pipe| Stream { pipe: Some(pipe), output: Output::default() }),
        vetting: None,
        setup_error: Vec::new(),
        left_running: false,
        gauges: Gauges::new(spec),
    };
    let ending = watch.until_the_end(&setup, ending).trying("watch the run")?;
    let took = watch.gauges.started.elapsed();
    tree::kill_all();
    setup.read_to_end(&mut watch.setup_error).trying("hear from the sandbox")?;

    let failure = match watch.setup_error.is_empty() {
        true => watch.gauges.staged_too_much().map(Failure::Limit).or(ending),
        false => Some(Failure::Refused(String::from_utf8_lossy(&watch.setup_error).into_owned())),
    };
    let [stdout, stderr] = watch.streams.map(Stream::finish);
    let mut report =
        Report { failure, stdout, stderr, took, peak_memory: watch.gauges.peak_memory, ..Report::default() };
    report.left_running = watch.left_running;
    if let Some(vetting) = watch.vetting {
        vetting.add_to(&mut report).trying("note what the run did")?;
    }
    Ok(report)
}

struct Watch<'a> {
    spec: &'a Spec,
    child: Pid,
    streams: [Stream; 2],
    vetting: Option<Vetting<'a>>,
    setup_error: Vec<u8>,
    left_running: bool,
    gauges: Gauges<'a>,
}

impl Watch<'_> {
    /// `None` if the specialist succeeded.
    fn until_the_end(&mut self, setup: &UnixStream, ending: PipeReader) -> io::Result<Option<Failure>> {
        let (engine, mut child) = (io::stdin(), Some(pidfd_open(self.child, PidfdFlags::empty())?));
        let (mut setup, mut ending) = (Some(setup), Some(ending));
        let mut ended: Option<(ExitStatus, Instant)> = None;
        loop {
            let [engine_is_gone, has_exited, has_ending, has_setup_news, is_asked, has_stdout, has_stderr] = ready([
                Some(engine.as_fd()),
                child.as_ref().map(AsFd::as_fd),
                ending.as_ref().map(AsFd::as_fd),
                setup.map(AsFd::as_fd),
                self.vetting.as_ref().filter(|vetting| !vetting.is_over).map(AsFd::as_fd),
                self.streams[0].pipe.as_ref().map(AsFd::as_fd),
                self.streams[1].pipe.as_ref().map(AsFd::as_fd),
            ])?;
            if !engine_is_gone.is_empty() {
                return Ok(Some(Failure::Interrupted));
            }
            if let Some(socket) = setup.take_if(|_| !has_setup_news.is_empty()) {
                self.hear_setup(socket)?;
            }
            if let Some(vetting) = &mut self.vetting {
                vetting.attend(is_asked);
            }
            for (stream, events) in self.streams.iter_mut().zip([has_stdout, has_stderr]) {
                if !events.is_empty() {
                    stream.read_some();
                }
            }
            // With namespaces, orphans go to PID 1, so the child is the only process to reap.
            let is_busy = self.spec.has_namespaces() && child.is_some() && has_exited.is_empty();
            let (own_status, is_alone) = if is_busy { (None, false) } else { self.reap() };
            child.take_if(|_| own_status.is_some());
            // With namespaces the child is only PID 1, and the script's status comes through the pipe.
            let told = ending.take_if(|_| !has_ending.is_empty() || own_status.is_some()).and_then(read_status);
            ended = ended.or(told.or(own_status).map(|status| (status, Instant::now())));
            let own = helper_processes(self.spec) as usize;
            let is_alone = is_alone || (ended.is_some() && tree::has_only_idle_helpers(own));
            match (ended, self.gauges.passed_limit()) {
                (Some((status, at)), limit) if is_alone || limit.is_some() || at.elapsed() >= GRACE => {
                    self.left_running = !is_alone;
                    return Ok(Failure::of(status));
                }
                (_, Some(limit)) => return Ok(Some(Failure::Limit(limit))),
                _ => {}
            }
        }
    }

    /// The child's status if it has just ended, and whether no descendant is left.
    fn reap(&self) -> (Option<ExitStatus>, bool) {
        let mut own_status = None;
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((process, status))) if process == self.child => {
                    own_status = Some(ExitStatus::from_raw(status.as_raw()))
                }
                Ok(Some(_)) => {}
                left => return (own_status, left.is_err()),
            }
        }
    }

    fn hear_setup(&mut self, socket: &UnixStream) -> io::Result<()> {
        let (first, mut received) = descriptors::receive(socket)?;
        match (received.pop(), &self.spec.confinement) {
            (Some(listener), Some(confinement)) => {
                self.vetting = Some(Vetting::new(Listener::new(listener), confinement, self.spec.limits.staged)?);
            }
            _ => self.setup_error.extend(first),
        }
        Ok(())
    }
}

fn read_status(mut pipe: PipeReader) -> Option<ExitStatus> {
    let mut raw = [0; 4];
    pipe.read_exact(&mut raw).ok().map(|()| ExitStatus::from_raw(i32::from_ne_bytes(raw)))
}

/// Waits one pulse at most, and says what happened to each descriptor.
fn ready<const N: usize>(descriptors: [Option<BorrowedFd<'_>>; N]) -> io::Result<[PollFlags; N]> {
    let mut polled: Vec<_> =
        descriptors.iter().flatten().map(|descriptor| PollFd::new(descriptor, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut polled, PULSE.try_into().ok().as_ref()))?;
    let mut events = polled.iter().map(PollFd::revents);
    Ok(descriptors.map(|descriptor| descriptor.and_then(|_| events.next()).unwrap_or(PollFlags::empty())))
}

struct Stream {
    pipe: Option<PipeReader>,
    output: Output,
}

impl Stream {
    fn read_some(&mut self) {
        let mut buffer = [0; 1 << 16];
        match self.pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
            Some(Ok(length @ 1..)) => self.output.push(&buffer[..length]),
            _ => self.pipe = None,
        }
    }

    /// Takes what is in the pipe without waiting: an unsandboxed job may have passed it to a process out of reach.
    fn finish(mut self) -> String {
        let waiting = self.pipe.as_ref().and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok()).unwrap_or(0);
        let mut rest = Vec::new();
        if let Some(pipe) = self.pipe
            && pipe.take(waiting).read_to_end(&mut rest).is_ok()
        {
            self.output.push(&rest);
        }
        self.output.into_text()
    }
}
