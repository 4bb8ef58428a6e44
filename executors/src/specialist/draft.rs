//! One round of a model's work on a copy of a procedure. The copy exists only on the stage.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use daylily_core::{
    cancel::CancelToken,
    files::{Capture, Content, Effect, Entry, FilePath, Root, Snapshot},
    procedure::BundleFile,
    run::Observation,
    task::Trigger,
};
use jiff::Timestamp;

use super::step::skill;
use crate::{Context, Host, broker::Network, bundle::is_clutter, error::Result, run::Job};

const MANIFEST: &str = "[grants]\nread = ['~/input']\nwrite = ['~/procedure']";

pub(super) type Files = BTreeMap<FilePath, BundleFile>;

/// Has the attended `host`'s specialist edit `files`, which it finds in `~/procedure`, with `inputs` in `~/input`.
/// The edits are kept even if the specialist fails, since replay is what judges them.
pub fn redraft(
    host: &Host,
    instruction: &str,
    files: &mut Files,
    inputs: &Files,
    cancel: &CancelToken,
) -> Result<Observation> {
    let folder = host.home.join("procedure");
    let snapshot = made_up(host, [(folder.clone(), &*files, true), (host.home.join("input"), inputs, false)])?;
    let bundle = skill(host, MANIFEST, instruction, BTreeMap::new(), &[])?;
    let job = Job { host, bundle: &bundle, trigger: &Trigger::Manual { file: None }, cancel };
    let observation = job.rerun(&snapshot, Network::Recorded(Vec::new())).0.observation;
    take_edits(&observation.effects, &folder, files);
    Ok(observation)
}

/// A snapshot of folders that are on no disk. Each comes with its files, and with whether it may be written.
pub(super) fn made_up<'a>(
    host: &Host,
    roots: impl IntoIterator<Item = (PathBuf, &'a Files, bool)>,
) -> Result<Snapshot> {
    let now = Timestamp::now();
    let mut snapshot = Snapshot { taken_at: now, ..Snapshot::default() };
    for (root, files, writable) in roots {
        let entry = |content, mode| Entry::new(content, mode, now);
        snapshot.entries.insert(root.clone().into(), entry(Content::Folder, 0o755));
        for (name, BundleFile { blob, executable }) in files {
            let size = host.blobs.open(*blob).and_then(|file| file.metadata()).trying_on("read", name)?.len();
            snapshot.entries.extend(
                name.ancestors()
                    .skip(1)
                    .map(|parent| (root.join(parent).components().as_path().into(), entry(Content::Folder, 0o755))),
            );
            snapshot.entries.insert(
                root.join(name).into(),
                entry(Content::File { blob: *blob, size }, if *executable { 0o755 } else { 0o644 }),
            );
        }
        snapshot.roots.push(Root {
            named: root.clone().into(),
            real: root.into(),
            writable,
            capture: Capture::Whole,
            mount: None,
        });
    }
    Ok(snapshot)
}

/// Makes in `files` the changes that were made in `folder`. Only plain files are taken.
pub(super) fn take_edits(effects: &[Effect], folder: &Path, files: &mut Files) {
    for effect in effects {
        let Some(name) = effect.path.strip_prefix(folder).ok().filter(|name| !is_clutter(name)) else { continue };
        let file = |after: &Entry| Some(BundleFile { blob: after.blob()?, executable: after.mode & 0o100 != 0 });
        match effect.after.as_ref().and_then(file) {
            Some(file) => files.insert(name.into(), file),
            None => files.remove::<Path>(name),
        };
    }
}
