//! What follows a run that failed: another attempt, a rollback, or a report. Then, how its work is made up for.

use daylily_core::{
    incident::Response,
    procedure::{Manifest, Procedure, Version},
    review::{Outcome, Proposal},
    run::{Exchange, Failure, Observation},
    task::{Files, Run, Task},
};
use jiff::Timestamp;

use crate::{dispatch::retry_at, response::Assessment};

#[derive(Debug)]
pub enum AfterFailure {
    Retry(Timestamp),
    RollBack(Assessment),
    /// It becomes a signal, and perhaps an incident.
    Report,
}

/// The version that a failed run's input is tried on, to tell whether the live version is at fault.
pub fn version_to_compare(procedure: &Procedure) -> Option<&Version> {
    procedure.earlier.last().filter(|_| procedure.probation > 0 && !procedure.manifest().is_skill())
}

/// A refusal says nothing about the script. An adapter's is kept all the same, so that a repair can learn the new form.
pub fn is_worth_a_case(manifest: &Manifest, seen: &Observation) -> bool {
    match seen.failure {
        Some(Failure::Interrupted) => false,
        Some(Failure::Refused(_)) => !manifest.adapters.is_empty(),
        _ => true,
    }
}

/// Of a run that has a case. An earlier version that ends well on such an input has only misread it.
pub fn involves_adapter(seen: &Observation) -> bool {
    !seen.adapted.is_empty() || matches!(seen.failure, Some(Failure::Refused(_)))
}

/// `earlier_passes` says whether [`version_to_compare`] passed the run's input. `procedure` is as it is now.
pub fn after_failure(run: &Run, procedure: Option<&Procedure>, earlier_passes: bool, now: Timestamp) -> AfterFailure {
    let Some(procedure) = procedure else { return AfterFailure::Report };
    if earlier_passes && run.version == Some(procedure.live.number) {
        let remedy = Assessment::of_regression();
        return if remedy.response() == Response::Act { AfterFailure::RollBack(remedy) } else { AfterFailure::Report };
    }
    retry_at(run, procedure.manifest(), now).map_or(AfterFailure::Report, AfterFailure::Retry)
}

/// The procedure with one run less of probation, if this success counts towards that.
pub fn after_success(run: &Run, procedure: &Procedure) -> Option<Procedure> {
    let counts = procedure.probation > 0 && run.version == Some(procedure.live.number);
    counts.then(|| Procedure { probation: procedure.probation - 1, ..procedure.clone() })
}

#[derive(Debug, PartialEq, Eq)]
pub enum AfterRollBack {
    /// The check may have been right, and the earlier version may only lack it.
    Ask,
    MakeUp,
    /// The user started it by hand, saw it end, and can start it again.
    Leave,
}

pub fn after_roll_back(run: &Run) -> AfterRollBack {
    match run.observation.as_ref().and_then(|seen| seen.failure.as_ref()) {
        Some(Failure::Check(_)) => AfterRollBack::Ask,
        _ if run.trigger.is_manual() => AfterRollBack::Leave,
        _ => AfterRollBack::MakeUp,
    }
}

/// Whether replay shows that the failed run would fail just as before, with the fix live.
pub fn would_still_fail(failed: &Task, fix: &Proposal) -> bool {
    let result = fix.cases.iter().find(|case| case.task == failed.id);
    result.is_some_and(|case| case.outcome == Outcome::StillFailing && case.fails_as_before && !case.needs_service)
}

/// The answers that a run has fetched and misread, if replay shows that the fix reads them rightly. With them it runs
/// again unasked, since it sends nothing, and gives the result that the user has seen in review.
pub fn answers_to_reuse(failed: &Task, fix: &Proposal) -> Option<Vec<Exchange>> {
    let (run, result) = (failed.run()?, fix.cases.iter().find(|case| case.task == failed.id)?);
    let (seen, fixed) = (run.observation.as_ref()?, result.observation.as_ref()?);
    let was_misread = seen.is_unexpected() || !fixed.adapted.is_empty();
    let is_harmless = run.files != Files::WrittenDirectly && seen.has_only_fetched() && fixed.has_only_fetched();
    let is_whole = !seen.exchanges.iter().any(|exchange| exchange.is_redacted);
    (result.outcome == Outcome::Fixed && was_misread && is_harmless && is_whole && !seen.exchanges.is_empty())
        .then(|| seen.exchanges.clone())
}

#[derive(Debug, PartialEq, Eq)]
pub enum MakeUp {
    Run,
    /// Running it again may repeat what it has sent or written.
    Ask,
    Skip,
}

/// `has_answers` says that a test has recorded the services' answers, so that nothing would be sent again.
pub fn make_up(failed: &Run, is_file_gone: bool, has_answers: bool) -> MakeUp {
    if is_file_gone {
        MakeUp::Skip
    } else if failed.left_traces() && !has_answers {
        MakeUp::Ask
    } else {
        MakeUp::Run
    }
}

#[cfg(test)]
mod tests {
    use daylily_core::{task::Trigger, units::Period};

    use super::*;
    use crate::samples::{NOW, procedure, run};

    const RETRIES: &str = "retries = 1\nretry_after = '10s'";

    #[test]
    fn a_regression_is_rolled_back_and_not_retried() {
        let live = procedure(&["", RETRIES]);
        assert!(matches!(after_failure(&run(&live), Some(&live), true, NOW), AfterFailure::RollBack(_)));
        let next = after_failure(&run(&live), Some(&live), false, NOW);
        assert!(matches!(next, AfterFailure::Retry(time) if time == Period::seconds(10).after(NOW)));
    }

    #[test]
    fn a_version_is_not_rolled_back_for_the_failure_of_the_one_before_it() {
        let (was, is) = (procedure(&["", "retries = 0"]), procedure(&["", "retries = 0", "retries = 0\nheavy = true"]));
        assert!(matches!(after_failure(&run(&was), Some(&is), true, NOW), AfterFailure::Report));
        assert!(matches!(after_failure(&run(&was), None, true, NOW), AfterFailure::Report));
        assert!(after_success(&run(&was), &is).is_none());
    }

    #[test]
    fn versions_are_compared_only_until_probation_is_over() {
        assert!(version_to_compare(&procedure(&[""])).is_none());
        let (mut live, mut successes) = (procedure(&["", RETRIES]), 0);
        while let Some(next) = after_success(&run(&live), &live) {
            assert_eq!(version_to_compare(&live).map(|version| version.number), Some(1));
            (live, successes) = (next, successes + 1);
        }
        assert_eq!(successes, crate::review::PROBATION_RUNS);
        assert!(version_to_compare(&live).is_none());
    }

    #[test]
    fn what_may_have_been_sent_is_not_repeated_unasked() {
        let live = procedure(&[RETRIES]);
        let mut failed = run(&live);
        assert_eq!([make_up(&failed, false, false), make_up(&failed, true, false)], [MakeUp::Run, MakeUp::Skip]);
        failed.may_have_sent = true;
        assert!(matches!(after_failure(&failed, Some(&live), false, NOW), AfterFailure::Report));
        assert_eq!([make_up(&failed, false, false), make_up(&failed, false, true)], [MakeUp::Ask, MakeUp::Run]);
    }

    #[test]
    fn after_a_rollback_only_triggered_work_is_made_up_for() {
        let mut failed = run(&procedure(&[""]));
        assert_eq!(after_roll_back(&failed), AfterRollBack::MakeUp);
        failed.trigger = Trigger::Manual { file: None };
        assert_eq!(after_roll_back(&failed), AfterRollBack::Leave);
    }
}
