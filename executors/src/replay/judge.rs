//! Ending well is not the same as being right, so a failed case is fixed only by a result that is as expected.

use daylily_core::{
    case::Case,
    expectation::{Finding, Judgement, Standing},
    run::{Answer, Failure, Observation},
};

use super::{Replay, compare::Comparison};
use crate::{Host, run::Ran};

const MAX_FINDINGS_SHOWN: usize = 6;

/// Knows what one procedure's good runs have in common.
pub trait Judge: Send + Sync {
    /// Holds a case against the good cases that came before it.
    fn judge(&self, host: &Host, case: &Case) -> Judgement;
}

impl Host {
    /// How a case departs from what is expected of its procedure.
    pub fn findings_on(&self, case: &Case) -> Vec<Finding> {
        self.judge.as_ref().map(|judge| judge.judge(self, case).findings).unwrap_or_default()
    }
}

impl Replay<'_> {
    /// Makes a failure of a run on `case` that ended well and is not as expected. Returns its further findings.
    pub fn fail_if_unexpected(self, case: &Case, ran: &mut Ran) -> Vec<String> {
        let is_complete = ran.observation.succeeded()
            && ran.observation.exchanges.iter().all(|exchange| exchange.answer != Answer::Unrecorded);
        let Some(judge) = self.host.judge.as_ref().filter(|_| is_complete) else { return Vec::new() };
        let mut replayed = Case { result: ran.observation.clone(), ..case.clone().moved(&self.change.moves) };
        replayed.snapshot = ran.snapshot.clone().unwrap_or(replayed.snapshot);
        let judgement = judge.judge(self.host, &replayed);
        if judgement.standing < Standing::Doubtful {
            return Vec::new();
        }
        let summary = judgement.summary();
        let others = judgement.findings.into_iter().map(|finding| finding.text).filter(|it| !summary.contains(it));
        let others = others.take(MAX_FINDINGS_SHOWN).collect();
        ran.observation.failure = Some(Failure::Unexpected(summary));
        others
    }

    /// A result may have been held for more than the expectations show, so the very same result is no fix.
    pub(super) fn repeats_held_result(self, case: &Case, live: Option<&Observation>, proposed: &Observation) -> bool {
        let is_same = |live| self.compare_with_live(case, live, proposed) == Some(Comparison::Same);
        case.result.is_unexpected() && proposed.succeeded() && live.filter(|live| live.succeeded()).is_some_and(is_same)
    }
}
