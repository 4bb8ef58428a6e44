//! The process that watches one specialist from outside its sandbox.

use std::{
    io::{self, BufRead, IoSliceMut, PipeReader, Read},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{fs::MetadataExt, net::UnixStream},
    },
    path::Path,
    process::ExitCode,
    time::{Duration, Instant},
};

use daylily_core::run::{Failure, Limit};
use rustix::{
    event::{PollFd, PollFlags, poll},
    net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg},
    process::{Pid, PidfdFlags, WaitOptions, pidfd_open, wait},
};
use walkdir::WalkDir;

use super::{
    specialist::{HELPER_PROCESSES, become_specialist},
    sys::{self, Listener},
    tree,
    vetting::Vetting,
};
use crate::{
    Context,
    error::Result,
    sandbox::{Report, Spec, output::Output},
};

/// How often memory and processes are counted.
const PULSE: Duration = Duration::from_millis(25);

/// The supervisor's `main`: reads a [`Spec`] from standard input and writes a [`Report`] to standard output.
pub fn supervise() -> ExitCode {
    let outcome = read_spec().and_then(|spec| run(&spec));
    tree::kill_all();
    match outcome.and_then(|report| serde_json::to_writer(io::stdout().lock(), &report).trying("report")) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn read_spec() -> Result<Spec> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line).trying("read the run's description")?;
    serde_json::from_str(&line).trying("read the run's description")
}

fn run(spec: &Spec) -> Result<Report> {
    tree::adopt_orphans().trying("keep track of the run's processes")?;
    let (stdout, stdout_writer) = io::pipe().trying("make a pipe")?;
    let (stderr, stderr_writer) = io::pipe().trying("make a pipe")?;
    let (mut setup, setup_writer) = UnixStream::pair().trying("make a socket pair")?;
    let gauges = Gauges::new(spec);
    let Some(child) = sys::fork().trying("start a specialist")? else {
        drop((stdout, stderr, setup));
        become_specialist(spec, [stdout_writer, stderr_writer], setup_writer)
    };
    drop((stdout_writer, stderr_writer, setup_writer));

    let mut watch = Watch {
        spec,
        child,
        streams: [stdout, stderr].map(|pipe| Stream { pipe: Some(pipe), output: Output::default() }),
        vetting: None,
        setup_error: Vec::new(),
        gauges,
    };
    let ending = watch.until_the_end(&setup).trying("watch the run")?;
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
    if let Some(vetting) = watch.vetting {
        vetting.add_to(&mut report);
    }
    Ok(report)
}

struct Watch<'a> {
    spec: &'a Spec,
    child: Pid,
    streams: [Stream; 2],
    vetting: Option<Vetting<'a>>,
    setup_error: Vec<u8>,
    gauges: Gauges<'a>,
}

impl Watch<'_> {
    /// `None` if the specialist succeeded.
    fn until_the_end(&mut self, setup: &UnixStream) -> io::Result<Option<Failure>> {
        let (engine, child) = (io::stdin(), pidfd_open(self.child, PidfdFlags::empty())?);
        let mut setup = Some(setup);
        loop {
            let [engine_is_gone, _, has_setup_news, is_asked, has_stdout, has_stderr] = ready([
                Some(engine.as_fd()),
                Some(child.as_fd()),
                setup.map(AsFd::as_fd),
                self.vetting.as_ref().map(AsFd::as_fd),
                self.streams[0].pipe.as_ref().map(AsFd::as_fd),
                self.streams[1].pipe.as_ref().map(AsFd::as_fd),
            ])?;
            if !engine_is_gone.is_empty() {
                return Ok(Some(Failure::Interrupted));
            }
            if let Some(socket) = setup.take_if(|_| !has_setup_news.is_empty()) {
                self.hear_setup(socket)?;
            }
            if let Some(vetting) = self.vetting.as_mut().filter(|_| is_asked.contains(PollFlags::IN)) {
                vetting.answer_one();
            }
            for (stream, events) in self.streams.iter_mut().zip([has_stdout, has_stderr]) {
                if !events.is_empty() {
                    stream.read_some();
                }
            }
            while let Some((ended, status)) = wait(WaitOptions::NOHANG)? {
                if ended == self.child {
                    let exit = status.exit_status().filter(|status| *status != 0).map(Failure::Exit);
                    return Ok(status.terminating_signal().map(Failure::Killed).or(exit));
                }
            }
            if let Some(limit) = self.gauges.passed_limit() {
                return Ok(Some(Failure::Limit(limit)));
            }
        }
    }

    fn hear_setup(&mut self, socket: &UnixStream) -> io::Result<()> {
        let mut first = [0];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let length = recvmsg(socket, &mut [IoSliceMut::new(&mut first)], &mut control, RecvFlags::CMSG_CLOEXEC)?.bytes;
        match (control.drain().next(), &self.spec.confinement) {
            (Some(RecvAncillaryMessage::ScmRights(mut descriptors)), Some(confinement)) => {
                self.vetting = descriptors.next().map(|listener| Vetting::new(Listener(listener), confinement));
            }
            _ => self.setup_error.extend(&first[..length]),
        }
        Ok(())
    }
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

struct Gauges<'a> {
    spec: &'a Spec,
    started: Instant,
    next_count: Instant,
    next_weighing: Instant,
    peak_memory: u64,
}

impl<'a> Gauges<'a> {
    fn new(spec: &'a Spec) -> Self {
        let started = Instant::now();
        Self { spec, started, next_count: started + PULSE, next_weighing: started + PULSE * 4, peak_memory: 0 }
    }

    fn passed_limit(&mut self) -> Option<Limit> {
        let (now, limits) = (Instant::now(), self.spec.limits);
        if now - self.started >= limits.timeout.0 {
            return Some(Limit::Time(limits.timeout));
        }
        if now >= self.next_count {
            let usage = tree::usage();
            self.next_count = now + PULSE;
            self.peak_memory = self.peak_memory.max(usage.memory);
            let has_helpers = self.spec.confinement.as_ref().is_some_and(|confinement| confinement.root.is_some());
            if usage.processes.saturating_sub(if has_helpers { HELPER_PROCESSES } else { 0 }) > limits.processes {
                return Some(Limit::Processes(limits.processes));
            }
            if usage.memory > limits.memory.0 {
                return Some(Limit::Memory(limits.memory));
            }
        }
        if now < self.next_weighing {
            return None;
        }
        let passed = self.staged_too_much();
        // A stage of many files is slow to weigh, so it is weighed less often.
        self.next_weighing = Instant::now() + (now.elapsed() * 10).max(PULSE * 4);
        passed
    }

    fn staged_too_much(&self) -> Option<Limit> {
        let (stage, laid_out) = self.spec.stage.as_ref()?;
        let limit = self.spec.limits.staged;
        (weigh(stage).saturating_sub(*laid_out) > limit.0).then_some(Limit::Staged(limit))
    }
}

/// The size of the files in a folder. Each counts as a block at least, so that empty ones are bounded too.
pub fn weigh(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    entries.map(|metadata| metadata.size().max(512)).sum()
}
