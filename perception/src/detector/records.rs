//! The highest and lowest that each view has been lately.

use std::array;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LONG_RUN, Views, days_apart};

/// A period lasts for the long run, and at least this long, so that what comes weekly is no record.
const PERIOD_DAYS: i64 = 8;
/// How far past a record one point can count, in ranges. A wild value must not blind the detector to later ones.
const REACH: f32 = 4.0;

/// Those of this period and the one before.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Records {
    current: Option<Period>,
    previous: Option<Period>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Period {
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
    pub fn within_reach(&self, value: f32) -> f32 {
        match self.extremes(0) {
            Some((low, high)) if high > low => {
                let reach = REACH * (high - low).max(low.abs()).max(high.abs());
                value.clamp(low - reach, high + reach)
            }
            _ => value,
        }
    }

    /// How far each view lies outside its records, which then take it in.
    pub fn observe(&mut self, time: Timestamp, views: &Views) -> Views {
        let excess = array::from_fn(|view| {
            self.extremes(view).map_or(0.0, |(low, high)| (views[view] - high).max(low - views[view]).max(0.0))
        });
        let over = self.current.take_if(|it| it.points >= LONG_RUN && days_apart(it.start, time) >= PERIOD_DAYS);
        self.previous = over.or(self.previous.take());
        let period = self.current.get_or_insert(Period { start: time, points: 0, low: *views, high: *views });
        period.points += 1;
        period.low = array::from_fn(|view| period.low[view].min(views[view]));
        period.high = array::from_fn(|view| period.high[view].max(views[view]));
        excess
    }

    fn extremes(&self, view: usize) -> Option<(f32, f32)> {
        let periods = self.current.iter().chain(&self.previous);
        periods.map(|period| (period.low[view], period.high[view])).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }
}
