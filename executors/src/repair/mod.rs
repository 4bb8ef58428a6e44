//! Built-in repairs. Each reads the evidence and suggests edits; replay decides whether any is worth the user's time.

mod adapter;
#[doc(hidden)]
pub mod calls;
mod command;
mod grant;
mod inputs;
mod limit;
mod moved;
mod pattern;
mod probe;
mod redirect;
mod regression;
#[doc(hidden)]
pub mod rewrite;

use daylily_core::{
    cancel::CancelToken,
    case::Case,
    files::Move,
    id::{IncidentId, TaskId},
    procedure::{Bundle, Procedure},
    review::{Author, CaseResult, Change, Outcome, Verdict},
    run::Obstacle,
};

pub(crate) use self::rewrite::follow_move;
pub use self::{adapter::misreads, moved::follow_trigger, pattern::widen_trigger};
use crate::{Host, replay::Replay};

/// What is known about a failing procedure.
pub struct Evidence<'a> {
    pub host: &'a Host,
    pub procedure: &'a Procedure,
    pub incident: IncidentId,
    /// Oldest first.
    pub cases: &'a [Case],
    /// The failed runs that the repair is for.
    pub targets: &'a [TaskId],
    /// The latest of them, with what it reached for and did not get.
    pub failure: &'a Case,
    pub obstacles: &'a [Obstacle],
    /// Content that the user has turned down.
    pub rejected: &'a [Bundle],
}

impl Evidence<'_> {
    fn live(&self) -> &Bundle {
        &self.procedure.live.bundle
    }

    /// The runs that worked before the failure, latest first.
    fn successes(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().rev().filter(|case| case.result.succeeded() && case.task < self.failure.task)
    }
}

struct Candidate {
    bundle: Bundle,
    reasons: Vec<String>,
    moves: Vec<Move>,
    proof_needed: ProofNeeded,
}

impl Candidate {
    fn new(bundle: Bundle, proof_needed: ProofNeeded, reasons: impl IntoIterator<Item = String>) -> Self {
        Self { bundle, reasons: reasons.into_iter().collect(), moves: Vec::new(), proof_needed }
    }
}

/// What replay must show. The weaker the evidence, the higher the bar. All but the highest let a failure pass that
/// only the live service can settle; the verdict is then `unproven`.
#[derive(Clone, Copy, PartialEq)]
enum ProofNeeded {
    /// It fixes the failure, and reproduces at least one past success.
    FixesAndReproduces,
    /// It fixes the failure, and changes no past success.
    FixesAndKeeps,
    /// It fixes the failure. What else it changes is for the user to weigh.
    Fixes,
}

/// What a repair has to offer: edits to try, and what it found out even if none works.
#[derive(Default)]
struct Suggestions {
    candidates: Vec<Candidate>,
    findings: Vec<String>,
}

#[derive(Default)]
pub struct Attempted {
    pub proposal: Option<(Change, Vec<CaseResult>)>,
    pub findings: Vec<String>,
    /// Each edit that was tried, and what came of it.
    pub steps: Vec<String>,
}

pub fn attempt(evidence: &Evidence<'_>, cancel: &CancelToken) -> Attempted {
    let repairs = [
        moved::suggest,
        command::suggest,
        redirect::suggest,
        grant::suggest,
        limit::suggest,
        regression::suggest,
        adapter::suggest,
    ];
    let mut attempted = Attempted::default();
    for repair in repairs {
        let Suggestions { candidates, findings } = repair(evidence, cancel);
        attempted.findings.extend(findings);
        for candidate in candidates.into_iter().filter(|candidate| candidate.bundle != *evidence.live()) {
            let title = candidate.reasons.first().cloned().unwrap_or_default();
            let tried = prove(evidence, candidate, cancel);
            attempted.steps.push(format!("tried: {title} {}", tried.as_ref().err().unwrap_or(&"Replay bears it out.")));
            if tried.is_ok() {
                attempted.proposal = tried.ok();
                return attempted;
            }
        }
    }
    attempted
}

fn prove(
    evidence: &Evidence<'_>,
    candidate: Candidate,
    cancel: &CancelToken,
) -> Result<(Change, Vec<CaseResult>), &'static str> {
    let Candidate { bundle, reasons, moves, proof_needed } = candidate;
    if evidence.rejected.contains(&bundle) {
        return Err("You have turned this change down before.");
    }
    let change = Change { bundle, author: Author::Repair(evidence.incident), reasons, moves };
    let replay = Replay { host: evidence.host, live: Some(evidence.live()), change: &change, cancel };
    let on_failure = replay.one(evidence.failure);
    if on_failure.outcome != Outcome::Fixed
        && !(on_failure.needs_service && proof_needed != ProofNeeded::FixesAndReproduces)
    {
        return Err("It does not fix the failure.");
    }
    let others: Vec<_> = evidence.cases.iter().filter(|case| case.task != evidence.failure.task).cloned().collect();
    let mut results = replay.all(&others);
    results.push(on_failure);
    results.sort_by_key(|result| result.task);
    if proof_needed != ProofNeeded::Fixes && Verdict::of(&results, evidence.targets) == Verdict::Regressed {
        Err("It changes what past runs did.")
    } else if proof_needed == ProofNeeded::FixesAndReproduces
        && !results.iter().any(|result| result.outcome == Outcome::Same)
    {
        Err("No past run shows that it does the same.")
    } else {
        Ok((change, results))
    }
}
