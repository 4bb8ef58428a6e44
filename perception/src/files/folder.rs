//! One folder of the index.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    Root,
    diff::Diff,
    filter::Filter,
    listing::Listing,
    stamp::{Found, Stamp},
};

pub(super) struct Folder {
    pub filter: Filter,
    pub gitignore: Option<String>,
    files: Listing<Stamp>,
    /// Wanted or not.
    subfolders: Listing<()>,
}

impl Folder {
    /// Lists the folder, and records how it differs from what was `known`. The files of `new_roots` are announced.
    pub fn scan(
        path: &Path,
        mut filter: Filter,
        gitignore: Option<String>,
        known: Option<&Self>,
        new_roots: &[Root],
        diff: &mut Diff,
    ) -> io::Result<Self> {
        gitignore.iter().for_each(|text| filter.add_gitignore(path, text));
        let (mut files, mut subfolders) = (BTreeMap::new(), BTreeMap::new());
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let name = entry.file_name().into_boxed_os_str();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_revealed = |known: &Self| {
                    known.filter.enter(&entry.path()).is_empty() && !filter.enter(&entry.path()).is_empty()
                };
                if known.is_some_and(is_revealed) {
                    diff.reveal(&entry.path());
                }
                subfolders.insert(name, ());
                continue;
            }
            let file = entry.path();
            let Some(is_new) = filter.roots_wanting(&file).map(|root| new_roots.contains(root)).max() else { continue };
            let before = known.and_then(|known| known.files.get(&name)).copied();
            if before.is_none() && known.is_some_and(|known| known.filter.roots_wanting(&file).next().is_none()) {
                diff.reveal(&file);
            }
            let found = match Found::at(&file) {
                Ok(found) => found,
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(_) => {
                    files.extend(before.map(|stamp| (name, stamp)));
                    continue;
                }
            };
            let Some(stamp) = Stamp::of(&found) else { continue };
            if is_new {
                diff.announce(&file, stamp);
            } else {
                diff.record_scanned(&file, before, stamp, &found);
            }
            files.insert(name, stamp);
        }
        for (name, stamp) in known.iter().flat_map(|known| known.files.iter()) {
            let file = path.join(name);
            // A file also leaves the index when no root wants it any more, which is no news.
            if !files.contains_key(name) && filter.roots_wanting(&file).next().is_some() {
                diff.record(&file, Some(*stamp), None);
            }
        }
        Ok(Self { filter, gitignore, files: files.into(), subfolders: subfolders.into() })
    }

    /// Brings one entry up to date with what was `found` there.
    pub fn update(&mut self, entry: &Path, found: Option<&Found>, diff: &mut Diff) {
        let Some(name) = entry.file_name() else { return };
        if found.is_some_and(Found::is_folder) {
            self.subfolders.insert(name, ());
        } else {
            self.subfolders.remove(name);
        }
        let after = found.and_then(Stamp::of).filter(|_| self.filter.roots_wanting(entry).next().is_some());
        let before = match after {
            Some(stamp) => self.files.insert(name, stamp),
            None => self.files.remove(name),
        };
        diff.record(entry, before, after);
    }

    pub fn add_subfolder(&mut self, subfolder: &Path) {
        if let Some(name) = subfolder.file_name() {
            self.subfolders.insert(name, ());
        }
    }

    pub fn record_all_gone(&self, path: &Path, diff: &mut Diff) {
        self.files.iter().for_each(|(name, stamp)| diff.record(&path.join(name), Some(*stamp), None));
    }

    pub fn files(&self) -> &Listing<Stamp> {
        &self.files
    }

    pub fn subfolders(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        self.subfolders.iter().map(move |(name, ())| path.join(name))
    }
}
