use daylily_core::{id::TaskId, preferences::Summary, procedure::ProcedureName};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{EffectRow, OpenQuestion, Preference, RunReport, TaskRow};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    /// What the model says, which is only a claim.
    pub answer: String,
    pub tasks: Vec<TaskId>,
    /// All that the daemon saw change on the disk.
    pub effects: Vec<EffectRow>,
    /// One for each task, as the daemon saw it.
    pub reports: Vec<RunReport>,
    /// The reminders that were set in this turn, and those that were cancelled.
    pub reminders: Vec<Reminder>,
    pub cancelled_reminders: Vec<Reminder>,
    pub warnings: Vec<String>,
    /// About what in the user's words may be meant to last.
    pub questions: Vec<OpenQuestion>,
    /// Why the turn was cut short.
    pub failure: Option<String>,
}

impl Answer {
    pub fn has_failed(&self) -> bool {
        self.failure.is_some() || self.reports.iter().any(|report| report.state.is_over() && !report.is_done())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reminder {
    pub number: u32,
    pub text: String,
    pub due: Timestamp,
    /// A schedule, if it comes more than once.
    pub repeats: Option<String>,
}

impl Reminder {
    pub fn describe(&self, zone: &TimeZone) -> String {
        let due = self.due.to_zoned_datetime(zone.clone()).strftime("%A %Y-%m-%d %H:%M").to_string();
        let repeats = self.repeats.as_ref().map(|schedule| format!(", and then at `{schedule}`")).unwrap_or_default();
        format!("reminder {}, for {due}{repeats}: {}", self.number, self.text)
    }
}

/// A task in which a model or the coding agent writes a version of a procedure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drafting {
    pub task: TaskId,
    pub procedure: ProcedureName,
}

/// What comes before the answer to a long request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Progress {
    /// The next part of what the model says.
    Text(String),
    /// How far a task has got.
    Step(String),
    /// What is being done now. Each takes the place of the one before.
    Stage(Stage),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    pub doing: String,
    /// How many are done, and of how many.
    pub count: Option<(usize, usize)>,
}

impl Stage {
    pub fn new(doing: &str) -> Self {
        Self { doing: doing.to_owned(), count: None }
    }

    pub fn counted(doing: &str, done: usize, of: usize) -> Self {
        Self { count: Some((done, of)), ..Self::new(doing) }
    }
}

/// What the day's coordinator starts from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Today {
    pub date: Date,
    pub preferences: Vec<Preference>,
    pub open_tasks: Vec<TaskRow>,
    pub events: Vec<String>,
    pub last_night: Option<Summary>,
    /// The words of yesterday's last exchange, if it was under way at midnight.
    pub carried_over: Option<String>,
    pub exchanges: usize,
    pub model: Option<String>,
    pub spending: Spending,
}

/// Today's, with its limits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Spending {
    pub tokens: u64,
    pub money: f64,
    pub day_tokens: u64,
    pub day_money: Option<f64>,
}

impl std::fmt::Display for Spending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {} tokens", self.tokens, self.day_tokens)?;
        match self.day_money {
            Some(limit) => write!(f, ", and {:.2} of {limit:.2} in money", self.money),
            None if self.money > 0.0 => write!(f, ", for {:.2} in money", self.money),
            None => Ok(()),
        }
    }
}
