//! The steps of a landing, each of which can be repeated.
//!
//! A real file keeps its inode: a change is written into it, and a move or a hard link gives it another name. Only
//! what is new is made as a draft, and renamed into place. A renamed folder is emptied, and becomes the new name's draft.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use daylily_core::files::{Blobs, Effect, Entry, FilePath, Identity};

use super::{folders::renamed, holds, names::other_names, reshaped, results, steady_folder};
use crate::{
    Context,
    error::Result,
    staging::{entries, list, metadata, paths::is_reached_directly},
};

/// Applies effects that are sorted by path, and returns the paths left alone because someone else changed them.
/// `name` must be the same when a landing is repeated, so that its drafts are found.
pub fn apply(effects: &[Effect], name: &str, blobs: &dyn Blobs) -> Result<Vec<FilePath>> {
    let landing = Landing { effects, name, blobs, reshaped: reshaped(effects), results: results(effects) };
    let applied = landing.change_files();
    (0..effects.len()).for_each(|index| drop(remove(&landing.draft(index))));
    let (folders, left_alone) = applied?;
    for (path, folder) in folders.iter().rev().filter(|(path, _)| !left_alone.contains(*path)) {
        entries::finish(path, folder).trying_on("finish", path)?;
    }
    let parents: BTreeSet<_> = effects.iter().filter_map(|effect| effect.path.parent()).collect();
    for folder in parents.into_iter().filter(|folder| folder.is_dir()) {
        File::open(folder).and_then(|file| file.sync_all()).trying_on("sync", folder)?;
    }
    Ok(left_alone.into_iter().collect())
}

/// What each folder is to be like in the end.
type Folders<'a> = Vec<(&'a FilePath, Entry)>;

struct Landing<'a> {
    effects: &'a [Effect],
    name: &'a str,
    blobs: &'a dyn Blobs,
    reshaped: HashSet<&'a Path>,
    results: HashMap<Identity, &'a Entry>,
}

impl<'a> Landing<'a> {
    fn draft(&self, index: usize) -> PathBuf {
        steady_folder(&self.effects[index].path, &self.reshaped).join(format!(".daylily-{}-{index}", self.name))
    }

    /// All that can run out of space comes before any name is changed.
    fn change_files(&self) -> Result<(Folders<'a>, BTreeSet<FilePath>)> {
        let folders = self.open_folders()?;
        let originals = self.originals()?;
        let mut names: HashMap<_, _> = originals.iter().map(|(id, (path, _))| (*id, path.to_path_buf())).collect();
        self.find_other_names(&mut names);
        for (index, effect) in self.effects.iter().enumerate() {
            self.make_draft(index, &mut names).trying_on("write", &effect.path)?;
        }
        for (identity, (path, before)) in originals {
            self.change_in_place(path, before, self.results[&identity]).trying_on("write", path)?;
        }
        Ok((folders, self.swap_in()?))
    }

    /// A run may have opened a folder to change what is in it, and closed it again.
    fn open_folders(&self) -> Result<Folders<'a>> {
        let mut folders = Vec::new();
        for effect in self.effects {
            let before =
                effect.before.as_ref().filter(|before| before.is_folder() && holds(&effect.path, Some(before)));
            let after = effect.after.as_ref().filter(|after| after.is_folder());
            let wanted = match before.zip(after) {
                Some((before, after)) => Some(merge(&effect.path, before, after).trying_on("read", &effect.path)?),
                None => after.cloned(),
            };
            folders.extend(wanted.map(|wanted| (&effect.path, wanted)));
            if before.is_some_and(|before| before.mode & 0o700 != 0o700) {
                metadata::open_to_owner(&effect.path, 0o700).trying_on("open", &effect.path)?;
            }
        }
        Ok(folders)
    }

    /// The real files that live on, each by one of the names that it has now.
    fn originals(&self) -> Result<HashMap<Identity, (&'a Path, &'a Entry)>> {
        let mut originals = HashMap::new();
        for (effect, before) in self.effects.iter().filter_map(|effect| Some((effect, effect.before.as_ref()?))) {
            let Some((identity, after)) = before.identity.and_then(|id| self.results.get_key_value(&id)) else {
                continue;
            };
            let path = &*effect.path;
            if !originals.contains_key(identity)
                && !before.is_folder()
                && (holds(path, Some(before))
                    || self.is_being_rewritten(path, before, after).trying_on("read", path)?)
            {
                originals.insert(*identity, (path, before));
            }
        }
        Ok(originals)
    }

    fn is_being_rewritten(&self, path: &Path, before: &Entry, after: &Entry) -> io::Result<bool> {
        let is_it = |found: fs::Metadata| found.is_file() && Some(Identity::of(path, &found)) == before.identity;
        match before
            .blob()
            .zip(after.blob())
            .filter(|_| is_reached_directly(path) && path.symlink_metadata().is_ok_and(is_it))
        {
            Some((old, new)) => entries::is_between(path, [&self.blobs.open(old)?, &self.blobs.open(new)?]),
            None => Ok(false),
        }
    }

    /// Of the files that are to get a name and are not among the originals, finds those that exist all the same.
    fn find_other_names(&self, names: &mut HashMap<Identity, PathBuf>) {
        let mut missing = HashMap::new();
        for (index, effect) in self.effects.iter().enumerate() {
            let Some(after) = effect.after.as_ref().filter(|after| !after.is_folder()) else { continue };
            let Some(identity) = after.identity.filter(|identity| !names.contains_key(identity)) else { continue };
            let source = after.details.as_ref().and_then(|details| details.source.as_deref());
            let is_original =
                |path: &&Path| path.symlink_metadata().is_ok_and(|found| identity == Identity::of(path, &found));
            // A landing that was cut short may have left the file under its new name, or only under its draft's.
            let landed = Some(&*effect.path).filter(|path| !holds(path, effect.before.as_ref()));
            let draft = self.draft(index);
            let mut candidates = source.into_iter().chain([&*draft]).filter(is_original).chain(landed);
            match candidates.find(|path| holds(path, Some(after))) {
                Some(path) => drop(names.insert(identity, path.to_owned())),
                None if after.details.as_ref().is_some_and(|details| details.has_other_names)
                    && !identity.is_made_up() =>
                {
                    missing.insert(identity, (&*effect.path, after));
                }
                None => {}
            }
        }
        missing.retain(|identity, _| !names.contains_key(identity));
        names.extend(other_names(missing));
    }

    fn make_draft(&self, index: usize, names: &mut HashMap<Identity, PathBuf>) -> io::Result<()> {
        let (effect, draft) = (&self.effects[index], self.draft(index));
        let Some(after) = effect.after.as_ref().filter(|after| !after.is_folder() && !effect.is_in_place()) else {
            return Ok(());
        };
        let known = after.identity.and_then(|identity| names.get(&identity));
        if known == Some(&draft) {
            return Ok(());
        }
        let _ = fs::remove_file(&draft);
        // What is already there needs no space, so a landing that ran out of it can always be taken back.
        if !holds(&effect.path, effect.before.as_ref()) && holds(&effect.path, Some(after)) && !self.is_updated(effect)
        {
            return Ok(());
        }
        fs::create_dir_all(draft.parent().unwrap_or(&draft))?;
        // As for `mv`, a copy must do where the disk has no hard links or is another.
        if known.is_some_and(|known| fs::hard_link(known, &draft).is_ok()) {
            return Ok(());
        }
        let file = entries::create(&draft, after, self.blobs)?;
        entries::finish(&draft, after)?;
        names.extend(after.identity.map(|identity| (identity, draft)));
        file.map_or(Ok(()), |file| file.sync_all())
    }

    fn change_in_place(&self, path: &Path, before: &Entry, after: &Entry) -> io::Result<()> {
        let wanted = merge(path, before, after)?;
        // When a landing that failed is taken back, the file may never have been written.
        let is_due =
            || (before.content != after.content && !holds(path, Some(after))) || before.holes() != after.holes();
        if let Some(blob) = after.blob().filter(|_| is_due()) {
            metadata::open_to_owner(path, 0o600)?;
            entries::rewrite(path, &self.blobs.open(blob)?, after.holes())?;
        }
        let modified = if before.content == after.content && before.holes() == after.holes() {
            wanted.modified
        } else {
            after.modified
        };
        entries::finish(path, &Entry { modified, ..wanted })
    }

    /// Whether the file that was at the path still is, and has been changed in place.
    fn is_updated(&self, effect: &Effect) -> bool {
        let result = effect.before.as_ref().and_then(|before| self.results.get(&before.identity?));
        result.is_some_and(|result| holds(&effect.path, Some(result)))
    }

    fn swap_in(&self) -> Result<BTreeSet<FilePath>> {
        let is_folder = |entry: &Option<Entry>| entry.as_ref().map(Entry::is_folder);
        let changes_sort =
            |effect: &Effect| effect.before.is_some() && is_folder(&effect.before) != is_folder(&effect.after);
        let is_as_before = |effect: &Effect| holds(&effect.path, effect.before.as_ref()) || self.is_updated(effect);
        let (renamed, mut left_alone) = (renamed(self.effects), BTreeSet::new());
        for effect in self.effects.iter().rev().filter(|effect| changes_sort(effect)) {
            if is_as_before(effect) {
                let is_empty = || list(&effect.path).is_ok_and(|mut names| names.next().is_none());
                let new_name = renamed.get(&*effect.path).filter(|_| is_empty());
                // As for `mv`, it is made anew on another disk.
                if new_name.is_none_or(|index| fs::rename(&effect.path, self.draft(*index)).is_err()) {
                    remove(&effect.path).trying_on("remove", &effect.path)?;
                }
            } else if !holds(&effect.path, None) && !holds(&effect.path, effect.after.as_ref()) {
                left_alone.insert(effect.path.clone());
            }
        }
        for (index, effect) in self.effects.iter().enumerate() {
            let (path, Some(after)) = (&effect.path, &effect.after) else { continue };
            let is_free = || if changes_sort(effect) { holds(path, None) } else { is_as_before(effect) };
            if effect.is_in_place() || !is_reached_directly(path) || !is_free() {
                left_alone.extend((!holds(path, Some(after))).then(|| path.clone()));
            } else if after.is_folder() && !self.draft(index).is_dir() {
                fs::create_dir_all(path).trying_on("create", path)?;
            } else {
                fs::rename(self.draft(index), path).trying_on("write", path)?;
            }
        }
        Ok(left_alone)
    }
}

/// The metadata that is at `path` now, with only what the effect changes, so that what others have set since stays.
fn merge(path: &Path, before: &Entry, after: &Entry) -> io::Result<Entry> {
    fn pick<T: PartialEq>(now: T, before: T, after: T) -> T {
        if before == after { now } else { after }
    }
    let found = path.symlink_metadata()?;
    let (mut details, modified) = (metadata::details(path, &found)?, metadata::modified_at(&found));
    if let Some((before, after)) = before.details.clone().zip(after.details.clone()) {
        details.accessed = pick(details.accessed, before.accessed, after.accessed);
        details.owner = pick(details.owner, before.owner, after.owner);
        details.attributes = pick(details.attributes, before.attributes, after.attributes);
    }
    // A landing that was cut short may have left it open to its owner.
    let mode =
        Some(metadata::mode(&found)).filter(|mode| *mode != before.mode | if found.is_dir() { 0o700 } else { 0o600 });
    Ok(Entry {
        mode: pick(mode.unwrap_or(before.mode), before.mode, after.mode),
        modified: match after.is_folder() && modified != before.modified {
            // Its time tells others that its files have changed, so it does not go back past what they did.
            true => modified.max(after.modified),
            false => pick(modified, before.modified, after.modified),
        },
        details: Some(details.into()),
        ..after.clone()
    })
}

/// A folder that someone has put files in stays.
fn remove(path: &Path) -> io::Result<()> {
    match if path.symlink_metadata()?.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
        result => result,
    }
}
