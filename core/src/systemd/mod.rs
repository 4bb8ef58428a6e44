//! Reading a user's systemd timer and its service as one job.

mod calendar;
#[cfg(test)]
mod tests;
mod unit;

use std::collections::BTreeMap;

pub use self::unit::{Specifiers, Unit};
use self::{
    calendar::{Times, time_span},
    unit::{assignments, words},
};
use crate::{crontab::quote, procedure::Schedule, shell::is_variable_name, units::Period};

/// These change whether or how a service runs, in ways that a procedure cannot say.
const UNSUPPORTED: [&str; 14] = [
    "CacheDirectory",
    "ConfigurationDirectory",
    "LogsDirectory",
    "RuntimeDirectory",
    "StateDirectory",
    "SuccessExitStatus",
    "Condition",
    "Assert",
    "ExecStop",
    "LoadCredential",
    "SetCredential",
    "Root",
    "Bind",
    "StandardInput",
];
/// These start other units.
const DEPENDENCIES: [&str; 4] = ["Requires", "Wants", "OnFailure", "OnSuccess"];

#[derive(Debug, PartialEq)]
pub struct TimerJob {
    pub description: Option<String>,
    pub schedule: Schedule,
    pub timezone: Option<String>,
    pub delay: Option<Period>,
    pub is_persistent: bool,
    pub timeout: Option<Period>,
    pub environment: BTreeMap<String, String>,
    /// For `/bin/sh`, from the home.
    pub command: String,
    /// Where the job differs from its units.
    pub remarks: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TimerError {
    #[error("its times, `{0}`, cannot be said in one crontab schedule")]
    Times(String),
    #[error("it has no OnCalendar, and does not repeat")]
    NoTimes,
    #[error("its service has no ExecStart")]
    NoCommand,
    #[error("its service has {0}, which a procedure cannot do the same way")]
    Unsupported(String),
    #[error("its EnvironmentFile {0} cannot be read")]
    EnvironmentFile(String),
}

impl TimerJob {
    /// `read` gives the text of an environment file.
    pub fn of(timer: &Unit, service: &Unit, read: impl Fn(&str) -> Option<String>) -> Result<Self, TimerError> {
        if let Some(key) = service.keys().find(|key| UNSUPPORTED.iter().any(|start| key.starts_with(start))) {
            return Err(TimerError::Unsupported(key.to_owned()));
        }
        let mut remarks = Vec::new();
        let times = times_of(timer, &mut remarks)?;
        for (key, units) in DEPENDENCIES.iter().flat_map(|key| service.all(key).into_iter().map(move |it| (key, it))) {
            remarks
                .extend((!units.ends_with(".target")).then(|| format!("{key}={units} has no effect on the procedure")));
        }
        let environment = environment_of(service, read)?;
        let span = |unit: &Unit, key| unit.last(key).and_then(time_span).filter(|span| !span.is_zero()).map(Period);
        Ok(Self {
            description: service.last("Description").map(str::to_owned),
            schedule: times.to_crontab().parse().map_err(|_| TimerError::Times(timer.all("OnCalendar").join("; ")))?,
            timezone: times.zone,
            delay: span(timer, "RandomizedDelaySec"),
            is_persistent: timer
                .last("Persistent")
                .is_some_and(|it| ["1", "yes", "true", "on"].contains(&&*it.to_lowercase())),
            timeout: span(service, "TimeoutStartSec").or(span(service, "TimeoutSec")),
            command: command_of(service)?,
            environment,
            remarks,
        })
    }
}

fn times_of(timer: &Unit, remarks: &mut Vec<String>) -> Result<Times, TimerError> {
    let events = timer.all("OnCalendar");
    if let Some((first, others)) = events.split_first() {
        let merged = others.iter().fold(Times::read(first), |times, event| times?.merged(&Times::read(event)?));
        return merged.ok_or_else(|| TimerError::Times(events.join("; ")));
    }
    let span = timer.last("OnUnitActiveSec").or(timer.last("OnUnitInactiveSec")).ok_or(TimerError::NoTimes)?;
    remarks.push(format!("it runs every {span} by the clock, and not counted from its last run"));
    time_span(span).and_then(Times::every).ok_or_else(|| TimerError::Times(format!("every {span}")))
}

fn environment_of(
    service: &Unit,
    read: impl Fn(&str) -> Option<String>,
) -> Result<BTreeMap<String, String>, TimerError> {
    let given = service.all("Environment").into_iter().flat_map(words);
    let mut variables: BTreeMap<_, _> = given
        .filter_map(|word| word.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())))
        .collect();
    for file in service.all("EnvironmentFile") {
        let optional = file.strip_prefix('-');
        let text = read(optional.unwrap_or(file)).or(optional.map(|_| String::new()));
        for (name, value) in assignments(&text.ok_or_else(|| TimerError::EnvironmentFile(file.to_owned()))?) {
            variables.insert(name, if value.starts_with(['"', '\'']) { words(&value).concat() } else { value });
        }
    }
    variables.retain(|name, _| is_variable_name(name));
    Ok(variables)
}

fn command_of(service: &Unit) -> Result<String, TimerError> {
    if service.all("ExecStart").is_empty() {
        return Err(TimerError::NoCommand);
    }
    let lines = ["ExecStartPre", "ExecStart", "ExecStartPost"].into_iter().flat_map(|key| service.all(key));
    let mut steps = lines.map(step).collect::<Result<Vec<_>, _>>()?;
    let file = |key| match service.last(key)?.split_once(':')? {
        ("append", path) => Some(format!(">> {}", quote(path))),
        ("file" | "truncate", path) => Some(format!("> {}", quote(path))),
        _ => None,
    };
    // Errors follow the output unless they have a place of their own.
    let errors = match (file("StandardOutput"), file("StandardError"), service.last("StandardError")) {
        (output, Some(errors), _) if output.as_ref() != Some(&errors) => Some(format!("2{errors}")),
        (Some(_), Some(_), _) | (Some(_), _, None | Some("inherit")) => Some("2>&1".to_owned()),
        _ => None,
    };
    let redirections: Vec<_> = file("StandardOutput").into_iter().chain(errors).collect();
    if !redirections.is_empty() {
        steps = vec![format!("{{ {}; }} {}", steps.join(" && "), redirections.join(" "))];
    }
    let folder = service.last("WorkingDirectory").map(|folder| folder.trim_start_matches('-')).filter(|it| *it != "~");
    let enter = folder.map_or("cd".to_owned(), |folder| format!("cd {}", quote(folder)));
    let conditions =
        service.all("ExecCondition").into_iter().map(|line| Ok(format!("{{ {} || exit 0; }}", step(line)?)));
    let mask = service.last("UMask").map(|mask| format!("umask {}", quote(mask)));
    Ok([vec![enter], mask.into_iter().collect(), conditions.collect::<Result<_, _>>()?, steps].concat().join(" && "))
}

/// One `Exec…` line as a shell command.
fn step(line: &str) -> Result<String, TimerError> {
    let command = line.trim_start_matches(['-', '+', '!', ':', '@', '|']);
    let marks = &line[..line.len() - command.len()];
    if marks.contains(['@', '|']) || command.contains(" ; ") {
        return Err(TimerError::Unsupported(format!("the command line `{line}`")));
    }
    let word = |word: &String| if marks.contains(':') { quote(word) } else { with_variables(word) };
    let command = words(command).iter().map(word).collect::<Vec<_>>().join(" ");
    Ok(if marks.contains('-') { format!("{{ {command} || true; }}") } else { command })
}

/// systemd splits a word that is just `$NAME`, fills in `${NAME}` anywhere, and leaves the rest to the program.
fn with_variables(word: &str) -> String {
    if word.strip_prefix('$').is_some_and(is_variable_name) {
        return word.to_owned();
    }
    let (mut quoted, mut plain, mut rest) = (String::new(), String::new(), word);
    while let Some((before, after)) = rest.split_once('$') {
        plain += before;
        match after.strip_prefix('{').and_then(|it| it.split_once('}')).filter(|(name, _)| is_variable_name(name)) {
            Some((name, after)) => {
                quoted.extend((!plain.is_empty()).then(|| quote(&std::mem::take(&mut plain))));
                (quoted, rest) = (format!("{quoted}\"${{{name}}}\""), after);
            }
            None => (plain, rest) = (plain + "$", after.strip_prefix('$').unwrap_or(after)),
        }
    }
    plain += rest;
    if plain.is_empty() && !quoted.is_empty() { quoted } else { quoted + &quote(&plain) }
}
