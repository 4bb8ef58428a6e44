//! The value that a person would call usual for a series. The detector's own means are moved by every spike.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{WARM_UP, workloads::Point};

/// How many of the latest points are looked at.
pub const TYPICAL_POINTS: usize = 4_000;
/// Without earlier days, so many points give the level.
const LEVEL_POINTS: usize = 120;
/// In a slow series, the points of the past days may belong to the spike that is being described.
const SAME_SPIKE_POINTS: usize = 3;
const DAYS: i64 = 7;
const DAY_SECONDS: i64 = 86_400;
const SAME_TIME_SECONDS: i64 = 900;

/// The median of the past days at this time of day, or else of the latest points. `None` while the series is new.
pub fn typical_at(time: Timestamp, before: &[Point]) -> Option<f64> {
    if (before.len() as u64) < WARM_UP {
        return None;
    }
    let latest = before.iter().rev().take(TYPICAL_POINTS);
    let mut by_day = BTreeMap::<_, Vec<_>>::new();
    for (then, value) in latest.clone().skip(SAME_SPIKE_POINTS) {
        let ago = time.as_second() - then.as_second() + SAME_TIME_SECONDS;
        if (1..=DAYS).contains(&(ago / DAY_SECONDS)) && ago % DAY_SECONDS <= 2 * SAME_TIME_SECONDS {
            by_day.entry(ago / DAY_SECONDS).or_default().push(*value);
        }
    }
    let mut days: Vec<_> = by_day.into_values().filter_map(median).collect();
    // The level also decides between two days, of which one may have had a spike.
    if days.len().is_multiple_of(2) {
        days.extend(median(latest.take(LEVEL_POINTS).map(|(_, value)| *value).collect()));
    }
    median(days)
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.retain(|value| value.is_finite());
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_the_time_of_day_and_no_spike() {
        let at = |hour: i64| Timestamp::from_second(hour * 3600).unwrap();
        let value = |hour| {
            if hour == 75 {
                900.0
            } else if hour % 24 < 12 {
                11.0
            } else {
                80.0
            }
        };
        let points: Vec<_> = (0..96).map(|hour| (at(hour), value(hour))).collect();
        assert_eq!([99, 110].map(|hour| typical_at(at(hour), &points)), [Some(11.0), Some(80.0)]);
    }
}
