use jiff::{SignedDuration, Timestamp};

use crate::{Error, Result};

/// The system's clock, or one that started at `DAYLILY_NOW` and runs on from there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    offset: SignedDuration,
    stopped_at: Option<Timestamp>,
}

impl Clock {
    pub fn from_environment() -> Result<Self> {
        let Some(start) = std::env::var("DAYLILY_NOW").ok().filter(|start| !start.is_empty()) else {
            return Ok(Self::default());
        };
        let start: Timestamp = start.parse().map_err(|_| {
            Error::Usage(format!("DAYLILY_NOW is `{start}`; write a time with its offset, like 2027-03-10T09:00:00Z"))
        })?;
        Ok(Self { offset: start - Timestamp::now(), stopped_at: None })
    }

    /// For the simulator, in which no time passes by itself.
    pub(crate) fn stopped_at(time: Timestamp) -> Self {
        Self { stopped_at: Some(time), ..Self::default() }
    }

    pub fn now(self) -> Timestamp {
        self.stopped_at.unwrap_or_else(|| Timestamp::now().checked_add(self.offset).unwrap_or(Timestamp::MAX))
    }
}
