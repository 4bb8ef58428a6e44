//! Values that are checked as they are read.

use std::{fmt, str::FromStr};

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("`{0}` is not a time zone; write a name like \"Europe/Berlin\" or \"UTC\"")]
    Zone(String),
    #[error("write an address like \"https://example.com/api\", with no password, `?` or `#` in it")]
    Url,
    #[error("this is not a regular expression: {0}")]
    Pattern(#[from] regex::Error),
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(pub TimeZone);

impl TryFrom<String> for Zone {
    type Error = ValueError;

    fn try_from(name: String) -> Result<Self, ValueError> {
        TimeZone::get(&name).map(Self).map_err(|_| ValueError::Zone(name))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub regex::Regex);

impl TryFrom<String> for Pattern {
    type Error = ValueError;

    fn try_from(pattern: String) -> Result<Self, ValueError> {
        Ok(Self(pattern.parse()?))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

/// The base address of a service. It is shown and stored, so it may hold no credential.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ServiceUrl(Url);

impl ServiceUrl {
    pub fn url(&self) -> &Url {
        &self.0
    }
}

impl FromStr for ServiceUrl {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && [url.password(), url.query(), url.fragment()].iter().all(Option::is_none)
        };
        Url::parse(text.trim_end_matches('/')).ok().filter(is_plain).map(Self).ok_or(ValueError::Url)
    }
}

impl fmt::Display for ServiceUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

serde_as_text!(ServiceUrl);
