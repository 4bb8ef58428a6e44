//! Putting effects on the real disk.
//!
//! The engine records a landing before it starts, and repeats [`apply`] after a crash. That is safe because each
//! effect is applied only where the disk still holds its `before`.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs::{self, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

use daylily_core::files::{BlobId, Blobs, Content, Effect, Entry, FilePath};
use rustix::fs::{Access, access};

use super::{collect::is_reached_directly, entries};
use crate::{Context, Host, error::Result, sandbox::is_open_for_writing};

/// Why the effects cannot be applied as they are, a sentence for each path.
pub fn conflicts(host: &Host, effects: &[Effect]) -> Vec<String> {
    let reshaped = reshaped(effects);
    let conflict = |effect: &Effect| {
        let folder = steady_folder(&effect.path, &reshaped);
        if host.is_forbidden(&effect.path) {
            Some("is a path that your preferences say never to touch")
        } else if !folder.canonicalize().is_ok_and(|real| real == folder) {
            Some("is in a folder that has gone or moved")
        } else if !holds(&effect.path, effect.before.as_ref()) {
            Some("has changed since")
        } else if is_buried(effect, &reshaped) {
            Some("is a folder that now holds other files")
        } else if access(folder, Access::WRITE_OK).is_err() && effects.iter().all(|other| *other.path != *folder) {
            Some("is in a folder that you may not write to")
        } else if effect.before.as_ref().and_then(Entry::blob).is_some() && is_open_for_writing(&effect.path) {
            Some(
                "is open in another program, whose writes would be lost; a live database or a lock file needs writes = \"direct\"",
            )
        } else {
            None
        }
    };
    effects.iter().filter_map(|effect| Some(format!("{} {}", host.short(&effect.path), conflict(effect)?))).collect()
}

/// Whether a folder is to become a file, and holds something that the landing does not remove.
fn is_buried(effect: &Effect, reshaped: &HashSet<&Path>) -> bool {
    let becomes_file = effect.before.as_ref().is_some_and(Entry::is_folder)
        && effect.after.as_ref().is_some_and(|after| !after.is_folder());
    becomes_file && super::snapshot::walk(&effect.path, &[]).any(|entry| !reshaped.contains(entry.path()))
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
        let after =
            Entry { content: Content::File { blob: blobs.put(&both).ok()?, size: both.len() as u64 }, ..after.clone() };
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

/// The effects at or below the `paths`, with the new folders that they need.
pub fn within(effects: Vec<Effect>, paths: &[PathBuf]) -> Vec<Effect> {
    let paths = as_on_stage(paths);
    let is_wanted = |effect: &Effect| crate::host::within(&effect.path, &paths);
    let wanted: Vec<_> = effects.iter().filter(|effect| is_wanted(effect)).map(|effect| effect.path.clone()).collect();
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

/// Applies effects that are sorted by path, and returns the paths left alone because someone else changed them.
/// `name` must be the same when a landing is repeated, so that its drafts are found.
pub fn apply(effects: &[Effect], name: &str, blobs: &dyn Blobs) -> Result<Vec<FilePath>> {
    let reshaped = reshaped(effects);
    let draft = |index: usize| steady_folder(&effects[index].path, &reshaped).join(format!(".daylily-{name}-{index}"));
    let remove_drafts = || (0..effects.len()).for_each(|index| drop(fs::remove_file(draft(index))));
    remove_drafts();
    for effect in effects.iter().filter(|effect| holds_locked_folder(effect)) {
        // The run opened it in order to change what is in it. It gets its final mode at the end.
        fs::set_permissions(&effect.path, Permissions::from_mode(0o700)).trying_on("open", &effect.path)?;
    }
    // All that can run out of space comes first, while no file of the user's has been touched.
    let drafted = effects
        .iter()
        .enumerate()
        .try_for_each(|(index, effect)| write_draft(&draft(index), effect, blobs).trying_on("write", &effect.path));
    let applied = drafted.and_then(|()| swap_in(effects, draft));
    remove_drafts();
    applied
}

fn holds_locked_folder(effect: &Effect) -> bool {
    effect
        .before
        .as_ref()
        .is_some_and(|before| before.is_folder() && before.mode & 0o700 != 0o700 && holds(&effect.path, Some(before)))
}

fn write_draft(draft: &Path, effect: &Effect, blobs: &dyn Blobs) -> io::Result<()> {
    let Some(after) = effect.after.as_ref().filter(|after| !after.is_folder()) else { return Ok(()) };
    // What is already there needs no space, so a landing that ran out of it can always be taken back.
    if !holds(&effect.path, effect.before.as_ref()) && holds(&effect.path, Some(after)) {
        return Ok(());
    }
    fs::create_dir_all(draft.parent().unwrap_or(draft))?;
    let Some(file) = entries::create(draft, after, blobs)? else { return Ok(()) };
    if let Ok(replaced) = effect.path.symlink_metadata() {
        // It keeps a shared group, or another owner, where that is allowed.
        let _ = fchown(&file, Some(replaced.uid()), Some(replaced.gid()));
    }
    entries::finish(&file, after)?;
    file.sync_all()
}

fn swap_in(effects: &[Effect], draft: impl Fn(usize) -> PathBuf) -> Result<Vec<FilePath>> {
    let is_folder = |entry: &Option<Entry>| entry.as_ref().map(Entry::is_folder);
    let changes_sort =
        |effect: &Effect| effect.before.is_some() && is_folder(&effect.before) != is_folder(&effect.after);
    let mut left_alone = BTreeSet::new();
    for effect in effects.iter().rev().filter(|effect| changes_sort(effect)) {
        if holds(&effect.path, effect.before.as_ref()) {
            remove(&effect.path).trying_on("remove", &effect.path)?;
        } else if !holds(&effect.path, None) && !holds(&effect.path, effect.after.as_ref()) {
            left_alone.insert(effect.path.clone());
        }
    }
    for (index, effect) in effects.iter().enumerate() {
        let (path, Some(after)) = (&effect.path, &effect.after) else { continue };
        let expected = effect.before.as_ref().filter(|_| !changes_sort(effect));
        if !is_reached_directly(path) || !holds(path, expected) {
            left_alone.extend((!holds(path, Some(after))).then(|| path.clone()));
        } else if after.is_folder() {
            fs::create_dir_all(path).trying_on("create", path)?;
        } else {
            fs::rename(draft(index), path).trying_on("write", path)?;
        }
    }
    for effect in effects.iter().rev().filter(|effect| !left_alone.contains(&effect.path)) {
        if let Some(folder) = effect.after.as_ref().filter(|after| after.is_folder()) {
            File::open(&effect.path)
                .and_then(|file| entries::finish(&file, folder))
                .trying_on("finish", &effect.path)?;
        }
    }
    let folders: BTreeSet<_> = effects.iter().filter_map(|effect| effect.path.parent()).collect();
    for folder in folders.into_iter().filter(|folder| folder.is_dir()) {
        File::open(folder).and_then(|file| file.sync_all()).trying_on("sync", folder)?;
    }
    Ok(left_alone.into_iter().collect())
}

/// A folder that someone has put files in stays.
fn remove(path: &Path) -> io::Result<()> {
    match if path.symlink_metadata()?.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
        result => result,
    }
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
    match (found, entry.map(|entry| &entry.content)) {
        (None, None) => true,
        (Some(found), Some(Content::Folder)) => found.is_dir(),
        (Some(_), Some(Content::Link { target })) => fs::read_link(path).is_ok_and(|found| found == **target),
        (Some(found), Some(Content::File { blob, size })) => {
            found.is_file()
                && found.len() == *size
                && entries::open(path).and_then(BlobId::of_stream).is_ok_and(|id| id == *blob)
        }
        _ => false,
    }
}
