//! How unlike anything remembered the views are, taken together. This finds what breaks no record, such as a
//! plateau at a level that the series has only ever passed through.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Views;

const CAPACITY: usize = 256;
/// States closer than this are the same state. Distances are in ranges.
const ALIKE: f64 = 0.1;
/// Points before a new state counts as a precedent, so that a gradual excursion does not excuse itself.
const DELAY: usize = 32;
/// Points that it takes to learn how far the series strays, at first and whenever other views come into use.
const SETTLING: u64 = 100;
/// Points over which the memory of the greatest distance fades.
const FADE: f64 = 1000.0;
/// One upheaval must not hide all lesser ones.
const HIGHEST_PEAK: f64 = 0.5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Novelty {
    states: Vec<State>,
    /// The distances of the last [`DELAY`] points, on their way into `peak`.
    recent: VecDeque<f64>,
    peak: f64,
    /// How many views have a weight, and since which point.
    views_in_use: (usize, u64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    views: Views,
    first_seen: u64,
    last_seen: u64,
}

impl Novelty {
    /// The distance of point number `now` from its nearest precedent, relative to how far this series tends to stray.
    pub fn observe(&mut self, views: &Views, weights: &Views, now: u64) -> f64 {
        let mut alike = None;
        let (mut nearest, mut precedent) = (ALIKE * ALIKE, f64::INFINITY);
        for (index, state) in self.states.iter().enumerate() {
            let squared = state.squared_distance(views, weights);
            if squared < nearest {
                (nearest, alike) = (squared, Some(index));
            }
            if squared < precedent && state.first_seen + (DELAY as u64) < now {
                precedent = squared;
            }
        }
        match alike {
            Some(index) => self.states[index].last_seen = now,
            None => self.remember(State { views: *views, first_seen: now, last_seen: now }),
        }

        let distance = if precedent.is_finite() { precedent.sqrt().min(1.0) } else { 0.0 };
        if self.recent.len() >= DELAY
            && let Some(past) = self.recent.pop_front()
        {
            self.peak = (self.peak * (1.0 - 1.0 / FADE)).max(past.min(HIGHEST_PEAK));
        }
        self.recent.push_back(distance);

        let in_use = weights.iter().filter(|&&weight| weight > 0.0).count();
        if in_use != self.views_in_use.0 {
            self.views_in_use = (in_use, now);
        }
        if now < self.views_in_use.1 + SETTLING { 0.0 } else { distance / (self.peak + ALIKE) }
    }

    fn remember(&mut self, state: State) {
        if self.states.len() < CAPACITY {
            self.states.push(state);
        } else if let Some(stalest) = self.states.iter_mut().min_by_key(|state| state.last_seen) {
            *stalest = state;
        }
    }
}

impl State {
    fn squared_distance(&self, views: &Views, weights: &Views) -> f64 {
        self.views.iter().zip(views).zip(weights).map(|((a, b), weight)| ((a - b) * weight).powi(2)).sum()
    }
}
