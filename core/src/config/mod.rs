//! `config.toml`.

mod coding_agent;
pub mod edit;
mod fleet;
mod models;
mod notices;
mod senses;
mod services;
mod task_grants;
mod values;

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::Deserialize;

pub use self::{coding_agent::*, fleet::*, models::*, notices::*, senses::*, services::*, task_grants::*, values::*};
use crate::{
    toml::{TomlError, TomlFile},
    units::{Period, Size},
};

pub const STARTER: &str = include_str!("starter.toml");

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub timezone: Option<Zone>,
    pub web: Web,
    pub sandbox: Sandbox,
    pub work: Work,
    pub store: Retention,
    pub emit: Emit,
    pub watch: Vec<Watch>,
    pub log: Vec<Log>,
    pub stream: Vec<Stream>,
    pub rule: Vec<Rule>,
    pub jobs: BTreeMap<String, Job>,
    pub model: Option<Model>,
    pub budget: Budget,
    pub repair: Option<CodingAgent>,
    pub ask: TaskGrants,
    pub calendar: Vec<Calendar>,
    pub mcp: BTreeMap<String, McpServer>,
    pub specialists: BTreeMap<String, Specialist>,
    pub notify: Vec<Channel>,
    pub ping: Option<Ping>,
    pub fleet: Option<Fleet>,
    pub services: BTreeMap<String, Service>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    pub port: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Work {
    /// From this load for each core on, heavy work waits.
    pub busy_load: f64,
}

impl Default for Work {
    fn default() -> Self {
        Self { busy_load: 1.5 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Emit {
    /// So that a sender that has run away is stopped.
    pub per_hour: usize,
}

impl Default for Emit {
    fn default() -> Self {
        Self { per_hour: 10_000_000 }
    }
}

/// How much the store keeps.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// For the database and the blobs together.
    pub cap: Size,
    /// How long the files that a run deleted or replaced can be brought back.
    pub undo: Period,
}

impl Default for Retention {
    fn default() -> Self {
        Self { cap: Size::mebibytes(1024), undo: Period::hours(30 * 24) }
    }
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

impl Config {
    pub fn zone(&self) -> TimeZone {
        self.timezone.as_ref().map_or_else(TimeZone::system, |zone| zone.0.clone())
    }

    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, TomlError> {
        let file = TomlFile::new(name, bytes)?;
        let config: Self = file.parse()?;
        match config.problem() {
            Some((keys, problem)) => Err(file.error_at(&Vec::from_iter(keys.iter().map(String::as_str)), problem)),
            None => Ok(config),
        }
    }

    /// Whether there is a model or a coding agent to write procedures.
    pub fn has_writer(&self) -> bool {
        self.model.is_some() || self.repair.is_some()
    }

    /// Every place that a credential is kept in.
    pub fn secrets(&self) -> Vec<SecretSource> {
        let services = self.services.values().filter_map(Service::secret);
        let models = self.model.iter().flat_map(Model::with_alternatives).filter_map(Model::key);
        let servers = self.mcp.values().flat_map(|server| server.secrets.values().cloned());
        let agent = self.repair.iter().flat_map(|agent| agent.secrets.values().cloned());
        services
            .chain(models)
            .chain(servers)
            .chain(agent)
            .chain(self.notify.iter().filter_map(Channel::secret))
            .chain(self.fleet.iter().flat_map(Fleet::secrets))
            .collect()
    }

    /// What only shows in several values together, with the keys to point at.
    fn problem(&self) -> Option<(Vec<String>, &'static str)> {
        let at = |keys: &[&str]| keys.iter().map(ToString::to_string).collect::<Vec<_>>();
        let services = self.services.iter().map(|(name, it)| (at(&["services", name, "header"]), it.problem()));
        let models = self.model.iter().map(|it| (at(&["model"]), it.problem()));
        let servers = self.mcp.iter().map(|(name, it)| (at(&["mcp", name]), name_problem(name).or(it.problem())));
        let specialists = self.specialists.keys().map(|name| {
            let is_taken = self.mcp.contains_key(name).then_some("an MCP server has this name; choose another");
            (at(&["specialists", name]), name_problem(name).or(is_taken))
        });
        let calendars =
            self.calendar.iter().enumerate().map(|(place, it)| (at(&["calendar", &place.to_string()]), it.problem()));
        let channels =
            self.notify.iter().enumerate().map(|(place, it)| (at(&["notify", &place.to_string()]), it.problem()));
        let budget = [(at(&["budget"]), self.budget.problem(self.model.as_ref()))];
        let agent = self.repair.iter().map(|it| (at(&["repair"]), it.problem()));
        let mut all = services
            .chain(models)
            .chain(agent)
            .chain(servers)
            .chain(specialists)
            .chain(calendars)
            .chain(channels)
            .chain(self.fleet.iter().map(|it| (at(&["fleet"]), it.problem())))
            .chain(budget);
        all.find_map(|(keys, problem)| Some((keys, problem?)))
    }
}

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
            ("[[notify]]\nby = 'desktop'\n[[notify]]\nby = 'ntfy'", "config.toml:3: ntfy and webhook"),
        ] {
            let error = Config::parse("config.toml", text.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
