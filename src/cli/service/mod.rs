//! `daylily service`: a systemd user unit that starts Daylily at log-in.

mod gaps;
mod install;
#[doc(hidden)]
pub mod systemd;
mod uninstall;
mod unit;

use std::path::PathBuf;

use anyhow::Result;
use daylily_daemon::{
    Client, Home,
    api::{Check, Severity, request},
};
use serde::Serialize;

pub use self::unit::this_program;
use self::unit::{Found, Unit};
use super::{
    Session,
    screen::{BOLD, PLAIN, Screen},
    show,
};

#[derive(clap::Subcommand)]
pub enum Service {
    /// Write a systemd user unit with this shell's PATH, enable it, and start or restart it
    Install {
        /// Overwrite a unit that is for another home, or that Daylily did not write
        #[arg(long)]
        replace: bool,
    },
    /// Stop and remove the unit, and list the jobs that stop with it. All data stays
    Uninstall,
    /// Show whether the service runs, and what it lacks
    Status,
}

pub fn run(session: &mut Session, action: Service) -> Result<bool> {
    match action {
        Service::Install { replace } => install::run(session, replace),
        Service::Uninstall => uninstall::run(session),
        Service::Status => status(session),
    }
}

/// Whether Daylily will be started again after a log-out or a restart.
pub fn is_enabled(session: &mut Session) -> Result<bool> {
    Ok(Report::gather(session)?.enabled)
}

/// For `doctor`. They are made here and not in the daemon, because they compare the service with the user's shell.
pub fn checks(session: &mut Session) -> Vec<Check> {
    match Report::gather(session) {
        Ok(report) if report.installed => report.checks,
        Ok(_) => vec![
            Check::gap(gaps::TOPIC, "Daylily does not start by itself for this home")
                .fixed_by("Run `daylily service install`."),
        ],
        Err(error) => vec![Check::gap(gaps::TOPIC, format!("{error:#}"))],
    }
}

#[derive(Serialize)]
struct Report {
    /// For this home.
    installed: bool,
    unit: PathBuf,
    enabled: bool,
    running: bool,
    pid: Option<u32>,
    /// A daemon that holds the home and is not the service's.
    foreground_pid: Option<u32>,
    environment_file: PathBuf,
    checks: Vec<Check>,
}

impl Report {
    fn gather(session: &mut Session) -> Result<Self> {
        let path = unit::path(session.home());
        let mut report = Self {
            installed: false,
            enabled: false,
            running: false,
            pid: None,
            foreground_pid: None,
            environment_file: unit::environment_file(session.home()),
            checks: Vec::new(),
            unit: path,
        };
        let Found::Own(unit) = Unit::find(session.home())? else { return Ok(report) };
        let (state, daemon) = (systemd::State::ask(), daemon_of(session.home())?);
        let service = state.as_ref().ok().and_then(|state| state.pid);
        report.installed = true;
        report.enabled = state.as_ref().is_ok_and(|state| state.is_enabled);
        report.pid = daemon.filter(|_| daemon == service);
        report.foreground_pid = daemon.filter(|_| daemon != service);
        report.running = report.pid.is_some();
        report.checks = vec![gaps::of_running(&report, state.as_ref().err())];
        report.checks.extend(gaps::of_unit(session, &unit, state.as_ref().ok())?);
        Ok(report)
    }

    fn is_sound(&self) -> bool {
        self.checks.iter().all(|check| check.severity != Severity::Problem)
    }
}

fn status(session: &mut Session) -> Result<bool> {
    let report = Report::gather(session)?;
    session.present(&report, show_status)?;
    Ok(report.is_sound())
}

fn show_status(screen: &mut Screen, report: &Report) {
    if !report.installed {
        return screen.line("The service is not installed for this home; `daylily service install` does that.");
    }
    screen.styled(BOLD, 0, format!("The service is installed as {}.", screen.path(&report.unit)));
    show::checks(screen, &report.checks);
    screen.gap();
    screen.styled(PLAIN, 0, format!("Its log: {}", systemd::READ_LOG));
}

/// By a client that lets go of the home at once, so that the service can take it.
fn daemon_of(home: &Home) -> Result<Option<u32>> {
    Ok(Client::new(home.clone()).call(request::Status)?.pid)
}
