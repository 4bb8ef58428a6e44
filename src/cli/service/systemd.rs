//! Talking to the user's service manager.

use std::{
    collections::BTreeMap,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail};

use super::unit::NAME;

pub const READ_LOG: &str = "journalctl --user -u daylily";

pub struct State {
    pub is_enabled: bool,
    pub pid: Option<u32>,
    /// What the manager gives to every service.
    pub environment: BTreeMap<String, String>,
}

impl State {
    /// It fails where there is no manager to ask.
    pub fn ask() -> Result<Self> {
        let environment = assignments(&systemctl(&["show-environment"])?);
        let unit = assignments(&systemctl(&["show", NAME, "--property=UnitFileState,MainPID"])?);
        Ok(Self {
            is_enabled: unit.get("UnitFileState").is_some_and(|state| state == "enabled"),
            pid: unit.get("MainPID").and_then(|pid| pid.parse().ok()).filter(|pid| *pid != 0),
            environment,
        })
    }
}

pub fn systemctl(arguments: &[&str]) -> Result<String> {
    output("systemctl", &[&["--user"], arguments].concat())
}

/// Whether the user's services go on after they log out. `None` if that cannot be told.
pub fn lingers() -> Option<bool> {
    let user = rustix::process::getuid().as_raw().to_string();
    Some(output("loginctl", &["show-user", &user, "--property=Linger", "--value"]).ok()?.trim() == "yes")
}

/// The `NAME=value` lines that have a value.
pub fn assignments(text: &str) -> BTreeMap<String, String> {
    let pairs =
        text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])).filter_map(|it| it.split_once('='));
    let pairs = pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().trim_matches(['"', '\'']).to_owned()));
    pairs.filter(|(_, value)| !value.is_empty()).collect()
}

fn output(program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("could not run {program}"))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        bail!("`{program} {}` failed: {}", arguments.join(" "), complaint.trim().replace('\n', " "));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
