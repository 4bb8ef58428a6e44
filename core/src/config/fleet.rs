//! The NATS server on which a person's machines meet.

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::SecretSource;
use crate::{files::UserPath, fleet::MachineName, units::Period};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fleet {
    /// It may hold a user and a password, or a token, so only its host is ever shown.
    pub url: Url,
    pub machine: MachineName,
    /// Whether its silence is an incident. By default that is so for a machine without a battery.
    pub always_on: Option<bool>,
    #[serde(default = "default_heartbeat")]
    pub heartbeat: Period,
    /// The password of the user in `url`. With no user there, it is the server's token.
    pub password: Option<SecretSource>,
    /// A `.creds` file, with a JWT and its NKey.
    pub credentials: Option<UserPath>,
    /// The authority that signed the server's certificate, in place of the system's.
    pub tls_ca: Option<UserPath>,
    pub tls_cert: Option<UserPath>,
    pub tls_key: Option<UserPath>,
    secret_env: Option<String>,
    secret_file: Option<UserPath>,
    secret_command: Option<String>,
}

fn default_heartbeat() -> Period {
    Period::seconds(300)
}

impl Fleet {
    /// Where the key is kept that seals all messages.
    pub fn key(&self) -> Option<SecretSource> {
        self.keys().next()
    }

    fn keys(&self) -> impl Iterator<Item = SecretSource> {
        SecretSource::among(&self.secret_env, &self.secret_file, &self.secret_command)
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = SecretSource> {
        let files = self.credentials.iter().chain(&self.tls_key).cloned().map(SecretSource::File);
        self.keys().chain(self.password.clone()).chain(files)
    }

    /// Returns the user and the password in `url`. A user alone is a token, as NATS has it, unless `password` is set.
    pub fn login(&self) -> (Option<String>, Option<String>) {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = Some(decoded(self.url.username())).filter(|user| !user.is_empty());
        match self.url.password().map(decoded) {
            None if self.password.is_none() => (None, user),
            password => (user, password),
        }
    }

    pub fn server(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub(super) fn problem(&self) -> Option<&'static str> {
        let checks = [
            (
                !["nats", "tls"].contains(&self.url.scheme()) || self.server().is_empty(),
                "write the url like \"nats://nas.lan:4222\", or with tls:// to insist on TLS",
            ),
            (self.keys().count() != 1, "name the fleet's key with one of secret_env, secret_file and secret_command"),
            (self.tls_cert.is_some() != self.tls_key.is_some(), "tls_cert and tls_key go together"),
            (
                !(Period::seconds(1)..=Period::hours(24)).contains(&self.heartbeat),
                "the heartbeat is between \"1s\" and \"24h\"",
            ),
        ];
        checks.into_iter().find_map(|(is_wrong, problem)| is_wrong.then_some(problem))
    }
}
