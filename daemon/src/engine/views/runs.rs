//! A procedure's runs at a glance: how the latest ended, and what they produced against what is expected.

use std::collections::BTreeMap;

use daylily_core::{
    expectation::{Measure, Profile},
    id::TaskId,
    procedure::ProcedureName,
    task::{Files, Task, TaskState},
};
use daylily_signal_schema::redact;
use daylily_store::RunOutline;

use super::Views;
use crate::{
    Result,
    api::{Health, RunEnding, RunMark, Trend, TrendPoint},
};

const MAX_TRENDS: usize = 3;

impl Views {
    pub fn recent_runs(&self, names: Vec<ProcedureName>) -> Result<BTreeMap<ProcedureName, Vec<RunMark>>> {
        names.into_iter().map(|name| Ok((name.clone(), self.marks_of(&name, RunMark::SHOWN)?))).collect()
    }

    /// The latest run nearly always tells.
    pub(super) fn health_by_runs(&self, name: &ProcedureName) -> Result<Health> {
        match Health::after(&self.marks_of(name, 1)?) {
            Health::Idle => Ok(Health::after(&self.marks_of(name, RunMark::SHOWN)?)),
            health => Ok(health),
        }
    }

    pub(super) fn marks_of(&self, name: &ProcedureName, most: u32) -> Result<Vec<RunMark>> {
        let mark = |RunOutline { task, state, time, files, is_doubted }| {
            let ending = match state {
                TaskState::WaitingForUser => RunEnding::Held,
                TaskState::Done if files == Files::Undone => RunEnding::Undone,
                TaskState::Done if is_doubted => RunEnding::Doubted,
                TaskState::Done => RunEnding::Done,
                TaskState::Failed => RunEnding::Failed,
                TaskState::Cancelled => RunEnding::Cancelled,
                _ => RunEnding::UnderWay,
            };
            RunMark { task: Some(task), time, ending }
        };
        Ok(self.cx.store.run_outlines(name, most)?.into_iter().map(mark).collect())
    }

    /// The points are the good runs that the expectations are learned from, and those of `runs` that were unlike them.
    pub(super) fn trends(&self, name: &ProcedureName, runs: &[Task]) -> Result<Vec<Trend>> {
        let history = self.catalog.history(name)?;
        let times: BTreeMap<_, _> =
            self.cx.store.case_summaries(name)?.iter().map(|it| (it.task, it.recorded_at)).collect();
        let odd = runs
            .iter()
            .filter_map(|task| Some((task.id, (task.created_at, &task.run()?.open_suspicion()?.profile, false))));
        let good = history.runs().filter_map(|(task, profile)| Some((task, (*times.get(&task)?, profile, true))));
        // Once a fix is approved, a case holds the right result, but what the run produced is still the odd one.
        let measured: BTreeMap<TaskId, (_, &Profile, _)> = good.chain(odd).collect();
        let trends = history.expectations().amounts().into_iter().map(|(expectation, expected)| {
            let points = measured.iter().filter_map(|(task, (time, profile, is_good))| {
                let value = profile.get(&expectation.subject)?.number()?;
                Some(TrendPoint { task: *task, time: *time, value, is_good: *is_good })
            });
            let trend = Trend { text: redact(&expectation.text).into_owned(), expected, points: points.collect() };
            (trend, expectation.subject.measure == Measure::Bytes)
        });
        // A size in bytes is worth a plot only if nothing else moves, and what never moves only if there is no other.
        let is_flat = |trend: &Trend| trend.points.windows(2).all(|pair| pair[0].value == pair[1].value);
        let mut ranked: Vec<_> = trends.map(|(trend, is_size)| ((is_flat(&trend), is_size), trend)).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let telling = ranked.iter().filter(|(rank, _)| *rank == (false, false)).count();
        Ok(ranked.into_iter().take(telling.clamp(1, MAX_TRENDS)).map(|(_, trend)| trend).collect())
    }
}
