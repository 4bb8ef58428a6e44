//! What the service lacks that the user's shell has.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::Result;
use daylily_core::{
    config::{Medium, SecretSource},
    crontab::quote,
    files::abbreviate,
    words::list,
};
use daylily_daemon::{
    Client,
    api::{Check, request},
};

use super::{
    Report,
    systemd::{self, READ_LOG, State},
    unit::{self, NAME, Unit},
};
use crate::cli::Session;

pub const TOPIC: &str = "log-in";
const REINSTALL: &str = "Run `daylily service install` again.";

type Variables = BTreeMap<String, String>;

pub fn of_running(report: &Report, no_manager: Option<&anyhow::Error>) -> Check {
    match (no_manager, report.pid, report.foreground_pid) {
        (Some(error), ..) => {
            Check::gap(TOPIC, format!("systemd is out of reach, so the service is not running: {error:#}")).fixed_by(
                format!(
                    "In a log-in session with systemd, run:\n\
                 systemctl --user daemon-reload && systemctl --user enable --now {NAME}\n\
                 Without systemd, have your init system or desktop run `daylily start`."
                ),
            )
        }
        (_, _, Some(pid)) => {
            Check::gap(TOPIC, format!("a `daylily start` (process {pid}) holds this home, so the service cannot run"))
                .fixed_by(format!("End that one, then run `systemctl --user start {NAME}`."))
        }
        _ if !report.enabled => {
            Check::gap(TOPIC, "the service is not enabled, so it will not start at log-in").fixed_by(REINSTALL)
        }
        (_, Some(pid), _) => Check::ok(TOPIC, format!("the service is running (process {pid}), and starts at log-in")),
        _ => Check::problem(TOPIC, "the service is not running")
            .fixed_by(format!("`{READ_LOG}` says why, and `systemctl --user restart {NAME}` starts it.")),
    }
}

pub fn of_unit(session: &Session, unit: &Unit, state: Option<&State>) -> Result<Vec<Check>> {
    let (file, home) = (unit::environment_file(session.home()), &session.home().user);
    let mut given = state.map(|state| state.environment.clone()).unwrap_or_default();
    given.extend(unit.environment.clone());
    given.extend(systemd::assignments(&String::from_utf8_lossy(&fs::read(&file).unwrap_or_default())));

    let mut checks = vec![program(unit, home)?, search_path(&given, home), privacy(&file)];
    checks.push(secrets(&secret_variables(session)?, &given, &abbreviate(&file, home)));
    if state.is_some() {
        let has_desktop = session.config.notify.iter().any(|channel| channel.by == Medium::Desktop);
        checks.extend([lingering(), ssh_agent(&given), session_bus(&given).filter(|_| has_desktop)]);
    }
    Ok(checks.into_iter().flatten().collect())
}

/// The variables that config.toml and the live procedures read secrets from.
pub fn secret_variables(session: &Session) -> Result<BTreeSet<String>> {
    let procedures = Client::new(session.home().clone()).call(request::LiveProcedures)?;
    let of_procedures = procedures.iter().flat_map(|procedure| procedure.manifest().secrets.values().cloned());
    Ok(session.config.secrets().into_iter().chain(of_procedures).filter_map(SecretSource::variable).collect())
}

fn program(unit: &Unit, home: &Path) -> Result<Option<Check>> {
    let (shown, own) = (abbreviate(unit.program.as_ref(), home), unit::this_program()?);
    let check = match Path::new(&unit.program).canonicalize() {
        Err(_) => Check::problem(TOPIC, format!("the service runs {shown}, which is gone")),
        Ok(real) if own.canonicalize().is_ok_and(|own| own == real) => return Ok(None),
        Ok(_) => Check::gap(TOPIC, format!("the service runs {shown}, and this is {}", abbreviate(&own, home))),
    };
    Ok(Some(check.fixed_by(REINSTALL)))
}

fn search_path(given: &Variables, home: &Path) -> Option<Check> {
    let theirs: Vec<_> = env::split_paths(given.get("PATH")?).collect();
    let own = env::var_os("PATH")?;
    let lacking = env::split_paths(&own).filter(|folder| folder.is_dir() && !theirs.contains(folder));
    let lacking = list(lacking.map(|folder| abbreviate(&folder, home)));
    (!lacking.is_empty()).then(|| {
        Check::gap(TOPIC, format!("the service's PATH lacks {lacking}, which this shell has")).fixed_by(REINSTALL)
    })
}

fn privacy(file: &Path) -> Option<Check> {
    (file.metadata().ok()?.permissions().mode() & 0o077 != 0).then(|| {
        Check::gap(TOPIC, "the service's environment file is not for its owner alone")
            .fixed_by(format!("Run `chmod 600 {}`.", quote(&file.to_string_lossy())))
    })
}

fn secrets(wanted: &BTreeSet<String>, given: &Variables, file: &str) -> Option<Check> {
    let lacking: Vec<_> = wanted.iter().filter(|name| !given.contains_key(*name)).map(String::as_str).collect();
    (!lacking.is_empty()).then(|| {
        Check::gap(TOPIC, format!("the service lacks these secret variables: {}", lacking.join(", ")))
            .fixed_by(format!("Put a NAME=value line for each in {file},\nthen run `systemctl --user restart {NAME}`."))
    })
}

fn lingering() -> Option<Check> {
    (!systemd::lingers()?).then(|| {
        Check::gap(TOPIC, "the service runs only while you are logged in")
            .fixed_by("To have it run from boot, run `loginctl enable-linger`.")
    })
}

fn ssh_agent(given: &Variables) -> Option<Check> {
    let has_own = env::var_os("SSH_AUTH_SOCK").is_some_and(|socket| !socket.is_empty());
    (has_own && !given.get("SSH_AUTH_SOCK").is_some_and(|socket| Path::new(socket).exists())).then(|| {
        Check::gap(TOPIC, "the service lacks your SSH agent, so jobs that use ssh or git may fail").fixed_by(format!(
            "Run this at each log-in:\nsystemctl --user import-environment SSH_AUTH_SOCK && systemctl --user restart {NAME}"
        ))
    })
}

fn session_bus(given: &Variables) -> Option<Check> {
    let has_bus = given.contains_key("DBUS_SESSION_BUS_ADDRESS")
        || given.get("XDG_RUNTIME_DIR").is_some_and(|folder| Path::new(folder).join("bus").exists());
    (!has_bus).then(|| {
        Check::gap(TOPIC, "the service lacks the session bus, which the desktop's notices need")
            .fixed_by("Install dbus-user-session and log in again.")
    })
}
