//! One procedure as a job for cron, with what it loses on the way.

use std::{collections::BTreeMap, fs::File, path::Path};

use daylily_core::{
    config::{Config, SecretSource},
    crontab::{self, Cron, Layout},
    files::BlobId,
    procedure::{Manifest, Procedure, ProcedureName, Switch, service_variable},
    words::list,
};
use daylily_daemon::Home;
use serde::Serialize;

use super::cron::{self, word};

#[derive(Serialize)]
pub struct Entry {
    pub name: ProcedureName,
    /// `None` if cron cannot run it.
    pub line: Option<String>,
    /// Otherwise the line is printed as a comment.
    pub active: bool,
    pub timezone: Option<String>,
    /// What an adopted job's crontab set above its line.
    pub variables: BTreeMap<String, String>,
    pub notes: Vec<String>,
}

pub struct Exporter<'a> {
    pub home: &'a Home,
    pub config: &'a Config,
    pub search_path: String,
    /// The user's crontab as it is now.
    pub crontab: String,
}

impl Exporter<'_> {
    /// `None` for a procedure that is only ever run by hand.
    pub fn entry(&self, procedure: &Procedure) -> Option<Entry> {
        let (name, manifest) = (&procedure.name, procedure.manifest());
        let notes = other_triggers(manifest);
        let mut entry =
            Entry { name: name.clone(), line: None, active: false, timezone: None, variables: BTreeMap::new(), notes };
        let Some(schedule) = &manifest.on.cron else { return (!entry.notes.is_empty()).then_some(entry) };
        if manifest.is_skill() {
            entry.notes.push(format!("A model follows its SKILL.md at `{schedule}`, which cron cannot do."));
            return Some(entry);
        }
        entry.active = true;
        let mut zone = manifest.on.timezone.as_ref();
        if let Some(line) = manifest.crontab.as_ref().filter(|line| is_as_adopted(manifest, line)) {
            (entry.line, entry.variables) = (Some(line.clone()), manifest.env.clone());
        } else {
            zone = zone.or(self.config.timezone.as_ref());
            let when = cron::schedule(&schedule.to_string()).unwrap_or_else(|| {
                entry.withhold(format!("cron cannot read the schedule `{schedule}`; write another, and remove the #."));
                schedule.to_string()
            });
            let command = self.command(procedure, zone.and_then(|zone| zone.0.iana_name()));
            if command.len() > cron::LONGEST_COMMAND {
                entry.notes.push("Some crons refuse so long a line; shorten its PATH, or move it to a script.".into());
            }
            entry.line = Some(format!("{when} {command}"));
            entry.notes.extend(manifest.crontab.iter().map(|line| format!("It has changed since it was: {line}")));
            entry.notes.extend(self.edits(procedure));
        }
        entry.timezone = zone.and_then(|zone| zone.0.iana_name()).map(str::to_owned);
        entry.notes.extend(self.losses(manifest));
        if procedure.switch != Switch::On {
            entry.withhold("It is disabled.".into());
        }
        if manifest.crontab.as_ref().is_some_and(|line| crontab::still_runs(&self.crontab, line, name)) {
            entry.withhold("Its line is in your crontab already.".into());
        }
        Some(entry)
    }

    fn command(&self, procedure: &Procedure, zone: Option<&str>) -> String {
        let (manifest, user) = (procedure.manifest(), &self.home.user);
        let path_word = |path: &Path| word(&path.to_string_lossy());
        // Scripts may write to these without asking whether they are set.
        let usual = [("DAYLILY_NOTICE", "/dev/null"), ("DAYLILY_CHECKPOINT", "/dev/null")].into_iter();
        let usual = usual.chain(manifest.sandbox.then_some(("TMPDIR", "/tmp"))).chain(zone.map(|zone| ("TZ", zone)));
        let mut variables: BTreeMap<_, _> = usual.map(|(name, value)| (name.to_owned(), word(value))).collect();
        let folder = path_word(&self.home.procedure(&procedure.name));
        variables
            .extend(manifest.run.contains("DAYLILY_FOLDER").then(|| ("DAYLILY_FOLDER".to_owned(), folder.clone())));
        variables.extend(manifest.env.iter().map(|(name, value)| (name.clone(), word(value))));
        let inherited = manifest.env.get("PATH").unwrap_or(&self.search_path).clone();
        let folders = manifest.path.iter().map(|folder| folder.resolve(user).display().to_string()).chain([inherited]);
        variables.insert("PATH".to_owned(), word(&folders.collect::<Vec<_>>().join(":")));
        variables.extend(manifest.grants.services.iter().filter_map(|name| {
            let address = manifest.address_of(&self.config.services.get(name)?.url);
            Some((service_variable(name), word(&address.to_string())))
        }));
        variables.extend(manifest.secrets.iter().map(|(name, source)| {
            let fetch = match source {
                SecretSource::Env(variable) => format!("printenv {}", word(variable)),
                SecretSource::File(path) => format!("head -n 1 {}", path_word(&path.resolve(user))),
                SecretSource::Command(command) => format!("cd && /bin/sh -c {} | head -n 1", word(command)),
            };
            (name.clone(), format!("\"$({fetch})\""))
        }));
        // The shell's own `export` keeps secrets out of the process list, and a secret's command needs the PATH first.
        let (secrets, plain): (Vec<_>, Vec<_>) =
            variables.iter().partition(|(name, _)| manifest.secrets.contains_key(*name));
        let exports = [plain, secrets].into_iter().filter(|group| !group.is_empty()).map(|group| {
            let group: Vec<_> = group.iter().map(|(name, value)| format!("{}={value}", word(name))).collect();
            format!("export {} && ", group.join(" "))
        });
        let run = word(manifest.run.trim());
        cron::escaped(&format!("cd {folder} && {}/bin/sh -c {run}", exports.collect::<String>()))
    }

    /// cron runs what is in the folder, approved or not.
    fn edits(&self, procedure: &Procedure) -> Option<String> {
        let (name, folder) = (&procedure.name, self.home.procedure(&procedure.name));
        let edited =
            procedure.live.bundle.files().iter().filter(|(path, live)| {
                File::open(folder.join(path)).and_then(BlobId::of_stream).ok() != Some(live.blob)
            });
        let edited = list(edited.map(|(path, _)| path));
        (!edited.is_empty()).then(|| {
            format!("Its folder differs from the live version in {edited}; `daylily checkout {name}` restores that.")
        })
    }

    fn losses(&self, manifest: &Manifest) -> Vec<String> {
        let services = manifest.grants.services.iter().map(|name| match self.config.services.get(name) {
            Some(service) if service.header.is_some() => {
                format!("It calls the service {name} directly, without the header and secret that Daylily added.")
            }
            Some(_) => format!("It calls the service {name} directly."),
            None => format!("The service {name} is not in config.toml, so it gets no address for it."),
        });
        let variables = manifest.secrets.values().cloned().filter_map(SecretSource::variable);
        let variables = variables.map(|name| format!("It needs the secret {name} in cron's environment."));
        let requires = &manifest.requires;
        let waits = !(requires.mounts.is_empty() && requires.services.is_empty() && requires.commands.is_empty());
        let others = [
            manifest.check.as_ref().map(|check| format!("Its check is not run: {check}")),
            waits.then(|| "It does not wait for what it requires.".to_owned()),
            (manifest.retries > 0).then(|| "A failed run is not tried again.".to_owned()),
        ];
        services.chain(variables).chain(others.into_iter().flatten()).collect()
    }
}

impl Entry {
    fn withhold(&mut self, why: String) {
        self.active = false;
        self.notes.push(why);
    }
}

fn other_triggers(manifest: &Manifest) -> Vec<String> {
    let on = &manifest.on;
    let triggers = [
        on.file.as_ref().map(|pattern| format!("when a file matches {}", pattern.as_str())),
        on.signal.as_ref().map(|kind| format!("on the signal {kind}")),
        on.after.as_ref().map(|name| format!("after {name}")),
    ];
    triggers.into_iter().flatten().map(|trigger| format!("cron cannot run it {trigger}.")).collect()
}

/// Whether the line that it was adopted from still says all that it does.
fn is_as_adopted(manifest: &Manifest, line: &str) -> bool {
    let variables: String = manifest.env.iter().map(|(name, value)| cron::assignment(name, value) + "\n").collect();
    let has_more = !(manifest.path.is_empty() && manifest.secrets.is_empty() && manifest.grants.services.is_empty());
    [Cron::Debian, Cron::Cronie].into_iter().any(|cron| {
        let jobs = crontab::parse(&format!("{variables}{line}"), cron, Layout::User).unwrap_or_default().jobs;
        matches!(&jobs[..], [job] if !has_more
            && job.as_command() == manifest.run
            && job.schedule == manifest.on.cron
            && job.environment == manifest.env)
    })
}
