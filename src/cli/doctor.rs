//! `daylily doctor`, and the one repair of the system that it can make.

use std::{
    io::{self, IsTerminal},
    path::Path,
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use daylily_daemon::api::{Check, Remedy, request};

use super::{
    Session,
    screen::{self, BOLD, PLAIN},
    service,
};

/// The profile is saved only once the kernel has taken it, so that a bad one cannot break AppArmor's next start.
const INSTALL: &str = r#"printf %s "$1" | apparmor_parser --replace && printf %s "$1" > "$2""#;

pub fn run(session: &mut Session, fixes: bool, is_sure: bool) -> Result<bool> {
    let mut checks = examine(session)?;
    if fixes && !needs_profile(&checks) {
        screen::complain(
            "there is nothing that --fix can mend: it only installs an AppArmor profile where one is needed",
        );
    } else if fixes {
        // The home is not held while the user thinks.
        session.client.let_go();
        if !install_profile(session, is_sure)? {
            return Ok(false);
        }
        if session.client.call(request::Status)?.running {
            return session
                .present(&checks, |screen, _| screen.line("The profile is loaded. Restart the daemon to use it."))
                .map(|()| true);
        }
        checks = examine(session)?;
        ensure!(!needs_profile(&checks), "the profile is loaded, but user namespaces are still denied");
    }
    session.judge(&checks)
}

fn examine(session: &mut Session) -> Result<Vec<Check>> {
    let checks = session.client.call(request::Doctor)?;
    Ok([checks, service::checks(session)].concat())
}

fn needs_profile(checks: &[Check]) -> bool {
    checks.iter().any(|check| check.remedy == Some(Remedy::AppArmorProfile))
}

/// Returns whether the user agreed.
fn install_profile(session: &Session, is_sure: bool) -> Result<bool> {
    let program = std::env::current_exe().context("could not find this program's own path")?;
    // Each user may have a binary of their own.
    let name = format!("daylily-{}", rustix::process::getuid().as_raw());
    let (profile, file) = (profile(&name, &program)?, format!("/etc/apparmor.d/{name}"));
    let mut plan = session.screen();
    plan.line("AppArmor denies user namespaces here. This profile allows them to Daylily:");
    plan.gap();
    profile.lines().for_each(|line| plan.styled(PLAIN, 4, line));
    plan.gap();
    plan.line("Any program that is put at that path, or that it starts, gets the same right.");
    plan.line(format!("One command, run as root, loads the profile and saves it as {file}:"));
    plan.gap();
    plan.styled(BOLD, 4, format!("sudo sh -c '{INSTALL}' sh PROFILE {file}"));
    plan.gap();
    plan.line(format!("To take it back: sudo apparmor_parser --remove {file} && sudo rm {file}"));
    plan.print_to_stderr()?;
    if !is_sure && (session.json || !io::stdin().is_terminal()) {
        bail!("nothing was changed; add --yes to run it");
    }
    if !is_sure && !screen::confirms("Run it")? {
        return Ok(false);
    }
    let mut sudo = Command::new("sudo");
    let status = sudo.args(["sh", "-c", INSTALL, "sh", &profile, &file]).stdout(io::stderr()).status();
    ensure!(status.context("could not start sudo")?.success(), "the profile was not installed");
    Ok(true)
}

fn profile(name: &str, program: &Path) -> Result<String> {
    // AppArmor would read these as a pattern, a variable or the end of the path, and allow other programs too.
    let is_plain = |path: &&str| !path.contains(|c: char| c.is_control() || "\"\\*?[]{}^@,#".contains(c));
    let Some(path) = program.to_str().filter(is_plain) else {
        bail!("AppArmor cannot name {} safely; move it to a path without special characters", program.display());
    };
    Ok(format!("abi <abi/4.0>,\nprofile {name} \"{path}\" flags=(unconfined) {{\n  userns,\n}}\n"))
}
