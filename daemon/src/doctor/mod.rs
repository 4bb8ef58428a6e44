//! What is enforced here, what is wrong with the set-up, and how to mend it.
//!
//! A problem is something that was asked for and does not work. What is merely not set up is at most a gap.

mod connections;
mod notices;
mod sandbox;
mod state;
mod watches;

use daylily_core::{cancel::CancelToken, procedure::Procedure};
use daylily_executors::{Host, requires};

use crate::{
    Home,
    api::{Audit, Check, Severity},
};

/// What only the engine can tell.
pub(crate) struct Installation {
    pub home: Home,
    pub is_daemon: bool,
    pub procedures: Vec<Procedure>,
    /// Each names its own fix.
    pub problems: Vec<String>,
    /// Why notices or the ping do not arrive.
    pub undelivered: Vec<String>,
    pub given_up: usize,
    pub damage: Option<String>,
    pub audit: Result<Audit, String>,
}

pub(crate) fn examine(installation: &Installation, host: &Host, cancel: &CancelToken) -> Vec<Check> {
    let mut checks = sandbox::examine(host);
    checks.extend(watches::examine(installation, host));
    checks.extend(state::examine(installation, host));
    checks.extend(connections::examine(&installation.procedures, host, cancel));
    checks.extend(notices::examine(installation, host, cancel));
    checks.extend(installation.procedures.iter().flat_map(|procedure| needs_of(procedure, host)));
    checks.extend(installation.problems.iter().map(|problem| Check::problem("set-up", problem)));
    checks
}

fn needs_of(procedure: &Procedure, host: &Host) -> Vec<Check> {
    let (name, grants) = (&procedure.name, &procedure.manifest().grants);
    let unknown = grants.services.iter().filter(|service| !host.config.services.contains_key(*service));
    let unknown = unknown.map(|service| {
        Check::problem("procedure", format!("{name} is granted the service {service}, which is not configured"))
            .fixed_by(format!("Add [services.{service}] with its url to config.toml."))
    });
    let missing = grants.read.iter().filter(|path| !path.resolve(&host.home).exists()).map(|path| {
        Check::gap("procedure", format!("{name} is granted {path}, which does not exist"))
            .fixed_by("Create it, or correct [grants] in its procedure.toml.")
    });
    let unmet = requires::unmet(host, &procedure.live.bundle).map(|unmet| {
        Check::gap("procedure", format!("{name} would wait: {unmet}"))
            .fixed_by("Provide it, or correct [requires] in its procedure.toml.")
    });
    unknown.chain(missing).chain(unmet).collect()
}

impl Check {
    pub fn ok(topic: &str, finding: impl Into<String>) -> Self {
        Self { severity: Severity::Ok, topic: topic.to_owned(), finding: finding.into(), fix: None, remedy: None }
    }

    pub fn gap(topic: &str, finding: impl Into<String>) -> Self {
        Self { severity: Severity::Gap, ..Self::ok(topic, finding) }
    }

    pub fn problem(topic: &str, finding: impl Into<String>) -> Self {
        Self { severity: Severity::Problem, ..Self::ok(topic, finding) }
    }

    pub fn fixed_by(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}
