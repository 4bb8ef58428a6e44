//! Where notices go.

use daylily_signal_schema::Fingerprint;
use serde::Deserialize;
use url::Url;

use super::SecretSource;
use crate::{files::UserPath, units::Period};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    pub by: Medium,
    /// It often holds a secret, so only its host is ever shown.
    pub url: Option<Url>,
    pub command: Option<String>,
    secret_env: Option<String>,
    secret_file: Option<UserPath>,
    secret_command: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Medium {
    Desktop,
    Ntfy,
    /// Signed as Standard Webhooks describes.
    Webhook,
    Command,
}

impl Medium {
    /// Nobody sees these. They are hashed into the ids that waiting notices are stored with, so they never change.
    fn key(self) -> &'static str {
        match self {
            Self::Desktop => "the desktop",
            Self::Ntfy => "ntfy at ",
            Self::Webhook => "the webhook at ",
            Self::Command => "the notice command",
        }
    }
}

impl Channel {
    /// ntfy's access token, or the webhook's signing key.
    pub fn secret(&self) -> Option<SecretSource> {
        self.secrets().next()
    }

    fn secrets(&self) -> impl Iterator<Item = SecretSource> {
        SecretSource::among(&self.secret_env, &self.secret_file, &self.secret_command)
    }

    /// The same for as long as notices go to the same place.
    pub fn id(&self) -> Fingerprint {
        let medium = self.by.key().to_owned() + self.host();
        let (url, command) = (self.url.as_ref().map_or("", Url::as_str), self.command.as_deref().unwrap_or_default());
        Fingerprint::of([&*medium, url, command])
    }

    fn host(&self) -> &str {
        self.url.as_ref().and_then(Url::host_str).unwrap_or_default()
    }

    /// For the user to know it by.
    pub fn label(&self) -> String {
        let host = self.host();
        match self.by {
            Medium::Desktop => "the desktop".to_owned(),
            Medium::Ntfy => format!("ntfy at {host}"),
            Medium::Webhook => format!("the webhook at {host}"),
            Medium::Command => "the notice command".to_owned(),
        }
    }

    pub(super) fn problem(&self) -> Option<&'static str> {
        let has_url = self.url.as_ref().is_some_and(|url| ["http", "https"].contains(&url.scheme()));
        let checks = [
            (
                has_url != matches!(self.by, Medium::Ntfy | Medium::Webhook),
                "ntfy and webhook, and only they, take a url like \"https://example.com/topic\"",
            ),
            (
                self.command.is_some() != (self.by == Medium::Command),
                "by = \"command\", and only that, takes a command",
            ),
            (
                self.by == Medium::Webhook && self.secret().is_none(),
                "a webhook is signed; add secret_env, secret_file or secret_command",
            ),
            (self.secrets().count() > 1, "keep only one of secret_env, secret_file and secret_command"),
        ];
        checks.into_iter().find_map(|(is_wrong, problem)| is_wrong.then_some(problem))
    }
}

/// An address that is fetched regularly, so that its service can tell the user when Daylily itself is down.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ping {
    pub url: Url,
    #[serde(default = "default_pause")]
    pub every: Period,
}

fn default_pause() -> Period {
    Period::seconds(300)
}
