//! The variables that a run gets.

use std::{collections::BTreeMap, path::Path};

use daylily_core::{files::FilePath, machine::Machine, secret::Secrets, task::Trigger};

use super::Job;
use crate::{
    broker::Broker,
    error::Result,
    staging::{Stage, TEMP_FOLDER, toolchains},
};

pub const NOTICE_FILE: &str = "/daylily/notice";
pub const CHECKPOINT_FILE: &str = "/daylily/checkpoint";

/// All that a sandboxed run inherits, besides `LC_*`. None of it is a secret.
const INHERITED: &[&str] = &[
    "LANG",
    "LANGUAGE",
    "TZ",
    "USER",
    "LOGNAME",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "NVM_DIR",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

pub struct Environment {
    pub variables: BTreeMap<String, FilePath>,
    pub secrets: Secrets,
}

impl Job<'_> {
    pub(super) fn environment(self, stage: &Stage, broker: Option<&Broker>) -> Result<Environment> {
        let (host, manifest) = (self.host, self.bundle.manifest());
        let is_inherited =
            |name: &String| !manifest.sandbox || INHERITED.contains(&name.as_str()) || name.starts_with("LC_");
        let mut text = host.environment_without_secrets();
        text.retain(|name, _| is_inherited(name));
        let zone = manifest.on.timezone.as_ref().or(host.config.timezone.as_ref());
        text.extend(zone.and_then(|zone| zone.0.iana_name()).map(|name| ("TZ".to_owned(), name.to_owned())));
        text.extend(manifest.env.clone());
        text.insert("PATH".to_owned(), toolchains::search_path(host, self.bundle));
        text.extend(broker.into_iter().flat_map(Broker::variables));
        if let Trigger::Signal { signal } = self.trigger {
            text.extend(serde_json::to_string(signal).ok().map(|json| ("DAYLILY_SIGNAL".to_owned(), json)));
        }
        let secrets = Secrets::fetch_into(&mut text, &manifest.secrets, |source| host.secret(source, self.cancel))?;

        let mut paths = vec![("HOME", host.home.as_path())];
        paths.extend(
            [("DAYLILY_NOTICE", NOTICE_FILE), ("DAYLILY_CHECKPOINT", CHECKPOINT_FILE)]
                .map(|(name, path)| (name, Path::new(path))),
        );
        paths.extend(self.trigger.file().map(|file| ("DAYLILY_FILE", file)));
        if manifest.sandbox {
            paths.extend(["TMPDIR", "XDG_CACHE_HOME"].map(|name| (name, Path::new(TEMP_FOLDER))));
        }
        let text = text.into_iter().map(|(name, value)| (name, Path::new(&value).into()));
        let variables = text.chain(paths.into_iter().map(|(name, path)| (name.to_owned(), stage.seen(path)))).collect();
        Ok(Environment { variables, secrets })
    }
}
