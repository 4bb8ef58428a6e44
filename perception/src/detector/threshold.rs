//! The surprise that it takes to alert. It follows how surprising the series usually is, and is higher just after an
//! alert, so that one episode alerts once.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LONG_RUN, Tuning, blend, days_apart};

/// How many times the last alert's surprise it takes to alert again within its episode.
const ESCALATION: f32 = 4.0;
/// An episode ends after this many points, or a day if that is sooner.
const EPISODE_POINTS: u64 = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Threshold {
    mean_surprise: f32,
    last_alert: Option<Alert>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Alert {
    time: Timestamp,
    point: u64,
    surprise: f32,
}

impl Threshold {
    /// The score of a surprise that just meets it.
    pub const ALERT: f32 = 0.5;

    /// Maps the surprise of point number `point` to a score from 0 to 1.
    pub fn score(&mut self, time: Timestamp, surprise: f32, point: u64, tuning: &Tuning) -> f32 {
        self.last_alert.take_if(|last| point > last.point + EPISODE_POINTS || days_apart(last.time, time) > 0);
        let resting = self.mean_surprise + tuning.margin;
        let score = surprise / (surprise + self.last_alert.as_ref().map_or(resting, |last| ESCALATION * last.surprise));
        if score > Self::ALERT {
            self.last_alert = Some(Alert { time, point, surprise });
        }
        score
    }

    pub fn learn(&mut self, surprise: f32, point: u64) {
        blend(&mut self.mean_surprise, surprise, point, LONG_RUN);
    }
}
