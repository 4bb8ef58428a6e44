//! Putting effects on the real disk.
//!
//! The engine records a landing before it starts, and repeats [`apply`] after a crash. That is safe because each
//! effect is applied only where the disk still holds its `before`.

mod apply;
mod folders;
mod names;

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

pub use apply::apply;
use daylily_core::files::{Blobs, Content, Effect, Entry, Identity};
use rustix::fs::{Access, access};

use super::{entries, metadata, paths::is_reached_directly, walk};
use crate::{Context, Host, error::Result, sandbox::is_open_for_writing};

/// Why the effects cannot be applied as they are, a sentence for each path.
pub fn conflicts(host: &Host, effects: &[Effect]) -> Vec<String> {
    let (reshaped, results) = (reshaped(effects), results(effects));
    let protected = LazyCell::new(|| protected_hard_links(host));
    let conflict = |effect: &Effect| {
        let (path, folder) = (&effect.path, steady_folder(&effect.path, &reshaped));
        let is_opened = || {
            let entry = effects.binary_search_by(|other| (*other.path).cmp(folder)).ok();
            entry.is_some() && folder.metadata().is_ok_and(|found| found.uid() == metadata::own().user)
        };
        let is_shared = || {
            let found = path.symlink_metadata().ok().filter(|found| !found.is_dir() && found.nlink() > 1);
            found.is_some_and(|found| protected.contains(&(found.dev(), found.ino())))
        };
        let is_changed = |before: &Entry| {
            before
                .identity
                .and_then(|identity| results.get(&identity))
                .is_some_and(|after| after.essence() != before.essence())
        };
        // A file that is only moved stays the same file for a program that has it open.
        let loses_writes = |before: &Entry| {
            let after = before.identity.and_then(|identity| results.get(&identity));
            before.blob().is_some() && after.is_none_or(|after| after.content != before.content)
        };
        let is_anothers = || {
            path.symlink_metadata().is_ok_and(|found| found.uid() != metadata::own().user)
                && access(&**path, Access::WRITE_OK).is_err()
        };
        if host.is_forbidden(path) {
            Some("is a path that your preferences say never to touch")
        } else if !folder.canonicalize().is_ok_and(|real| real == folder) {
            Some("is in a folder that has gone or moved")
        } else if !holds(path, effect.before.as_ref()) {
            Some("has changed since")
        } else if is_buried(effect, &reshaped) {
            Some("is a folder that now holds other files")
        } else if !effect.is_in_place() && access(folder, Access::WRITE_OK).is_err() && !is_opened() {
            Some("is in a folder that you may not write to")
        } else if effect.before.as_ref().is_some_and(is_changed) && is_shared() {
            Some("is a hard link to a protected file, which would change with it")
        } else if effect.before.as_ref().is_some_and(is_changed) && is_anothers() {
            Some("belongs to someone else, and you may not change it")
        } else if effect.before.as_ref().is_some_and(loses_writes) && is_open_for_writing(path) {
            Some("is open in another program, whose writes would be lost; a live database needs writes = \"direct\"")
        } else {
            None
        }
    };
    effects.iter().filter_map(|effect| Some(format!("{} {}", host.short(&effect.path), conflict(effect)?))).collect()
}

fn protected_hard_links(host: &Host) -> HashSet<(u64, u64)> {
    let found =
        host.protected().into_iter().filter(|path| !host.own_paths.contains(path)).flat_map(|path| walk(&path, &[]));
    found
        .filter(|(_, found)| !found.is_dir() && found.nlink() > 1)
        .map(|(_, found)| (found.dev(), found.ino()))
        .collect()
}

/// Whether a folder is to become a file, and holds something that the landing does not remove.
fn is_buried(effect: &Effect, reshaped: &HashSet<&Path>) -> bool {
    let becomes_file = effect.before.as_ref().is_some_and(Entry::is_folder)
        && effect.after.as_ref().is_some_and(|after| !after.is_folder());
    becomes_file && walk(&effect.path, &[]).any(|(path, _)| !reshaped.contains(&*path))
}

/// Where the run and someone else have both only appended to one of the `logs`, puts the run's lines after theirs.
pub fn merge_appends(effects: &mut [Effect], logs: &[PathBuf], blobs: &dyn Blobs) {
    let logs = as_on_stage(logs);
    let merged = |effect: &Effect| {
        let content = |entry: &Entry| blobs.get(entry.blob()?).ok();
        let (now, after) = (entries::read(&effect.path, blobs).ok()??, effect.after.as_ref()?);
        let (base, theirs) = (effect.before.as_ref().map_or(Some(Vec::new()), content)?, content(&now)?);
        let both =
            [&theirs, content(after)?.strip_prefix(base.as_slice()).filter(|_| theirs.starts_with(&base))?].concat();
        let content = Content::File { blob: blobs.put(&both).ok()?, size: both.len() as u64 };
        let after = Entry { content, modified: after.modified.max(now.modified), ..now.clone() };
        Some(Effect { path: effect.path.clone(), before: Some(now), after: Some(after) })
    };
    for effect in effects
        .iter_mut()
        .filter(|effect| crate::host::within(&effect.path, &logs) && !holds(&effect.path, effect.before.as_ref()))
    {
        if let Some(merged) = merged(effect) {
            *effect = merged;
        }
    }
}

/// Where a file was moved onto another whose content is kept nowhere.
pub fn overwriting_moves(host: &Host, effects: &[Effect]) -> Vec<String> {
    let content = |entry: &Option<Entry>| entry.as_ref().filter(|entry| entry.size() > 0).and_then(Entry::blob);
    let removed = effects.iter().filter(|effect| effect.after.is_none());
    let removed: BTreeMap<_, _> =
        removed.filter_map(|effect| Some((content(&effect.before)?.to_string(), &effect.path))).collect();
    let kept: HashSet<_> = effects.iter().filter_map(|effect| content(&effect.after)).collect();
    let overwriting = effects.iter().filter_map(|effect| {
        let source = removed.get(&content(&effect.after)?.to_string())?;
        let (source, target) = (host.short(source), host.short(&effect.path));
        (!kept.contains(&content(&effect.before)?))
            .then(|| format!("moving {source} would replace a different {target}"))
    });
    overwriting.collect()
}

/// A link that leads nowhere is not followed, since the run may have put a file in its place.
fn as_on_stage(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().map(|path| super::paths::resolve(path, &mut Default::default())).collect()
}

/// The effects at or below the `paths`, with wherever their files were moved to, and the new folders that they need.
pub fn within(effects: Vec<Effect>, paths: &[PathBuf]) -> Vec<Effect> {
    let paths = as_on_stage(paths);
    let identity = |entry: &Option<Entry>| entry.as_ref().filter(|entry| !entry.is_folder())?.identity;
    let (mut wanted, mut replaced) = (BTreeSet::new(), HashSet::new());
    loop {
        let is_new = |effect: &&Effect| {
            let has_one = identity(&effect.after).is_some_and(|identity| replaced.contains(&identity));
            !wanted.contains(&effect.path) && (has_one || crate::host::within(&effect.path, &paths))
        };
        let more: Vec<_> = effects.iter().filter(is_new).collect();
        if more.is_empty() {
            break;
        }
        replaced
            .extend(more.iter().filter(|effect| !effect.is_in_place()).filter_map(|effect| identity(&effect.before)));
        wanted.extend(more.iter().map(|effect| effect.path.clone()));
    }
    let is_wanted = |effect: &Effect| wanted.contains(&effect.path);
    let is_needed =
        |effect: &Effect| effect.before.is_none() && wanted.iter().any(|path| path.starts_with(&effect.path));
    effects.into_iter().filter(|effect| is_wanted(effect) || is_needed(effect)).collect()
}

/// The same results, as changes to what is on the disk now.
pub fn rebased(effects: &[Effect], blobs: &dyn Blobs) -> Result<Vec<Effect>> {
    let mut rebased = Vec::new();
    for effect in effects {
        let now = is_reached_directly(&effect.path).then(|| entries::read(&effect.path, blobs));
        let before = now.transpose().trying_on("read", &effect.path)?.flatten();
        if before.is_some() || effect.after.is_some() {
            rebased.push(Effect { before, ..effect.clone() });
        }
    }
    Ok(rebased)
}

/// What each file that has a name afterwards is to be like.
fn results(effects: &[Effect]) -> HashMap<Identity, &Entry> {
    let files = effects.iter().filter_map(|effect| effect.after.as_ref().filter(|after| !after.is_folder()));
    files.filter_map(|after| Some((after.identity?, after))).collect()
}

/// The paths that are not folders both before and after.
fn reshaped(effects: &[Effect]) -> HashSet<&Path> {
    let stays_a_folder = |effect: &Effect| effect.entries().filter(|entry| entry.is_folder()).count() == 2;
    effects.iter().filter(|effect| !stays_a_folder(effect)).map(|effect| &*effect.path).collect()
}

/// The nearest folder above `path` that the landing neither makes nor removes.
fn steady_folder<'a>(path: &'a Path, reshaped: &HashSet<&Path>) -> &'a Path {
    path.ancestors().skip(1).find(|folder| !reshaped.contains(folder)).unwrap_or(path)
}

/// Whether the disk has this content at `path`.
fn holds(path: &Path, entry: Option<&Entry>) -> bool {
    let found = path.symlink_metadata().ok().filter(|_| is_reached_directly(path));
    match (found, entry) {
        (Some(found), Some(entry)) => entries::holds(path, &found, &entry.content),
        (found, entry) => found.is_none() && entry.is_none(),
    }
}
