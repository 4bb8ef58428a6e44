//! A series that can have more than one baseline, because the work that it measures changes.

use std::{collections::VecDeque, fmt};

use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{Detector, Judgement};

/// How many points after a surprise show whether it was a change for good.
pub const SETTLING_POINTS: usize = 60;
/// This many points in a row within a narrower workload's range mean that it is back.
const RETURN_POINTS: usize = 40;
const MAX_WORKLOADS: usize = 4;

pub type Point = (Timestamp, f64);

/// The values that a workload takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    /// Without its rarest values, which may have been incidents.
    pub fn of(points: &[Point]) -> Option<Self> {
        let mut values: Vec<_> = points.iter().map(|(_, value)| *value).collect();
        values.sort_by(f64::total_cmp);
        let rare = values.len() / 50;
        Some(Self { low: *values.get(rare)?, high: values[values.len() - 1 - rare] })
    }

    fn width(self) -> f64 {
        self.high - self.low
    }

    fn admits(self, value: f64) -> bool {
        let margin = (self.width() / 4.0).max(self.high.abs() / 100.0);
        (self.low - margin..=self.high + margin).contains(&value)
    }

    fn share_outside(self, points: &[Point]) -> f64 {
        points.iter().filter(|(_, value)| !self.admits(*value)).count() as f64 / points.len() as f64
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = [self.low, self.high].map(|value| format!("{value:.3e}").parse().unwrap_or(value));
        write!(f, "between {low} and {high}")
    }
}

/// Whether `after` is another workload than `before`: it keeps leaving the old range, and has settled in its own.
pub fn has_shifted(before: &[Point], after: &[Point]) -> bool {
    let Some(old) = Range::of(before).filter(|_| after.len() >= SETTLING_POINTS) else { return false };
    // Under a day of a series may be one side of its daily rhythm, and the other side is no new workload.
    let spans_a_day = before[before.len() - 1].0.duration_since(before[0].0).as_hours() >= 24;
    let is_known = spans_a_day || before.len() >= after.len() && has_settled(before);
    let keeps_leaving = after.chunks(after.len().div_ceil(3)).all(|third| old.share_outside(third) > 0.04);
    is_known && keeps_leaving && old.share_outside(after) >= 0.08 && has_settled(after)
}

fn has_settled(points: &[Point]) -> bool {
    let (early, late) = points.split_at(points.len() / 2);
    Range::of(early).is_some_and(|range| range.share_outside(late) < 0.1)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Workload {
    range: Range,
    detector: Detector,
}

impl Workload {
    fn learn(points: &[Point], zone: &TimeZone) -> Option<Self> {
        let mut detector = Detector::default();
        points.iter().for_each(|(time, value)| _ = detector.observe(*time, *value, zone));
        Some(Self { range: Range::of(points)?, detector })
    }
}

/// A series with one baseline is just its detector, and is stored as that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Baselines {
    #[serde(flatten)]
    detector: Detector,
    /// Of the workload that `detector` is for, once there are others.
    #[serde(default)]
    range: Option<Range>,
    #[serde(default)]
    others: Vec<Workload>,
    #[serde(default)]
    recent: VecDeque<f64>,
}

impl Baselines {
    pub fn is_new(&self) -> bool {
        self.detector.is_new()
    }

    /// Judges a point by the baseline of the workload that it belongs to.
    pub fn observe(&mut self, time: Timestamp, value: f64, zone: &TimeZone) -> Judgement {
        let Some(range) = self.range else { return self.detector.observe(time, value, zone) };
        self.recent.push_back(value);
        self.recent.drain(..self.recent.len().saturating_sub(RETURN_POINTS));
        let is_back = |other: &Workload| {
            let has_stayed =
                self.recent.len() == RETURN_POINTS && self.recent.iter().all(|value| other.range.admits(*value));
            other.range.admits(value) && (!range.admits(value) || (has_stayed && other.range.width() < range.width()))
        };
        let switched = self.others.iter_mut().find(|other| is_back(other)).map(|other| {
            std::mem::swap(&mut other.detector, &mut self.detector);
            self.range = Some(std::mem::replace(&mut other.range, range));
        });
        let judgement = self.detector.observe(time, value, zone);
        let is_approved = switched.is_some() || self.range.is_some_and(|range| range.admits(value));
        Judgement { alert: judgement.alert && !is_approved, ..judgement }
    }

    /// With a workload whose range is known and whose baseline is still to be learned, as a replay needs it.
    pub fn with_fresh_workload(mut self, range: Range) -> Self {
        self.others.push(Workload { range, detector: Detector::default() });
        self
    }

    /// With a baseline for the new workload, and one kept for the old.
    pub fn with_workload(mut self, old: &[Point], new: &[Point], zone: &TimeZone) -> Self {
        let Some(new) = Workload::learn(new, zone) else { return self };
        let kept = match self.range {
            Some(range) => Some(Workload { range, detector: self.detector }),
            None => Workload::learn(old, zone),
        };
        self.others.extend(kept);
        self.others.drain(..self.others.len().saturating_sub(MAX_WORKLOADS - 1));
        Self { detector: new.detector, range: Some(new.range), others: self.others, recent: VecDeque::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(from: i64, length: i64, value: impl Fn(i64) -> f64) -> Vec<Point> {
        (from..from + length).map(|minute| (Timestamp::from_second(minute * 60).unwrap(), value(minute))).collect()
    }

    fn steady(minute: i64) -> f64 {
        50.0 + (minute * 7 % 5) as f64
    }

    fn bursty(minute: i64) -> f64 {
        steady(minute) + if minute % 6 == 0 { 40.0 } else { 0.0 }
    }

    #[test]
    fn a_spike_or_a_slide_is_no_new_workload() {
        let shifts = |value: &dyn Fn(i64) -> f64| has_shifted(&points(0, 500, steady), &points(500, 60, value));
        assert!(shifts(&bursty) && shifts(&|minute| steady(minute) + 100.0));
        assert!(!shifts(&|minute| if minute < 515 { 200.0 } else { steady(minute) }));
        assert!(!shifts(&|minute| minute as f64));
    }

    #[test]
    fn the_first_day_of_a_daily_rhythm_is_no_workload_of_its_own() {
        let daily = |minute: i64| 50.0 + 30.0 * (minute as f64 * std::f64::consts::TAU / 1440.0).sin();
        for start in (0..1440).step_by(120) {
            let (before, after) = (points(start, 300, daily), points(start + 300, 2880, daily));
            assert!(!has_shifted(&before, &after), "from minute {start}");
        }
    }

    #[test]
    fn each_workload_is_judged_by_its_own_baseline() {
        let high = |minute| steady(minute) + 100.0;
        let mut baselines =
            Baselines::default().with_workload(&points(0, 500, steady), &points(500, 100, high), &TimeZone::UTC);
        let mut alerts = |points: Vec<Point>| {
            points.into_iter().filter(|(time, value)| baselines.observe(*time, *value, &TimeZone::UTC).alert).count()
        };
        assert_eq!(
            [alerts(points(600, 100, high)), alerts(points(700, 100, steady)), alerts(points(800, 50, high))],
            [0; 3]
        );
        assert_eq!((alerts(points(850, 50, steady)), alerts(points(900, 1, |_| 100.0))), (0, 1));
    }
}
