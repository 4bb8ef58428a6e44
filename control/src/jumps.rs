//! The times that the clock was set, from which follows how much time has really passed.

use daylily_core::units::Period;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::absence::Outage;

const REMEMBERED: usize = 64;

/// In the order that they happened.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Jumps(Vec<Jump>);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Jump {
    /// By the clock as it is now, so each later jump moves it.
    at: Timestamp,
    /// Back, if negative.
    by: SignedDuration,
}

/// What the clock calls an earlier moment once it has been set.
pub fn moved(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(time)
}

impl Jumps {
    pub fn note(&mut self, by: SignedDuration, now: Timestamp) {
        self.0.iter_mut().for_each(|earlier| earlier.at = moved(earlier.at, by));
        self.0.push(Jump { at: now, by });
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED));
    }

    /// The most by which anything that was dated since then seems older than it is.
    pub fn skipped_since(&self, time: Timestamp) -> Period {
        let latest_first = self.0.iter().rev().take_while(|jump| jump.at >= time);
        let sums = latest_first.scan(SignedDuration::ZERO, |sum, jump| {
            *sum = sum.saturating_add(jump.by);
            Some(*sum)
        });
        Period(sums.max().and_then(|most| most.try_into().ok()).unwrap_or_default())
    }

    /// The stretches of the calendar that never took place.
    pub fn outages_since(&self, time: Timestamp) -> impl Iterator<Item = Outage> {
        let forward = self.0.iter().filter(move |jump| jump.at >= time && jump.by.is_positive());
        forward.map(|jump| moved(jump.at, -jump.by)..jump.at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn after(days: &[i64]) -> (Jumps, Timestamp) {
        let (mut jumps, mut now) = (Jumps::default(), START);
        for by in days.iter().map(|days| SignedDuration::from_hours(days * 24)) {
            now += by;
            jumps.note(by, now);
        }
        (jumps, now)
    }

    #[test]
    fn jumps_add_up_and_a_correction_takes_them_back() {
        for (days, skipped) in [(&[500, 40][..], 540), (&[500, -1], 499), (&[500, -500], 0), (&[-9, 9], 9), (&[-9], 0)]
        {
            let (jumps, now) = after(days);
            assert_eq!(jumps.skipped_since(now), Period::hours(skipped * 24), "{days:?}");
            assert_eq!(jumps.skipped_since(Period::seconds(1).after(now)), Period::hours(0), "{days:?}");
        }
    }

    #[test]
    fn a_jump_that_was_corrected_excuses_nothing_to_come() {
        let (jumps, _) = after(&[365, -365]);
        assert_eq!(Vec::from_iter(jumps.outages_since(START).map(|outage| outage.end)), [START]);
    }
}
