//! The user's crontab, which Daylily reads and never writes.

use std::{io::ErrorKind, path::Path, process::Command};

use daylily_core::{crontab::still_runs, procedure::Procedure};
use daylily_executors::Context;

use crate::{Result, error::refuse};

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

/// Why an adopted job must stay off, if it must: cron still runs it, or that cannot be ruled out.
pub(crate) fn held_by_cron(procedure: &Procedure, home: &Path) -> Option<String> {
    let manifest = procedure.manifest();
    let has_line =
        |crontab: &str| manifest.crontab.as_ref().is_some_and(|line| still_runs(crontab, line, &procedure.name));
    manifest.crontab.as_ref()?;
    let in_file = manifest
        .crontab_file
        .as_ref()
        .filter(|file| std::fs::read(file.resolve(home)).is_ok_and(|bytes| has_line(&String::from_utf8_lossy(&bytes))));
    match (in_file, read_crontab()) {
        (Some(file), _) => Some(format!("off while its line is still in {file}")),
        (_, Ok(crontab)) => has_line(&crontab).then(|| "off while its line is still in your crontab".to_owned()),
        (_, Err(error)) => Some(format!("off, because {error}")),
    }
}
