//! An online anomaly detector for one series, in bounded memory.
//!
//! Each point is seen through several views: its value, and its departure from the daily and weekly `rhythm`, each as it
//! is and smoothed at six speeds (`track`). Its surprise is how far the views break their `records`. It alerts if that is
//! above the series' own mean surprise (`threshold`), and more than noise could explain.

mod records;
mod rhythm;
pub mod table;
#[cfg(test)]
mod tests;
mod threshold;
mod track;
pub mod typical;
pub mod workloads;

use std::array;

use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use self::{
    records::Records,
    rhythm::Rhythm,
    threshold::Threshold,
    track::{SPEEDS, Track},
};

/// Points that are only learned from.
const WARM_UP: u64 = 20;
/// The points that a long-run mean covers.
const LONG_RUN: u64 = 3000;
/// Larger magnitudes are junk. Leaving them out keeps every sum finite, which JSON needs.
const LARGEST: f32 = 1e30;
/// In standard deviations: white noise gets this far once in tens of millions of points.
const BEYOND_NOISE: f32 = 5.5;
/// The narrowest that a view's range is taken to be, as a share of the series' level.
const RESOLUTION: f32 = 0.02;
/// The same as a share of the value's own range, so that a view that barely moves does not magnify its noise.
const NARROWEST_VIEW: f32 = 0.2;

const VIEWS: usize = 2 * SPEEDS;
/// A number for each view: first those of the value, then those of its departure from the rhythm.
type Views = [f32; VIEWS];

/// What is fitted to labelled data. `bench/detector.rs` chooses it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    /// How far above the series' mean a surprise must be to alert.
    pub margin: f32,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { margin: 0.005 }
    }
}

/// What has been learned of one series.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Detector {
    #[serde(skip)]
    tuning: Tuning,
    #[serde(default)]
    state: Learned,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Learned {
    seen: u64,
    rhythm: Rhythm,
    level: Track,
    departure: Track,
    records: Records,
    threshold: Threshold,
}

/// The verdict on one point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Judgement {
    /// From 0 to 1. Above 0.5 is an alert.
    pub score: f64,
    pub alert: bool,
    /// What was expected at this time of the day or week. `None` for junk, and while the series is new.
    pub usual: Option<f64>,
}

impl Detector {
    pub fn tuned(tuning: Tuning) -> Self {
        Self { tuning, state: Learned::default() }
    }

    pub fn is_new(&self) -> bool {
        self.state.seen == 0
    }

    /// Judges a point by those before it, then learns from it. Junk scores 0 and teaches nothing.
    /// Times may repeat, jump or run backwards: points count in the order of their arrival.
    pub fn observe(&mut self, time: Timestamp, value: f64, zone: &TimeZone) -> Judgement {
        let (Self { tuning, state: learned }, value) = (self, value as f32);
        if value.is_nan() || value.abs() > LARGEST {
            return Judgement::default();
        }
        let is_warm = learned.seen >= WARM_UP;
        learned.seen += 1;
        let value = if is_warm { learned.records.within_reach(value) } else { value };
        let expected = learned.rhythm.observe(time, value, zone);
        let usual = expected.value.unwrap_or(learned.level.mean());

        // Departures begin on the second day, and need that day to show their own range.
        // Those that all fall on one side show a trend, not a rhythm.
        let has_rhythm = expected.is_settled && !learned.departure.is_one_sided();
        // Noise grows with the level, so more of it is allowed at a time that is usually busy.
        let busyness = (usual.abs() / learned.level.mean_size()).max(1.0);
        let noise = learned.level.noise() * busyness;
        // A departure holds the value's own noise, however quiet its short past has been.
        let departure_noise = learned.departure.noise().max(noise);
        let level = learned.level.observe(value, learned.seen);
        let departure = learned.departure.observe(expected.departure, learned.seen);
        let stands_out = if has_rhythm {
            departure.swing > BEYOND_NOISE * departure_noise
        } else {
            level.swing > BEYOND_NOISE * noise
        };

        let views: Views = array::from_fn(|view| [&level, &departure][view / SPEEDS].smoothed[view % SPEEDS]);
        let excess = learned.records.observe(time, &views);
        let ranges = learned.records.ranges();
        let narrowest = (NARROWEST_VIEW * ranges[0]).max(RESOLUTION * learned.level.mean().abs()).max(1.0 / LARGEST);
        let counted = 0..if has_rhythm { VIEWS } else { SPEEDS };
        let surprise = counted.map(|view| excess[view] / ranges[view].max(narrowest)).sum::<f32>() / VIEWS as f32;

        let may_alert = is_warm && stands_out && !expected.may_be_day_off;
        let score = if may_alert { learned.threshold.score(time, surprise, learned.seen, tuning) } else { 0.0 };
        learned.threshold.learn(surprise, learned.seen);
        Judgement { score: score.into(), alert: score > Threshold::ALERT, usual: is_warm.then_some(usual.into()) }
    }
}

/// Moves a running mean towards its `count`th value. It is the plain mean of the first `span`, and then forgets.
fn blend(mean: &mut f32, value: f32, count: u64, span: u64) {
    *mean += (value - *mean) / count.min(span) as f32;
}

fn days_apart(a: Timestamp, b: Timestamp) -> i64 {
    a.duration_since(b).as_hours().abs() / 24
}
