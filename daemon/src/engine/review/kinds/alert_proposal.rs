//! A proposed rule, sensor or baseline. Approving puts it live, and rejecting raises the alarms that it held back.

use daylily_core::{
    alert_proposal::AlertProposal,
    config,
    id::ReviewId,
    review::{CaseResult, Decision, Outcome, Verdict},
};
use jiff::Timestamp;

use super::{ReviewKind, Reviewable, item, refuse_if_decided};
use crate::{
    Error, Result,
    api::{CaseRow, Done, ReviewItem, Wording},
    engine::{review::Review, shared::diff},
    error::refuse,
};

impl Reviewable for AlertProposal {
    fn summary(&self, _review: &Review) -> Result<ReviewItem> {
        let AlertProposal { id, made_at, aim, reasons, cases, verdict, decision, .. } = self;
        let (kind, name) =
            if aim.is_baseline() { (ReviewKind::Baseline, "Baseline") } else { (ReviewKind::Rule, "Rule") };
        let meaning = match verdict {
            Verdict::Regressed => "an incident that was real would have been missed",
            Verdict::Untested => "there is no past incident to replay it on",
            Verdict::Passed | Verdict::Unproven => "the incidents that were real are still caught",
        };
        let wording = Wording {
            replayed_on: "Replayed on past incidents".to_owned(),
            verdict_meaning: meaning.to_owned(),
            ..Wording::named(name)
        };
        let item =
            item(ReviewId::AlertProposal(*id), kind, aim.subject(), *decision, *made_at, wording, reasons.clone());
        Ok(ReviewItem { verdict: Some(*verdict), cases: cases.iter().map(incident_case).collect(), ..item })
    }

    fn detail(&self, review: &Review) -> Result<ReviewItem> {
        let was = config_text(review);
        let is = config::edit::tuned(&was, self).ok().filter(|is| *is != was);
        let diff = is.map(|is| format!("--- a/config.toml\n+++ b/config.toml\n{}", diff::of_texts(&was, &is)));
        Ok(ReviewItem { diff, ..self.summary(review)? })
    }

    fn check(&self, review: &Review) -> Result<()> {
        if self.rule.is_none() || self.decision != Decision::Pending {
            return Ok(());
        }
        config::edit::tuned(&config_text(review), self).map(drop).map_err(|error| Error::Usage(error.to_string()))
    }

    fn approve(&self, review: &Review, accept_changes: bool) -> Result<Done> {
        let id = self.id;
        refuse_if_decided(id, self.decision)?;
        if self.verdict == Verdict::Regressed && !accept_changes {
            refuse!(
                "{id} would have missed an incident that was real. Look at it with `daylily review {id}`; if that is what you want, add --accept-changes"
            );
        }
        // The file comes first, and the edit can be made twice, so a crash in between loses nothing.
        if self.rule.is_some() {
            review.cx.edit_config(|text| config::edit::tuned(text, self))?;
        }
        review.cx.atomically(|| {
            review.sensing.adopt_baseline(&self.aim)?;
            review.cx.record(&AlertProposal { decision: Decision::Approved, ..self.clone() }, "approved")
        })?;
        let outcome = match self.rule {
            Some(_) => "It is in config.toml, where you can change it.",
            None => "It has a new baseline, and keeps the old one.",
        };
        Ok(outcome.to_owned().into())
    }

    fn reject(&self, review: &Review, _reason: Option<String>) -> Result<Done> {
        refuse_if_decided(self.id, self.decision)?;
        review.cx.record(&AlertProposal { decision: Decision::Rejected, ..self.clone() }, "rejected")?;
        review.sensing.raise_what_was_held(self).map(|()| format!("Rejected {}.", self.id).into())
    }

    fn waits_since(&self) -> Option<Timestamp> {
        Some(self.made_at)
    }
}

fn config_text(review: &Review) -> String {
    std::fs::read_to_string(review.cx.home.config_file()).unwrap_or_default()
}

fn incident_case(case: &CaseResult) -> CaseRow {
    let (before, after) = match case.outcome {
        Outcome::Same | Outcome::StillFailing => ("opened", "opens"),
        Outcome::Changed | Outcome::Broken => ("opened", "missed"),
        Outcome::Fixed => ("opened", "quiet"),
        Outcome::Unreplayable => ("unknown", "not checked"),
    };
    CaseRow { before: before.to_owned(), after: after.to_owned(), ..case.into() }
}
