//! Judges CPU or memory: trouble is use that is high, unusual for the time of day, and sustained.

use jiff::{SignedDuration, Timestamp};

use super::CALM_PACE;
use crate::detector::Detector;

const HIGH_PERCENT: f64 = 90.0;
/// Percentage points above the usual.
const UNUSUAL_BY: f64 = 15.0;
/// A spell outlasts a shorter dip. A longer silence, as when the machine sleeps, ends it too.
const LONGEST_DIP: SignedDuration = SignedDuration::from_secs(90);

pub struct LoadWatch {
    patience: SignedDuration,
    detector: Detector,
    learned_at: Option<Timestamp>,
    usual: Option<f64>,
    spell: Option<Spell>,
}

/// A run of high and unusual readings.
struct Spell {
    start: Timestamp,
    latest: Timestamp,
    usual: f64,
    told: bool,
}

impl LoadWatch {
    /// `patience` is how long a spell may last without a word.
    pub fn new(patience: SignedDuration) -> Self {
        Self { patience, detector: Detector::default(), learned_at: None, usual: None, spell: None }
    }

    /// Once in a spell that lasts, says what is wrong, to follow the name of the resource.
    pub fn judge(&mut self, now: Timestamp, percent: f64) -> Option<String> {
        // Learning at one pace keeps closely watched spells from weighing more than calm hours.
        if self.learned_at.is_none_or(|then| now.duration_since(then).unsigned_abs() >= CALM_PACE) {
            self.learned_at = Some(now);
            self.usual = self.detector.observe(now, percent).usual;
        }
        self.spell.take_if(|spell| now.duration_since(spell.latest).abs() > LONGEST_DIP);
        let usual = self.usual.filter(|usual| percent >= HIGH_PERCENT && percent >= usual + UNUSUAL_BY)?;
        let spell = self.spell.get_or_insert(Spell { start: now, latest: now, usual, told: false });
        spell.latest = now;
        let length = now.duration_since(spell.start);
        if spell.told || length < self.patience {
            return None;
        }
        spell.told = true;
        let (minutes, usual) = (length.as_mins(), spell.usual);
        Some(format!("is at {percent:.0}% and has been high for {minutes} minutes; about {usual:.0}% is usual."))
    }

    pub fn is_attentive(&self) -> bool {
        self.spell.as_ref().is_some_and(|spell| !spell.told)
    }
}
