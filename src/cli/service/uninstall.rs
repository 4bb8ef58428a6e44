//! `daylily service uninstall`.

use std::{fs, io::ErrorKind, path::PathBuf};

use anyhow::{Context, Result, bail};
use daylily_core::procedure::{ProcedureName, Switch, Triggers};
use daylily_daemon::{Client, api::request};
use serde::Serialize;

use super::{
    daemon_of,
    systemd::{State, systemctl},
    unit::{self, Found, NAME, Unit},
};
use crate::cli::{
    Session,
    screen::{BOLD, PLAIN, Screen},
};

#[derive(Serialize)]
struct Uninstalled {
    /// `false` if there was none.
    removed: bool,
    unit: PathBuf,
    stopped_jobs: Vec<Job>,
    /// A daemon that is still running.
    pid: Option<u32>,
    has_ping: bool,
    data: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Job {
    name: ProcedureName,
    triggers: String,
}

pub fn run(session: &mut Session) -> Result<bool> {
    let (home, path) = (session.home(), unit::path(session.home()));
    let removed = match Unit::find(home)? {
        Found::Other(what) => bail!("{what}, so it stays"),
        Found::Own(_) => true,
        Found::Nothing => false,
    };
    let procedures = Client::new(home.clone()).call(request::LiveProcedures)?;
    if removed {
        let has_manager = State::ask().is_ok();
        if has_manager {
            systemctl(&["disable", "--now", NAME])?;
        }
        for file in [path.with_file_name("default.target.wants").join(NAME), path.clone()] {
            match fs::remove_file(&file) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                other => other.with_context(|| format!("could not remove {}", file.display()))?,
            }
        }
        if has_manager {
            systemctl(&["daemon-reload"])?;
        }
    }
    let jobs = procedures.iter().filter(|it| removed && it.switch != Switch::Off && runs_by_itself(&it.manifest().on));
    let report = Uninstalled {
        removed,
        unit: path,
        stopped_jobs: jobs.map(|it| Job { name: it.name.clone(), triggers: it.manifest().on.to_string() }).collect(),
        pid: daemon_of(home)?,
        has_ping: session.config.ping.is_some(),
        data: [Some(&home.folder), Some(&home.state).filter(|state| !state.starts_with(&home.folder))]
            .into_iter()
            .flatten()
            .cloned()
            .collect(),
    };
    session.present(&report, show).map(|()| true)
}

fn runs_by_itself(on: &Triggers) -> bool {
    on.cron.is_some() || on.file.is_some() || on.signal.is_some() || on.after.is_some()
}

fn show(screen: &mut Screen, report: &Uninstalled) {
    if !report.removed {
        return screen.line("The service is not installed.");
    }
    screen.styled(BOLD, 0, format!("Removed {}, so Daylily no longer starts at log-in.", screen.path(&report.unit)));
    let data: Vec<_> = report.data.iter().map(|folder| screen.path(folder)).collect();
    screen.line(format!("All your data stays in {}.", data.join(" and ")));
    if let Some(pid) = report.pid {
        screen.line(format!("A daemon is still running (process {pid}), and does its jobs until you end it."));
    }
    if report.has_ping {
        screen.line("The ping stops too, so its monitor will raise the alarm unless you pause it.");
    }
    if !report.stopped_jobs.is_empty() {
        screen.heading("These jobs stop");
        screen.table(2, report.stopped_jobs.iter().map(|job| [job.name.to_string(), job.triggers.clone()]));
        screen.gap();
        screen.styled(PLAIN, 0, "`daylily export crontab` prints lines that run the scheduled ones without Daylily.");
    }
}
