//! Reminding the user of what is unresolved.

use daylily_control::notices::digest_cutoff;
use daylily_core::words::{count, excerpt, list};
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Review, kinds};
use crate::Result;

#[derive(Serialize, Deserialize)]
struct LastDigest(Timestamp);

impl Fact for LastDigest {
    const KIND: FactKind = FactKind::Digest;
}

impl Review {
    /// The user gets one notice a week, for as long as anything has been waiting that long.
    pub fn send_digest_if_due(&self) -> Result<()> {
        let now = self.cx.now();
        let last = self.cx.store.fact("")?.map(|LastDigest(time)| time);
        let Some(cutoff) = digest_cutoff(last, now) else { return Ok(()) };
        if !kinds::oldest(&self.cx)?.iter().any(|item| item.waits_since().is_some_and(|time| time <= cutoff)) {
            return Ok(());
        }
        let items = self.inbox()?;
        let listed = list(
            items.iter().map(|item| format!("{} ({})", item.id, excerpt(&self.cx.host().short(&item.subject), 40))),
        );
        self.cx.atomically(|| {
            self.cx.store.set_fact("", &LastDigest(now))?;
            self.notices.notify(
                "weekly digest",
                format!("{} still unresolved: {listed}. See `daylily review`", count(items.len(), "item")),
            )
        })
    }
}
