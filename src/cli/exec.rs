//! `daylily exec`: runs a command as it is, and reports how it ended. Nothing here may harm the command.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, IsTerminal, Read, Write},
    os::fd::OwnedFd,
    process::{Child, Command, ExitCode, ExitStatus, Stdio},
};

use daylily_core::{crontab::quote, run::Failure, words::excerpt};
use daylily_daemon::{
    Clock, Home,
    senses::fingerprint::{error_line, mask, plain_text},
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, kill_process},
    pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt},
    termios::{OptionalActions, OutputModes, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize},
};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2},
    iterator::Signals,
    low_level::emulate_default_handler,
};

use super::screen::complain;

/// How much is kept of each end of the error output.
const KEPT_BYTES: usize = 32 << 10;
const LINES_OF_CONTEXT: usize = 12;
const PULSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

pub fn run(name: Option<&str>, command: &[OsString]) -> ExitCode {
    let (failure, errors) = match watch(command) {
        Ok((status, errors)) => (Failure::of(status), errors),
        Err(error) => {
            let message = format!("{}: {error}", command[0].display());
            complain(&message);
            (Some(Failure::Exit(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })), message)
        }
    };
    // Ctrl-C is the user's own doing, and so is `| head`. A shell stops its script only if it sees the same death here.
    if let Some(Failure::Killed(signal @ (SIGINT | SIGPIPE))) = failure {
        let _ = emulate_default_handler(signal);
    } else if let Err(error) = report(name, command, failure.as_ref(), &errors) {
        complain(&format!("the command ran, but its ending was not recorded: {error}"));
    }
    match failure {
        Some(Failure::Exit(code)) => ExitCode::from(code as u8),
        Some(Failure::Killed(signal)) => ExitCode::from(128 + signal as u8),
        _ => ExitCode::SUCCESS,
    }
}

fn report(
    name: Option<&str>,
    command: &[OsString],
    failure: Option<&Failure>,
    errors: &str,
) -> Result<(), daylily_daemon::Error> {
    let line = command.iter().map(|word| quote(&word.to_string_lossy())).collect::<Vec<_>>().join(" ");
    let (source, subject) = name.map_or((Source::Command, line.as_str()), |name| (Source::Job, name));
    let now = Clock::from_environment()?.now();
    let signal = match failure {
        None => Signal::new(SignalKind::TOOL_SUCCEEDED, source, subject, now),
        Some(failure) => {
            let errors = plain_text(errors);
            let said = error_line(&errors);
            let cause =
                if said.is_empty() { failure.to_string() } else { format!("{failure}: {}", excerpt(said, 300)) };
            let lines: Vec<_> = errors.lines().filter(|line| !line.trim().is_empty()).collect();
            let at = lines
                .iter()
                .position(|line| line.contains(said))
                .unwrap_or(0)
                .min(lines.len().saturating_sub(LINES_OF_CONTEXT));
            let context = lines[at..]
                .iter()
                .take(LINES_OF_CONTEXT)
                .filter(|line| line.trim() != said)
                .map(|line| format!("\n| {line}"));
            Signal::new(SignalKind::TOOL_FAILED, source, subject, now)
                .with_text(&(cause.clone() + &context.collect::<String>()))
                .alike_by(&mask(&cause))
        }
    };
    daylily_daemon::report(&Home::open()?, &signal)
}

fn watch(command: &[OsString]) -> io::Result<(ExitStatus, String)> {
    let (reader, writer) =
        terminal_like_ours().or_else(|_| io::pipe().map(|(reader, writer)| (reader.into(), writer.into())))?;
    // Catching a signal that is ignored, as under nohup, would have the command inherit it unignored.
    let mut signals = Signals::new(
        [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2].into_iter().filter(|signal| !is_ignored(*signal)),
    )?;
    let mut child = Command::new(&command[0]).args(&command[1..]).stderr(writer).spawn()?;
    let mut tee = Tee { source: Some(reader.into()), head: Vec::new(), tail: Vec::new() };
    let ended = rustix::process::pidfd_open(Pid::from_child(&child), rustix::process::PidfdFlags::empty()).ok();
    let status = loop {
        tee.pass_on(ended.as_ref(), &PULSE);
        signals.pending().for_each(|signal| forward(signal, &child));
        if let Some(status) = child.try_wait()? {
            break status;
        }
    };
    Ok((status, tee.finish()))
}

fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|ignored| ignored >> (signal - 1) & 1 == 1)
}

fn forward(signal: i32, child: &Child) {
    // A terminal has sent these to the command already.
    let is_from_keyboard = matches!(signal, SIGINT | SIGQUIT) && io::stderr().is_terminal();
    if let Some(signal) = rustix::process::Signal::from_named_raw(signal).filter(|_| !is_from_keyboard) {
        let _ = kill_process(Pid::from_child(child), signal);
    }
}

/// So that the command keeps its colours and progress bars. It fails if standard error is no terminal.
fn terminal_like_ours() -> io::Result<(OwnedFd, OwnedFd)> {
    let (size, mut modes) = (tcgetwinsize(io::stderr())?, tcgetattr(io::stderr())?);
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = openpt(flags)?;
    unlockpt(&ours)?;
    let theirs = ioctl_tiocgptpeer(&ours, flags)?;
    modes.output_modes.remove(OutputModes::OPOST);
    tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    tcsetwinsize(&theirs, size)?;
    Ok((ours, theirs))
}

/// Copies the command's error output to ours, and keeps both ends of it.
struct Tee {
    source: Option<File>,
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl Tee {
    /// Waits for output, for `also` or for the timeout. Returns whether there was output.
    fn pass_on(&mut self, also: Option<&OwnedFd>, timeout: &Timespec) -> bool {
        let mut polled: Vec<_> = self.source.iter().map(|source| PollFd::new(source, PollFlags::IN)).collect();
        polled.extend(also.map(|other| PollFd::new(other, PollFlags::IN)));
        let is_ready =
            poll(&mut polled, Some(timeout)).is_ok() && polled.first().is_some_and(|first| !first.revents().is_empty());
        let mut buffer = [0; 1 << 16];
        let Some(read) = self.source.as_mut().filter(|_| is_ready).map(|source| source.read(&mut buffer)) else {
            return false;
        };
        let Ok(length @ 1..) = read else {
            self.source = None;
            return false;
        };
        let _ = io::stderr().write_all(&buffer[..length]);
        let (head, tail) = buffer[..length].split_at(length.min(KEPT_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
        true
    }

    fn finish(mut self) -> String {
        // A bounded number of reads, since something that the command left running may go on writing.
        (0..64).find(|_| !self.pass_on(None, &Timespec::default()));
        if let Some(source) = self.source {
            // Whatever that is must not lose its error output, or die of a closed pipe, when this process ends.
            let _ = Command::new("cat").stdin(source).stdout(io::stderr()).stderr(Stdio::null()).spawn();
        }
        String::from_utf8_lossy(&[self.head, self.tail].concat()).into_owned()
    }
}
