//! What a schedule asks for, after any amount of time has passed.

use daylily_core::{procedure::Schedule, units::Period};
use jiff::{Timestamp, tz::TimeZone};

/// A run that starts within this long of its time is on time.
const GRACE: Period = Period::seconds(120);
/// As in cron, a clock that goes back further than this was corrected, and the times in between come again.
const CORRECTION: Period = Period::hours(3);
pub const MAX_COUNTED_MISSES: usize = 1_000;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Due {
    /// The scheduled time to run for. However many have passed, there is one run.
    pub run: Option<Timestamp>,
    pub missed: Vec<Timestamp>,
}

/// The time after which scheduled times have not been dealt with.
pub fn cursor(scheduled_until: Timestamp, now: Timestamp) -> Timestamp {
    if scheduled_until > CORRECTION.after(now) { now } else { scheduled_until }
}

pub fn due(schedule: &Schedule, zone: &TimeZone, cursor: Timestamp, catch_up: bool, now: Timestamp) -> Due {
    let mut missed: Vec<_> =
        schedule.after(cursor, zone).take_while(|time| *time <= now).take(MAX_COUNTED_MISSES).collect();
    let latest = if missed.len() < MAX_COUNTED_MISSES { missed.last().copied() } else { schedule.latest(now, zone) };
    let run = latest.filter(|latest| catch_up || now <= GRACE.after(*latest));
    missed.retain(|time| Some(*time) != run);
    Due { run, missed }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_year_asleep_is_one_run_for_the_latest_time() {
        let [from, now, latest] =
            ["2026-01-01T00:00Z", "2027-01-01T10:30:20Z", "2027-01-01T10:30Z"].map(|time| time.parse().unwrap());
        let due = due(&"* * * * *".parse().unwrap(), &TimeZone::UTC, from, false, now);
        assert_eq!((due.run, due.missed.len()), (Some(latest), MAX_COUNTED_MISSES));
    }
}
