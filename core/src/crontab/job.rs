//! One job of a crontab, and the ways to run it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Cron, names::wrapped_name};
use crate::{
    procedure::{ProcedureName, Schedule},
    units::Period,
};

#[derive(Debug, PartialEq)]
pub struct CronJob {
    pub name: ProcedureName,
    pub line: String,
    /// As written: five fields, or a word like `@daily`.
    pub when: String,
    /// `None` for `@reboot`.
    pub schedule: Option<Schedule>,
    /// How much later than scheduled cron may start it.
    pub delay: Option<Period>,
    /// `None` for the system's.
    pub timezone: Option<String>,
    /// Only a system crontab names one.
    pub user: Option<String>,
    /// The variables that lines above it set.
    pub environment: BTreeMap<String, String>,
    /// What stands before the command: the schedule, the user and cronie's options.
    pub(super) lead: String,
    pub(super) command: Command,
}

/// A job that runs elsewhere, and when it is meant to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KnownJob {
    pub name: ProcedureName,
    pub schedule: String,
    pub timezone: Option<String>,
    /// How much later than scheduled cron may start it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delay: Option<Period>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Command {
    /// Up to the first `%` that is not escaped.
    pub written: String,
    /// The same, as cron hands it to the shell.
    unescaped: String,
    /// The rest of the line, from that `%` on.
    input: String,
}

impl Command {
    pub fn read(text: &str, cron: Cron) -> Self {
        let (mut unescaped, mut end, mut characters) = (String::new(), text.len(), text.char_indices());
        while let Some((place, character)) = characters.next() {
            match character {
                '%' => {
                    end = place;
                    break;
                }
                '\\' => match characters.next().map(|(_, escaped)| escaped) {
                    Some('%') => unescaped.push('%'),
                    Some('\\') if cron == Cron::Debian => unescaped.push('\\'),
                    other => unescaped.extend(['\\'].into_iter().chain(other)),
                },
                _ => unescaped.push(character),
            }
        }
        let (written, input) = text.split_at(end);
        Self { written: written.to_owned(), unescaped, input: input.to_owned() }
    }
}

impl CronJob {
    /// The line that has cron run the job through `daylily exec`.
    pub fn wrapped(&self, program: &str) -> String {
        if self.is_wrapped() {
            return self.line.clone();
        }
        let Self { lead, name, command: Command { written, input, .. }, .. } = self;
        let (program, shell) = (quote(program), quote(self.shell()));
        format!("{lead} {program} exec --name {name} -- {shell} -c {}{input}", single_quoted(written))
    }

    pub fn is_wrapped(&self) -> bool {
        wrapped_name(&self.command.written).is_some()
    }

    /// What cron hands to the shell.
    pub fn command(&self) -> &str {
        self.command.unescaped.trim_end()
    }

    /// A command for `/bin/sh` that does what cron does with the line.
    pub fn as_command(&self) -> String {
        self.running(self.command())
    }

    /// The same, with another command in the line.
    pub fn running(&self, command: &str) -> String {
        let command = format!("{} -c {}", quote(self.shell()), quote(command));
        match self.command.input.strip_prefix('%') {
            None => format!("cd && {command}"),
            Some(input) => {
                let input = input.split("\\%").map(|part| part.replace('%', "\n")).collect::<Vec<_>>().join("%");
                format!("cd && printf '%s\\n' {} | {command}", quote(input.strip_suffix('\n').unwrap_or(&input)))
            }
        }
    }

    fn shell(&self) -> &str {
        self.environment.get("SHELL").map_or("/bin/sh", String::as_str)
    }
}

/// One word for a shell, whatever is in it.
pub fn quote(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word.chars().all(|character| character.is_alphanumeric() || "/._-+=:,@".contains(character));
    if is_plain { word.to_owned() } else { single_quoted(word) }
}

/// Unlike other ways of quoting, this leaves backslashes for cron to read.
fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
