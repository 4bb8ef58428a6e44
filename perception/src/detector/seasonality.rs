//! The usual value for each half hour of the (UTC) day.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{DAY_SECONDS, blend};

const SLOTS: i64 = 48;
const DAYS_REMEMBERED: u64 = 7;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seasonality {
    habits: Vec<SlotHistory>,
    visit: Option<OpenSlot>,
}

/// What earlier days held in one half hour.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SlotHistory {
    mean: f64,
    days: u64,
}

/// The half hour in progress. It joins its habit only once it is over, so that a point is never its own precedent.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenSlot {
    half_hour: i64,
    sum: f64,
    points: u64,
}

impl SlotHistory {
    pub fn usual(self) -> Option<f64> {
        (self.days > 0).then_some(self.mean)
    }

    pub fn is_settled(self) -> bool {
        self.days > 1
    }
}

impl Seasonality {
    /// Notes a point, and returns the habit that it should be compared with.
    pub fn observe(&mut self, time: Timestamp, value: f64) -> SlotHistory {
        let half_hour = time.as_second().div_euclid(DAY_SECONDS / SLOTS);
        if let Some(over) = self.visit.take_if(|visit| visit.half_hour != half_hour) {
            let habit = self.habit(over.half_hour);
            habit.days += 1;
            blend(&mut habit.mean, over.sum / over.points as f64, habit.days, DAYS_REMEMBERED);
        }
        let visit = self.visit.get_or_insert(OpenSlot { half_hour, sum: 0.0, points: 0 });
        visit.sum += value;
        visit.points += 1;
        *self.habit(half_hour)
    }

    fn habit(&mut self, half_hour: i64) -> &mut SlotHistory {
        self.habits.resize(SLOTS as usize, SlotHistory::default());
        &mut self.habits[half_hour.rem_euclid(SLOTS) as usize]
    }
}
