//! The kinds of item that can wait for the user. Each module here says all there is to say about one of them.

mod alert_proposal;
mod approval;
mod incident;
mod proposal;
mod question;
mod result;

use std::fmt;

use daylily_core::{
    alert_proposal::AlertProposal,
    id::ReviewId,
    incident::Incident,
    review::{Approval, Decision, PreferenceQuestion, Proposal},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Review;
use crate::{
    Result,
    api::{Done, ReviewItem, Wording},
    engine::shared::Context,
    error::refuse,
};

/// A stored record that the user decides on.
pub(super) trait Reviewable {
    /// Returns how it is shown in a list. Its wording, its verdict and `check` decide which choices it is offered with.
    fn summary(&self, review: &Review) -> Result<ReviewItem>;

    /// Returns how it is shown on its own, with what is too costly for a list.
    fn detail(&self, review: &Review) -> Result<ReviewItem> {
        self.summary(review)
    }

    /// Returns what a decision that is made elsewhere is bound to. Evidence that only piles up is left out.
    fn substance(&self, summary: &ReviewItem) -> Value {
        json!([summary.title, summary.reasons, summary.steps])
    }

    /// Returns whether other items say all that it would, so that the inbox leaves it out.
    fn is_covered(&self, _review: &Review) -> Result<bool> {
        Ok(false)
    }

    /// Refuses with what stands in the way of approving it, even with its changes accepted.
    fn check(&self, _review: &Review) -> Result<()> {
        Ok(())
    }

    /// It is called when the user has tried to approve it, and `check` has refused.
    fn withdraw_if_outdated(&self, _review: &Review) -> Result<()> {
        Ok(())
    }

    /// It has passed `check`. No transaction is open, so that files can be written first.
    fn approve(&self, review: &Review, accept_changes: bool) -> Result<Done>;

    /// It is called in a transaction.
    fn reject(&self, review: &Review, reason: Option<String>) -> Result<Done>;

    /// Returns since when it has been waiting, or `None` for a kind that is not worth a weekly reminder.
    fn waits_since(&self) -> Option<Timestamp>;
}

pub(super) type Item = Box<dyn Reviewable>;

macro_rules! kinds {
    ($($variant:ident($record:ty) as $($kind:ident),+;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum ReviewKind {
            $($($kind,)+)*
        }

        pub(super) fn find(cx: &Context, id: ReviewId) -> Result<Item> {
            match id {
                $(ReviewId::$variant(id) => Ok(Box::new(cx.find::<$record>(id)?)),)*
            }
        }

        pub(super) fn open(cx: &Context) -> Result<Vec<Item>> {
            let mut items = Vec::new();
            $(items.extend(cx.store.open_records::<$record>()?.into_iter().map(|it| Box::new(it) as Item));)*
            Ok(items)
        }

        /// Returns the oldest open item of each kind.
        pub(super) fn oldest(cx: &Context) -> Result<Vec<Item>> {
            let oldest = [$(cx.store.oldest_open::<$record>()?.map(|it| Box::new(it) as Item)),*];
            Ok(oldest.into_iter().flatten().collect())
        }
    };
}

// Each line has a variant of `ReviewId`, its record, and the names that such a record has in JSON.
kinds! {
    Incident(Incident) as Incident;
    Proposal(Proposal) as Procedure;
    Approval(Approval) as Approval, Result;
    Question(PreferenceQuestion) as Preference;
    AlertProposal(AlertProposal) as Rule, Baseline;
}

impl fmt::Display for ReviewKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

fn refuse_if_decided(id: impl fmt::Display, decision: Decision) -> Result<()> {
    if decision != Decision::Pending {
        refuse!("{id} is already {decision}");
    }
    Ok(())
}

/// The first of `lines` is the title.
fn item(
    id: ReviewId,
    kind: ReviewKind,
    subject: &str,
    state: Decision,
    time: Timestamp,
    wording: Wording,
    lines: Vec<String>,
) -> ReviewItem {
    let mut lines = lines.into_iter();
    ReviewItem {
        id,
        kind,
        subject: subject.to_owned(),
        state,
        time,
        title: lines.next().unwrap_or_default(),
        reasons: lines.collect(),
        verdict: None,
        cases: Vec::new(),
        wider_grants: Vec::new(),
        unversioned: Vec::new(),
        losses: Vec::new(),
        tried: None,
        diff: None,
        side_by_side: None,
        missed: Vec::new(),
        is_plan: false,
        steps: Vec::new(),
        choices: Vec::new(),
        objection: None,
        is_trouble: false,
        wording,
    }
}
