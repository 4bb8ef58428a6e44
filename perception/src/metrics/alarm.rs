//! Trouble that is told once when it has lasted, and once more when it is over.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// A spell outlasts a shorter dip. A longer silence, as when the machine sleeps, ends it too.
const LONGEST_DIP: SignedDuration = SignedDuration::from_secs(90);

/// What one reading says. The gap between bad and fine keeps a value at the limit from raising alarm after alarm.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Bad,
    Between,
    Fine,
}

/// How long a spell must last before it is told.
#[derive(Clone, Copy)]
pub struct Debounce {
    pub bad: SignedDuration,
    pub fine: SignedDuration,
}

/// News, in words.
pub enum Transition {
    Raised(String),
    Cleared(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Alarm {
    is_raised: bool,
    /// Of readings that speak for the opposite.
    #[serde(skip)]
    interval: Option<Interval>,
}

#[derive(Clone, Debug)]
struct Interval {
    start: Timestamp,
    latest: Timestamp,
}

impl State {
    pub fn of(is_bad: bool, is_fine: bool) -> Self {
        match (is_bad, is_fine) {
            (true, _) => Self::Bad,
            (_, true) => Self::Fine,
            _ => Self::Between,
        }
    }
}

impl Alarm {
    /// If the alarm is now raised or cleared, the length of the spell that did it.
    pub fn judge(&mut self, now: Timestamp, state: State, debounce: Debounce) -> Option<SignedDuration> {
        let (opposite, debounce) =
            if self.is_raised { (State::Fine, debounce.fine) } else { (State::Bad, debounce.bad) };
        let relapses = self.is_raised && state == State::Bad;
        self.interval
            .take_if(|interval| relapses || now < interval.start || now.duration_since(interval.latest) > LONGEST_DIP);
        if state != opposite {
            return None;
        }
        let interval = self.interval.get_or_insert(Interval { start: now, latest: now });
        interval.latest = now;
        let length = Some(now.duration_since(interval.start)).filter(|&length| length >= debounce)?;
        *self = Self { is_raised: !self.is_raised, interval: None };
        Some(length)
    }

    pub fn is_raised(&self) -> bool {
        self.is_raised
    }

    /// Whether something looks wrong that has not been told yet.
    pub fn is_attentive(&self) -> bool {
        !self.is_raised && self.interval.is_some()
    }
}
