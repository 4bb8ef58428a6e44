//! `daylily exec`: runs a command as it is, and reports how it ended. Nothing here may harm the command.

mod failure;
mod reporter;
mod tee;
#[doc(hidden)]
pub mod vitals;

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    process::{Child, Command, ExitCode},
};

use daylily_core::{crontab::quote, run::Failure, units::Period};
use rustix::{
    event::Timespec,
    process::{Pid, PidfdFlags, WaitId, WaitIdOptions, kill_process, pidfd_open, waitid},
};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2},
    iterator::Signals,
    low_level::emulate_default_handler,
};

pub use self::failure::failure_signal;
use self::{
    reporter::{Ending, Reporter},
    tee::Tee,
};
use super::screen::complain;

const PULSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

pub fn run(name: Option<String>, stall: Option<Period>, command: &[OsString]) -> ExitCode {
    let line = command.iter().map(|word| quote(&word.to_string_lossy())).collect::<Vec<_>>().join(" ");
    let reporter = Reporter::start(name, line, stall);
    let ending = watch(command, &reporter).unwrap_or_else(|error| {
        let errors = format!("{}: {error}", command[0].display());
        complain(&errors);
        let failure = Some(Failure::Exit(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }));
        Ending { failure, errors, ..Ending::default() }
    });
    let failure = ending.failure.clone();
    if let Err(error) = reporter.finish(ending) {
        complain(&format!("the command ran, but its ending was not recorded: {error}"));
    }
    // A shell stops its script only if it sees the same death here.
    if let Some(Failure::Killed(signal @ (SIGINT | SIGPIPE))) = failure {
        let _ = emulate_default_handler(signal);
    }
    match failure {
        Some(Failure::Exit(code)) => ExitCode::from(code as u8),
        Some(Failure::Killed(signal)) => ExitCode::from(128 + signal as u8),
        _ => ExitCode::SUCCESS,
    }
}

fn watch(command: &[OsString], reporter: &Reporter) -> io::Result<Ending> {
    let ((mut tee, writer), kills_before, logged_before) = (Tee::open()?, vitals::memory_kills(), tee::length_of_log());
    // Catching a signal that is ignored, as under nohup, would have the command inherit it unignored.
    let mut signals = Signals::new(
        [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2].into_iter().filter(|signal| !vitals::is_ignored(*signal)),
    )?;
    let mut child = Command::new(&command[0]).args(&command[1..]).stderr(writer).spawn()?;
    reporter.watch(child.id());
    let (process, still_unreaped) =
        (Pid::from_child(&child), WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT);
    let ended = pidfd_open(process, PidfdFlags::empty()).ok();
    while matches!(waitid(WaitId::Pid(process), still_unreaped), Ok(None)) {
        tee.pass_on(ended.as_ref(), &PULSE);
        signals.pending().for_each(|signal| forward(signal, &child));
    }
    let (status, written) = reporter.while_silent(|| vitals::reap(&mut child))?;
    let failure = Failure::of(status);
    // A shell gives the status 137 when what it ran was killed.
    let was_killed = matches!(failure, Some(Failure::Killed(SIGKILL) | Failure::Exit(137)));
    let errors = Some(tee.finish()).filter(|errors| !errors.trim().is_empty() || failure.is_none());
    let errors = errors.or_else(|| tee::end_of_log(logged_before?)).unwrap_or_default();
    Ok(Ending { failure, errors, written, ran_out_of_memory: was_killed && vitals::memory_kills() > kills_before })
}

fn forward(signal: i32, child: &Child) {
    // A terminal has sent these to the command already.
    let is_from_keyboard = matches!(signal, SIGINT | SIGQUIT) && io::stderr().is_terminal();
    if let Some(signal) = rustix::process::Signal::from_named_raw(signal).filter(|_| !is_from_keyboard) {
        let _ = kill_process(Pid::from_child(child), signal);
    }
}
