//! What the user's decisions may do to a procedure.

use daylily_core::{
    alert_proposal::{AlertGoal, AlertProposal},
    id::ProposalId,
    procedure::{Bundle, Procedure, Switch, Version},
    review::{Decision, Outcome, Proposal, Verdict},
    task::{Run, Task},
};
use jiff::Timestamp;

use crate::dispatch::makes_up_for;

/// How many runs a new version must pass before a failure no longer rolls it back.
pub const PROBATION_RUNS: u8 = 3;
const MAX_EARLIER_VERSIONS: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum Objection {
    #[error("{0} is already {1}")]
    Decided(ProposalId, Decision),
    #[error(
        "{0} was withdrawn: the content, the live version or the failure changed after its replay. See `daylily review`"
    )]
    Withdrawn(ProposalId),
    #[error("the live version changed after {0} was replayed; replay it again with `daylily propose`")]
    LiveChanged(ProposalId),
    #[error(
        "{0} changes or breaks what past runs did. Look at it with `daylily review {0}`; if that is what you want, add --accept-changes"
    )]
    Regressed(ProposalId),
}

pub fn check_pending(proposal: &Proposal) -> Result<(), Objection> {
    match proposal.decision {
        Decision::Pending => Ok(()),
        Decision::Withdrawn => Err(Objection::Withdrawn(proposal.id)),
        decision => Err(Objection::Decided(proposal.id, decision)),
    }
}

/// The procedure as it is once the proposal is live.
pub fn approve(
    proposal: &Proposal,
    current: Option<&Procedure>,
    accepts_changes: bool,
    now: Timestamp,
) -> Result<Procedure, Objection> {
    check_pending(proposal)?;
    if proposal.base != current.map(|procedure| procedure.live.number) {
        return Err(Objection::LiveChanged(proposal.id));
    }
    if proposal.verdict == Verdict::Regressed && !accepts_changes {
        return Err(Objection::Regressed(proposal.id));
    }
    let number = current.map_or(1, |procedure| procedure.latest_number + 1);
    let live = Version {
        number,
        bundle: proposal.change.bundle.clone(),
        approved_at: now,
        proposal: proposal.id,
        may_run_despite: Default::default(),
    };
    let mut earlier: Vec<_> =
        current.iter().flat_map(|procedure| procedure.earlier.iter().chain([&procedure.live])).cloned().collect();
    earlier.drain(..earlier.len().saturating_sub(MAX_EARLIER_VERSIONS));
    let same_schedule = current.filter(|procedure| procedure.manifest().on.cron == live.bundle.manifest().on.cron);
    // Whoever accepts that a past success now fails has said that failing can be right.
    let fails_on_purpose = proposal.cases.iter().any(|case| case.outcome == Outcome::Broken);
    Ok(Procedure {
        name: proposal.procedure.clone(),
        live,
        earlier,
        latest_number: number,
        switch: current.map_or(Switch::On, |procedure| procedure.switch),
        scheduled_until: same_schedule.map_or(now, |procedure| procedure.scheduled_until),
        probation: if current.is_some() && !fails_on_purpose { PROBATION_RUNS } else { 0 },
    })
}

/// The procedure with its previous version live, if it has one.
pub fn roll_back(procedure: &Procedure, now: Timestamp) -> Option<Procedure> {
    let mut earlier = procedure.earlier.clone();
    let live = earlier.pop()?;
    let same_schedule = live.bundle.manifest().on.cron == procedure.manifest().on.cron;
    let scheduled_until = if same_schedule { procedure.scheduled_until } else { now };
    Some(Procedure { live, earlier, probation: 0, scheduled_until, ..procedure.clone() })
}

/// The content that the user rejected, or that was rolled back. Daylily does not propose it again by itself.
pub fn turned_down<'a>(proposals: &'a [Proposal], procedure: Option<&Procedure>) -> impl Iterator<Item = &'a Bundle> {
    let was_rolled_back = move |proposal: &Proposal| {
        procedure.is_some_and(|procedure| {
            let oldest = procedure.earlier.first().unwrap_or(&procedure.live);
            let mut versions = procedure.earlier.iter().chain([&procedure.live]);
            proposal.id > oldest.proposal && versions.all(|version| version.bundle != proposal.change.bundle)
        })
    };
    let is_turned_down = move |proposal: &&Proposal| match proposal.decision {
        Decision::Rejected => true,
        Decision::Approved => was_rolled_back(proposal),
        _ => false,
    };
    proposals.iter().filter(is_turned_down).map(|proposal| &proposal.change.bundle)
}

/// Whether a rule, a sensor or a baseline is proposed, given the `earlier` ones about the same subject.
pub fn is_worth_proposing(aim: &AlertGoal, earlier: &[AlertProposal]) -> bool {
    let stands_in_the_way = |earlier: &AlertProposal| {
        matches!(
            (&earlier.aim, aim, earlier.decision),
            (.., Decision::Pending)
                | (AlertGoal::Follow { .. }, _, Decision::Rejected | Decision::Approved)
                | (AlertGoal::Quieten { .. }, AlertGoal::Quieten { .. }, Decision::Rejected)
        )
    };
    !earlier.iter().any(stands_in_the_way)
}

/// Of failed runs in order, those whose work must be done: one for each file or signal, and one for all the rest.
/// A run that may have had an effect stands for the others, so that the user is asked.
pub fn still_to_do(failed: &[Task]) -> Vec<&Task> {
    let mut kept: Vec<&Task> = Vec::new();
    for (task, run) in failed.iter().filter_map(|task| Some((task, task.run()?))) {
        let is_same_work =
            |other: &Run| makes_up_for(&run.trigger, &other.trigger) && makes_up_for(&other.trigger, &run.trigger);
        match kept.iter_mut().find(|earlier| earlier.run().is_some_and(is_same_work)) {
            Some(earlier) if run.left_traces() || !earlier.run().is_some_and(Run::left_traces) => *earlier = task,
            Some(_) => {}
            None => kept.push(task),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use daylily_core::id::{AlertProposalId, Id, TaskId};
    use daylily_signal_schema::{SignalKind, Source};

    use super::*;
    use crate::samples::NOW;

    #[test]
    fn a_rejected_rule_is_not_proposed_again_but_a_baseline_is() {
        let rule =
            AlertGoal::Quieten { kind: SignalKind::METRIC_ANOMALY, source: Source::Emit, subject: "load".into() };
        let baseline = AlertGoal::Rebase { series: "load".into(), since: NOW };
        let again = |aim: &AlertGoal, decision| {
            let earlier = AlertProposal {
                id: AlertProposalId::from_number(1),
                task: TaskId::from_number(1),
                made_at: NOW,
                aim: aim.clone(),
                rule: None,
                reasons: Vec::new(),
                cases: Vec::new(),
                verdict: Verdict::Untested,
                decision,
            };
            is_worth_proposing(aim, &[earlier])
        };
        let decisions = [Decision::Pending, Decision::Rejected, Decision::Approved];
        assert_eq!(decisions.map(|decision| again(&rule, decision)), [false, false, true]);
        assert_eq!(decisions.map(|decision| again(&baseline, decision)), [false, true, true]);
    }
}
