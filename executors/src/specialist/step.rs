//! One step of a delegated task, on top of what earlier steps have staged.

use std::{collections::BTreeMap, path::Path};

use daylily_core::{
    cancel::CancelToken,
    delegated::{Check, Declaration},
    files::{Effect, Entry, UserPath, merged},
    procedure::{Bundle, BundleFile, MANIFEST_FILE, SKILL_FILE},
    run::{Failure, Observation},
    task::Trigger,
    toml::TomlFile,
    words::list,
};
use toml_edit::{Array, DocumentMut, value};

use super::{STAGED_FILE, Staged};
use crate::{Context, ExecError, Host, broker::Network, error::Result, host::within, run::Job, staging::real_path};

pub struct StepJob<'a> {
    /// It must be attended.
    pub host: &'a Host,
    pub declared: &'a Declaration,
    pub instruction: &'a str,
    /// Relative to the real disk.
    pub staged: &'a [Effect],
    pub cancel: &'a CancelToken,
}

impl StepJob<'_> {
    /// The effects that it returns are relative to `staged`.
    pub fn run(&self) -> Observation {
        self.try_run().unwrap_or_else(|error| Observation::failed(Failure::Refused(error.to_string())))
    }

    fn try_run(&self) -> Result<Observation> {
        let (host, grants) = (self.host, &self.declared.grants);
        let real = |path: &UserPath| real_path(&path.resolve(&host.home));
        let reached: Vec<_> = grants.read.iter().chain(&grants.write).map(real).collect();
        let is_new_parent =
            |effect: &Effect| effect.before.is_none() && reached.iter().any(|path| path.starts_with(&effect.path));
        let seen: Staged = self
            .staged
            .iter()
            .filter(|effect| within(&effect.path, &reached) || is_new_parent(effect))
            .cloned()
            .collect();
        // The specialist lays these out itself, so it can write there. That it changes nothing else is checked below.
        let (restored, read): (Vec<_>, Vec<_>) =
            grants.read.iter().partition(|path| seen.iter().any(|effect| effect.path.starts_with(real(path))));
        let bundle = self.bundle(&read, &grants.write.iter().chain(restored).collect::<Vec<_>>(), &seen)?;

        let ran = Job { host, bundle: &bundle, trigger: &Trigger::Manual { file: None }, cancel: self.cancel }
            .run(Network::Recorded(Vec::new()));
        let mut observation = ran.observation;
        observation.remarks.extend(ran.obstacles.iter().map(|obstacle| obstacle.describe(&host.home)));
        let undone: Vec<_> = seen.iter().map(Effect::reversed).collect();
        observation.effects = merged(undone.iter().chain(&observation.effects));

        let writable: Vec<_> = grants.write.iter().map(real).collect();
        let is_stray = |effect: &&Effect| {
            !within(&effect.path, &writable) && !writable.iter().any(|path| path.starts_with(&effect.path))
        };
        let strays = list(observation.effects.iter().filter(is_stray).map(|effect| host.short(&effect.path)));
        let doubts = list(ran.doubts.iter().map(|doubt| doubt.describe(host)));
        observation.failure = observation.failure.take().or_else(|| match self.declared.check {
            _ if !strays.is_empty() => Some(Failure::Overreach(format!("changed {strays}, which it may only read"))),
            _ if !doubts.is_empty() => Some(Failure::Refused(doubts)),
            Check::Changed if observation.effects.is_empty() => {
                Some(Failure::Check(Failure::Overreach("found no file changed".into()).into()))
            }
            _ => None,
        });
        Ok(observation)
    }

    fn bundle(&self, read: &[&UserPath], write: &[&UserPath], staged: &Staged) -> Result<Bundle> {
        let mut manifest = DocumentMut::new();
        manifest["timeout"] = value(self.declared.timeout.to_string());
        if let Check::Command(command) = &self.declared.check {
            manifest["check"] = value(command);
        }
        for (key, paths) in [("read", read), ("write", write)] {
            manifest["grants"][key] = value(paths.iter().map(|path| path.as_str()).collect::<Array>());
        }
        let mut files = BTreeMap::new();
        let contents = staged.iter().filter_map(|effect| effect.after.as_ref().and_then(Entry::blob));
        files
            .extend(contents.map(|blob| (Path::new(&blob.to_string()).into(), BundleFile { blob, executable: false })));
        let listing = serde_json::to_vec(staged).trying("describe the staged changes")?;
        skill(self.host, &manifest.to_string(), self.instruction, files, &[(STAGED_FILE, &listing)])
    }
}

/// A procedure that exists only for one specialist.
pub(super) fn skill(
    host: &Host,
    manifest: &str,
    instruction: &str,
    mut files: BTreeMap<daylily_core::files::FilePath, BundleFile>,
    extra: &[(&str, &[u8])],
) -> Result<Bundle> {
    for (name, content) in [(SKILL_FILE, instruction.as_bytes())].iter().chain(extra) {
        let blob = host.blobs.put(content).trying("write a specialist's brief")?;
        files.insert(Path::new(name).into(), BundleFile { blob, executable: false });
    }
    let bundle = TomlFile::new(MANIFEST_FILE, manifest.as_bytes()).and_then(|manifest| Bundle::new(files, &manifest));
    bundle.map_err(|error| ExecError::Refused(error.to_string()))
}
