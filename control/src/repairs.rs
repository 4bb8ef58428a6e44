//! When a change to a procedure is attempted, and which of them reach the user.

use std::path::{Path, PathBuf};

use daylily_core::{
    files::paths_named_in,
    id::TaskId,
    incident::Incident,
    procedure::{Bundle, Manifest, Procedure, ProcedureName, widenings},
    review::{Author, CaseResult, Outcome, Proposal, Verdict},
    run::{Answer, Observation},
};

use crate::delegation::grants::granting_sentences;

/// A model gets this many tries at one change.
pub const ROUNDS: usize = 4;
/// A coding agent does much more in one.
pub const AGENT_ROUNDS: usize = 3;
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
    } else if reaches_further_secrets(draft.manifest(), live.map(Bundle::manifest)) {
        Some("only the user can add secrets, secret files or sockets")
    } else if draft.manifest().is_skill() && live.is_none_or(|live| !live.manifest().is_skill()) {
        Some("it must have a `run` command, so that it needs no model")
    } else {
        None
    }
}

/// Trying such a version would already fetch the secret, perhaps by running a command unconfined.
fn reaches_further_secrets(draft: &Manifest, live: Option<&Manifest>) -> bool {
    let none = Manifest::default();
    let live = live.unwrap_or(&none);
    draft.secrets.iter().any(|(name, source)| live.secrets.get(name) != Some(source))
        || draft.grants.secret_files.iter().any(|path| !live.grants.secret_files.contains(path))
        || draft.grants.sockets.iter().any(|socket| !live.grants.sockets.contains(socket))
}

/// Whether a new procedure reaches only paths that the user named in `words`, so that its writer may see what it printed.
pub fn stays_within(words: &str, manifest: &Manifest, home: &Path) -> bool {
    let mut named = Manifest::default();
    named.grants.write = granting_sentences(words).flat_map(paths_named_in).flatten().collect();
    named.grants.write.retain(|path| path.resolve(home) != home);
    let is_named = |folder: PathBuf| named.grants.write.iter().any(|path| folder.starts_with(path.resolve(home)));
    named.on.file = manifest.on.file.clone().filter(|pattern| is_named(pattern.folder(home)));
    widenings(Some(&named), manifest, home).is_empty()
}

/// A name for a job, from the first words that say what it does. `is_taken` rules names out.
pub fn name_for(words: &str, is_taken: impl Fn(&ProcedureName) -> bool) -> Option<ProcedureName> {
    const UNTELLING: &str = "all and any are day each every for from hour into its minute month morning night now once \
        please that the then this week when whenever with";
    let (lower, is_schedule) = (words.to_lowercase(), |word: &str| word.ends_with("day") || word.ends_with("days"));
    let telling = lower.split(|it: char| !it.is_alphabetic()).filter(|word| {
        word.len() > 2 && !is_schedule(word) && UNTELLING.split_whitespace().all(|other| other != *word)
    });
    let stem: String = telling.take(3).collect::<Vec<_>>().join("-").chars().take(32).collect();
    let stem = if stem.is_empty() { "job" } else { stem.trim_end_matches('-') };
    let names = [stem.to_owned()].into_iter().chain((2..100).map(|number| format!("{stem}-{number}")));
    names.filter_map(|name| name.parse().ok()).find(|name| !is_taken(name))
}

/// Whether replay bears a model's draft out. A repair must fix its `targets`, or leave that for the service to tell.
pub fn is_borne_out(results: &[CaseResult], targets: &[TaskId]) -> bool {
    let has = |outcome| results.iter().any(|case| case.outcome == outcome);
    let is_fixed = Verdict::of(results, targets) == Verdict::Passed && has(Outcome::Fixed);
    // A changed service must be asked otherwise in the old cases too.
    let is_changed = |case: &CaseResult| case.outcome == Outcome::Changed && !case.needs_service;
    let needs_service = !results.iter().any(is_changed) && waits_for_service(results, targets);
    !has(Outcome::Broken) && (targets.is_empty() || is_fixed || needs_service)
}

fn waits_for_service(results: &[CaseResult], targets: &[TaskId]) -> bool {
    results.iter().any(|case| case.needs_service && targets.contains(&case.task))
}

/// Where a repair follows a service that has changed, the runs from before that have no answer to its new requests.
/// They count neither for it nor against it.
pub fn leave_to_service(results: &mut [CaseResult], targets: &[TaskId]) {
    if waits_for_service(results, targets) {
        set_aside_unanswered(results);
    }
}

pub fn set_aside_unanswered(results: &mut [CaseResult]) {
    let is_unanswered = |seen: &mut Observation| seen.exchanges.iter().any(|it| it.answer == Answer::Unrecorded);
    for case in results.iter_mut().filter(|case| case.needs_service) {
        if matches!(case.outcome, Outcome::Changed | Outcome::Broken)
            && case.observation.take_if(is_unanswered).is_some()
        {
            case.outcome = Outcome::Unreplayable;
            case.details.insert(0, "it now makes a request that only the live service can answer".to_owned());
        }
    }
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
    fn a_draft_keeps_its_secrets_and_gets_no_others() {
        let [plain, held] = ["", "secrets.A = { command = 'pass a' }"].map(bundle);
        assert_eq!(objection_to_draft(&bundle("heavy = true\nsecrets.A = { command = 'pass a' }"), Some(&held)), None);
        for more in
            ["secrets.A = { command = 'pass b' }", "grants.secret_files = ['~/.ssh']", "grants.sockets = ['ssh-agent']"]
        {
            assert!(
                [None, Some(&plain), Some(&held)].iter().all(|live| objection_to_draft(&bundle(more), *live).is_some())
            );
        }
    }

    #[test]
    fn a_job_is_named_for_what_it_does() {
        let name = |words, taken: &str| name_for(words, |name| name.as_str() == taken).unwrap().to_string();
        assert_eq!(name("Every Friday, zip ~/notes into ~/backups and keep the last eight", ""), "zip-notes-backups");
        assert_eq!([name("每周五备份", ""), name("?", "job")], ["每周五备份", "job-2"]);
    }

    #[test]
    fn a_repair_must_fix_its_target_and_change_nothing_else() {
        use Outcome::*;
        let repair = &[TaskId::from_number(2)][..];
        let passes = |targets, old, target| is_borne_out(&[case(1, old), case(2, target)], targets);
        assert!(passes(repair, Same, Fixed));
        assert!(!passes(repair, Same, StillFailing) && !passes(repair, Changed, Fixed));
        assert!(passes(&[], Changed, StillFailing) && !passes(&[], Broken, Fixed));
        let for_service = CaseResult { needs_service: true, ..case(2, StillFailing) };
        assert!(is_borne_out(&[case(1, Same), for_service], repair));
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
