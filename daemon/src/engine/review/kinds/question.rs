//! A question about a preference. Approving changes preferences.md, and rejecting leaves it as it is.

use daylily_core::{
    id::ReviewId,
    preferences::Doubt,
    review::{Decision, PreferenceQuestion},
};
use jiff::Timestamp;

use super::{ReviewKind, Reviewable, item, refuse_if_decided};
use crate::{
    Result,
    api::{Done, Label, ReviewItem, Wording},
    engine::review::Review,
};

impl Reviewable for PreferenceQuestion {
    fn summary(&self, _review: &Review) -> Result<ReviewItem> {
        let PreferenceQuestion { id, asked_at, question, decision } = self;
        let lines = vec![question.to_string(), format!("Unanswered, this lapses after {}.", question.lapses_after())];
        let wording = Wording {
            shows_subject: false,
            approve: Label::new("Yes", "approve"),
            reject: Label::new("No", "reject"),
            ..Wording::named("Question")
        };
        Ok(item(
            ReviewId::Question(*id),
            ReviewKind::Preference,
            question.subject(),
            *decision,
            *asked_at,
            wording,
            lines,
        ))
    }

    fn approve(&self, review: &Review, _accept_changes: bool) -> Result<Done> {
        refuse_if_decided(self.id, self.decision)?;
        review.preferences.accept_question(self.id, &self.question)?;
        let outcome = match self.question.doubt {
            Doubt::Unused => "It is removed; `daylily prefs history` still has it.",
            _ => "It is in preferences.md.",
        };
        close(self, review, Decision::Approved).map(|()| outcome.to_owned().into())
    }

    fn reject(&self, review: &Review, _reason: Option<String>) -> Result<Done> {
        refuse_if_decided(self.id, self.decision)?;
        let outcome = match self.question.doubt {
            Doubt::IsLasting => "It is not kept.",
            _ => "preferences.md stays as it is.",
        };
        close(self, review, Decision::Rejected).map(|()| outcome.to_owned().into())
    }

    /// A question lapses by itself.
    fn waits_since(&self) -> Option<Timestamp> {
        None
    }
}

fn close(asked: &PreferenceQuestion, review: &Review, decision: Decision) -> Result<()> {
    review.preferences.drop_note_behind(&asked.question)?;
    review.cx.record(&PreferenceQuestion { decision, ..asked.clone() }, &decision.to_string())
}
