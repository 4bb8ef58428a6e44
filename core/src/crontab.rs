//! Reading a user's crontab.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::{
    procedure::{ProcedureName, Schedule, ScheduleError},
    units::Size,
};

const MAX_SIZE: Size = Size::mebibytes(1);
const MAX_JOBS: usize = 2_000;
/// Each job holds a copy of those above it.
const MAX_VARIABLES: usize = 200;

#[derive(Debug)]
pub struct CronJob {
    pub name: ProcedureName,
    pub line: String,
    /// As written: five fields, or a word like `@daily`.
    pub when: String,
    /// `None` for `@reboot`.
    pub schedule: Option<Schedule>,
    /// As written, up to the first `%` that has no backslash.
    written_command: String,
    /// The rest of the line, from that `%` on.
    written_input: String,
    /// The variables that lines above it set.
    pub environment: BTreeMap<String, String>,
}

#[derive(Debug, thiserror::Error)]
pub enum CrontabError {
    #[error("line {0}: {1}")]
    Schedule(usize, ScheduleError),
    #[error("line {0}: this is neither NAME=value nor a schedule followed by a command")]
    Incomplete(usize),
    #[error("line {0}: this passes the limit of {MAX_JOBS} jobs and {MAX_VARIABLES} variables")]
    TooMany(usize),
    #[error("as a whole, is larger than the limit of {MAX_SIZE}")]
    TooLarge,
}

/// A job that runs elsewhere, and when it is meant to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KnownJob {
    pub name: ProcedureName,
    pub schedule: String,
    pub timezone: Option<String>,
}

pub fn parse(text: &str) -> Result<Vec<CronJob>, CrontabError> {
    if text.len() as u64 > MAX_SIZE.0 {
        return Err(CrontabError::TooLarge);
    }
    let (mut jobs, mut environment, mut names) = (Vec::new(), BTreeMap::new(), Names::default());
    for (number, line) in (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| is_active(line)) {
        if let Some((name, value)) = variable(line) {
            environment.insert(name.to_owned(), value.to_owned());
            if environment.len() > MAX_VARIABLES {
                return Err(CrontabError::TooMany(number));
            }
            continue;
        }
        if jobs.len() == MAX_JOBS {
            return Err(CrontabError::TooMany(number));
        }
        let (when, rest) = split_schedule(line).ok_or(CrontabError::Incomplete(number))?;
        let schedule = (when != "@reboot")
            .then(|| when.parse())
            .transpose()
            .map_err(|error| CrontabError::Schedule(number, error))?;
        let percent = rest.match_indices('%').map(|(place, _)| place).find(|place| !rest[..*place].ends_with('\\'));
        let (command, input) = rest.split_at(percent.unwrap_or(rest.len()));
        jobs.push(CronJob {
            name: names.give(command).ok_or(CrontabError::Incomplete(number))?,
            line: line.to_owned(),
            when,
            schedule,
            written_command: command.to_owned(),
            written_input: input.to_owned(),
            environment: environment.clone(),
        });
    }
    Ok(jobs)
}

/// Whether cron would still run the job from `line`: as it was, at another time, or wrapped under `name`.
pub fn still_runs(crontab: &str, line: &str, name: &ProcedureName) -> bool {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let command = words(split_schedule(line).map_or(line, |(_, command)| command));
    let mut active = crontab.lines().map(words).filter(|line| is_active(line));
    active.any(|line| line.contains(&command) || line.contains(&format!("exec --name {name} ")))
}

impl CronJob {
    /// The line that has cron run the job through `daylily exec`.
    pub fn wrapped(&self, program: &str) -> String {
        if self.is_wrapped() {
            return self.line.clone();
        }
        let Self { when, name, written_command, written_input, .. } = self;
        format!(
            "{when} {} exec --name {name} -- {} -c {}{written_input}",
            quote(program),
            quote(self.shell()),
            single_quoted(written_command)
        )
    }

    pub fn is_wrapped(&self) -> bool {
        wrapped_name(&self.written_command).is_some()
    }

    /// A command for `/bin/sh` that does what cron does with the line.
    pub fn as_command(&self) -> String {
        let command =
            format!("{} -c {}", quote(self.shell()), quote(self.written_command.replace("\\%", "%").trim_end()));
        match self.written_input.strip_prefix('%') {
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

fn is_active(line: &str) -> bool {
    !line.is_empty() && !line.starts_with('#')
}

fn variable(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let (name, value) = (name.trim(), value.trim());
    let unquoted = ['"', '\''].into_iter().find_map(|mark| value.strip_prefix(mark)?.strip_suffix(mark));
    name.chars()
        .all(|character| character.is_ascii_alphanumeric() || character == '_')
        .then_some((name, unquoted.unwrap_or(value)))
}

fn split_schedule(line: &str) -> Option<(String, &str)> {
    let (mut fields, mut rest) = (Vec::new(), line);
    for _ in 0..if line.starts_with('@') { 1 } else { 5 } {
        let (field, after) = rest.split_once(char::is_whitespace)?;
        fields.push(field);
        rest = after.trim_start();
    }
    Some((fields.join(" "), rest))
}

fn wrapped_name(command: &str) -> Option<ProcedureName> {
    command.split_once(" exec --name ")?.1.split_whitespace().next()?.parse().ok()
}

/// The names of the jobs so far.
#[derive(Default)]
struct Names {
    taken: HashSet<ProcedureName>,
    /// The number that each stem had last, so that many jobs of one program do not each count up from the start.
    numbers: BTreeMap<String, u32>,
}

impl Names {
    /// The name that the command is wrapped under, or else one that is unlike those before it.
    fn give(&mut self, command: &str) -> Option<ProcedureName> {
        if let Some(name) = wrapped_name(command) {
            self.taken.insert(name.clone());
            return Some(name);
        }
        let stem = stem_of(command);
        let number = self.numbers.entry(stem.clone()).or_default();
        loop {
            *number += 1;
            let name: ProcedureName =
                if *number == 1 { stem.clone() } else { format!("{stem}-{number}") }.parse().ok()?;
            if self.taken.insert(name.clone()) {
                return Some(name);
            }
        }
    }
}

/// The program or script that does the work.
fn stem_of(command: &str) -> String {
    const WRAPPERS: &[&str] = &[
        "sh", "bash", "env", "nice", "ionice", "timeout", "flock", "chronic", "python", "python3", "node", "perl",
        "ruby",
    ];
    let working = command
        .split(['&', ';'])
        .map(str::trim)
        .find(|part| !part.is_empty() && !part.starts_with("cd ") && !part.starts_with(". "));
    let words = working.unwrap_or(command).split_whitespace().filter(|word| {
        !word.starts_with('-')
            && !word.contains('=')
            && !word.ends_with(".lock")
            && !["/tmp/", "/run/", "/var/lock/"].iter().any(|locks| word.starts_with(locks))
    });
    let mut stems = words.filter_map(|word| word.trim_matches(['"', '\'']).rsplit('/').next()?.split('.').next());
    let stem = stems.find(|stem| {
        !WRAPPERS.contains(stem) && stem.starts_with(char::is_alphabetic) && stem.parse::<ProcedureName>().is_ok()
    });
    stem.unwrap_or("job").chars().take(56).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_are_named_after_what_does_the_work() {
        let text = "@daily cd /srv && nice -n 5 python3 ./backup.py\n@hourly flock /tmp/a.lock ~/bin/backup.sh >log\n";
        let names: Vec<_> = parse(text).unwrap().into_iter().map(|job| job.name.to_string()).collect();
        assert_eq!(names, ["backup", "backup-2"]);
    }

    #[test]
    fn a_name_that_a_wrapped_job_has_is_passed_over() {
        let text = "@daily sync\n@daily daylily exec --name sync-2 -- sync\n@daily sync\n";
        let names: Vec<_> = parse(text).unwrap().into_iter().map(|job| job.name.to_string()).collect();
        assert_eq!(names, ["sync", "sync-2", "sync-3"]);
    }

    #[test]
    fn a_wrapped_line_still_counts_as_running_the_job() {
        let job = parse(r"0 4 * * * mail -s 'day \%d' me%hello").unwrap().remove(0);
        let wrapped = job.wrapped("/bin/daylily");
        assert_eq!(
            wrapped,
            r"0 4 * * * /bin/daylily exec --name mail -- /bin/sh -c 'mail -s '\''day \%d'\'' me'%hello"
        );
        assert!(still_runs(&wrapped, &job.line, &job.name));
        assert!(!still_runs(&format!("# {}", job.line), &job.line, &job.name));
        assert_eq!(parse(&wrapped).unwrap()[0].wrapped("/bin/daylily"), wrapped);
    }
}
