//! Nights and weekends, by the local clock.

use daylily_core::units::Period;
use jiff::{Timestamp, civil::Weekday, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{DAY, LEAST_GRACE, WEEK};

/// A longer pause, such as a night or a weekend. It is taken to recur each day, or if it is longer each week.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Break(pub Timestamp, pub Timestamp);

impl Break {
    /// How much of it has passed and how much is left, if it recurs at that time.
    fn around(self, time: Timestamp, zone: &TimeZone) -> Option<(Period, Period)> {
        let length = by_local_clock(self.0, self.1, zone);
        let cycle = if Period::between(self.0, self.1) < DAY { DAY } else { WEEK };
        let passed = by_local_clock(self.0, time, zone).rem_euclid(cycle.0.as_secs() as i64);
        (passed < length).then(|| (Period::seconds(passed as u64), Period::seconds((length - passed) as u64)))
    }

    pub fn end_around(self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        self.around(time, zone).map(|(_, left)| later_by_local_clock(time, left, zone))
    }

    pub fn is_disproved_by(self, arrival: Timestamp, usual: Period, zone: &TimeZone) -> bool {
        let leeway = Period(usual.0 / 2).max(LEAST_GRACE);
        self.around(arrival, zone).is_some_and(|(passed, left)| passed.min(left) > leeway)
    }
}

/// The seconds between two readings of the local clock, so that a change to summer time moves nothing.
pub fn by_local_clock(from: Timestamp, to: Timestamp, zone: &TimeZone) -> i64 {
    zone.to_datetime(to).duration_since(zone.to_datetime(from)).as_secs()
}

pub fn later_by_local_clock(time: Timestamp, by: Period, zone: &TimeZone) -> Timestamp {
    zone.to_timestamp(zone.to_datetime(time).saturating_add(by.0)).unwrap_or(time)
}

/// The same time of day on Monday, if it is at a weekend.
pub fn on_a_weekday(time: Timestamp, zone: &TimeZone) -> Timestamp {
    let next_day = |time: &Timestamp| zone.to_timestamp(zone.to_datetime(*time).tomorrow().ok()?).ok();
    std::iter::successors(Some(time), next_day).find(|time| !is_weekend(*time, zone)).unwrap_or(time)
}

pub fn is_weekend(time: Timestamp, zone: &TimeZone) -> bool {
    matches!(zone.to_datetime(time).weekday(), Weekday::Saturday | Weekday::Sunday)
}
