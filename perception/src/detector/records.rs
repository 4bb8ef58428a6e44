//! The highest and lowest that each view has been lately.

use std::{array, collections::VecDeque};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{VIEWS, Views, a_day_apart};

/// Records are forgotten an era at a time. An era lasts at least this many points, and at least a day.
const ERA_POINTS: u64 = 1000;
const ERAS: usize = 8;
/// How far past a record one point can count, in ranges. A wild value must not blind the detector to later ones.
const REACH: f64 = 4.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Records {
    eras: VecDeque<Era>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Era {
    start: Timestamp,
    points: u64,
    low: Views,
    high: Views,
}

impl Records {
    /// Each view's distance from its lowest to its highest.
    pub fn ranges(&self) -> Views {
        array::from_fn(|view| self.extremes(view).map_or(0.0, |(low, high)| high - low))
    }

    /// Pulls in a value that is far past the records. A series that never varied has no range to measure that by.
    pub fn within_reach(&self, value: f64) -> f64 {
        match self.extremes(0) {
            Some((low, high)) if high > low => {
                let reach = REACH * (high - low).max(low.abs()).max(high.abs());
                value.clamp(low - reach, high + reach)
            }
            _ => value,
        }
    }

    /// The weighted sum of how far each view lies outside its records, which then take it in.
    pub fn observe(&mut self, time: Timestamp, views: &Views, weights: &Views) -> f64 {
        let excess = |view: usize| {
            let (low, high) = self.extremes(view)?;
            Some(((views[view] - high).max(low - views[view]) * weights[view]).clamp(0.0, REACH))
        };
        let total = (0..VIEWS).filter_map(excess).sum();
        self.learn(time, views);
        total
    }

    fn learn(&mut self, time: Timestamp, views: &Views) {
        match self.eras.back_mut() {
            Some(era) if era.points < ERA_POINTS || !a_day_apart(era.start, time) => {
                era.points += 1;
                era.low = array::from_fn(|view| era.low[view].min(views[view]));
                era.high = array::from_fn(|view| era.high[view].max(views[view]));
            }
            _ => {
                if self.eras.len() >= ERAS {
                    self.eras.pop_front();
                }
                self.eras.push_back(Era { start: time, points: 1, low: *views, high: *views });
            }
        }
    }

    fn extremes(&self, view: usize) -> Option<(f64, f64)> {
        self.eras.iter().map(|era| (era.low[view], era.high[view])).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }
}
