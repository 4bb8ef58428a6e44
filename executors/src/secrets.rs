//! Credentials: fetched when they are needed, and taken out of whatever comes back.

use std::{cmp::Reverse, collections::BTreeMap, fmt};

use daylily_core::{config::SecretSource, procedure::Limits};
use daylily_signal_schema::REDACTED;

use crate::{
    Context, Host,
    error::{Result, refuse},
    sandbox::{Leash, Spec, launch},
};

#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn fetch(source: &SecretSource, host: &Host, leash: &Leash) -> Result<Self> {
        let text = match source {
            SecretSource::Env(name) => match host.environment.get(name) {
                Some(value) => value.clone(),
                None => refuse!("the secret {name} is not in Daylily's environment; set it where Daylily is started"),
            },
            SecretSource::File(path) => {
                std::fs::read_to_string(path.resolve(&host.home)).trying(format!("read {path}"))?
            }
            SecretSource::Command(command) => output_of(command, host, leash)?,
        };
        // Password managers print the secret on the first line, and notes after it.
        match text.trim_start_matches('\u{feff}').lines().next().map(str::trim) {
            Some(secret) if !secret.is_empty() => Ok(Self(secret.to_owned())),
            _ => refuse!("a secret is empty; check secret_env, secret_file or secret_command"),
        }
    }

    pub(crate) fn expose(&self) -> &str {
        &self.0
    }

    /// Removes the secret as it is, and as URLs and JSON spell it.
    pub(crate) fn scrub(&self, bytes: &[u8]) -> Vec<u8> {
        let in_url: String = url::form_urlencoded::byte_serialize(self.0.as_bytes()).collect();
        let quoted = serde_json::Value::from(self.0.as_str()).to_string();
        let in_json = quoted[1..quoted.len() - 1].to_owned();
        let spellings = [in_json.replace('/', "\\/"), in_json, in_url, self.0.clone()].map(|text| regex::escape(&text));
        match regex::bytes::Regex::new(&spellings.join("|")) {
            Ok(pattern) => pattern.replace_all(bytes, REDACTED.as_bytes()).into_owned(),
            Err(_) => REDACTED.into(),
        }
    }

    pub(crate) fn scrub_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.scrub(text.as_bytes())).into_owned()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

/// Those that one program is given.
pub(crate) struct Secrets(Vec<Secret>);

impl Secrets {
    /// Puts each into `variables`, under its name.
    pub fn fetch_into(
        variables: &mut BTreeMap<String, String>,
        sources: &BTreeMap<String, SecretSource>,
        host: &Host,
        leash: &Leash,
    ) -> Result<Self> {
        let mut secrets = Vec::new();
        for (name, source) in sources {
            let secret = Secret::fetch(source, host, leash)?;
            variables.insert(name.clone(), secret.0.clone());
            secrets.push(secret);
        }
        // One may be part of another, whose rest would then be left standing.
        secrets.sort_by_key(|secret| Reverse(secret.0.len()));
        Ok(Self(secrets))
    }

    pub fn scrub(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| secret.scrub_text(&text))
    }
}

fn output_of(command: &str, host: &Host, leash: &Leash) -> Result<String> {
    let report = launch(&Spec::trusted(command, &host.environment, &host.home, Limits::DEFAULT), leash)?;
    match report.failure {
        Some(failure) => {
            refuse!("the command for a secret {failure}: {}", daylily_signal_schema::redact(report.stderr.trim()))
        }
        None => Ok(report.stdout),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::web::mock;

    #[test]
    fn a_secret_that_holds_another_is_scrubbed_whole() {
        let host = mock::host("/".as_ref(), "", &[("A", "ada"), ("B", "ada:s3same")]);
        let sources = ["A", "B"].map(|name| (name.to_owned(), SecretSource::Env(name.to_owned()))).into();
        let secrets = Secrets::fetch_into(&mut BTreeMap::new(), &sources, &host, &Leash::default()).unwrap();
        assert_eq!(secrets.scrub("ada:s3same, ada"), "[redacted], [redacted]");
    }

    #[test]
    fn json_stays_json_when_a_secret_ends_in_a_quote() {
        assert_eq!(Secret("s3same\"".into()).scrub_text(r#"["s3same\""]"#), r#"["[redacted]"]"#);
    }
}
