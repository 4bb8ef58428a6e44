//! Judges one disk: trouble is being nearly full, or filling steadily and fast.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use super::reading::{Mount, size_in_words};

const NEARLY_FULL_PERCENT: f64 = 95.0;
/// A disk with this much room is not nearly full, however large it is.
const AMPLE_BYTES: u64 = 20 << 30;
/// Growth counts when each of the last few periods shows it, which one big copy does not.
const STEADY: Growth = Growth { periods: 4, each: SignedDuration::from_mins(3) };
/// Enough to look closer.
const SUDDEN: Growth = Growth { periods: 2, each: SignedDuration::from_secs(30) };
const SOON: SignedDuration = SignedDuration::from_hours(2);
const QUIET: SignedDuration = SignedDuration::from_hours(6);
const MAX_HISTORY: usize = 128;

struct Growth {
    periods: usize,
    each: SignedDuration,
}

#[derive(Default)]
pub struct DiskWatch {
    /// Free bytes, oldest first.
    history: VecDeque<(Timestamp, u64)>,
    told_at: Option<Timestamp>,
    attentive: bool,
}

pub struct Shortage {
    pub text: String,
    pub growing: bool,
}

impl DiskWatch {
    pub fn judge(&mut self, now: Timestamp, disk: &Mount) -> Option<Shortage> {
        // A rate means nothing across a sleep or a change of the clock.
        if self.history.back().is_some_and(|&(then, _)| now < then || now.duration_since(then) > STEADY.each) {
            self.history.clear();
        }
        if self.history.len() == MAX_HISTORY {
            self.history.pop_front();
        }
        self.history.push_back((now, disk.free));

        self.told_at.take_if(|then| now.duration_since(*then).abs() >= QUIET);
        let is_soon = |seconds: f64| seconds < SOON.as_secs_f64();
        let left = self.seconds_left(STEADY);
        let nearly_full = disk.percent() >= NEARLY_FULL_PERCENT && disk.free < AMPLE_BYTES;
        let tell = self.told_at.is_none() && (nearly_full || left.is_some_and(is_soon));
        if tell {
            self.told_at = Some(now);
        }
        self.attentive = self.told_at.is_none() && self.seconds_left(SUDDEN).is_some_and(is_soon);
        tell.then(|| {
            let left = left.or_else(|| self.seconds_left(SUDDEN));
            Shortage { text: describe(disk, left), growing: left.is_some() }
        })
    }

    pub fn is_attentive(&self) -> bool {
        self.attentive
    }

    /// At the rate of the slowest period, if the disk filled in all of them.
    fn seconds_left(&self, growth: Growth) -> Option<f64> {
        let mut earlier = self.history.iter().rev().copied();
        let (now, free) = earlier.next()?;
        let (mut end, mut free_at_end, mut slowest) = (now, free, f64::INFINITY);
        for _ in 0..growth.periods {
            let (start, free_at_start) = earlier.find(|&(time, _)| end.duration_since(time) >= growth.each)?;
            let taken = free_at_start.saturating_sub(free_at_end);
            slowest = slowest.min(taken as f64 / end.duration_since(start).as_secs_f64());
            (end, free_at_end) = (start, free_at_start);
        }
        (slowest > 0.0).then(|| free as f64 / slowest)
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
