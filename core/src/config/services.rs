//! Services, and where their credentials are kept.

use serde::Deserialize;

use super::ServiceUrl;
use crate::files::UserPath;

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

impl SecretSource {
    pub fn variable(self) -> Option<String> {
        if let Self::Env(name) = self { Some(name) } else { None }
    }

    /// Those of the three ways to name one that are set.
    pub(super) fn among(
        env: &Option<String>,
        file: &Option<UserPath>,
        command: &Option<String>,
    ) -> impl Iterator<Item = Self> {
        [env.clone().map(Self::Env), file.clone().map(Self::File), command.clone().map(Self::Command)]
            .into_iter()
            .flatten()
    }
}

impl Service {
    pub fn secret(&self) -> Option<SecretSource> {
        self.secrets().next()
    }

    fn secrets(&self) -> impl Iterator<Item = SecretSource> {
        SecretSource::among(&self.secret_env, &self.secret_file, &self.secret_command)
    }

    pub(super) fn problem(&self) -> Option<&'static str> {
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
