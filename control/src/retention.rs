//! How long history is kept, and how much goes when the store has passed its cap. All sizes are in bytes.

use daylily_core::{history::History, units::Period};

const NONE: Period = Period::seconds(0);
const HOUR: Period = Period::hours(1);
const DAY: Period = Period::hours(24);
pub const WEEK: Period = Period::hours(7 * 24);
const SEASON: Period = Period::hours(90 * 24);
/// It has time to spare, so that what comes once a year is recognised.
const YEAR: Period = Period::hours(400 * 24);
/// This is how long each is kept, and how long even if the cap is passed. Cases and samples are limited by their
/// number.
const LIFETIMES: [(History, Option<Period>, Period); 11] = [
    (History::Cases, None, HOUR),
    (History::Tasks, Some(SEASON), HOUR),
    (History::StepEnds, Some(SEASON), NONE),
    (History::Signals, Some(SEASON), NONE),
    (History::Samples, None, NONE),
    (History::Notices, Some(SEASON), DAY),
    (History::Incidents, Some(YEAR), HOUR),
    (History::Proposals, Some(YEAR), HOUR),
    (History::Approvals, Some(YEAR), HOUR),
    (History::Turns, Some(YEAR), NONE),
    (History::Journal, Some(YEAR), NONE),
];
pub const SAMPLES_KEPT: u32 = 20_000;
pub const FIRST_BATCH: u32 = 8;
pub const LARGEST_BATCH: u32 = 20_000;

/// The age at which each goes. Time that the clock has `skipped` makes nothing older.
pub fn lifetimes(skipped: Period) -> Vec<(History, Period)> {
    LIFETIMES.into_iter().filter_map(|(history, kept, _)| Some((history, Period(kept?.0 + skipped.0)))).collect()
}

/// The age from which each may go to meet the cap.
pub fn least_lifetimes() -> Vec<(History, Period)> {
    LIFETIMES.into_iter().map(|(history, _, least)| (history, least)).collect()
}

/// The size past which the store is tidied. `overrun` is a cap that could not be met, with the size that was left.
/// Such a cap is tried again only when there is something new to drop.
pub fn limit(cap: u64, overrun: Option<(u64, u64)>) -> u64 {
    overrun.filter(|(missed, _)| *missed == cap).map_or(cap, |(_, left)| left + left / 10)
}

/// The size to shrink to, which leaves room to grow. One large file that must stay does not cost all the history.
pub fn goal(cap: u64, must_stay: u64) -> u64 {
    if must_stay < cap { cap - cap / 10 } else { must_stay + cap / 2 }
}

/// How many rows to drop next, when `batch` rows took the size from `before` to `after`. It is half of what that
/// suggests, so that it closes in on the goal and does not pass it by much.
pub fn next_batch(batch: u32, before: u64, after: u64, goal: u64) -> u32 {
    let needed = after.saturating_sub(goal) * u64::from(batch) / before.saturating_sub(after).max(1);
    (needed / 2).clamp(FIRST_BATCH.into(), LARGEST_BATCH.min(batch * 4).into()) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_that_was_missed_is_tried_again_only_after_growth_or_a_change() {
        assert_eq!([limit(100, None), limit(100, Some((100, 300))), limit(200, Some((100, 300)))], [100, 330, 200]);
        assert_eq!([goal(100, 20), goal(100, 300)], [90, 350]);
    }

    #[test]
    fn batches_reach_the_goal_in_few_steps_and_barely_pass_it() {
        let (row, goal) = (100, 1_000_000);
        let (mut size, mut batch, mut steps) = (5 * goal, FIRST_BATCH, 0);
        while size > goal {
            let after = size - row * u64::from(batch);
            (batch, size, steps) = (next_batch(batch, size, after, goal), after, steps + 1);
        }
        assert!(steps < 25 && goal - size <= row * u64::from(FIRST_BATCH), "{steps} steps to {size}");
    }
}
