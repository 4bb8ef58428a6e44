//! An online anomaly detector for one series, in bounded memory.
//!
//! Each point is seen through six views: its value, and its departure from the daily `rhythm`, each as it is and
//! smoothed over 4 and 16 points (`track`). It is surprising as far as the views break their `records`, or form a
//! combination that the series has not shown before (`novelty`). What plain noise could explain counts for nothing.
//! A surprise that clears the `bar` alerts, and raises the bar for the rest of that episode.

mod novelty;
mod records;
mod seasonality;
pub mod table;
#[cfg(test)]
mod tests;
mod threshold;
mod track;
pub mod typical;
pub mod workloads;

use std::array;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::{
    novelty::Novelty,
    records::Records,
    seasonality::Seasonality,
    threshold::Threshold,
    track::{SPANS, Track},
};

/// Points that are only learned from.
const WARM_UP: u64 = 20;
/// A young series breaks records all the time, so surprise is discounted until it has this many points.
const MATURE: f64 = 1000.0;
/// Larger magnitudes are junk. Leaving them out keeps every sum finite, which JSON needs.
const LARGEST: f64 = 1e100;
/// In standard deviations: white noise gets this far once in hundreds of millions of points.
const BEYOND_NOISE: f64 = 6.0;
/// The narrowest that a view's range is taken to be, as a share of the series' level.
const RESOLUTION: f64 = 0.01;
/// The same as a share of the value's own range, so that a view that barely moves does not magnify its noise.
const NARROWEST_VIEW: f64 = 0.1;
const NOVELTY_WEIGHT: f64 = 0.1;
const DAY_SECONDS: i64 = 86_400;

const VIEWS: usize = 2 * SPANS.len();
/// A number for each view: first those of the value, then those of its departure from the rhythm.
type Views = [f64; VIEWS];

/// What has been learned of one series.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Detector {
    seen: u64,
    rhythm: Seasonality,
    level: Track,
    departure: Track,
    records: Records,
    novelty: Novelty,
    bar: Threshold,
}

/// The verdict on one point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Judgement {
    /// From 0 to 1. Above 0.5 is an alert.
    pub score: f64,
    pub alert: bool,
    /// What was expected at this time of day. `None` for junk, and while the series is new.
    pub usual: Option<f64>,
}

impl Detector {
    /// Judges a point by those before it, then learns from it. Junk scores 0 and teaches nothing.
    /// Times may repeat, jump or run backwards: points count in the order of their arrival.
    pub fn observe(&mut self, time: Timestamp, value: f64) -> Judgement {
        if value.is_nan() || value.abs() > LARGEST {
            return Judgement::default();
        }
        let warm = self.seen >= WARM_UP;
        let value = if warm { self.records.within_reach(value) } else { value };
        let habit = self.rhythm.observe(time, value);
        let usual = habit.usual().unwrap_or(self.level.mean());
        let ranges = self.records.ranges();
        let narrowest = (RESOLUTION * self.level.mean().abs()).max(NARROWEST_VIEW * ranges[0]).max(1.0 / LARGEST);

        // Departures begin on the second day, and need that day to show their own range.
        // Those that all fall on one side show a trend, not a rhythm.
        let has_rhythm = habit.is_settled() && !self.departure.is_one_sided();
        // A departure holds the value's own noise, however quiet its short past has been.
        let noise = self.level.noise();
        let departure_noise = self.departure.noise().max(noise);
        self.seen += 1;
        let level = self.level.observe(value, self.seen);
        let departure = self.departure.observe(habit.usual().map_or(0.0, |usual| value - usual), self.seen);
        let departs = has_rhythm && departure.swing > BEYOND_NOISE * departure_noise;
        let stands_out = departs || level.swing > BEYOND_NOISE * noise;

        let ([a, b, c], [d, e, f]) = (level.smoothed, departure.smoothed);
        let views = [a, b, c, d, e, f];
        let weights = |with_departures: bool| {
            array::from_fn(
                |view| if view < SPANS.len() || with_departures { 1.0 / ranges[view].max(narrowest) } else { 0.0 },
            )
        };
        let surprise = self.records.observe(time, &views, &weights(departs))
            + NOVELTY_WEIGHT * self.novelty.observe(&views, &weights(has_rhythm), self.seen);

        let maturity = (self.seen as f64 / MATURE).min(1.0).sqrt();
        let score = self.bar.score(time, if warm && stands_out { surprise * maturity } else { 0.0 });
        Judgement { score, alert: score > Threshold::ALERT, usual: warm.then_some(usual) }
    }
}

/// Moves a running mean towards its `count`th value. It is the plain mean of the first `span`, and then forgets.
fn blend(mean: &mut f64, value: f64, count: u64, span: u64) {
    *mean += (value - *mean) / count.min(span) as f64;
}

fn a_day_apart(a: Timestamp, b: Timestamp) -> bool {
    (a.as_second() - b.as_second()).abs() >= DAY_SECONDS
}
