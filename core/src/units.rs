//! Lengths of time and sizes, as people write them in a file.

use std::{fmt, str::FromStr, time::Duration};

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, de};

#[derive(Debug, thiserror::Error)]
pub enum UnitError {
    #[error("`{0}` is not a length of time; write it like \"30s\", \"5m\", \"2h\" or \"7d\", up to a year")]
    Period(String),
    #[error("`{0}` is not a size; write it like \"512MiB\" or \"2GiB\"")]
    Size(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub struct Period(pub Duration);

impl Period {
    const LONGEST: Self = Self::hours(366 * 24);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub const fn hours(hours: u64) -> Self {
        Self::seconds(hours * 3600)
    }

    /// From one time to a later one.
    pub fn between(from: Timestamp, to: Timestamp) -> Self {
        Self((to - from).try_into().unwrap_or_default())
    }

    /// As one would say it: "40 seconds", "3 hours".
    pub fn roughly(self) -> String {
        let units = [(86_400.0, "day"), (3600.0, "hour"), (60.0, "minute")];
        let seconds = self.0.as_secs_f64();
        let is_telling = |(length, _): &(f64, &str)| seconds >= 2.0 * length || (seconds / length - 1.0).abs() < 0.05;
        let (length, unit) = units.into_iter().find(is_telling).unwrap_or((1.0, "second"));
        crate::words::count((seconds / length).round() as usize, unit)
    }

    pub fn after(self, time: Timestamp) -> Timestamp {
        time.checked_add(self.0).unwrap_or(Timestamp::MAX)
    }

    pub fn before(self, time: Timestamp) -> Timestamp {
        time.checked_sub(self.0).unwrap_or(Timestamp::MIN)
    }
}

impl FromStr for Period {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let span = text.trim().parse::<Span>().ok();
        let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
        let period = duration.and_then(|duration| duration.try_into().ok()).map(Self);
        period.filter(|period| *period <= Self::LONGEST).ok_or_else(|| UnitError::Period(text.to_owned()))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub struct Size(pub u64);

impl Size {
    pub const fn mebibytes(count: u64) -> Self {
        Self(count << 20)
    }
}

impl FromStr for Size {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let invalid = || UnitError::Size(text.to_owned());
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).ok_or_else(invalid)?);
        let unit: u64 = match unit.trim().to_lowercase().as_str() {
            "b" => 1,
            "k" | "kib" => 1 << 10,
            "m" | "mib" => 1 << 20,
            "g" | "gib" => 1 << 30,
            "t" | "tib" => 1 << 40,
            "kb" => 1_000,
            "mb" => 1_000_000,
            "gb" => 1_000_000_000,
            "tb" => 1_000_000_000_000,
            _ => return Err(invalid()),
        };
        let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0).ok_or_else(invalid)?;
        Ok(Self((number * unit as f64) as u64))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [("GiB", 1u64 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
        match units.into_iter().find(|(_, unit)| self.0 >= *unit) {
            Some((name, unit)) if self.0.is_multiple_of(unit) => write!(f, "{}{name}", self.0 / unit),
            Some((name, unit)) => write!(f, "{:.1}{name}", self.0 as f64 / unit as f64),
            None => write!(f, "{}B", self.0),
        }
    }
}

/// A bare number is read as text too, so that the error shows how to give it a unit.
fn with_unit<'de, D: Deserializer<'de>, T: FromStr<Err = UnitError>>(deserializer: D) -> Result<T, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(de::Error::custom)
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_unit(deserializer)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_unit(deserializer)
    }
}

serde_as_text!(Period);
serde_as_text!(Size);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_read_as_people_write_them() {
        for (text, millis) in [("30s", 30_000), ("0s", 0), ("200ms", 200), ("1m 30s", 90_000), ("2 days", 172_800_000)]
        {
            let period: Period = text.parse().unwrap();
            assert_eq!(period.0.as_millis(), millis, "{text}");
            assert_eq!(period.to_string().parse::<Period>().unwrap(), period);
        }
        for text in ["30", "-5s", "soon", "9000d"] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_read_as_people_write_them() {
        for (text, bytes) in [("512MiB", 512 << 20), ("1.5 GiB", 3 << 29), ("2gb", 2_000_000_000), ("64M", 64 << 20)] {
            assert_eq!(text.parse::<Size>().unwrap(), Size(bytes), "{text}");
        }
        for text in ["512", "1,5GiB", "-1MiB", "lots"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
