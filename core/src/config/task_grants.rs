//! What the coordinator's specialists are, and what they can reach.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

use super::SecretSource;
use crate::files::UserPath;

/// The specialists that every home has.
pub const BUILT_IN_SPECIALISTS: [&str; 5] = ["files", "shell", "calendar", "web", "procedure"];

/// Files and addresses that a step may use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaskGrants {
    pub read: Vec<UserPath>,
    pub write: Vec<UserPath>,
    /// `host` or `host:port`. Any page there may be fetched.
    pub hosts: Vec<String>,
    /// MCP servers whose read-only tools may be called even after untrusted text has been read.
    pub servers: Vec<String>,
}

impl TaskGrants {
    pub fn extend(&mut self, other: &Self) {
        fn add<T: Clone + PartialEq>(own: &mut Vec<T>, others: &[T]) {
            for item in others {
                if !own.contains(item) {
                    own.push(item.clone());
                }
            }
        }
        add(&mut self.read, &other.read);
        add(&mut self.write, &other.write);
        add(&mut self.hosts, &other.hosts);
    }

    pub fn describe(&self) -> impl Iterator<Item = String> {
        let (read, write) = (
            self.read.iter().map(|path| format!("read {path}")),
            self.write.iter().map(|path| format!("write {path}")),
        );
        read.chain(write).chain(self.hosts.iter().map(|host| format!("fetch from {host}")))
    }

    /// A host without a port stands for the usual ones only.
    pub fn has_host_of(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        self.hosts
            .iter()
            .any(|own| own.eq_ignore_ascii_case(&with_port) || (url.port().is_none() && own.eq_ignore_ascii_case(host)))
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calendar {
    /// An `.ics` file, or a folder of them.
    pub path: Option<UserPath>,
    /// It often holds a secret, so only its host is ever shown.
    pub url: Option<Url>,
    /// The addresses under which the user is invited.
    #[serde(default)]
    pub emails: Vec<String>,
}

impl Calendar {
    pub(super) fn problem(&self) -> Option<&'static str> {
        let is_web = self.url.as_ref().is_none_or(|url| ["http", "https", "webcal"].contains(&url.scheme()));
        (self.path.is_some() == self.url.is_some() || !is_web)
            .then_some("give each calendar either a path, or a url that starts with https or webcal")
    }
}

/// A trusted program that speaks MCP on its standard input and output.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub description: String,
    pub env: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, SecretSource>,
    /// Tools that change nothing. What the server says of its own tools is only a claim.
    pub read_only: Vec<String>,
}

impl McpServer {
    pub(super) fn problem(&self) -> Option<&'static str> {
        self.command.is_empty().then_some("say how to start it, like command = [\"uvx\", \"mcp-server-time\"]")
    }
}

/// A specialist of the user's own.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Specialist {
    /// What the coordinator is told of it.
    pub description: String,
    #[serde(default)]
    pub instructions: String,
    pub tools: Vec<ToolSet>,
    /// What each of its steps is granted.
    #[serde(default)]
    pub grants: TaskGrants,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolSet {
    Files,
    Shell,
    Calendar,
    Web,
}

pub(super) fn name_problem(name: &str) -> Option<&'static str> {
    let is_plain =
        (1..=32).contains(&name.len()) && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    match BUILT_IN_SPECIALISTS.contains(&name) {
        true => Some("a built-in specialist has this name; choose another"),
        false => (!is_plain).then_some("a name is up to 32 letters, digits, `-` and `_`"),
    }
}
