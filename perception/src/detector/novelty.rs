//! How unlike anything remembered the views are, taken together. This finds what breaks no record, such as a
//! plateau at a level that the series has only ever passed through.

use serde::{Deserialize, Serialize};

use super::{SPEEDS, VIEWS, Views};

const CAPACITY: usize = 128;
/// States closer than this are the same state. Distances are in ranges.
const ALIKE: f32 = 0.04;
/// Points before a new state counts as a precedent, so that a gradual excursion does not excuse itself.
const DELAY: u64 = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Novelty(Vec<State>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    views: Views,
    /// The numbers of the points at which it was first and last seen.
    first: u64,
    last: u64,
}

impl Novelty {
    /// The distance of point number `now` from its nearest precedent, from 0 to 1.
    pub fn observe(&mut self, views: &Views, weights: &Views, now: u64) -> f32 {
        let (mut alike, mut nearest, mut precedent) = (None, ALIKE * ALIKE, None::<f32>);
        for state in &mut self.0 {
            let squared = state.squared_distance(views, weights);
            if state.first + DELAY < now {
                precedent = Some(precedent.unwrap_or(1.0).min(squared));
            }
            if squared < nearest {
                (nearest, alike) = (squared, Some(state));
            }
        }
        match alike {
            Some(state) => state.last = now,
            None => self.remember(State { views: *views, first: now, last: now }),
        }
        precedent.unwrap_or_default().sqrt()
    }

    fn remember(&mut self, state: State) {
        if self.0.len() < CAPACITY {
            self.0.push(state);
        } else if let Some(stalest) = self.0.iter_mut().min_by_key(|state| state.last) {
            *stalest = state;
        }
    }
}

impl State {
    /// A departure is a precedent for any smaller one, or a weekly peak would be news again once it is expected.
    fn squared_distance(&self, views: &Views, weights: &Views) -> f32 {
        let gap = |view: usize| {
            let (then, now) = (self.views[view], views[view]);
            let nearest = if view < SPEEDS { then } else { now.max(then.min(0.0)).min(then.max(0.0)) };
            ((now - nearest) * weights[view]).powi(2)
        };
        (0..VIEWS).map(gap).sum::<f32>() / VIEWS as f32
    }
}
