use std::{borrow::Cow, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 64;

/// What happened, as lower-case words joined by dots, such as `tool.failed`. Users may coin their own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = r"^[a-z0-9_-]+(\.[a-z0-9_-]+)*$", "maxLength" = MAX_BYTES))]
pub struct SignalKind(Cow<'static, str>);

impl SignalKind {
    pub const FILE_CREATED: Self = Self::known("file.created");
    pub const FILE_MODIFIED: Self = Self::known("file.modified");
    pub const FILE_REMOVED: Self = Self::known("file.removed");
    pub const FILE_MOVED: Self = Self::known("file.moved");
    pub const TOOL_FAILED: Self = Self::known("tool.failed");
    pub const TOOL_SUCCEEDED: Self = Self::known("tool.succeeded");
    pub const METRIC_SAMPLE: Self = Self::known("metric.sample");
    pub const METRIC_ANOMALY: Self = Self::known("metric.anomaly");
    pub const DISK_LOW: Self = Self::known("disk.low");
    pub const SENSOR_FAILED: Self = Self::known("sensor.failed");
    pub const SCHEDULE_MISSED: Self = Self::known("schedule.missed");

    const fn known(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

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
