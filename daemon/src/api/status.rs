use daylily_core::{
    preferences::Summary,
    procedure::{ProcedureName, protection::Protection},
    review::Notice,
};
pub use daylily_perception::metrics::Gauge;
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use super::{ReviewItem, RunEnding, RunMark, TaskRow, TaskStatus};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub pid: Option<u32>,
    pub page: Option<String>,
    pub now: Timestamp,
    pub halted_since: Option<Timestamp>,
    /// When the backup was made, while a restore keeps Daylily halted. `open_tasks` then holds all that would run.
    pub restored_from: Option<Timestamp>,
    /// `None` without a model.
    pub spending: Option<super::Spending>,
    pub day: DayStatus,
    pub gauges: Vec<Gauge>,
    pub watching: Vec<String>,
    /// Broken sensors and files that cannot be read, each with its fix.
    pub problems: Vec<String>,
    pub procedures: Vec<ProcedureStatus>,
    /// Jobs that run elsewhere, with their schedules.
    pub jobs: Vec<daylily_core::crontab::KnownJob>,
    /// Jobs that `exec --name` watches.
    pub watched_jobs: Vec<JobStatus>,
    pub open_tasks: Vec<TaskRow>,
    pub waiting: Vec<ReviewItem>,
    /// Of the last day.
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobStatus {
    pub name: String,
    pub running_since: Option<Timestamp>,
    /// When and how its latest run ended.
    pub last_end: Option<(Timestamp, String)>,
    /// Its latest runs that have ended, oldest first.
    #[serde(default)]
    pub recent: Vec<RunMark>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DayStatus {
    pub date: Date,
    /// The preferences that the day began with.
    pub brief: Vec<String>,
    pub notes_today: usize,
    pub last_night: Option<Summary>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProcedureStatus {
    pub name: ProcedureName,
    /// `None` until its first approval.
    pub version: Option<u32>,
    pub triggers: String,
    /// The same, with a schedule in words.
    #[serde(default)]
    pub when: String,
    /// It is live, but switched off or left to cron.
    #[serde(default)]
    pub is_off: bool,
    pub last_run: Option<TaskRow>,
    /// Of its latest run that was not cancelled and is not under way.
    pub last_ending: Option<RunEnding>,
    pub next_run: Option<Timestamp>,
    pub remarks: Vec<String>,
    /// Empty until its first approval.
    #[serde(default)]
    pub protection: Vec<Protection>,
}

impl ProcedureStatus {
    pub fn has_failed(&self) -> bool {
        self.last_run.as_ref().is_some_and(|run| run.state == TaskStatus::Failed)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub severity: Severity,
    pub topic: String,
    pub finding: String,
    pub fix: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Remedy>,
}

/// What `doctor --fix` can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    AppArmorProfile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Ok,
    /// Less than could be, but it works.
    Gap,
    Problem,
}
