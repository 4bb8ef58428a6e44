//! How much of a flood is taken in.

use daylily_core::{incident::Incident, units::Period};
use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::aggregation::is_failed_run;

/// For each source, so that a flood in a log cannot keep a failed job from being told.
pub const MAX_OPEN_INCIDENTS: usize = 100;
/// Well below the limit, so that a source which stays near it is not told of again and again.
const DRAINED: usize = 90;
const HOUR: Period = Period::hours(1);

/// How many signals have been emitted in the hour that began with the first of them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Allowance {
    since: Timestamp,
    used: usize,
}

impl Allowance {
    /// How many of those that are `offered` are within the limit.
    pub fn take(&mut self, offered: usize, per_hour: usize, now: Timestamp) -> usize {
        if !(HOUR.before(self.since)..self.renewed_at()).contains(&now) {
            *self = Self { since: now, used: 0 };
        }
        let taken = offered.min(per_hour.saturating_sub(self.used));
        self.used += taken;
        taken
    }

    pub fn renewed_at(self) -> Timestamp {
        HOUR.after(self.since)
    }
}

/// Whether the signal may open one more. A failed run always may, since its incident holds the work that is left to do.
pub fn has_room<'a>(signal: &Signal, open: impl IntoIterator<Item = &'a Incident>) -> bool {
    is_failed_run(signal)
        || is_overflow(signal)
        || sources_of(open).filter(|source| *source == signal.source).count() < MAX_OPEN_INCIDENTS
}

/// Whether it is an [`overflow`] whose source has room again.
pub fn has_drained(finding: &Signal, open: &[Incident]) -> bool {
    is_overflow(finding) && sources_of(open).filter(|source| name_of(*source) == finding.subject).count() <= DRAINED
}

fn is_overflow(signal: &Signal) -> bool {
    (&signal.kind, signal.source) == (&SignalKind::INCIDENT_OVERFLOW, Source::Daylily)
}

fn sources_of<'a>(incidents: impl IntoIterator<Item = &'a Incident>) -> impl Iterator<Item = Source> {
    incidents.into_iter().filter_map(|incident| Some(incident.evidence.first()?.source))
}

fn name_of(source: Source) -> String {
    format!("{source:?} signals").to_lowercase()
}

/// The finding that stands for all that a source has no room for.
pub fn overflow(source: Source, now: Timestamp) -> Signal {
    let text = format!(
        "{MAX_OPEN_INCIDENTS} incidents from this source are open, which is the limit. Its signals are still stored, \
         and open no more until some are closed; a [[rule]] in config.toml can quieten them"
    );
    Signal::new(SignalKind::INCIDENT_OVERFLOW, Source::Daylily, &name_of(source), now).with_text(&text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_is_renewed_after_an_hour_and_by_a_clock_that_was_put_back() {
        let mut allowance = Allowance::default();
        let mut take =
            |minute: i64| allowance.take(6, 10, Timestamp::from_second(1_800_000_000 + minute * 60).unwrap());
        assert_eq!([0, 1, 59, 60, 59, 59, -600].map(&mut take), [6, 4, 0, 6, 4, 0, 6]);
    }
}
