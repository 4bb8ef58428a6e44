//! Where notices go.

use daylily_signal_schema::Fingerprint;
use serde::Deserialize;
use url::Url;

use super::SecretSource;
use crate::{files::UserPath, units::Period};

pub const TELEGRAM: &str = "https://api.telegram.org";

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    pub by: Medium,
    /// It often holds a secret, so only its host is ever shown.
    pub url: Option<Url>,
    /// The ntfy topic that buttons publish to.
    pub replies: Option<Url>,
    /// The Telegram user whose chat with the bot is paired.
    pub chat: Option<i64>,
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
    Telegram,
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
            Self::Telegram => "Telegram",
            Self::Webhook => "the webhook at ",
            Self::Command => "the notice command",
        }
    }
}

impl Channel {
    /// ntfy's access token, the bot's token, or the webhook's signing key.
    pub fn secret(&self) -> Option<SecretSource> {
        self.secrets().next()
    }

    fn secrets(&self) -> impl Iterator<Item = SecretSource> {
        SecretSource::among(&self.secret_env, &self.secret_file, &self.secret_command)
    }

    /// The same for as long as notices go to the same place.
    pub fn id(&self) -> Fingerprint {
        let chat = self.chat.map(|chat| chat.to_string()).unwrap_or_default();
        let medium = self.by.key().to_owned() + self.host() + &chat;
        let (url, command) = (self.url.as_ref().map_or("", Url::as_str), self.command.as_deref().unwrap_or_default());
        Fingerprint::of([&*medium, url, command])
    }

    pub fn takes_replies(&self) -> bool {
        self.replies.is_some() || self.by == Medium::Telegram
    }

    /// Telegram needs a `url` only for a Bot API server of one's own.
    pub fn server(&self) -> Option<Url> {
        self.url.clone().or_else(|| TELEGRAM.parse().ok().filter(|_| self.by == Medium::Telegram))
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
            Medium::Telegram => "Telegram".to_owned(),
            Medium::Webhook => format!("the webhook at {host}"),
            Medium::Command => "the notice command".to_owned(),
        }
    }

    pub(super) fn problem(&self) -> Option<&'static str> {
        let has_url = self.server().is_some_and(|url| ["http", "https"].contains(&url.scheme()));
        let is_telegram = self.by == Medium::Telegram;
        // The access token goes to both topics, and a notice must not come back as a reply.
        let is_beside_url = |replies: &Url| {
            let topic = |url: &Url| url.path().trim_end_matches('/').to_owned();
            self.url.as_ref().is_some_and(|url| url.origin() == replies.origin() && topic(url) != topic(replies))
        };
        let checks = [
            (
                has_url != matches!(self.by, Medium::Ntfy | Medium::Webhook | Medium::Telegram),
                "ntfy and webhook take a url like \"https://example.com/topic\", and desktop and command take none",
            ),
            (
                self.replies.as_ref().is_some_and(|replies| self.by != Medium::Ntfy || !is_beside_url(replies)),
                "replies is for ntfy, and is another topic on the same server as url",
            ),
            (
                self.chat.is_some() != is_telegram || self.chat.is_some_and(|chat| chat <= 0),
                "telegram, and only that, takes a chat, which is not a group; `daylily notify add telegram` finds yours",
            ),
            (
                is_telegram && self.secret().is_none(),
                "telegram needs the bot's token; add secret_env, secret_file or secret_command",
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
