//! Credentials, and taking them out of whatever comes back.

use std::{cmp::Reverse, collections::BTreeMap, fmt};

use daylily_signal_schema::REDACTED;

use crate::config::SecretSource;

#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// Password managers print the secret on the first line, and notes after it. An empty line is no secret.
    pub fn on_first_line(text: &str) -> Option<Self> {
        let line = text.trim_start_matches('\u{feff}').lines().next()?.trim();
        (!line.is_empty()).then(|| Self(line.to_owned()))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Removes the secret as it is, and as URLs and JSON spell it.
    pub fn scrub(&self, bytes: &[u8]) -> Vec<u8> {
        let in_url: String = url::form_urlencoded::byte_serialize(self.0.as_bytes()).collect();
        let quoted = serde_json::Value::from(self.0.as_str()).to_string();
        let in_json = quoted[1..quoted.len() - 1].to_owned();
        let spellings = [in_json.replace('/', "\\/"), in_json, in_url, self.0.clone()].map(|text| regex::escape(&text));
        match regex::bytes::Regex::new(&spellings.join("|")) {
            Ok(pattern) => pattern.replace_all(bytes, REDACTED.as_bytes()).into_owned(),
            Err(_) => REDACTED.into(),
        }
    }

    pub fn scrub_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.scrub(text.as_bytes())).into_owned()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

/// Whether the name of a variable or a file says that it holds one.
pub fn names_a_secret(name: &str) -> bool {
    const WORDS: [&str; 7] = ["pass", "pw", "pwd", "key", "keys", "auth", "env"];
    const PARTS: [&str; 7] = ["password", "passwd", "passphrase", "secret", "token", "credential", "apikey"];
    let name = name.to_lowercase();
    name.split(|character: char| !character.is_alphanumeric()).any(|word| WORDS.contains(&word))
        || PARTS.iter().any(|part| name.contains(part))
}

/// The secrets that one program is given.
pub struct Secrets(Vec<Secret>);

impl Secrets {
    /// Puts each into `variables`, under its name.
    pub fn fetch_into<E>(
        variables: &mut BTreeMap<String, String>,
        sources: &BTreeMap<String, SecretSource>,
        fetch: impl Fn(&SecretSource) -> Result<Secret, E>,
    ) -> Result<Self, E> {
        let mut secrets = Self(Vec::new());
        for (name, source) in sources {
            let secret = fetch(source)?;
            variables.insert(name.clone(), secret.0.clone());
            secrets.add(secret);
        }
        Ok(secrets)
    }

    pub fn add(&mut self, secret: Secret) {
        self.0.push(secret);
        // One may be part of another, whose rest would then be left standing.
        self.0.sort_by_key(|secret| Reverse(secret.0.len()));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Secret> {
        self.0.iter()
    }

    pub fn scrub(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| secret.scrub_text(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_holds_another_is_scrubbed_whole() {
        let sources = ["A", "B"].map(|name| (name.to_owned(), SecretSource::Env(name.to_owned()))).into();
        let fetch = |source: &SecretSource| {
            Secret::on_first_line(if matches!(source, SecretSource::Env(name) if name == "A") {
                "ada"
            } else {
                "ada:s3same"
            })
            .ok_or(())
        };
        let secrets = Secrets::fetch_into(&mut BTreeMap::new(), &sources, fetch).unwrap();
        assert_eq!(secrets.scrub("ada:s3same, ada"), "[redacted], [redacted]");
    }

    #[test]
    fn json_stays_json_when_a_secret_ends_in_a_quote() {
        assert_eq!(Secret("s3same\"".into()).scrub_text(r#"["s3same\""]"#), r#"["[redacted]"]"#);
    }
}
