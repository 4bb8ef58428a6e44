//! The index of what is on disk, and how it is brought up to date. Roots that overlap share it.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Root,
    diff::Diff,
    fault::Fault,
    filter::{Excluded, Filter, GITIGNORE},
    folder::Folder,
    stamp::{Found, Stamp},
    watches::Watches,
};

pub(super) struct Tree {
    /// They are in the order of their paths.
    roots: Vec<Root>,
    pub excluded: Vec<PathBuf>,
    /// Set when a `.gitignore` has appeared or changed, or has gone from a folder that stays.
    pub has_new_gitignore: bool,
    /// Boxed, since up to half of a table is empty.
    folders: HashMap<Arc<Path>, Box<Folder>>,
    faults: HashMap<PathBuf, Fault>,
    watches: Watches,
}

impl Tree {
    pub fn new(roots: Vec<Root>, excluded: Vec<PathBuf>, watches: Watches) -> Self {
        let (folders, faults) = Default::default();
        let mut tree = Self { roots: Vec::new(), excluded, has_new_gitignore: false, folders, faults, watches };
        tree.replace_roots(roots);
        tree
    }

    pub fn roots(&self) -> &[Root] {
        &self.roots
    }

    /// Returns the former ones.
    pub fn replace_roots(&mut self, mut roots: Vec<Root>) -> Vec<Root> {
        roots.sort_by(|a, b| a.path.cmp(&b.path));
        std::mem::replace(&mut self.roots, roots)
    }

    /// Looks at one path, and returns the folders that have to be scanned because of it.
    pub fn check(&mut self, path: &Path, replaced: bool, diff: &mut Diff) -> Vec<PathBuf> {
        let found = match Found::at(path).map_err(Fault::from) {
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
        if !found.is_some_and(|found| found.is_folder()) && !self.is_root(path) {
            to_scan.extend(self.remove_tree(path, diff));
        } else if replaced || !self.folders.contains_key(path) {
            to_scan.push(path.to_owned());
        }
        to_scan
    }

    /// Brings `folders` and all below them up to date. The files of `new_roots` are announced.
    pub fn scan(&mut self, folders: BTreeSet<PathBuf>, new_roots: &[Root], diff: &mut Diff) {
        // Outer folders come first: a folder's filter comes from its parent's, and the watches may not last for all.
        // A folder adds only deeper ones, so none is scanned twice.
        let by_depth = |path: PathBuf| (path.components().count(), path);
        let mut waiting: BTreeSet<_> = folders.into_iter().map(by_depth).collect();
        let excluded = Excluded::all(&self.excluded);
        while let Some((_, path)) = waiting.pop_first() {
            waiting.extend(self.scan_folder(path, &excluded, new_roots, diff).into_iter().map(by_depth));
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

    pub fn folders_under(&self, root: &Path) -> impl Iterator<Item = (&Path, &Folder)> {
        self.folders.iter().map(|(path, folder)| (&**path, &**folder)).filter(move |(path, _)| path.starts_with(root))
    }

    pub fn stamp_of(&self, file: &Path) -> Option<Stamp> {
        self.folders.get(file.parent()?)?.files().get(file.file_name()?).copied()
    }

    pub fn folders_to_poll(&self) -> impl Iterator<Item = &PathBuf> {
        self.faults.iter().filter(|(_, fault)| fault.needs_polling()).map(|(path, _)| path)
    }

    /// Returns the folders below it that have to be scanned in turn.
    fn scan_folder(
        &mut self,
        path: PathBuf,
        excluded: &[Excluded],
        new_roots: &[Root],
        diff: &mut Diff,
    ) -> Vec<PathBuf> {
        self.faults.remove(&path);
        let filter = match self.filter_for(&path, excluded) {
            Ok(filter) if filter.is_empty() => {
                return self.release(&path).iter().flat_map(|old| old.subfolders(&path)).collect();
            }
            Ok(filter) => filter,
            Err(fault) => return self.fail(path, fault, diff),
        };
        let key = Arc::from(path.as_path());
        // Watch first and list second, so that no file can land unseen between the two.
        if let Err(fault) = self.watches.add(&key) {
            self.faults.insert(path.clone(), fault);
        }
        let gitignore = filter.read_gitignore(&path).unwrap_or_else(|fault| {
            self.faults.entry(path.clone()).or_insert(fault);
            None
        });
        let known = self.folders.get(&*path).map(Box::as_ref);
        let folder = match Folder::scan(&path, filter, gitignore, known, new_roots, diff) {
            Ok(folder) => folder,
            Err(error) => return self.fail(path, error.into(), diff),
        };
        self.has_new_gitignore |= folder.gitignore.as_ref() != known.and_then(|known| known.gitignore.as_ref());
        let below = known.into_iter().chain([&folder]).flat_map(|folder| folder.subfolders(&path)).collect();
        // The parent's listing may be older than the folder, and removal goes by it.
        if let Some(parent) = self.parent_of(&path) {
            parent.add_subfolder(&path);
        }
        self.folders.insert(key, Box::new(folder));
        below
    }

    /// Empty if no root wants the folder. A link is followed only for the roots that start there.
    fn filter_for(&mut self, path: &Path, excluded: &[Excluded]) -> Result<Filter, Fault> {
        let mut filter = self.parent_of(path).map(|parent| parent.filter.enter(path)).unwrap_or_default();
        if !filter.is_empty() && !fs::symlink_metadata(path)?.is_dir() {
            if !self.is_root(path) {
                return Err(Fault::NotAFolder);
            }
            filter = Filter::default();
        }
        for root in roots_at(&self.roots, path) {
            if !fs::metadata(path)?.is_dir() {
                return Err(Fault::NotAFolder);
            }
            self.faults.extend(filter.add_root(root, excluded).map(|fault| (path.to_owned(), fault)));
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

    fn release(&mut self, path: &Path) -> Option<Box<Folder>> {
        self.faults.remove(path);
        self.watches.remove(path);
        self.folders.remove(path)
    }

    fn parent_of(&mut self, path: &Path) -> Option<&mut Folder> {
        self.folders.get_mut(path.parent()?).map(Box::as_mut)
    }

    pub fn is_root(&self, path: &Path) -> bool {
        roots_at(&self.roots, path).next().is_some()
    }
}

pub(super) fn roots_at<'a>(roots: &'a [Root], path: &Path) -> impl Iterator<Item = &'a Root> {
    roots[roots.partition_point(|root| *root.path < *path)..].iter().take_while(move |root| root.path == path)
}
