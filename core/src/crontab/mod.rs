//! Reading a crontab as Debian's cron or cronie does. A line that cannot be used is named, and the others still count.

mod job;
mod names;
#[cfg(test)]
mod tests;
mod times;

use std::{collections::BTreeMap, fmt};

use jiff::tz::TimeZone;

use self::{job::Command, names::Names};
pub use self::{
    job::{CronJob, KnownJob, quote},
    times::NICKNAMES,
};
use crate::{
    procedure::{ProcedureName, ScheduleError},
    units::{Period, Size},
};

const MAX_SIZE: Size = Size::mebibytes(1);
const MAX_JOBS: usize = 2_000;
/// Each job holds a copy of those above it.
const MAX_VARIABLES: usize = 200;
/// In minutes. cronie ignores a longer one.
const MAX_RANDOM_DELAY: u64 = 24 * 60;
/// To any other cron these are plain variables.
const CRONIES_SETTINGS: [&str; 2] = ["CRON_TZ", "RANDOM_DELAY"];

/// Whose meaning counts where the two differ. A line that only one of them takes has that one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cron {
    Debian,
    Cronie,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    User,
    /// A user's name stands before each command.
    System,
}

#[derive(Debug, Default, PartialEq)]
pub struct Crontab {
    pub jobs: Vec<CronJob>,
    pub remarks: Vec<Remark>,
}

/// A line that was passed over, or that does not mean quite what it says.
#[derive(Debug, PartialEq)]
pub struct Remark {
    pub number: usize,
    line: String,
    pub outcome: Outcome,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    ReadAs(String),
    OnlyForCronie,
    PassedOver(Flaw),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    #[error("it is neither NAME=value nor a schedule followed by a command")]
    Incomplete,
    #[error("it has more than five fields before its command")]
    ExtraField,
    #[error("cron does not know `{0}`")]
    Nickname(String),
    #[error("the {0} `{1}` is not one that cron takes")]
    Invalid(&'static str, String),
    #[error("the {0} `{1}` has a step but no range, which cron refuses; write it like `*/15` or `5-59/15`")]
    LoneStep(&'static str, String),
    #[error("the {0} `{1}` runs backwards, which cron does not read as a range; split it in two")]
    Backwards(&'static str, String),
    #[error("the time zone `{0}` above it is unknown")]
    Zone(String),
    #[error("{}", .0.cause)]
    Schedule(#[from] ScheduleError),
}

#[derive(Debug, thiserror::Error)]
pub enum CrontabError {
    #[error("line {0}: this passes the limit of {MAX_JOBS} jobs and {MAX_VARIABLES} variables")]
    TooMany(usize),
    #[error("as a whole, is larger than the limit of {MAX_SIZE}")]
    TooLarge,
    #[error("as a whole, ends its lines with carriage returns, so to cron it is one line; use newlines")]
    CarriageReturns,
}

pub fn parse(text: &str, cron: Cron, layout: Layout) -> Result<Crontab, CrontabError> {
    if text.len() as u64 > MAX_SIZE.0 {
        return Err(CrontabError::TooLarge);
    }
    if text.trim_end().contains('\r') && !text.trim_end().contains('\n') {
        return Err(CrontabError::CarriageReturns);
    }
    let mut reader = Reader { cron, layout, environment: BTreeMap::new(), names: Names::default() };
    let mut crontab = Crontab::default();
    for (number, line) in active_lines(text) {
        let outcome = match variable(line) {
            Some((name, value)) => {
                reader.environment.insert(name.to_owned(), value.to_owned());
                (cron != Cron::Cronie && CRONIES_SETTINGS.contains(&name)).then_some(Outcome::OnlyForCronie)
            }
            None => match reader.job(line) {
                Ok(job) => {
                    let read_as = job.schedule.as_ref().map(ToString::to_string).filter(|text| *text != job.when);
                    crontab.jobs.push(job);
                    read_as.map(Outcome::ReadAs)
                }
                Err(flaw) => Some(Outcome::PassedOver(flaw)),
            },
        };
        crontab.remarks.extend(outcome.map(|outcome| Remark { number, line: line.to_owned(), outcome }));
        if crontab.jobs.len() > MAX_JOBS || reader.environment.len() > MAX_VARIABLES {
            return Err(CrontabError::TooMany(number));
        }
    }
    Ok(crontab)
}

/// Whether cron would still run the job from `line`: as it was, at another time, or wrapped under `name`.
pub fn still_runs(crontab: &str, line: &str, name: &ProcedureName) -> bool {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let command = words(split_schedule(line).map_or(line, |(_, command)| command));
    let mut active = active_lines(crontab).map(|(_, line)| words(line));
    active.any(|line| line.contains(&command) || line.contains(&format!("exec --name {name} ")))
}

impl Layout {
    /// For a file whose place does not say. `is_only_a_user` is for a word that names an account and no program.
    pub fn of(text: &str, is_only_a_user: impl Fn(&str) -> bool) -> Self {
        let jobs = active_lines(text).filter(|(_, line)| variable(line).is_none());
        let users = jobs.filter_map(|(_, line)| split_schedule(line)).take(MAX_JOBS).map(|(_, rest)| {
            let (user, rest) = split_word(rest)?;
            let command = rest.strip_prefix("-n ").unwrap_or(rest);
            (!command.starts_with(['-', '>', '<', '|', '&', '2'])).then_some(user)
        });
        let users: Vec<_> = users.collect();
        let has_column = users.contains(&Some("root"))
            || (!users.is_empty() && users.iter().all(|user| user.is_some_and(&is_only_a_user)));
        if has_column { Self::System } else { Self::User }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, `{}`, ", self.number, self.line)?;
        match &self.outcome {
            Outcome::ReadAs(schedule) => write!(f, "is read as `{schedule}`"),
            Outcome::OnlyForCronie => {
                write!(f, "changes no time: only cronie heeds it, and that is not installed")
            }
            Outcome::PassedOver(flaw) => write!(f, "is passed over: {flaw}"),
        }
    }
}

struct Reader {
    cron: Cron,
    layout: Layout,
    environment: BTreeMap<String, String>,
    names: Names,
}

impl Reader {
    fn job(&mut self, line: &str) -> Result<CronJob, Flaw> {
        let (written_when, mut rest) = split_schedule(line).ok_or(Flaw::Incomplete)?;
        // With a leading dash cronie does not log the job.
        let when = written_when.strip_prefix('-').unwrap_or(&written_when).to_owned();
        let (schedule, spread) = (when != "@reboot").then(|| times::read(&when, self.cron)).transpose()?.unzip();
        if rest.starts_with('*') {
            return Err(Flaw::ExtraField);
        }
        let (mut lead, mut user) = (vec![written_when.as_str()], None);
        if self.layout == Layout::System {
            let (name, after) = split_word(rest).ok_or(Flaw::Incomplete)?;
            lead.push(name);
            (user, rest) = (Some(name.to_owned()), after);
        }
        // With this option cronie mails the output only of a run that fails.
        if let Some((option @ "-n", after)) = split_word(rest) {
            lead.push(option);
            rest = after;
        }
        let [timezone, random_delay] = CRONIES_SETTINGS
            .map(|name| self.environment.get(name).filter(|value| self.cron == Cron::Cronie && !value.is_empty()));
        if let Some(zone) = timezone.filter(|zone| TimeZone::get(zone).is_err()) {
            return Err(Flaw::Zone(zone.clone()));
        }
        let random_delay = random_delay.and_then(|it| it.parse().ok()).filter(|minutes| *minutes <= MAX_RANDOM_DELAY);
        let minutes = spread.unwrap_or(0) + random_delay.unwrap_or(0);
        let command = Command::read(rest, self.cron);
        Ok(CronJob {
            name: self.names.give(&command.written).ok_or(Flaw::Incomplete)?,
            line: line.to_owned(),
            when,
            schedule,
            delay: (minutes > 0).then(|| Period::seconds(minutes * 60)),
            timezone: timezone.cloned(),
            user,
            environment: self.environment.clone(),
            lead: lead.join(" "),
            command,
        })
    }
}

fn active_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// Either side may be quoted, and a name with a space in it must be.
fn variable(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let name = Some(name.trim()).filter(|name| name.starts_with(['"', '\'']) || !name.contains(char::is_whitespace));
    Some((unquoted(name?).filter(|name| !name.is_empty())?, unquoted(value.trim())?))
}

fn unquoted(text: &str) -> Option<&str> {
    let quoted = ['"', '\''].into_iter().find_map(|mark| Some(text.strip_prefix(mark)?.strip_suffix(mark)));
    quoted.unwrap_or(Some(text))
}

fn split_word(text: &str) -> Option<(&str, &str)> {
    text.split_once(char::is_whitespace).map(|(word, rest)| (word, rest.trim_start()))
}

fn split_schedule(line: &str) -> Option<(String, &str)> {
    let (mut fields, mut rest) = (Vec::new(), line);
    for _ in 0..if line.trim_start_matches('-').starts_with('@') { 1 } else { 5 } {
        let (field, after) = split_word(rest)?;
        fields.push(field);
        rest = after;
    }
    Some((fields.join(" "), rest))
}
