pub use daylily_core::job::{RunEnding, RunMark};
use daylily_core::{
    files::Op,
    id::{IncidentId, ProposalId, TaskId},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ProcedureStatus, ReviewItem, TaskRow};
use crate::Error;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IncidentRow {
    pub id: IncidentId,
    pub subject: String,
    pub title: String,
    pub since: Timestamp,
    pub count: u64,
    /// Why it was closed, once it is.
    pub closed: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IncidentDetail {
    pub item: ReviewItem,
    /// Oldest first.
    pub timeline: Vec<Moment>,
    /// The metric from before its start to after its latest signal, oldest first. Empty unless it is about one.
    pub points: Vec<PlotPoint>,
    /// When the metric raised an alarm, and its value then.
    pub alarms: Vec<(Timestamp, f64)>,
}

/// One entry in an incident's timeline.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moment {
    /// `None` for what is only known to have come before.
    pub time: Option<Timestamp>,
    pub title: String,
    /// In Daylily's words.
    pub notes: Vec<String>,
    /// In the words of a log or a program.
    pub quote: Option<String>,
    pub task: Option<TaskId>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PlotPoint {
    pub time: Timestamp,
    pub value: f64,
    /// What the points before it led one to expect. `None` while there were too few.
    pub usual: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProcedureDetail {
    pub status: ProcedureStatus,
    pub description: String,
    pub is_on: bool,
    /// The live one, then those that each rollback in turn would return to.
    pub versions: Vec<VersionRow>,
    /// The latest, newest first.
    pub runs: Vec<RunRow>,
    /// How the very latest ended, oldest first.
    pub recent: Vec<RunMark>,
    pub takes_file: bool,
    /// The rest can be shown even if these cannot.
    pub trends: Result<Vec<Trend>, Error>,
}

/// One amount in a procedure's results, from run to run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trend {
    /// The expectation about it.
    pub text: String,
    /// The least and the most that is usual. `None` where it has no bound.
    pub expected: (Option<f64>, Option<f64>),
    /// Oldest first.
    pub points: Vec<TrendPoint>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TrendPoint {
    pub task: TaskId,
    pub time: Timestamp,
    pub value: f64,
    pub is_good: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionRow {
    pub number: u32,
    pub approved_at: Timestamp,
    pub proposal: ProposalId,
    /// Why it was proposed.
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRow {
    pub task: TaskRow,
    pub trigger: String,
    pub version: Option<u32>,
    /// The file that it ran on.
    pub file: Option<String>,
    /// What landed.
    pub effects: Vec<(Op, String)>,
    /// An undo is still refused if one of them has changed again since.
    pub can_undo: bool,
    pub is_undone: bool,
}
