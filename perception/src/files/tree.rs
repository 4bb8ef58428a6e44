//! The index of what is on disk, and how it is brought up to date. Roots that overlap share it.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use super::{
    Root,
    diff::Diff,
    fault::Fault,
    filter::{Filter, GITIGNORE},
    folder::Folder,
    stamp::Stamp,
    watches::Watches,
};

pub(super) struct Tree {
    pub roots: Vec<Root>,
    pub excluded: Vec<PathBuf>,
    /// Set when a `.gitignore` has appeared or changed, or has gone from a folder that stays.
    pub has_new_gitignore: bool,
    folders: HashMap<PathBuf, Folder>,
    faults: HashMap<PathBuf, Fault>,
    watches: Watches,
}

impl Tree {
    pub fn new(roots: Vec<Root>, excluded: Vec<PathBuf>, watches: Watches) -> Self {
        Self { roots, excluded, has_new_gitignore: false, folders: HashMap::new(), faults: HashMap::new(), watches }
    }

    /// Looks at one path, and returns the folders that have to be scanned because of it.
    pub fn check(&mut self, path: &Path, replaced: bool, diff: &mut Diff) -> Vec<PathBuf> {
        let found = match fs::symlink_metadata(path).map_err(Fault::from) {
            Ok(found) => Some(found),
            Err(fault) if fault.is_absence() => None,
            Err(_) => return Vec::from_iter(self.is_root(path).then(|| path.to_owned())),
        };
        let mut to_scan = Vec::new();
        if let Some(parent) = path.parent()
            && let Some(folder) = self.folders.get_mut(parent)
        {
            folder.update(path, found.as_ref(), diff);
            if path.ends_with(GITIGNORE) && folder.filter.heeds_gitignore() {
                to_scan.push(parent.to_owned());
            }
        }
        if !found.is_some_and(|found| found.is_dir()) && !self.is_root(path) {
            to_scan.extend(self.remove_tree(path, diff));
        } else if replaced || !self.folders.contains_key(path) {
            to_scan.push(path.to_owned());
        }
        to_scan
    }

    /// Brings `folders` and all below them up to date. The files of `new_roots` are announced.
    pub fn scan(&mut self, folders: BTreeSet<PathBuf>, new_roots: &[Root], diff: &mut Diff) {
        let mut visited = HashSet::new();
        // Outer folders sort first, which matters: a folder's filter comes from its parent's.
        for top in folders {
            let mut level = vec![top];
            while !level.is_empty() {
                level.retain(|path| visited.insert(path.clone()));
                level = self.scan_level(level, new_roots, diff);
            }
        }
    }

    /// Waits until all that has happened so far is in the inbox.
    pub fn flush_events(&mut self) {
        self.watches.flush();
    }

    /// Takes a file out of the index, so that the next look finds it to be new.
    pub fn forget(&mut self, file: &Path) {
        if let Some(folder) = self.parent_of(file) {
            folder.update(file, None, &mut Diff::muted());
        }
    }

    /// The gravest fault in or below a root.
    pub fn fault_of(&self, root: &Path) -> Option<&Fault> {
        let concerns =
            |path: &Path, fault: &Fault| path == root || fault.concerns_outer_roots() && path.starts_with(root);
        self.faults.iter().filter(|(path, fault)| concerns(path, fault)).map(|(_, fault)| fault).min()
    }

    pub fn holds(&self, folder: &Path) -> bool {
        self.folders.contains_key(folder)
    }

    pub fn folders_under(&self, root: &Path) -> impl Iterator<Item = (&PathBuf, &Folder)> {
        self.folders.iter().filter(move |(path, _)| path.starts_with(root))
    }

    pub fn stamp_of(&self, file: &Path) -> Option<Stamp> {
        self.folders.get(file.parent()?)?.files().get(file.file_name()?).copied()
    }

    pub fn folders_to_poll(&self) -> impl Iterator<Item = &PathBuf> {
        self.faults.iter().filter(|(_, fault)| fault.needs_polling()).map(|(path, _)| path)
    }

    /// Returns the next level down. Going by levels lets one request set all of a level's watches.
    fn scan_level(&mut self, level: Vec<PathBuf>, new_roots: &[Root], diff: &mut Diff) -> Vec<PathBuf> {
        let mut below = Vec::new();
        let mut wanted = Vec::new();
        for path in level {
            self.faults.remove(&path);
            match self.filter_for(&path) {
                Ok(filter) if filter.is_empty() => {
                    below.extend(self.release(&path).iter().flat_map(|old| old.subfolders(&path)))
                }
                Ok(filter) => wanted.push((path, filter)),
                Err(fault) => below.extend(self.fail(path, fault, diff)),
            }
        }
        // Watch first and list second, so that no file can land unseen between the two.
        self.faults.extend(self.watches.add(wanted.iter().map(|(path, _)| path.clone()).collect()));
        for (path, filter) in wanted {
            match Folder::scan(&path, filter, self.folders.get(&path), new_roots, diff) {
                Ok(folder) => {
                    below.extend(folder.subfolders(&path));
                    // The parent's listing may be older than the folder, and removal goes by it.
                    if let Some(parent) = self.parent_of(&path) {
                        parent.add_subfolder(&path);
                    }
                    self.has_new_gitignore |= folder.gitignore.as_ref()
                        != self.folders.get(&path).and_then(|former| former.gitignore.as_ref());
                    let former = self.folders.insert(path.clone(), folder);
                    below.extend(former.iter().flat_map(|former| former.subfolders(&path)));
                }
                Err(error) => below.extend(self.fail(path, error.into(), diff)),
            }
        }
        below
    }

    /// Empty if no root wants the folder. A link is followed only for the roots that start there.
    fn filter_for(&mut self, path: &Path) -> Result<Filter, Fault> {
        let mut filter = self.parent_of(path).map(|parent| parent.filter.enter(path)).unwrap_or_default();
        if !filter.is_empty() && !fs::symlink_metadata(path)?.is_dir() {
            if !self.is_root(path) {
                return Err(Fault::NotAFolder);
            }
            filter = Filter::default();
        }
        for root in self.roots.iter().filter(|root| root.path == path) {
            if !fs::metadata(path)?.is_dir() {
                return Err(Fault::NotAFolder);
            }
            self.faults.extend(filter.add_root(root, &self.excluded).map(|fault| (path.to_owned(), fault)));
        }
        Ok(filter)
    }

    /// What was known of an unreadable folder is kept, since its files have not gone anywhere.
    fn fail(&mut self, path: PathBuf, fault: Fault, diff: &mut Diff) -> Vec<PathBuf> {
        let below = if fault.is_absence() { self.remove_tree(&path, diff) } else { Vec::new() };
        if self.is_root(&path) {
            self.faults.insert(path, fault);
        } else {
            self.faults.remove(&path);
        }
        below
    }

    /// Records that a folder has gone with all it held. Returns the roots inside it, which get a look of their own.
    fn remove_tree(&mut self, top: &Path, diff: &mut Diff) -> Vec<PathBuf> {
        let (mut gone, mut roots) = (vec![top.to_owned()], Vec::new());
        while let Some(path) = gone.pop() {
            if let Some(folder) = self.release(&path) {
                folder.record_all_gone(&path, diff);
                for subfolder in folder.subfolders(&path) {
                    if self.is_root(&subfolder) { &mut roots } else { &mut gone }.push(subfolder);
                }
            }
        }
        roots
    }

    fn release(&mut self, path: &Path) -> Option<Folder> {
        self.faults.remove(path);
        self.folders.remove(path).inspect(|_| self.watches.remove(path))
    }

    fn parent_of(&mut self, path: &Path) -> Option<&mut Folder> {
        self.folders.get_mut(path.parent()?)
    }

    fn is_root(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| root.path == path)
    }
}
