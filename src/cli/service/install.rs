//! `daylily service install`.

use std::{
    fs::File,
    io::{ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use daylily_daemon::Home;

use super::{
    Report, daemon_of, gaps,
    systemd::{State, systemctl},
    unit::{self, Found, NAME, Unit},
};
use crate::cli::{
    Session,
    screen::{BOLD, Screen},
    show,
};

const START_PATIENCE: Duration = Duration::from_secs(30);

pub fn run(session: &mut Session, replace: bool) -> Result<bool> {
    let home = session.home().clone();
    if let (Found::Other(what), false) = (Unit::find(&home)?, replace) {
        bail!("{what}; add --replace to overwrite it");
    }
    let (mut unit, secrets) = (Unit::from_this_shell(&home)?, gaps::secret_variables(session)?);
    unit.environment.retain(|name, _| !secrets.contains(name));
    unit.write(&home)?;
    if !secrets.is_empty() {
        offer_environment_file(&home, secrets.iter().map(|name| format!("#{name}=\n")).collect())?;
    }
    if let Ok(state) = State::ask() {
        systemctl(&["daemon-reload"])?;
        systemctl(&["enable", NAME])?;
        if daemon_of(&home)?.is_none_or(|pid| Some(pid) == state.pid) {
            systemctl(&["restart", NAME])?;
            wait_for_start(&home)?;
        }
    }
    let report = Report::gather(session)?;
    session.present(&report, show_installed)?;
    Ok(report.is_sound())
}

/// With the names only. Whether a secret goes on the disk is for the user to say.
fn offer_environment_file(home: &Home, lines: String) -> Result<()> {
    let path = unit::environment_file(home);
    match File::options().write(true).create_new(true).mode(0o600).open(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        opened => opened.and_then(|mut file| write!(file, "# NAME=value lines for {NAME}, without `export`.\n{lines}")),
    }
    .with_context(|| format!("could not write {}", path.display()))
}

/// Until it answers, or has ended.
fn wait_for_start(home: &Home) -> Result<()> {
    let started = Instant::now();
    while started.elapsed() < START_PATIENCE && State::ask()?.pid.is_some() && daemon_of(home)?.is_none() {
        thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

fn show_installed(screen: &mut Screen, report: &Report) {
    let done = match (report.enabled, report.running) {
        (true, true) => ", and enabled and started it",
        (true, false) => " and enabled it, but it is not running yet",
        (false, _) => ", but it is neither enabled nor running yet",
    };
    screen.styled(BOLD, 0, format!("Wrote {}{done}.", screen.path(&report.unit)));
    show::checks(screen, &report.checks);
}
