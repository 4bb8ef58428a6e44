//! The variables that a run gets.

use std::{collections::BTreeMap, fs, path::Path};

use daylily_core::{
    files::{FilePath, Snapshot},
    machine::Machine,
    secret::{Secret, Secrets, names_a_secret},
    task::Trigger,
};

use super::Job;
use crate::{
    Context,
    broker::Broker,
    error::Result,
    staging::{Stage, TEMP_FOLDER, WORK_FOLDER, toolchains},
    tool_settings,
};

pub const NOTICE_FILE: &str = "/daylily/notice";
pub const CHECKPOINT_FILE: &str = "/daylily/checkpoint";

const STAND_IN: &str = "withheld-until-approved";
const MAX_SECRET_FILE_BYTES: u64 = 16 << 10;
/// Taking a shorter text out of the output would garble it.
const MIN_SECRET_BYTES: usize = 6;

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
    "SSH_AUTH_SOCK",
    "DBUS_SESSION_BUS_ADDRESS",
];

pub struct Environment {
    pub variables: BTreeMap<String, FilePath>,
    pub secrets: Secrets,
}

impl Job<'_> {
    pub(super) fn environment(
        self,
        stage: &Stage,
        snapshot: Option<&Snapshot>,
        broker: &Broker,
    ) -> Result<Environment> {
        let (host, manifest) = (self.host, self.bundle.manifest());
        let is_inherited =
            |name: &String| !manifest.sandbox || INHERITED.contains(&name.as_str()) || name.starts_with("LC_");
        let mut text = host.environment_without_secrets();
        text.retain(|name, _| is_inherited(name));
        let zone = manifest.on.timezone.as_ref().or(host.config.timezone.as_ref());
        text.extend(zone.and_then(|zone| zone.0.iana_name()).map(|name| ("TZ".to_owned(), name.to_owned())));
        // A case is replayed in the zone that it was recorded in.
        let is_other = |zone: &String| manifest.on.timezone.is_none() && host.config.zone().iana_name() != Some(zone);
        text.extend(snapshot.and_then(|it| it.zone.clone()).filter(is_other).map(|zone| ("TZ".to_owned(), zone)));
        text.extend(manifest.env.clone());
        text.insert("PATH".to_owned(), toolchains::search_path(host, self.bundle));
        text.extend(broker.variables());
        if let Trigger::Signal { signal } = self.trigger {
            text.extend(serde_json::to_string(signal).ok().map(|json| ("DAYLILY_SIGNAL".to_owned(), json)));
        }
        let mut secrets =
            Secrets::fetch_into(&mut text, &manifest.secrets, |source| match Secret::on_first_line(STAND_IN) {
                Some(stand_in) if host.withholds_secrets => Ok(stand_in),
                _ => host.secret(source, self.cancel),
            })?;
        let secret_files = manifest.grants.secret_files.iter().map(|file| file.resolve(&host.home));
        secret_files.flat_map(|file| secrets_in(&file)).for_each(|secret| secrets.add(secret));
        let settings = manifest.sandbox.then(|| tool_settings::copy(host, manifest, stage));
        let settings = settings.transpose().trying("copy the tools' settings")?.unwrap_or_default();

        let mut paths = vec![("HOME", host.home.as_path())];
        paths.extend(
            [("DAYLILY_NOTICE", NOTICE_FILE), ("DAYLILY_CHECKPOINT", CHECKPOINT_FILE), ("DAYLILY_FOLDER", WORK_FOLDER)]
                .map(|(name, path)| (name, Path::new(path))),
        );
        paths.extend(self.trigger.file().map(|file| ("DAYLILY_FILE", file)));
        paths.extend(settings.iter().map(|(name, path)| (*name, path.as_path())));
        if manifest.sandbox {
            paths.extend(["TMPDIR", "XDG_CACHE_HOME"].map(|name| (name, Path::new(TEMP_FOLDER))));
        }
        let text = text.into_iter().map(|(name, value)| (name, Path::new(&value).into()));
        let paths = paths.into_iter().map(|(name, path)| (name.to_owned(), stage.seen(path)));
        Ok(Environment { variables: text.chain(paths).chain(broker.install_trust(stage)?).collect(), secrets })
    }
}

/// A small file's only line, or the last field of each line, as in `.env`, `.pgpass` and `.netrc`.
fn secrets_in(file: &Path) -> Vec<Secret> {
    let is_small = file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_SECRET_FILE_BYTES);
    let text = is_small.then(|| fs::read_to_string(file).ok()).flatten().unwrap_or_default();
    let is_alone = text.trim().lines().count() == 1;
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let values = lines.filter_map(|line| {
        let (before, value) = line.split_once('=').or_else(|| line.rsplit_once([':', ' ']))?;
        (is_alone || names_a_secret(before) || before.matches(':').count() >= 3)
            .then(|| value.trim_matches([' ', '"', '\'']))
    });
    let secrets = is_alone.then(|| text.trim()).into_iter().chain(values);
    secrets.filter(|secret| secret.len() >= MIN_SECRET_BYTES).filter_map(Secret::on_first_line).collect()
}
