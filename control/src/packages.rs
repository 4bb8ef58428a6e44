//! Task packages.

use std::path::Path;

use daylily_core::{
    alert_proposal::AlertGoal,
    delegated::{DelegatedTask, Draft, Purpose},
    incident::Incident,
    procedure::{Grants, Limits, Manifest, Procedure, Writes},
    task::{Contract, Package, Trigger},
    words::{count, excerpt},
};
use daylily_signal_schema::redact;

pub fn for_run(procedure: &Procedure, trigger: &Trigger, home: &Path) -> Package {
    let (manifest, requires) = (procedure.manifest(), &procedure.manifest().requires);
    let is_staged = manifest.sandbox && manifest.writes == Writes::Staged;
    let completion = [
        Some(if manifest.is_skill() {
            "a model follows SKILL.md, and its last tool calls succeed".to_owned()
        } else {
            format!("`{}` exits with status 0", manifest.run)
        }),
        manifest.check.as_ref().map(|check| format!("`{check}` exits with status 0")),
        is_staged.then(|| "its changes to files land".to_owned()),
    ];
    let mounts = requires.mounts.iter().map(|path| format!("a mount at {path}"));
    let services = requires.services.iter().map(|name| format!("the service {name}"));
    let commands = requires.commands.iter().map(|name| format!("the command {name}"));
    Package {
        objective: format!("Run {}: {}", procedure.name, trigger.describe(home)),
        completion: completion.into_iter().flatten().collect(),
        context: [manifest.description.clone()].into_iter().filter(|text| !text.is_empty()).collect(),
        contract: Contract {
            grants: manifest.grants.clone(),
            limits: manifest.limits(),
            dependencies: mounts.chain(services).chain(commands).collect(),
            fallback: match manifest.retries {
                0 => "Report the failure.".to_owned(),
                retries => format!(
                    "Try again up to {}, if nothing was sent; then report the failure.",
                    count(retries.into(), "time")
                ),
            },
        },
        recovery: match is_staged {
            true => "Nothing lands unless it succeeds, and `daylily undo` takes it back.".to_owned(),
            false => "It writes directly, so there is no undo. If it is interrupted, you are asked.".to_owned(),
        },
        review: format!("Version {} was approved as {}.", procedure.live.number, procedure.live.proposal),
    }
}

pub fn for_delegated(delegated: &DelegatedTask) -> Package {
    let mut all = daylily_core::config::TaskGrants::default();
    delegated.steps.iter().for_each(|step| all.extend(&step.declared.grants));
    let timeout = delegated.steps.iter().map(|step| step.declared.timeout).max().unwrap_or(Limits::DEFAULT.timeout);
    Package {
        objective: quoted(delegated.instructions.first().map_or("", String::as_str)),
        completion: vec!["each step's tools succeed, and it passes its check".to_owned(), "its changes to files land".to_owned()],
        context: delegated.instructions.iter().skip(1).map(|words| format!("follow-up: {}", quoted(words))).collect(),
        contract: Contract {
            grants: Grants { read: all.read, write: all.write, hosts: all.hosts, ..Grants::default() },
            limits: Limits { timeout, ..Limits::DEFAULT },
            dependencies: delegated.steps.iter().map(|step| step.declared.to_string()).collect(),
            fallback: "Each step has its own.".to_owned(),
        },
        recovery: "An interrupted step starts again, unless it may have sent something. `daylily undo` takes back what landed.".to_owned(),
        review: "New grants, deleting and sending wait for the user's approval.".to_owned(),
    }
}

pub fn for_draft(Draft { procedure, purpose, .. }: &Draft) -> Package {
    let (objective, context) = match purpose {
        Purpose::Repair(incident) => {
            (format!("Have a model repair {procedure}"), format!("{incident}, which no built-in repair mends"))
        }
        Purpose::RepairRun(task) => (format!("Have a model repair {procedure}"), format!("{task}, which failed")),
        Purpose::Request(words) | Purpose::Job(words) => (format!("Have a model write {procedure}"), quoted(words)),
        Purpose::Preference(words) => (format!("Make {procedure} follow a preference"), quoted(words)),
    };
    Package {
        objective,
        completion: vec!["a version that breaks no past run waits in review".to_owned()],
        context: vec![context],
        contract: Contract {
            grants: Grants::default(),
            limits: Limits::DEFAULT,
            dependencies: vec!["a model".to_owned(), format!("the recorded cases of {procedure}")],
            fallback: "Leave it to the user.".to_owned(),
        },
        recovery: "It works on a copy, so if it is interrupted it starts again.".to_owned(),
        review: "No version goes live until the user approves it.".to_owned(),
    }
}

pub fn for_alert_proposal(aim: &AlertGoal) -> Package {
    let subject = excerpt(aim.subject(), 80);
    Package {
        objective: match aim {
            AlertGoal::Quieten { .. } => {
                format!("Find a rule for the incidents about {subject} that you keep dismissing")
            }
            AlertGoal::Follow { .. } => format!("Propose following {subject}"),
            AlertGoal::Rebase { .. } | AlertGoal::Relearn { .. } => format!("Propose a new baseline for {subject}"),
        },
        completion: vec!["a change that has been replayed over the stored signals waits in review".to_owned()],
        context: Vec::new(),
        contract: Contract {
            grants: Grants::default(),
            limits: Limits::DEFAULT,
            dependencies: vec!["the stored signals and past incidents".to_owned()],
            fallback: "Change nothing.".to_owned(),
        },
        recovery: "It changes nothing, so if it is interrupted it starts again.".to_owned(),
        review: "Nothing changes until the user approves it.".to_owned(),
    }
}

/// `manifest` is the live one, if the incident is about a procedure.
pub fn for_incident(incident: &Incident, manifest: Option<&Manifest>) -> Package {
    let subject = excerpt(incident.subject(), 80);
    let mut context =
        vec![format!("{}: {} since {:.0}", incident.id, count(incident.count as usize, "signal"), incident.since)];
    context.extend(incident.evidence.iter().map(|signal| format!("{}: {}", signal.kind, excerpt(&signal.text, 200))));
    context.dedup();
    context.extend(incident.context.iter().cloned());
    let told = "the incident says what fails, since when, and what differs".to_owned();
    match manifest {
        Some(manifest) => Package {
            objective: format!("Find out why {subject} fails, and prepare a repair"),
            completion: vec!["a repair that replay bears out is proposed".to_owned(), format!("or {told}")],
            context,
            contract: Contract {
                grants: Grants {
                    services: Vec::new(),
                    hosts: Vec::new(),
                    sockets: Vec::new(),
                    ..manifest.grants.clone()
                },
                limits: manifest.limits(),
                dependencies: vec![format!("the recorded cases of {subject}")],
                fallback: "Leave the incident with its evidence for the user.".to_owned(),
            },
            recovery: "It works on copies and sends nothing, so if it is interrupted it starts again.".to_owned(),
            review: "No repair goes live until the user approves it.".to_owned(),
        },
        None => Package {
            objective: format!("Find out what is wrong with {subject}"),
            completion: vec![told],
            context,
            contract: Contract {
                grants: Grants::default(),
                limits: Limits::DEFAULT,
                dependencies: Vec::new(),
                fallback: "Leave the incident with its evidence for the user.".to_owned(),
            },
            recovery: "It changes nothing, so if it is interrupted it starts again.".to_owned(),
            review: "The findings wait in `daylily review`.".to_owned(),
        },
    }
}

/// The start of what the user said. Secrets go first, since half of one would not be found.
fn quoted(words: &str) -> String {
    excerpt(&redact(words), 200)
}

#[cfg(test)]
mod tests {
    use daylily_signal_schema::Fingerprint;

    use super::*;

    #[test]
    fn no_package_repeats_a_secret_that_the_user_typed() {
        let words = || "log in with password=S3CR3T".to_owned();
        let delegated =
            DelegatedTask { instructions: vec![words(), words()], ..DelegatedTask::new(Fingerprint::of([])) };
        let draft = |purpose| for_draft(&Draft { procedure: "tidy".parse().unwrap(), purpose, waits: 0 });
        for package in
            [for_delegated(&delegated), draft(Purpose::Request(words())), draft(Purpose::Preference(words()))]
        {
            assert!(package.context[0].contains("log in") && !format!("{package:?}").contains("S3CR3T"));
        }
    }
}
