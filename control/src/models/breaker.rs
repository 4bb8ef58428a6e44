//! Pacing a model's calls, and resting one that fails.

use std::time::Duration;

use daylily_core::{chat::ModelError, config::Model, units::Period};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// So many failures in a row are an outage.
const OUTAGE: u32 = 3;
const LONGEST_PAUSE: Period = Period::seconds(30 * 60);
const MINUTE: Period = Period::seconds(60);

/// How one model has been doing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Breaker {
    failures: u32,
    not_before: Timestamp,
    /// When each request of the last minute was made.
    recent: Vec<Timestamp>,
    pub last_error: String,
}

impl Breaker {
    pub fn is_open(&self) -> bool {
        self.failures >= OUTAGE
    }

    pub fn is_failing(&self) -> bool {
        self.failures > 0
    }

    /// The earliest time for another request. A time far ahead means that the clock was set back, and is ignored.
    pub fn free_at(&self, model: &Model, now: Timestamp) -> Timestamp {
        let recent: Vec<_> = self.recent.iter().filter(|time| (MINUTE.before(now)..=now).contains(time)).collect();
        let paced = recent.len().checked_sub(model.per_minute as usize).map(|surplus| MINUTE.after(*recent[surplus]));
        let rested = Some(self.not_before).filter(|time| *time <= Period::hours(24).after(now));
        paced.into_iter().chain(rested).fold(now, Timestamp::max)
    }

    pub fn note_request(&mut self, now: Timestamp) {
        self.recent.retain(|time| (MINUTE.before(now)..=now).contains(time));
        self.recent.push(now);
    }

    /// Returns whether an outage has just begun.
    pub fn note_outcome(&mut self, error: Option<&ModelError>, now: Timestamp) -> bool {
        let (weight, asked) = match error {
            Some(ModelError::Unavailable { retry_after, .. }) => (1, retry_after.unwrap_or_default()),
            // Each of these has taken the whole timeout, and may have been billed.
            Some(ModelError::Stalled(_)) => (2, Duration::ZERO),
            Some(ModelError::Interrupted) => return false,
            None | Some(ModelError::Rejected(_) | ModelError::Unusable { .. }) => {
                (self.failures, self.not_before) = (0, Timestamp::UNIX_EPOCH);
                return false;
            }
        };
        let was_open = self.is_open();
        self.failures += weight;
        let pause = match self.failures.checked_sub(OUTAGE) {
            None => Period::seconds(self.failures.into()),
            Some(more) => Period(MINUTE.0 * 2u32.pow(more.min(5))).min(LONGEST_PAUSE),
        };
        self.not_before = pause.max(Period(asked).min(Period::hours(24))).after(now);
        self.last_error = error.map(ToString::to_string).unwrap_or_default();
        self.is_open() && !was_open
    }
}

/// The place of the model to call, and when. The fallback stands in for a model that is failing, not for one that is
/// only being paced.
pub fn choose(models: &[(&Model, Breaker)], now: Timestamp) -> Option<(usize, Timestamp)> {
    let usable = models.iter().position(|(_, breaker)| !breaker.is_failing()).map_or(models.len(), |place| place + 1);
    let times = models[..usable].iter().map(|(model, breaker)| breaker.free_at(model, now));
    times.enumerate().min_by_key(|(_, time)| *time)
}

#[cfg(test)]
mod tests {
    use daylily_core::config::Config;

    use super::*;

    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn model() -> Model {
        Config::parse("", b"[model]\napi = 'openai'\nurl = 'http://localhost'\nname = 'm'\nper_minute = 2")
            .unwrap()
            .model
            .unwrap()
    }

    #[test]
    fn failures_are_spaced_and_one_outage_is_told_once() {
        let (mut breaker, error) =
            (Breaker::default(), ModelError::Unavailable { why: String::new(), retry_after: None });
        let mut fail = || (breaker.note_outcome(Some(&error), NOW), (breaker.free_at(&model(), NOW) - NOW).as_secs());
        assert_eq!([fail(), fail(), fail(), fail()], [(false, 1), (false, 2), (true, 60), (false, 120)]);
    }

    #[test]
    fn pacing_waits_and_only_a_failure_turns_to_the_fallback() {
        let (model, mut paced) = (model(), Breaker::default());
        (0..2).for_each(|_| paced.note_request(NOW));
        assert_eq!(choose(&[(&model, paced.clone()), (&model, Breaker::default())], NOW), Some((0, MINUTE.after(NOW))));
        paced.note_outcome(Some(&ModelError::Stalled(String::new())), NOW);
        assert_eq!(choose(&[(&model, paced), (&model, Breaker::default())], NOW), Some((1, NOW)));
    }
}
