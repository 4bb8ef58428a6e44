//! A run that is not as expected. Approving lands its result and teaches, and rejecting counts it as failed.

use std::collections::BTreeSet;

use daylily_core::{
    expectation::{Place, Profile},
    id::ReviewId,
    review::{Approval, Decision},
    suspicion::{Caught, Suspicion},
    task::{Files, Run, Task},
    words::list,
};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{ReviewKind, Reviewable, item, refuse_if_decided};
use crate::{
    Result,
    api::{Done, EffectRow, Hints, Label, ReviewItem, SamplePair, SideBySide, Wording},
    engine::review::Review,
};

const MAX_PAIRS: usize = 5;

/// It is stored as an approval, so that it ends with its task as every other does.
pub(super) struct HeldResult<'a>(pub &'a Approval);

impl HeldResult<'_> {
    fn task(&self, review: &Review) -> Result<Option<Task>> {
        Ok(review.cx.store.get(self.0.action.task())?)
    }
}

impl Reviewable for HeldResult<'_> {
    fn summary(&self, review: &Review) -> Result<ReviewItem> {
        let Approval { id, subject, asked_at, reasons, decision, .. } = self.0;
        let (task, mut lines) = (self.task(review)?, reasons.clone());
        let run = task.as_ref().and_then(Task::run);
        let caught = run.and_then(|run| run.suspicion.as_ref()).map_or(Caught::BeforeLanding, |it| it.caught);
        if let Some((task, run)) = task.as_ref().zip(run).filter(|_| *decision == Decision::Pending) {
            lines.push(what_happened(review, task, run, caught));
            lines.extend(what_is_known(review, task, run)?);
        }
        let wording = wording(self.0, caught);
        Ok(item(ReviewId::Approval(*id), ReviewKind::Result, subject, *decision, *asked_at, wording, lines))
    }

    fn detail(&self, review: &Review) -> Result<ReviewItem> {
        let (item, task) = (self.summary(review)?, self.task(review)?);
        let run = task.as_ref().and_then(Task::run);
        let Some((run, suspicion)) = run.and_then(|run| Some((run, run.suspicion.as_ref()?))) else { return Ok(item) };
        let (this, history) = (self.0.action.task(), review.catalog.history(&run.procedure)?);
        let side_by_side =
            history.last_before(this).map(|(usual, it)| SideBySide { this, usual, pairs: pairs(suspicion, it) });
        Ok(ReviewItem { side_by_side, ..item })
    }

    fn check(&self, review: &Review) -> Result<()> {
        let held = self.task(review)?.filter(|task| !task.state.is_over());
        held.map_or(Ok(()), |task| review.runs.staged_to_land(&task).map(drop))
    }

    fn substance(&self, summary: &ReviewItem) -> Value {
        json!(summary.title)
    }

    fn approve(&self, review: &Review, _accept_changes: bool) -> Result<Done> {
        refuse_if_decided(self.0.id, self.0.decision)?;
        review.runs.approve_suspect(self.0)
    }

    fn reject(&self, review: &Review, _reason: Option<String>) -> Result<Done> {
        refuse_if_decided(self.0.id, self.0.decision)?;
        review.runs.reject_suspect(self.0)
    }

    fn waits_since(&self) -> Option<Timestamp> {
        Some(self.0.asked_at)
    }
}

fn what_happened(review: &Review, task: &Task, run: &Run, caught: Caught) -> String {
    let which = format!("{} ({})", task.id, run.trigger.describe(&review.cx.home.user));
    let changes = EffectRow::of(&run.staged()).into_iter();
    let changes = list(changes.map(|row| format!("{} {}", row.op, review.cx.host().short(row.path))));
    let sent = run.observation.iter().flat_map(|seen| &seen.exchanges).filter(|it| it.sent && !it.is_fetch());
    match caught {
        Caught::BeforeStart => format!("{which} has not started, because what it does could not be held back."),
        Caught::BeforeLanding if changes.is_empty() => format!("{which} is held. It would change no file."),
        Caught::BeforeLanding => format!("{which} is held, and nothing has landed. It would {changes}."),
        Caught::TooLate if run.files == Files::WrittenDirectly => {
            format!("{which} could not be held, because it writes directly.")
        }
        Caught::TooLate => format!("{which} could not be held, because it had already sent {}.", list(sent)),
    }
}

/// The incident behind it is no item of its own, so what its investigation has found is told here.
fn what_is_known(review: &Review, task: &Task, run: &Run) -> Result<Vec<String>> {
    let waiting = list(review.tasks.waiting_for(task)?.iter().map(|later| later.id));
    let mut lines = Vec::from_iter(
        (!waiting.is_empty()).then(|| format!("Later runs change the same files, and wait for this one: {waiting}.")),
    );
    if let Some(incident) = review.catalog.incident_of(&run.procedure)?.filter(|it| it.missed.contains(&task.id)) {
        let repair = review.proposals.repair_for(incident.id)?;
        lines.extend(incident.findings);
        lines.extend(repair.map(|repair| format!("A repair waits for you as {}.", repair.id)));
    }
    Ok(lines)
}

/// Inputs come before results. What was printed is shown only if it is off, or if there is no other result.
fn pairs(suspicion: &Suspicion, usual: &Profile) -> Vec<SamplePair> {
    let sample = |of: &Profile, place: &Place| of.parts.get(place).map(|part| part.sample.clone()).unwrap_or_default();
    let is_off = |place: &Place| suspicion.judgement.findings.iter().any(|finding| finding.subject.place == *place);
    let all: BTreeSet<_> = suspicion.profile.parts.keys().chain(usual.parts.keys()).collect();
    let has_result = all.iter().any(|place| matches!(place, Place::Written(_) | Place::Sent(_)));
    let is_telling = |place: &&Place| match place {
        _ if suspicion.caught == Caught::BeforeStart && !place.is_input() => false,
        _ if sample(&suspicion.profile, place).is_empty() && sample(usual, place).is_empty() => false,
        Place::Printed => is_off(place) || !has_result,
        Place::Errors | Place::Granted(_) => is_off(place),
        _ => true,
    };
    let mut places: Vec<_> = all.iter().copied().filter(is_telling).collect();
    places.sort_by_key(|place| !is_off(place));
    places.truncate(MAX_PAIRS);
    places.sort();
    let pair = |place: &Place| SamplePair {
        label: place.to_string(),
        this: sample(&suspicion.profile, place),
        usual: sample(usual, place),
    };
    places.into_iter().map(pair).collect()
}

fn wording(approval: &Approval, caught: Caught) -> Wording {
    let (question, approve, reject, yes, no) = match caught {
        Caught::BeforeStart => ("Run it", "Run it", "Do not run it", "runs it", "counts it as failed"),
        Caught::BeforeLanding => ("Land it", "Land it", "Discard it", "lands it", "discards it"),
        Caught::TooLate => {
            ("Was it right", "It was right", "It was wrong", "says that it was right", "says that it was not")
        }
    };
    let id = approval.id;
    let if_open = format!("`daylily approve {id}` {yes}, and the same is not asked again. `daylily reject {id}` {no}.");
    let if_decided = (approval.decision == Decision::Withdrawn)
        .then(|| format!("It was settled otherwise; `daylily trace {}` says how.", approval.action.task()));
    let label = |control: &str| Label::new(control, &control.to_lowercase());
    Wording {
        question: question.to_owned(),
        approve: label(approve),
        reject: label(reject),
        hints: Hints { if_open: Some(if_open), if_decided, ..Hints::default() },
        ..Wording::named("Result")
    }
}
