//! Judges one disk: trouble is being nearly full, or filling steadily and fast.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    alarm::{Alarm, Debounce, State, Transition},
    reading::{Mount, size_in_words},
};

const NEARLY_FULL_PERCENT: f64 = 95.0;
const FINE_PERCENT: f64 = 93.0;
/// A disk with this much room is not nearly full, however large it is.
const AMPLE_BYTES: u64 = 20 << 30;
/// Growth counts when each of the last few periods shows it, which one big copy does not.
const STEADY: Growth = Growth { periods: 4, each: SignedDuration::from_mins(3) };
/// Enough to look closer.
const SUDDEN: Growth = Growth { periods: 2, each: SignedDuration::from_secs(30) };
const SOON: SignedDuration = SignedDuration::from_hours(2);
const QUIET: SignedDuration = SignedDuration::from_hours(6);
/// Recovery takes longer than steady growth takes to show, since a restart forgets the history.
const PATIENCE: Debounce = Debounce { bad: SignedDuration::ZERO, fine: SignedDuration::from_mins(15) };
const MAX_HISTORY: usize = 128;

struct Growth {
    periods: usize,
    each: SignedDuration,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DiskWatch {
    /// Free bytes, oldest first.
    #[serde(skip)]
    history: VecDeque<(Timestamp, u64)>,
    alarm: Alarm,
    told_at: Option<Timestamp>,
    #[serde(skip)]
    attentive: bool,
}

impl DiskWatch {
    /// Trouble that lasts is told again after each quiet period.
    pub fn judge(&mut self, now: Timestamp, disk: &Mount) -> Option<Transition> {
        // A rate means nothing across a sleep or a change of the clock.
        if self.history.back().is_some_and(|&(then, _)| now < then || now.duration_since(then) > STEADY.each) {
            self.history.clear();
        }
        if self.history.len() == MAX_HISTORY {
            self.history.pop_front();
        }
        self.history.push_back((now, disk.free));

        let seconds_left = |rate: f64| disk.free as f64 / rate;
        let fills_soon = |growth| self.rate(growth).is_some_and(|rate| seconds_left(rate) < SOON.as_secs_f64());
        let is_above = |percent| disk.percent() >= percent && disk.free < AMPLE_BYTES;
        let is_sudden = fills_soon(SUDDEN);
        let state =
            State::of(is_above(NEARLY_FULL_PERCENT) || fills_soon(STEADY), !is_above(FINE_PERCENT) && !is_sudden);
        let has_turned = self.alarm.judge(now, state, PATIENCE).is_some();
        self.attentive = is_sudden && !self.alarm.is_raised();
        if state == State::Bad && !self.is_quiet(now) {
            self.told_at = Some(now);
            return Some(Transition::Raised(describe(disk, self.bytes_per_second().map(seconds_left))));
        }
        (has_turned && !self.alarm.is_raised()).then(|| {
            self.told_at = None;
            Transition::Cleared(format!("{} It is no longer running out.", describe(disk, None)))
        })
    }

    pub fn is_attentive(&self) -> bool {
        self.attentive
    }

    pub fn is_in_trouble(&self) -> bool {
        self.alarm.is_raised()
    }

    /// Whether its trouble was told lately.
    pub fn is_quiet(&self, now: Timestamp) -> bool {
        self.told_at.is_some_and(|then| now.duration_since(then).abs() < QUIET)
    }

    /// `None` unless it is filling.
    pub fn bytes_per_second(&self) -> Option<f64> {
        self.rate(STEADY).or_else(|| self.rate(SUDDEN))
    }

    /// That of the slowest period, if the disk filled in all of them.
    fn rate(&self, growth: Growth) -> Option<f64> {
        let mut earlier = self.history.iter().rev().copied();
        let (now, free) = earlier.next()?;
        let (mut end, mut free_at_end, mut slowest) = (now, free, f64::INFINITY);
        for _ in 0..growth.periods {
            let (start, free_at_start) = earlier.find(|&(time, _)| end.duration_since(time) >= growth.each)?;
            let taken = free_at_start.saturating_sub(free_at_end);
            slowest = slowest.min(taken as f64 / end.duration_since(start).as_secs_f64());
            (end, free_at_end) = (start, free_at_start);
        }
        (slowest > 0.0).then_some(slowest)
    }
}

fn describe(disk: &Mount, seconds_left: Option<f64>) -> String {
    let state =
        format!("The disk at {} is {:.0}% full, with {} free.", disk.path, disk.percent(), size_in_words(disk.free));
    let left = match seconds_left.map(|seconds| (seconds / 60.0).round() as u64) {
        Some(..2) if disk.free > 0 => "a minute".to_owned(),
        Some(minutes @ 2..120) => format!("{minutes} minutes"),
        Some(minutes @ 120..2880) => format!("{} hours", minutes / 60),
        Some(minutes @ 2880..100_000) => format!("{} days", minutes / 1440),
        _ => return state,
    };
    format!("{state} At this rate it has about {left} left.")
}
