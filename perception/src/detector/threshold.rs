//! The surprise that it takes to alert. It is higher just after an alert, so that one episode alerts once.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::a_day_apart;

const RESTING: f64 = 0.1;
/// How many times the last alert's surprise it takes to alert again within its episode.
const ESCALATION: f64 = 4.0;
/// An episode ends after this many points, or a day if that is sooner.
const EPISODE_POINTS: u32 = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Threshold {
    episode: Option<Episode>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Episode {
    start: Timestamp,
    points: u32,
    surprise: f64,
}

impl Threshold {
    /// The score of a surprise that just meets the bar.
    pub const ALERT: f64 = 0.5;

    /// Maps a point's surprise to a score from 0 to 1.
    pub fn score(&mut self, time: Timestamp, surprise: f64) -> f64 {
        self.episode.take_if(|episode| {
            episode.points += 1;
            episode.points > EPISODE_POINTS || a_day_apart(episode.start, time)
        });
        let height = self.episode.as_ref().map_or(RESTING, |episode| ESCALATION * episode.surprise);
        let score = surprise / (surprise + height);
        if score > Self::ALERT {
            self.episode = Some(Episode { start: time, points: 0, surprise });
        }
        score
    }
}
