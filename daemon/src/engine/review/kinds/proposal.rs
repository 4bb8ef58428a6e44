//! A change to a procedure. Approving puts it live, and rejecting keeps it from being proposed again.

use std::collections::BTreeSet;

use daylily_control::{preferences::acts::Act, review as rules};
use daylily_core::{
    files::{Op, telling},
    id::ReviewId,
    procedure::{Bundle, widenings},
    review::{Author, Decision, Outcome, Proposal},
    words::{count, list},
};
use daylily_executors::{Context as _, outside_code};
use daylily_signal_schema::SignalKind;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{ReviewKind, Reviewable, item};
use crate::{
    Result,
    api::{Done, Hints, Label, ReviewItem, TrialOutcome, Tried, Wording},
    engine::{review::Review, shared::diff},
    error::refuse,
    working_copy::write_back,
};

impl Reviewable for Proposal {
    fn summary(&self, review: &Review) -> Result<ReviewItem> {
        let change = &self.change;
        let mut lines = change.reasons.clone();
        let unchecked = self.cases.iter().filter(|case| case.outcome == Outcome::Unreplayable).count();
        let other_failures =
            self.cases.iter().filter(|case| case.outcome == Outcome::StillFailing && case.fails_differently).count();
        // The verdict does not tell these, so the title does.
        for (number, caveat) in [(unchecked, "could not be checked"), (other_failures, "would fail differently")] {
            if let Some(title) = lines.first_mut().filter(|_| number > 0) {
                *title += &format!(" {number} of {} {caveat}.", count(self.cases.len(), "past run"));
            }
        }
        let outcome = review.proposals.trial_of(self)?.map(|tried| tried.outcome);
        if let Some(title) = lines.first_mut().filter(|_| outcome == Some(TrialOutcome::Failed)) {
            *title += " Its trial failed.";
        }
        lines.extend(change.moves.iter().map(|moved| {
            format!(
                "The old cases were replayed as if {} had always been {}.",
                review.cx.host().short(&moved.from),
                review.cx.host().short(&moved.to)
            )
        }));
        lines.extend(
            change
                .bundle
                .manifest()
                .unreplayable()
                .map(|why| format!("It is watched but not replayed, because {why}.")),
        );
        Ok(ReviewItem {
            verdict: Some(self.verdict),
            tried: outcome.map(|outcome| Tried { outcome, run: None }),
            cases: self.cases.iter().map(Into::into).collect(),
            wider_grants: widenings(
                base_of(self, review).as_ref().map(Bundle::manifest),
                change.bundle.manifest(),
                &review.cx.home.user,
            ),
            ..item(
                ReviewId::Proposal(self.id),
                ReviewKind::Procedure,
                self.procedure.as_str(),
                self.decision,
                self.made_at,
                proposal_wording(self, outcome),
                lines,
            )
        })
    }

    fn detail(&self, review: &Review) -> Result<ReviewItem> {
        let (bundle, base) = (&self.change.bundle, base_of(self, review));
        let diff = Some(diff::of_bundles(base.as_ref(), bundle, &*review.cx.blobs));
        Ok(ReviewItem {
            diff,
            unversioned: outside_code(&review.cx.host(), bundle),
            losses: losses_of(self, review)?,
            tried: review.proposals.trial_of(self)?,
            ..self.summary(review)?
        })
    }

    fn check(&self, review: &Review) -> Result<()> {
        let id = self.id;
        rules::check_pending(self)?;
        if let Some(why) = review.proposals.why_outdated(self) {
            refuse!("{why}");
        }
        if review.proposals.is_being_tested(id) {
            refuse!("{id} is being tested; `daylily review {id}` will show the result in a moment");
        }
        review.proposals.check_no_replay_is_offered(id)?;
        rules::approve(self, review.catalog.get(&self.procedure).as_deref(), true, review.cx.now())?;
        Ok(())
    }

    fn withdraw_if_outdated(&self, review: &Review) -> Result<()> {
        let is_outdated = self.decision == Decision::Pending && review.proposals.why_outdated(self).is_some();
        if is_outdated { review.proposals.withdraw(self.clone()) } else { Ok(()) }
    }

    fn substance(&self, _: &ReviewItem) -> Value {
        json!([self.change.bundle, self.change.moves, self.base])
    }

    fn approve(&self, review: &Review, accept_changes: bool) -> Result<Done> {
        let (id, name, bundle) = (self.id, &self.procedure, &self.change.bundle);
        let current = review.catalog.get(name);
        let procedure = rules::approve(self, current.as_deref(), accept_changes, review.cx.now())?;
        review.cx.blobs.sync(bundle.files().values().map(|file| file.blob)).trying("keep the approved content")?;

        let mut done = Done::from(format!("Version {} of {name} is live.", procedure.live.number));
        // The folder comes first. After a crash in between, it holds the proposal's content, which is the same item.
        if self.change.author != Author::User {
            let collisions = write_back(
                &review.cx.home.procedure(name),
                current.as_ref().map(|it| &it.live.bundle),
                bundle,
                &*review.cx.blobs,
            )?;
            if !collisions.is_empty() {
                let files = list(collisions);
                done.messages.push(format!(
                    "Your own edit of {files} touches the same lines, so it stays as it is, without the repair."
                ));
            }
        }
        review.cx.atomically(|| {
            review.proposals.decide(self.clone(), Decision::Approved)?;
            review.versions.go_live(procedure, Some(&self.change), &format!("approved as {id}"))?;
            review.catalog.update_expectations(self)?;
            review.preferences.note_changes_applied(self)?;
            review
                .catalog
                .incident_of(name)?
                .map_or(Ok(()), |incident| review.runs.make_up_for(incident, Some(self), &mut done))
        })?;
        Ok(done)
    }

    fn reject(&self, review: &Review, reason: Option<String>) -> Result<Done> {
        rules::check_pending(self)?;
        let (id, name, is_own) = (self.id, &self.procedure, self.change.author == Author::User);
        let mut done = Done::from(format!("Rejected {id}. It will not be proposed again."));
        if is_own && self.base.is_some() {
            done.messages.push(format!(
                "Your edit is still in the folder; `daylily checkout {name}` puts the live version there."
            ));
        }
        let because = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        review.sensing.note_act(SignalKind::USER_REJECTED, name.as_str(), &format!("rejected {id}{because}"))?;
        if !is_own {
            review.preferences.learn_from(Act::Rejected { subject: name.to_string() })?;
        }
        let mut proposal = self.clone();
        proposal.change.reasons.extend(reason.map(|reason| format!("You rejected it: {reason}")));
        review.proposals.decide(proposal, Decision::Rejected).map(|()| done)
    }

    fn waits_since(&self) -> Option<Timestamp> {
        Some(self.made_at)
    }
}

/// Returns the version that it was replayed against.
fn base_of(proposal: &Proposal, review: &Review) -> Option<Bundle> {
    let procedure = review.catalog.get(&proposal.procedure)?;
    let mut versions = procedure.earlier.iter().chain([&procedure.live]);
    versions.find(|version| Some(version.number) == proposal.base).map(|version| version.bundle.clone())
}

fn losses_of(proposal: &Proposal, review: &Review) -> Result<Vec<String>> {
    let mut lost = BTreeSet::new();
    for result in proposal.cases.iter().filter(|result| result.outcome == Outcome::Changed) {
        let Some((case, seen)) = review.cx.store.case(result.task)?.zip(result.observation.as_ref()) else { continue };
        let deleted = |effects| telling(effects).filter(|effect| effect.op() == Op::Delete).map(|effect| &effect.path);
        let recorded = case.moved(&proposal.change.moves).result.effects;
        let as_before: BTreeSet<_> = deleted(&recorded).collect();
        lost.extend(
            deleted(&seen.effects).filter(|path| !as_before.contains(path)).map(|path| review.cx.host().short(path)),
        );
    }
    Ok(lost.into_iter().collect())
}

fn proposal_wording(proposal: &Proposal, trial: Option<TrialOutcome>) -> Wording {
    let meaning = match trial {
        None => proposal.verdict.meaning(),
        Some(TrialOutcome::Worked) => "it has no past runs to replay, and its trial ended well",
        Some(TrialOutcome::Failed) => "it has no past runs to replay, and its trial failed, as its runs are likely to",
        Some(TrialOutcome::Unfinished) => {
            "it has no past runs to replay, and its trial stopped at a request that was not sent"
        }
    };
    let (approve, if_open) = match trial {
        Some(TrialOutcome::Failed) => {
            let (id, name) = (proposal.id, &proposal.procedure);
            (
                "Approve although it failed",
                Some(format!("mend it and daylily trial {name}, or daylily approve {id} although it failed")),
            )
        }
        _ => ("Approve", None),
    };
    let if_decided = (proposal.decision == Decision::Rejected)
        .then(|| format!("You rejected this. To reconsider: daylily propose {} --again", proposal.procedure));
    Wording {
        replayed_on: "Replayed on past runs".to_owned(),
        verdict_meaning: meaning.to_owned(),
        approve: Label::new(approve, &approve.to_lowercase()),
        reject_with_reason: Some(Label::new("Why not? (optional)", "reject with a reason")),
        hints: Hints { if_open, if_decided, ..Hints::default() },
        ..Wording::named("Proposal")
    }
}
