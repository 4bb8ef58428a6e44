//! Reboots, sleep, and a clock that is set.

use std::{fs, path::Path, time::Duration};

use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::{SignedDuration, Timestamp};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

const SUBJECT: &str = "system";
/// The two clocks are read one after the other, and a busy machine can come between them.
const SHORTEST_SLEEP: Duration = Duration::from_secs(5);

/// Less is the clock being kept right.
const LEAST_CORRECTION: SignedDuration = SignedDuration::from_mins(1);

/// The time since the machine started.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uptime {
    /// `CLOCK_BOOTTIME`.
    pub total: Duration,
    /// `CLOCK_MONOTONIC`, which stands still during sleep.
    pub awake: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Boot {
    id: String,
    kernel: Option<String>,
}

impl Uptime {
    pub(super) fn now() -> Self {
        let read = |clock| Duration::try_from(clock_gettime(clock)).unwrap_or_default();
        Self { total: read(ClockId::Boottime), awake: read(ClockId::Monotonic) }
    }

    /// The sleep is taken to have ended now, which is right to within the time between two looks.
    pub(super) fn sleep_since(self, earlier: Self, now: Timestamp) -> Option<[Signal; 2]> {
        let length = self.asleep().checked_sub(earlier.asleep()).filter(|&length| length >= SHORTEST_SLEEP)?;
        let seconds = length.as_secs_f64().round();
        let slept = Signal::new(SignalKind::SYSTEM_SLEPT, Source::System, SUBJECT, now.checked_sub(length).ok()?);
        let woke = Signal::new(SignalKind::SYSTEM_WOKE, Source::System, SUBJECT, now).with_value(seconds);
        let length = SignedDuration::from_secs(seconds as i64);
        Some([slept.with_text("went to sleep"), woke.with_text(&format!("woke after {length:#} asleep"))])
    }

    /// The value is the seconds by which it was put forward, or back if negative.
    pub(super) fn clock_set_since(self, (earlier, then): (Self, Timestamp), now: Timestamp) -> Option<Signal> {
        let passed = SignedDuration::try_from(self.total.checked_sub(earlier.total)?).ok()?;
        let jump = SignedDuration::from_secs((now.duration_since(then) - passed).as_secs_f64().round() as i64);
        if jump.abs() < LEAST_CORRECTION {
            return None;
        }
        let text =
            format!("the clock was put {} by {:#}", if jump.is_negative() { "back" } else { "forward" }, jump.abs());
        let signal = Signal::new(SignalKind::SYSTEM_CLOCK_SET, Source::System, SUBJECT, now);
        Some(signal.with_text(&text).with_value(jump.as_secs_f64()))
    }

    fn asleep(self) -> Duration {
        self.total.saturating_sub(self.awake)
    }
}

impl Boot {
    pub fn read(root: &Path) -> Option<Self> {
        let read = |name| Some(fs::read_to_string(root.join("proc/sys/kernel").join(name)).ok()?.trim().to_owned());
        Some(Self { id: read("random/boot_id")?, kernel: read("osrelease") })
    }

    pub fn news(&self, earlier: &Self, uptime: Uptime, now: Timestamp) -> Option<Signal> {
        if self.id == earlier.id {
            return None;
        }
        let text = match (&earlier.kernel, &self.kernel) {
            (Some(old), Some(new)) if old != new => format!("rebooted, and the kernel changed from {old} to {new}"),
            _ => "rebooted".to_owned(),
        };
        let time = now.checked_sub(uptime.total).unwrap_or(now);
        Some(Signal::new(SignalKind::SYSTEM_REBOOTED, Source::System, SUBJECT, time).with_text(&text))
    }
}
