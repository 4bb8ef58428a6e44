//! Judges CPU, memory or load: trouble is use that is high, unusual for the time of the day and week, and sustained.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{
    CALM_PACE,
    alarm::{Alarm, Debounce, State, Transition},
};
use crate::detector::Detector;

/// In percent.
pub struct Limits {
    title: &'static str,
    unit: &'static str,
    high: f64,
    /// Above the usual.
    unusual_by: f64,
    fine: f64,
    debounce: Debounce,
}

impl Limits {
    /// Patient for longer than most builds.
    pub const CPU: Self = Self {
        title: "CPU use",
        unit: "%",
        high: 90.0,
        unusual_by: 15.0,
        fine: 85.0,
        debounce: Debounce { bad: SignedDuration::from_mins(20), fine: SignedDuration::from_mins(5) },
    };
    /// Impatient, because the kernel will soon kill something.
    pub const MEMORY: Self = Self {
        title: "Memory use",
        debounce: Debounce { bad: SignedDuration::from_mins(2), ..Self::CPU.debounce },
        ..Self::CPU
    };
    pub const LOAD: Self =
        Self { title: "Load", unit: "% of the cores", high: 200.0, unusual_by: 100.0, fine: 150.0, ..Self::CPU };
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UsageWatch {
    detector: Detector,
    learned_at: Option<Timestamp>,
    usual: Option<f64>,
    /// What was usual when the spell began, before the spell itself was learned.
    #[serde(skip)]
    usual_before: f64,
    pub alarm: Alarm,
}

impl UsageWatch {
    /// High use that `is_explained` by something else is learned, and raises nothing.
    pub fn judge(
        &mut self,
        now: Timestamp,
        zone: &TimeZone,
        percent: f64,
        limits: &Limits,
        is_explained: bool,
    ) -> Option<Transition> {
        // Learning at one pace keeps closely watched spells from weighing more than calm hours.
        if self.learned_at.is_none_or(|then| now.duration_since(then).unsigned_abs() >= CALM_PACE) {
            self.learned_at = Some(now);
            self.usual = self.detector.observe(now, percent, zone).usual;
        }
        if !self.alarm.is_attentive() {
            self.usual_before = self.usual.unwrap_or_default();
        }
        let is_high = self.usual.is_some_and(|usual| percent >= limits.high.max(usual + limits.unusual_by));
        let state = State::of(is_high && !is_explained, percent < limits.fine);
        let minutes = self.alarm.judge(now, state, limits.debounce)?.as_mins();
        let (Limits { title, unit, .. }, usual) = (limits, self.usual_before);
        Some(if self.alarm.is_raised() {
            Transition::Raised(format!(
                "{title} is at {percent:.0}{unit} and has been high for {minutes} minutes; about {usual:.0}% is usual."
            ))
        } else {
            Transition::Cleared(format!("{title} is back at {percent:.0}{unit}."))
        })
    }
}
