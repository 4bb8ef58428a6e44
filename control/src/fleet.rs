//! Several machines: which summary counts, when a machine is silent, and whether a decision from another is taken.

use daylily_core::{
    files::BlobId,
    fleet::MachineName,
    id::ReviewId,
    review::{Decision, Ruling},
    units::Period,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A decision that its machine has not taken by then is void.
pub const ORDERS_LAST: Period = Period::hours(7 * 24);
/// A machine that has not been heard for this long is no longer listed.
pub const MACHINES_LAST: Period = Period::hours(30 * 24);
const MISSED_HEARTBEATS: u32 = 3;

/// How long a machine may go unheard.
pub fn patience(heartbeat: Period) -> Period {
    Period(heartbeat.0.saturating_mul(MISSED_HEARTBEATS))
}

/// A summary counts only if its number is higher than any before, so an old one cannot be played again. The time keeps
/// the numbers rising where both the store and the server have forgotten them.
pub fn next_sequence(last: Option<u64>, now: Timestamp) -> u64 {
    last.map_or(0, |last| last.saturating_add(1)).max(now.as_millisecond().try_into().unwrap_or(0))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    /// It is the machine that was asked.
    Here,
    Present,
    /// It has missed its heartbeats, and is one that sleeps.
    Away,
    /// It has missed its heartbeats, and should always be on.
    Silent,
    /// The server is out of reach, so what is shown is what was last known.
    Unknown,
}

impl Presence {
    pub fn of(unheard: Period, heartbeat: Period, is_always_on: bool) -> Self {
        match (unheard > patience(heartbeat), is_always_on) {
            (false, _) => Self::Present,
            (true, false) => Self::Away,
            (true, true) => Self::Silent,
        }
    }
}

impl std::fmt::Display for Presence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Whether a machine offers to send the one notice of a silence. One without channels leaves it to one that has some.
pub fn may_tell(has_channels: bool, mut others: impl Iterator<Item = (Presence, bool)>) -> bool {
    has_channels || !others.any(|(presence, has_channels)| presence == Presence::Present && has_channels)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OrderId(pub String);

/// A decision on its way to the machine that has the item.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub id: OrderId,
    pub from: MachineName,
    pub item: ReviewId,
    /// It stands for what the user was shown.
    pub content: BlobId,
    pub ruling: Ruling,
    pub made_at: Timestamp,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("{0} is already {state}", state = .1.in_hindsight())]
    Decided(ReviewId, Decision),
    #[error("the decision on {0} has waited for more than a week; decide again")]
    Expired(ReviewId),
    #[error("{0} has changed since it was shown; look at it again")]
    Changed(ReviewId),
}

impl Order {
    pub fn has_expired(&self, now: Timestamp) -> bool {
        ORDERS_LAST.after(self.made_at) < now
    }

    /// `state` and `content` are the item's as it is now.
    pub fn check(&self, state: Decision, content: BlobId, now: Timestamp) -> Result<(), Refusal> {
        match state {
            Decision::Pending if self.has_expired(now) => Err(Refusal::Expired(self.item)),
            Decision::Pending if content != self.content => Err(Refusal::Changed(self.item)),
            Decision::Pending => Ok(()),
            decided => Err(Refusal::Decided(self.item, decided)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::NOW;

    #[test]
    fn an_order_holds_for_a_week_and_for_what_was_shown() {
        let (item, content, ruling) = ("p1".parse().unwrap(), BlobId::of(b"shown"), Ruling::Reject { reason: None });
        let order =
            Order { id: OrderId("1".into()), from: "nas".parse().unwrap(), item, content, ruling, made_at: NOW };
        let check = |content, days: u64| order.check(Decision::Pending, content, Period::hours(days * 24).after(NOW));
        assert_eq!([check(content, 7), check(content, 8)], [Ok(()), Err(Refusal::Expired(item))]);
        assert_eq!(check(BlobId::of(b"other"), 0), Err(Refusal::Changed(item)));
    }

    #[test]
    fn numbers_rise_although_the_clock_is_put_back() {
        let first = next_sequence(None, NOW);
        assert_eq!(next_sequence(Some(first), Period::hours(1).before(NOW)), first + 1);
    }

    #[test]
    fn the_notice_is_left_only_to_a_machine_that_is_there_and_can_send_it() {
        let tells = |own, other| may_tell(own, [other].into_iter());
        assert!(!tells(false, (Presence::Present, true)) && tells(true, (Presence::Present, true)));
        assert!(tells(false, (Presence::Away, true)) && tells(false, (Presence::Present, false)));
    }
}
