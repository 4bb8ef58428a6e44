//! When a change to a procedure is attempted, and which of them reach the user.

use daylily_core::{
    id::TaskId,
    incident::Incident,
    procedure::{Bundle, Procedure},
    review::{Author, CaseResult, Outcome, Proposal, Verdict},
};

/// A model gets this many tries at one change.
pub const ROUNDS: usize = 4;
/// This many proposals may wait for one procedure, besides the user's own edit.
pub const MAX_PENDING: usize = 3;

/// Whether a model gets an incident that no built-in repair has fixed. It does once, and only if replay can judge it.
/// `recorded` are the runs that have a case.
pub fn is_for_model(incident: &Incident, procedure: &Procedure, mut recorded: impl Iterator<Item = TaskId>) -> bool {
    let manifest = procedure.manifest();
    incident.model_repair.is_none()
        && manifest.unreplayable().is_none()
        && !manifest.is_skill()
        && recorded.any(|task| incident.missed.contains(&task))
}

/// Why a model's draft is not even replayed. The words are for the model to read.
pub fn objection_to_draft(draft: &Bundle, live: Option<&Bundle>) -> Option<&'static str> {
    if live == Some(draft) {
        Some("nothing was changed")
    } else if !draft.manifest().sandbox && live.is_none_or(|live| live.manifest().sandbox) {
        Some("it must stay in the sandbox")
    } else {
        None
    }
}

/// Whether replay bears a model's draft out. A repair must fix its `targets`, or leave that for the service to tell.
pub fn is_borne_out(author: Author, results: &[CaseResult], targets: &[TaskId]) -> bool {
    let has = |outcome| results.iter().any(|case| case.outcome == outcome);
    let is_fixed = Verdict::of(results, targets) == Verdict::Passed && has(Outcome::Fixed);
    let needs_service =
        !has(Outcome::Changed) && results.iter().any(|case| case.needs_service && targets.contains(&case.task));
    !has(Outcome::Broken) && (!matches!(author, Author::Repair(_)) || is_fixed || needs_service)
}

/// Whether another agent may add this content to a procedure's `pending` proposals.
pub fn has_room_for(bundle: &Bundle, pending: &[Proposal]) -> bool {
    pending.iter().any(|proposal| proposal.change.bundle == *bundle)
        || pending.iter().filter(|proposal| proposal.change.author != Author::User).count() < MAX_PENDING
}

#[cfg(test)]
mod tests {
    use daylily_core::id::{Id, IncidentId};
    use daylily_signal_schema::{Signal, SignalKind, Source};

    use super::*;
    use crate::{
        aggregation::{self, Tally},
        samples::{NOW, bundle, case, procedure, proposal},
    };

    #[test]
    fn a_model_is_asked_once_and_only_where_replay_can_judge() {
        let examples = vec![Signal::new(SignalKind::TOOL_FAILED, Source::TriggeredRun, "tidy", NOW)];
        let tally = Tally { since: NOW, count: 1, examples };
        let mut incident = aggregation::open(IncidentId::from_number(1), tally, NOW).unwrap();
        let [failed, other] = [1, 2].map(TaskId::from_number);
        incident.missed = vec![failed];
        assert!(is_for_model(&incident, &procedure(&[""]), [other, failed].into_iter()));
        assert!(!is_for_model(&incident, &procedure(&[""]), [other].into_iter()));
        assert!(!is_for_model(&incident, &procedure(&["sandbox = false"]), [failed].into_iter()));
        incident.model_repair = Some(other);
        assert!(!is_for_model(&incident, &procedure(&[""]), [failed].into_iter()));
    }

    #[test]
    fn a_draft_must_change_something_and_may_not_leave_the_sandbox() {
        let [plain, heavy, outside, both] =
            ["", "heavy = true", "sandbox = false", "heavy = true\nsandbox = false"].map(bundle);
        assert!(objection_to_draft(&plain, Some(&plain)).is_some());
        assert!(objection_to_draft(&outside, Some(&plain)).is_some() && objection_to_draft(&outside, None).is_some());
        assert_eq!([objection_to_draft(&heavy, Some(&plain)), objection_to_draft(&both, Some(&outside))], [None; 2]);
    }

    #[test]
    fn a_repair_must_fix_its_target_and_change_nothing_else() {
        use Outcome::*;
        let (repair, targets) = (Author::Repair(IncidentId::from_number(1)), [TaskId::from_number(2)]);
        let passes = |author, old, target| is_borne_out(author, &[case(1, old), case(2, target)], &targets);
        assert!(passes(repair, Same, Fixed));
        assert!(!passes(repair, Same, StillFailing) && !passes(repair, Changed, Fixed));
        assert!(passes(Author::Model, Changed, StillFailing) && !passes(Author::Model, Broken, Fixed));
        let for_service = CaseResult { needs_service: true, ..case(2, StillFailing) };
        assert!(is_borne_out(repair, &[case(1, Same), for_service], &targets));
    }

    #[test]
    fn another_agent_cannot_pile_up_proposals() {
        let numbered = |number: usize| bundle(&format!("retries = {number}"));
        let mut pending: Vec<_> = (0..MAX_PENDING).map(|it| proposal(numbered(it), Author::Model, None)).collect();
        assert!(!has_room_for(&bundle(""), &pending) && has_room_for(&numbered(0), &pending));
        pending[0].change.author = Author::User;
        assert!(has_room_for(&bundle(""), &pending));
    }
}
