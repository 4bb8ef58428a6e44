//! Carrying out the user's answer, wherever it was given.

use daylily_core::{files::BlobId, id::ReviewId, review::Ruling, words::excerpt};
use daylily_signal_schema::redact;

use super::{Review, kinds};
use crate::{Result, api::Done, error::refuse};

impl Review {
    /// Returns a hash of all that a decision on the item stands for, which binds one that is made elsewhere to it.
    pub fn content(&self, id: ReviewId) -> Result<BlobId> {
        let record = kinds::find(&self.cx, id)?;
        let it = record.summary(self)?;
        let substance = record.substance(&it);
        Ok(BlobId::of(&serde_json::to_vec(&(id, it.time, it.subject, it.verdict, it.wider_grants, substance))?))
    }

    /// This is for the terminal and the page.
    pub fn decide_here(&self, id: ReviewId, ruling: Ruling) -> Result<Done> {
        self.decide(id, ruling, "this machine")
    }

    /// No transaction may be open.
    pub fn decide(&self, id: ReviewId, ruling: Ruling, origin: &str) -> Result<Done> {
        let (record, noun) = (kinds::find(&self.cx, id)?, ruling.kind());
        // An approval takes several transactions, so its origin is on record before the first.
        let note_origin = || self.cx.journal(id, &format!("the {noun} came from {origin}"));
        match (ruling, id) {
            (Ruling::Approve { accept_changes }, _) => match record.check(self) {
                Ok(()) => self.cx.atomically(note_origin).and_then(|()| record.approve(self, accept_changes)),
                Err(objection) => record.withdraw_if_outdated(self).and(Err(objection)),
            },
            (Ruling::ApproveSteps(only), ReviewId::Approval(id)) => {
                self.cx.atomically(|| note_origin().and_then(|()| self.narrow(id, &only)))
            }
            (Ruling::ApproveSteps(_), _) => refuse!("{id} is not a plan, so it has no steps to choose from"),
            (Ruling::Reject { reason }, _) => {
                let reason = reason.map(|reason| excerpt(&redact(&reason), 1_000)).filter(|reason| !reason.is_empty());
                self.cx.atomically(|| note_origin().and_then(|()| record.reject(self, reason)))
            }
        }
    }
}
