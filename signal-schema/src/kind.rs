use std::{borrow::Cow, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 64;

/// What happened, as lower-case words joined by dots, such as `tool.failed`. Users may coin their own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = r"^[a-z0-9_-]+(\.[a-z0-9_-]+)*$", "maxLength" = MAX_BYTES))]
pub struct SignalKind(Cow<'static, str>);

macro_rules! built_in {
    ($($constant:ident = $name:literal,)*) => {
        impl SignalKind {
            $(pub const $constant: Self = Self(Cow::Borrowed($name));)*

            /// Whether Daylily itself gives signals of this kind, and so knows what they mean.
            pub fn is_built_in(&self) -> bool {
                matches!(self.as_str(), $($name)|*)
            }
        }
    };
}

built_in! {
    FILE_CREATED = "file.created",
    FILE_MODIFIED = "file.modified",
    FILE_REMOVED = "file.removed",
    FILE_MOVED = "file.moved",
    TOOL_FAILED = "tool.failed",
    TOOL_SUCCEEDED = "tool.succeeded",
    METRIC_SAMPLE = "metric.sample",
    METRIC_ANOMALY = "metric.anomaly",
    DISK_LOW = "disk.low",
    SENSOR_FAILED = "sensor.failed",
    SCHEDULE_MISSED = "schedule.missed",
    METRIC_RECOVERED = "metric.recovered",
    METRIC_SHIFTED = "metric.shifted",
    BATTERY_LOW = "battery.low",
    JOB_STALLED = "job.stalled",
    JOB_SLOW = "job.slow",
    ABSENCE_OVERDUE = "absence.overdue",
    OUTPUT_COLLAPSED = "output.collapsed",
    PACKAGE_CHANGED = "package.changed",
    SYSTEM_REBOOTED = "system.rebooted",
    SYSTEM_SLEPT = "system.slept",
    SYSTEM_WOKE = "system.woke",
    SYSTEM_CLOCK_SET = "system.clock_set",
    USER_UNDID = "user.undid",
    USER_REJECTED = "user.rejected",
    USER_DISMISSED = "user.dismissed",
    SENSOR_DEAD = "sensor.dead",
    PROCEDURE_UNUSED = "procedure.unused",
    PREFERENCE_STALE = "preference.stale",
    SIGNAL_UNHANDLED = "signal.unhandled",
    INCIDENT_OVERFLOW = "incident.overflow",
    MACHINE_SILENT = "machine.silent",
}

impl SignalKind {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "a signal kind is up to {MAX_BYTES} lower-case letters, digits, `-` and `_`, with dots between words, such as \"tool.failed\""
)]
pub struct InvalidKind;

impl TryFrom<String> for SignalKind {
    type Error = InvalidKind;

    fn try_from(name: String) -> Result<Self, InvalidKind> {
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'));
        if name.len() <= MAX_BYTES && name.split('.').all(is_word) { Ok(Self(name.into())) } else { Err(InvalidKind) }
    }
}

impl FromStr for SignalKind {
    type Err = InvalidKind;

    fn from_str(name: &str) -> Result<Self, InvalidKind> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for SignalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
