//! When a model may be called: pacing, the breaker, and budgets.

use std::{collections::BTreeMap, fmt, ops::AddAssign, time::Duration};

use daylily_core::{
    chat::{ModelError, Usage},
    config::{Budget, Model},
    preferences::{Amount, Per},
    units::Period,
};
use jiff::{Timestamp, ToSpan, civil::Date};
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub tokens: u64,
    pub money: f64,
}

impl Spent {
    pub fn on(model: &Model, usage: Usage) -> Self {
        Self { tokens: usage.total(), money: model.cost_of(usage) }
    }

    /// Puts what a call used in place of what was reserved for it.
    pub fn settle(&mut self, reserved: Self, used: Self) {
        *self =
            Self { tokens: self.tokens.saturating_sub(reserved.tokens), money: (self.money - reserved.money).max(0.0) };
        *self += used;
    }
}

impl AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        *self = Self { tokens: self.tokens.saturating_add(other.tokens), money: self.money + other.money };
    }
}

impl fmt::Display for Spent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} tokens", self.tokens)?;
        if self.money > 0.0 { write!(f, " ({:.4} in money)", self.money) } else { Ok(()) }
    }
}

/// What was spent on each recent day.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger(BTreeMap<Date, Spent>);

impl Ledger {
    pub fn on(&mut self, day: Date) -> &mut Spent {
        self.0.retain(|other, _| *other >= day.saturating_sub(31.days()));
        self.0.entry(day).or_default()
    }

    fn since(&self, first: Date) -> Spent {
        let mut sum = Spent::default();
        self.0.range(first..).for_each(|(_, spent)| sum += *spent);
        sum
    }

    /// Why `call` must not be made, if it could pass a limit. `caps` are the user's preferences.
    pub fn objection(
        &self,
        call: Spent,
        of_task: Spent,
        budget: &Budget,
        caps: &[(Amount, Per)],
        today: Date,
    ) -> Option<String> {
        let configured = [
            (Some(Amount::Tokens(budget.day_tokens)), Per::Day, "day_tokens under [budget]"),
            (Some(Amount::Tokens(budget.task_tokens)), Per::Task, "task_tokens under [budget]"),
            (budget.day_money.map(Amount::Money), Per::Day, "day_money under [budget]"),
            (budget.task_money.map(Amount::Money), Per::Task, "task_money under [budget]"),
        ];
        let preferred = caps.iter().map(|(amount, per)| (Some(*amount), *per, "your preferences"));
        configured.into_iter().chain(preferred).find_map(|(amount, per, source)| {
            let (whose, spent) = match per {
                Per::Task => ("this task's", of_task),
                Per::Day => ("today's", self.since(today)),
                Per::Week => ("this week's", self.since(today.saturating_sub(today.weekday().to_monday_zero_offset().days()))),
                Per::Month => ("this month's", self.since(today.first_of_month())),
            };
            let limit = match amount? {
                Amount::Tokens(limit) => (spent.tokens.saturating_add(call.tokens) > limit).then(|| format!("{limit} tokens")),
                Amount::Money(limit) => (spent.money + call.money > limit).then(|| limit.to_string()),
            }?;
            Some(format!("{whose} budget of {limit} ({source}) does not allow the next call: {spent} are spent, and it may take {call}"))
        })
    }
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
