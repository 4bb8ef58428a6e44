pub use daylily_core::job::Health;
use daylily_core::{
    preferences::Summary,
    procedure::{ProcedureName, protection::Protection},
    review::Notice,
};
pub use daylily_perception::metrics::Gauge;
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use super::{ReviewItem, RunMark, TaskRow, TaskStatus};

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
    /// The less urgent procedures, which a glance only counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// Jobs that run elsewhere, with their schedules.
    pub jobs: Vec<daylily_core::crontab::KnownJob>,
    /// Jobs that `exec --name` watches.
    pub watched_jobs: Vec<JobStatus>,
    pub open_tasks: Vec<TaskRow>,
    pub waiting: Vec<ReviewItem>,
    /// Of the last day.
    pub notices: Vec<Notice>,
}

impl Status {
    pub fn procedure_count(&self) -> usize {
        self.procedures.len() + self.left_out.len()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeftOut {
    pub name: ProcedureName,
    pub health: Health,
    pub has_failed: bool,
    pub is_running_here: bool,
    pub next_run: Option<Timestamp>,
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
    /// The preferences that the day began with. A glance has only their number.
    pub brief: Vec<String>,
    pub preferences: usize,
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
    pub health: Health,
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
