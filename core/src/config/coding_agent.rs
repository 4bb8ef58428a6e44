//! `[repair]`: the user's own coding agent.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::SecretSource;
use crate::{
    files::UserPath,
    procedure::Limits,
    units::{Period, Size},
};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CodingAgent {
    agent: Option<AgentPreset>,
    command: Option<String>,
    hosts: Vec<String>,
    /// Files in the user's home, of which it gets copies.
    pub settings: Vec<UserPath>,
    env: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, SecretSource>,
    /// For all rounds together.
    pub timeout: Period,
    /// How often it is started without being asked for.
    pub per_day: u32,
}

impl Default for CodingAgent {
    fn default() -> Self {
        Self {
            agent: None,
            command: None,
            hosts: Vec::new(),
            settings: Vec::new(),
            env: BTreeMap::new(),
            secrets: BTreeMap::new(),
            timeout: Period::seconds(15 * 60),
            per_day: 5,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum AgentPreset {
    Claude,
    Codex,
}

/// What Daylily knows of one agent.
pub struct AgentProfile {
    name: &'static str,
    command: &'static str,
    hosts: &'static [&'static str],
    env: &'static [(&'static str, &'static str)],
    /// Its folder in the home, and the variable that moves it.
    pub folder: &'static str,
    pub folder_variable: &'static str,
    pub settings_file: &'static str,
    /// It holds tokens that the agent renews.
    pub login_file: &'static str,
}

// Both run with their own sandbox off, which cannot be set up inside Daylily's.
const CLAUDE: AgentProfile = AgentProfile {
    name: "Claude Code",
    command: concat!(
        "claude --print --no-session-persistence --strict-mcp-config --add-dir ~/input ",
        "--permission-mode acceptEdits --allowedTools Bash ",
        r#"--settings '{"disableAllHooks":true,"sandbox":{"enabled":false}}'"#
    ),
    hosts: &["api.anthropic.com", "platform.claude.com", "console.anthropic.com"],
    env: &[("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"), ("DISABLE_AUTOUPDATER", "1")],
    folder: ".claude",
    folder_variable: "CLAUDE_CONFIG_DIR",
    settings_file: "settings.json",
    login_file: ".credentials.json",
};

const CODEX: AgentProfile = AgentProfile {
    name: "Codex",
    command: "codex exec --skip-git-repo-check --ephemeral --sandbox danger-full-access -",
    hosts: &["chatgpt.com", "api.openai.com", "auth.openai.com"],
    env: &[],
    folder: ".codex",
    folder_variable: "CODEX_HOME",
    settings_file: "config.toml",
    login_file: "auth.json",
};

impl CodingAgent {
    pub fn profile(&self) -> Option<&'static AgentProfile> {
        self.agent.map(|preset| match preset {
            AgentPreset::Claude => &CLAUDE,
            AgentPreset::Codex => &CODEX,
        })
    }

    pub fn name(&self) -> &'static str {
        self.profile().map_or("Your coding agent", |profile| profile.name)
    }

    pub fn command(&self) -> &str {
        self.command.as_deref().or(self.profile().map(|profile| profile.command)).unwrap_or_default()
    }

    /// The first word of its command.
    pub fn program(&self) -> &str {
        self.command().split_whitespace().find(|word| !word.contains('=')).unwrap_or_default()
    }

    pub fn limits(&self) -> Limits {
        Limits { timeout: self.timeout, memory: Size::mebibytes(4096), processes: 512, ..Limits::DEFAULT }
    }

    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        let own = self.profile().into_iter().flat_map(|profile| profile.hosts).copied();
        own.chain(self.hosts.iter().map(String::as_str))
    }

    pub fn env(&self) -> BTreeMap<String, String> {
        let own = self.profile().into_iter().flat_map(|profile| profile.env);
        own.map(|&(name, value)| (name.to_owned(), value.to_owned())).chain(self.env.clone()).collect()
    }

    pub(super) fn problem(&self) -> Option<&'static str> {
        let is_host = |host: &String| !host.is_empty() && !host.contains(['/', ' ']);
        let is_in_home = |path: &UserPath| path.as_str().starts_with("~/") && !path.as_str().contains("..");
        let checks = [
            (self.command().trim().is_empty(), "set agent = \"claude\" or \"codex\", or give a command"),
            (!self.hosts.iter().all(is_host), "write each host like \"api.example.com\""),
            (!self.settings.iter().all(is_in_home), "settings are files in your home, like \"~/.aider.conf.yml\""),
            (self.timeout.0.is_zero(), "write timeout like \"15m\""),
        ];
        checks.into_iter().find_map(|(is_wrong, problem)| is_wrong.then_some(problem))
    }
}
