//! What was measured of a procedure's good runs, from which its expectations are learned.

use std::sync::Arc;

use daylily_control::{cases::to_learn_from, expectations::Expectations};
use daylily_core::{
    case::{Basis, Case, CaseSummary},
    expectation::{Adjustments, Judgement, Profile},
    id::TaskId,
    procedure::ProcedureName,
};
use daylily_executors::{Host, replay::Judge};
use daylily_perception::profile::Profiler;
use daylily_signal_schema::redact;
use daylily_store::StoredProfile;

use super::{Adjusted, Catalog};
use crate::Result;

/// A run takes this along, so that its start need not wait for the parsing.
pub struct StoredHistory {
    cases: Vec<(CaseSummary, StoredProfile)>,
    adjustments: Adjustments,
}

impl StoredHistory {
    pub fn parse(&self) -> Result<History> {
        let cases = self.cases.iter().map(|(summary, profile)| Ok((summary.clone(), profile.parse()?)));
        let (tasks, profiles) = to_learn_from(cases.collect::<Result<_>>()?).into_iter().unzip();
        Ok(History { tasks, profiles, adjustments: self.adjustments.clone() })
    }
}

/// It is a copy, so a worker can take it along.
pub struct History {
    tasks: Vec<TaskId>,
    /// There is one for each task, oldest first.
    pub profiles: Vec<Profile>,
    pub adjustments: Adjustments,
}

impl History {
    pub fn expectations(&self) -> Expectations<'_> {
        Expectations::learn(&self.profiles, &self.adjustments)
    }

    /// A run is not judged by itself. An attempt of it that was cut off before it landed has left a good case.
    pub fn without(mut self, task: TaskId) -> Self {
        if let Ok(place) = self.tasks.binary_search(&task) {
            self.tasks.remove(place);
            self.profiles.remove(place);
        }
        self
    }

    pub fn runs(&self) -> impl Iterator<Item = (TaskId, &Profile)> {
        self.tasks.iter().copied().zip(&self.profiles)
    }

    pub fn before(&self, task: TaskId) -> &[Profile] {
        &self.profiles[..self.tasks.partition_point(|other| *other < task)]
    }

    pub fn last_before(&self, task: TaskId) -> Option<(TaskId, &Profile)> {
        self.tasks.iter().copied().zip(self.before(task)).next_back()
    }
}

impl Judge for History {
    fn judge(&self, host: &Host, case: &Case) -> Judgement {
        redacted(Expectations::learn(self.before(case.task), &self.adjustments).judge(&profile_of(host, case)))
    }
}

fn is_good(case: &CaseSummary) -> bool {
    case.succeeded && case.basis != Basis::Outdated
}

pub fn profile_of(host: &Host, case: &Case) -> Profile {
    let Case { trigger, snapshot, result, .. } = case;
    Profiler { blobs: &*host.blobs, home: &host.home, trigger, snapshot, adapted: &result.adapted }.run(result)
}

/// Findings quote inputs and results, and go into notices.
pub fn redacted(mut judgement: Judgement) -> Judgement {
    judgement.findings.iter_mut().for_each(|finding| finding.text = redact(&finding.text).into_owned());
    judgement
}

impl Catalog {
    pub fn history(&self, name: &ProcedureName) -> Result<History> {
        self.stored_history(name)?.parse()
    }

    /// Measures the cases that have no profile yet.
    pub fn stored_history(&self, name: &ProcedureName) -> Result<StoredHistory> {
        let store = &self.cx.store;
        let Adjusted(adjustments) = store.fact(name.as_str())?.unwrap_or_default();
        let mut cases = store.profiles(name)?;
        let unmeasured = cases.iter().filter(|(summary, profile)| is_good(summary) && profile.is_none());
        let unmeasured: Vec<_> = unmeasured.map(|(summary, _)| summary.task).collect();
        if !unmeasured.is_empty() {
            self.cx.atomically(|| {
                for case in unmeasured.into_iter().filter_map(|task| store.case(task).transpose()) {
                    let case = case?;
                    store.set_profile(case.task, &profile_of(&self.cx.host(), &case))?;
                }
                Ok(())
            })?;
            cases = store.profiles(name)?;
        }
        let good = cases.into_iter().filter(|(summary, _)| is_good(summary));
        Ok(StoredHistory { cases: good.filter_map(|(summary, it)| Some((summary, it?))).collect(), adjustments })
    }

    /// Returns the cases that the history is made of, oldest first, [without](History::without) the one of `task`.
    pub fn good_cases(&self, name: &ProcedureName, task: TaskId) -> Result<Vec<Case>> {
        let good = self.cx.store.case_summaries(name)?.into_iter().filter(|it| is_good(it) && it.task != task);
        Ok(good.filter_map(|it| self.cx.store.case(it.task).transpose()).collect::<std::result::Result<_, _>>()?)
    }

    /// Returns a host on which replay holds the results of this procedure against its expectations.
    pub fn judging(&self, name: &ProcedureName, host: &Host) -> Result<Host> {
        Ok(host.with_judge(Arc::new(self.history(name)?)))
    }

    /// The user has said that this run was right. Its case is pinned, so that the same is not asked again later.
    pub fn learn_from(&self, name: &ProcedureName, task: TaskId) -> Result<()> {
        let summary = self.cx.store.case_summaries(name)?.into_iter().find(|summary| summary.task == task);
        let Some((summary, mut case)) = summary.zip(self.cx.store.case(task)?) else { return Ok(()) };
        if case.result.is_unexpected() {
            case.result.failure = None;
            self.cx.store.update_case(&case)?;
        }
        let succeeded = case.result.succeeded();
        Ok(self.cx.store.update_case_summary(&CaseSummary { succeeded, pinned: true, ..summary })?)
    }

    /// The recorded results are not those that the live version would give, so expectations are learned anew.
    pub fn outdate_cases(&self, name: &ProcedureName) -> Result<()> {
        for summary in self.cx.store.case_summaries(name)? {
            self.cx.store.update_case_summary(&CaseSummary { basis: Basis::Outdated, ..summary })?;
        }
        Ok(())
    }
}
