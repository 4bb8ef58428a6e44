//! The user's crontab, which Daylily reads and never writes.

use std::{cell::OnceCell, io::ErrorKind, path::Path, process::Command};

use daylily_core::{
    crontab::{Cron, still_runs},
    procedure::Procedure,
};
use daylily_executors::Context;

use crate::{Result, Timers, error::refuse};

/// Empty if the user has none, or cron is not installed.
pub fn read_crontab() -> Result<String> {
    let output = match Command::new("crontab").arg("-l").env("LC_ALL", "C").output() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
        other => other.trying("run `crontab -l`")?,
    };
    let complaint = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() && !complaint.contains("no crontab") {
        refuse!("`crontab -l` failed: {}", complaint.trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Only cronie's `crontab` can say its version. A machine with no cron counts as Debian.
pub fn installed_cron() -> Cron {
    let version = Command::new("crontab").arg("-V").output();
    if version.is_ok_and(|version| version.stdout.starts_with(b"cronie")) { Cron::Cronie } else { Cron::Debian }
}

/// One look at the crontab for any number of procedures. It is not taken unless one of them was adopted.
#[derive(Default)]
pub(crate) struct Crontab(OnceCell<Result<String>>);

impl Crontab {
    /// Why an adopted job must stay off, if it must: cron or systemd still runs it, or that cannot be ruled out.
    pub fn holds(&self, procedure: &Procedure, home: &Path) -> Option<String> {
        let manifest = procedure.manifest();
        if let Some(timer) = manifest.timer.as_ref().filter(|timer| Timers::of(home).is_enabled(timer)) {
            return Some(format!("off while {timer} is still enabled"));
        }
        let line = manifest.crontab.as_ref()?;
        let has_line = |crontab: &str| still_runs(crontab, line, &procedure.name);
        if let Some(file) = &manifest.crontab_file
            && std::fs::read(file.resolve(home)).is_ok_and(|bytes| has_line(&String::from_utf8_lossy(&bytes)))
        {
            return Some(format!("off while its line is still in {file}"));
        }
        match self.0.get_or_init(read_crontab) {
            Ok(crontab) => has_line(crontab).then(|| "off while its line is still in your crontab".to_owned()),
            Err(error) => Some(format!("off, because {error}")),
        }
    }
}
