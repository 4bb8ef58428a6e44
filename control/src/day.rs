//! The coordinator's life, which is one local day.

use daylily_core::preferences::{Document, InForce, Note, Summary};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};

use crate::consolidation;

/// All that a day carries. When it ends, only preferences.md and the temporary notes go on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Day {
    pub date: Date,
    /// What was in force when the day began.
    pub brief: Vec<InForce>,
    /// The temporary notes from earlier days, then what the user has told it since the last pass.
    pub notes: Vec<Note>,
    pub last_night: Option<Summary>,
}

impl Day {
    pub fn begin(date: Date, preferences: &Document, notes: Vec<Note>, last_night: Option<Summary>) -> Self {
        Self { date, brief: consolidation::in_force(preferences, &notes, date), notes, last_night }
    }

    /// By the calendar and not by a timer, so that it holds after sleep, travel or a corrected clock.
    pub fn is_over(&self, today: Date) -> bool {
        today != self.date
    }

    pub fn ends_at(&self, zone: &TimeZone) -> Timestamp {
        let midnight = self.date.tomorrow().and_then(|tomorrow| tomorrow.to_zoned_datetime(zone.clone()));
        midnight.map_or(Timestamp::MAX, |midnight| midnight.timestamp())
    }
}
