//! One quantity followed at several speeds, with its long-run mean and its noise.

use serde::{Deserialize, Serialize};

use super::{LONG_RUN, blend};

/// Each smooths over twice as many points as the one before. A spike shows in the first, a slow shift in the last.
pub const SPEEDS: usize = 7;
const ONE_SIDED: f32 = 0.9;
/// For white noise, the standard deviation over the square of the mean root of a step between neighbours.
const DEVIATION_PER_STEP: f32 = 1.046;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Track {
    smoothed: [f32; SPEEDS],
    mean: f32,
    mean_size: f32,
    /// Roots keep a few bursts from passing for noise.
    mean_root_of_step: f32,
}

pub struct Position {
    pub smoothed: [f32; SPEEDS],
    /// The farthest that any speed is from the mean, scaled so that it compares with [`Track::noise`].
    pub swing: f32,
}

impl Track {
    pub fn mean(&self) -> f32 {
        self.mean
    }

    pub fn mean_size(&self) -> f32 {
        self.mean_size
    }

    /// Whether nearly all of the values have had the same sign.
    pub fn is_one_sided(&self) -> bool {
        self.mean.abs() > ONE_SIDED * self.mean_size
    }

    /// The standard deviation of the point-to-point jitter. Trends and rhythms hardly add to it.
    pub fn noise(&self) -> f32 {
        self.mean_root_of_step.powi(2) * DEVIATION_PER_STEP
    }

    /// Takes the series' `count`th value.
    pub fn observe(&mut self, value: f32, count: u64) -> Position {
        if count > 1 {
            blend(&mut self.mean_root_of_step, (value - self.smoothed[0]).abs().sqrt(), count - 1, LONG_RUN);
        }
        let mut swing = 0.0_f32;
        for (smoothed, span) in self.smoothed.iter_mut().zip((0..).map(|speed| 1 << speed)) {
            blend(smoothed, value, count, span);
            // Smoothing divides the variance of white noise by 2 × span − 1.
            swing = swing.max((*smoothed - self.mean).abs() * ((2 * span - 1) as f32).sqrt());
        }
        blend(&mut self.mean, value, count, LONG_RUN);
        blend(&mut self.mean_size, value.abs(), count, LONG_RUN);
        Position { smoothed: self.smoothed, swing }
    }
}
