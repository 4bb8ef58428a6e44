//! `config.toml`.

use std::{collections::BTreeMap, fmt, str::FromStr};

use daylily_signal_schema::{SignalKind, Source};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    files::UserPath,
    toml::{TomlError, TomlFile},
    units::Period,
};

pub const STARTER: &str = include_str!("starter-config.toml");

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub timezone: Option<Zone>,
    pub web: Web,
    pub sandbox: Sandbox,
    pub watch: Vec<Watch>,
    pub log: Vec<Log>,
    pub rule: Vec<Rule>,
    pub model: Option<Model>,
    pub services: BTreeMap<String, Service>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    pub port: u16,
}

/// Ways to use less of the kernel than it offers, to behave as an older or stricter system would.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub namespaces: bool,
    pub landlock_abi: Option<u8>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self { namespaces: true, landlock_abi: None }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    pub path: UserPath,
    #[serde(default)]
    pub ignore: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Log {
    pub path: UserPath,
    pub errors: Option<Pattern>,
}

/// When alike signals become an incident.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub kind: SignalKind,
    pub source: Option<Source>,
    /// 0 means never.
    pub count: u16,
    #[serde(default = "Rule::default_window")]
    pub within: Period,
}

impl Rule {
    pub const fn default_window() -> Period {
        Period::hours(7 * 24)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub api: ModelApi,
    pub url: ServiceUrl,
    pub name: String,
    pub key_env: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ModelApi {
    OpenAi,
    Anthropic,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    pub url: ServiceUrl,
    /// `Name: value`, where `{secret}` stands for the credential.
    pub header: Option<String>,
    secret_env: Option<String>,
    secret_file: Option<UserPath>,
    secret_command: Option<String>,
}

/// Where a credential is kept. Daylily never stores the credential itself.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretSource {
    Env(String),
    File(UserPath),
    Command(String),
}

impl Service {
    pub fn secret(&self) -> Option<SecretSource> {
        self.secrets().next()
    }

    fn secrets(&self) -> impl Iterator<Item = SecretSource> {
        let env = self.secret_env.clone().map(SecretSource::Env);
        let file = self.secret_file.clone().map(SecretSource::File);
        [env, file, self.secret_command.clone().map(SecretSource::Command)].into_iter().flatten()
    }

    fn problem(&self) -> Option<&'static str> {
        let wants_secret = self.header.as_ref().is_some_and(|header| header.contains("{secret}"));
        match self.secrets().count() {
            _ if self.header.as_ref().is_some_and(|header| !header.contains(':')) => {
                Some("write the header like \"Authorization: Bearer {secret}\"")
            }
            0 if wants_secret => Some("the header uses {secret}; add secret_env, secret_file or secret_command"),
            1 if !wants_secret => Some("the secret is not used; add header = \"Authorization: Bearer {secret}\""),
            2.. => Some("keep only one of secret_env, secret_file and secret_command"),
            _ => None,
        }
    }
}

impl Config {
    pub fn zone(&self) -> TimeZone {
        self.timezone.as_ref().map_or_else(TimeZone::system, |zone| zone.0.clone())
    }

    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, TomlError> {
        let file = TomlFile::new(name, bytes)?;
        let config: Self = file.parse()?;
        match config.services.iter().find_map(|(name, service)| Some((name, service.problem()?))) {
            Some((name, problem)) => Err(file.error_at(&["services", name, "header"], problem)),
            None => Ok(config),
        }
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_starter_changes_nothing_and_its_examples_are_valid() {
        assert_eq!(Config::parse("config.toml", STARTER.as_bytes()).unwrap(), Config::default());
        let uncommented = STARTER.replace("\n# ", "\n");
        assert_eq!(Config::parse("config.toml", uncommented.as_bytes()).unwrap().services.len(), 1);
    }

    #[test]
    fn an_error_names_the_line_and_the_fix() {
        for (text, expected) in [
            ("\ntimezone = \"Berlin\"", "config.toml:2: `Berlin` is not a time zone; write a name like"),
            ("[[watch]]\npth = \"~\"", "config.toml:2: unknown field `pth`, expected `path`"),
            ("[[log]]\npath = \"a.log\"", "config.toml:2: `a.log` must start with `~/` or `/`"),
            ("[services.a]\nurl = \"http://a\"\nheader = \"X: {secret}\"", "config.toml:3: the header uses {secret}"),
        ] {
            let error = Config::parse("config.toml", text.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
