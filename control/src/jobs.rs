//! What is usual for a job or a procedure: how long it takes, and how much it writes.

use std::time::Duration;

use daylily_core::{
    job::{RunEnding, RunMark, Start},
    units::{Period, Size},
};
use daylily_signal_schema::Fingerprint;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const REMEMBERED: usize = 10;
/// Fewer successes than this say nothing of what is usual.
const LEAST_RUNS: usize = 3;
/// Output that is never larger than this cannot be said to collapse.
const LEAST_OUTPUT: u64 = 64;
const LEAST_OVERRUN: Period = Period::seconds(600);
const LONG_JOB: Period = Period::seconds(600);
const MAX_WORKLOADS: usize = 5;

/// Someone may be waiting for a long job to end, unless it runs regularly.
pub fn is_end_news(took: Period, is_routine: bool) -> bool {
    took >= LONG_JOB && !is_routine
}

/// Of the latest successes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usual {
    durations: Vec<Duration>,
    outputs: Vec<u64>,
    /// It has sat still for long and then ended well.
    pub rests: bool,
}

impl Usual {
    pub fn is_known(&self) -> bool {
        self.durations.len() >= LEAST_RUNS
    }

    pub fn longest(&self) -> Option<Period> {
        self.durations.iter().max().copied().map(Period)
    }

    /// Twice the longest so far.
    pub fn too_long(&self) -> Option<Period> {
        self.longest().filter(|_| self.is_known()).map(|longest| Period(longest.0 + longest.0.max(LEAST_OVERRUN.0)))
    }

    /// Learns from a success, unless its output has collapsed. Then it says how.
    pub fn note(&mut self, took: Duration, written: Option<u64>) -> Option<String> {
        let least = self
            .outputs
            .iter()
            .min()
            .copied()
            .filter(|least| self.outputs.len() >= LEAST_RUNS && *least >= LEAST_OUTPUT);
        if let Some((written, least)) =
            written.zip(least).filter(|(written, least)| written.saturating_mul(10) < *least)
        {
            let runs = self.outputs.len();
            return Some(format!(
                "it ended well, but wrote only {}; each of its last {runs} runs wrote {} or more",
                Size(written),
                Size(least)
            ));
        }
        self.durations.push(took);
        self.durations.drain(..self.durations.len().saturating_sub(REMEMBERED));
        self.outputs.extend(written);
        self.outputs.drain(..self.outputs.len().saturating_sub(REMEMBERED));
        None
    }

    /// The user has said that less output is all right.
    pub fn forget_output(&mut self) {
        self.outputs.clear();
    }
}

/// A job that `exec --name` watches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    /// What is usual for each approved command and configuration. The last is the one that runs are judged by.
    workloads: Vec<(Fingerprint, Usual)>,
    /// What the latest run was started with, and how many in a row were.
    latest: Option<(Start, u32)>,
    pub running: Vec<Running>,
    /// When and how its command or configuration last changed.
    pub last_change: Option<(Timestamp, String)>,
    pub last_success: Option<Timestamp>,
    /// When and how the latest run ended.
    pub last_end: Option<(Timestamp, String)>,
    /// The latest runs that have ended, oldest first.
    #[serde(default)]
    pub recent: Vec<RunMark>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Running {
    pub run: String,
    pub since: Timestamp,
    pub has_stalled: bool,
    pub is_reported_slow: bool,
}

impl Job {
    pub fn usual(&mut self) -> &mut Usual {
        if self.workloads.is_empty() {
            self.workloads.push((Fingerprint::of([]), Usual::default()));
        }
        let last = self.workloads.len() - 1;
        &mut self.workloads[last].1
    }

    pub fn note_ending(&mut self, started: Timestamp, ending: RunEnding) {
        self.recent.push(RunMark { task: None, time: started, ending });
        self.recent.drain(..self.recent.len().saturating_sub(RunMark::SHOWN as usize));
    }

    pub fn usual_is_known(&self) -> bool {
        self.workloads.last().is_some_and(|(_, usual)| usual.is_known())
    }

    pub fn command(&self) -> &str {
        self.latest.as_ref().map_or("", |(start, _)| &start.command)
    }

    /// Returns what has changed, if this is a workload that nothing is known of.
    /// A command that differs every time, as by a date in it, is no change.
    pub fn start(&mut self, start: Start) -> Option<String> {
        let (workload, earlier) = (start.workload(), self.latest.take());
        let streak =
            earlier.as_ref().filter(|(earlier, _)| *earlier == start).map_or(1, |(_, streak)| streak.saturating_add(1));
        let is_settled = |(earlier, streak): &(Start, u32)| *streak >= 2 || earlier.command == start.command;
        let change =
            earlier.as_ref().filter(|earlier| is_settled(earlier)).and_then(|(earlier, _)| start.change_from(earlier));
        self.latest = Some((start, streak));
        if let Some(place) = self.workloads.iter().position(|(known, _)| *known == workload) {
            let known = self.workloads.remove(place);
            self.workloads.push(known);
            return None;
        }
        if self.workloads.is_empty() {
            self.workloads.push((workload, Usual::default()));
        }
        change
    }

    /// Learns a workload anew, beside those that are known.
    pub fn add_workload(&mut self, workload: Fingerprint) {
        self.workloads.retain(|(known, _)| *known != workload);
        self.workloads.push((workload, Usual::default()));
        self.workloads.drain(..self.workloads.len().saturating_sub(MAX_WORKLOADS));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(command: &str) -> Start {
        Start { command: command.into(), configuration: Vec::new() }
    }

    #[test]
    fn output_that_varies_never_collapses() {
        let collapses = |outputs: &[u64]| {
            let mut usual = Usual::default();
            outputs.iter().map(|written| usual.note(Duration::ZERO, Some(*written)).is_some()).collect::<Vec<_>>()
        };
        assert_eq!(collapses(&[9000, 9500, 9100, 12, 0, 9200]), [false, false, false, true, true, false]);
        assert_eq!(collapses(&[9000, 30, 9100, 9000, 12]), [false; 5]);
    }

    #[test]
    fn a_date_in_the_command_is_no_change_and_an_old_workload_is_recognised() {
        let mut job = Job::default();
        assert!((1..9).all(|day| job.start(start(&format!("dump {day}"))).is_none()));

        let mut job = Job::default();
        for _ in 0..3 {
            assert_eq!(job.start(start("train 32")), None);
            job.usual().note(Duration::from_secs(60), None);
        }
        assert_eq!(job.start(start("train 64")).unwrap(), "its command changed from `train 32` to `train 64`");
        job.add_workload(start("train 64").workload());
        assert_eq!((job.start(start("train 64")), job.usual().longest()), (None, None));
        assert_eq!((job.start(start("train 32")), job.usual().longest()), (None, Some(Period::seconds(60))));
    }
}
