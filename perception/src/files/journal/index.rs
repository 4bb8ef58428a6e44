//! All that is written down of one root.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsStr,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::files::{
    Root,
    filter::{Excluded, Filter},
    folder::Folder,
    stamp::{Found, Stamp},
    tree::{Tree, roots_at},
};

/// A view of the tree, which may be too large to copy. Paths are relative to the root.
pub(super) struct Index<'a> {
    pub rules: Rules,
    /// In order, each with the number of files before it.
    folders: Vec<(&'a OsStr, &'a Folder, usize)>,
    pub file_count: usize,
}

/// What decided which files were indexed. A file that was out of sight then is not new for being in sight now.
#[derive(Clone, PartialEq)]
pub struct Rules {
    pub header: Header,
    pub excluded: Vec<PathBuf>,
    /// By folder.
    pub gitignores: BTreeMap<PathBuf, String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Of the root folder itself.
    pub identity: Option<u64>,
    /// The depth and patterns of each root with this path.
    pub views: Vec<(Option<usize>, Option<Vec<String>>)>,
}

/// Says which files a set of rules wants, whether or not they exist.
pub(super) struct Scope<'a> {
    root: &'a Path,
    rules: &'a Rules,
    filters: HashMap<PathBuf, Filter>,
}

impl<'a> Index<'a> {
    pub fn of(root: &Path, tree: &'a Tree) -> Self {
        let (mut folders, mut gitignores) = (Vec::with_capacity(tree.folders_under(root).count()), BTreeMap::new());
        for (path, folder) in tree.folders_under(root) {
            let Ok(inside) = path.strip_prefix(root) else { continue };
            gitignores.extend(folder.gitignore.clone().map(|text| (inside.to_owned(), text)));
            folders.push((inside.as_os_str(), folder, 0));
        }
        folders.sort_unstable_by_key(|(inside, ..)| *inside);
        let mut file_count = 0;
        for (_, folder, files_before) in &mut folders {
            *files_before = file_count;
            file_count += folder.files().len();
        }
        let identity = Found::following_links(root).ok().map(|folder| folder.identity());
        let header = Header { identity, views: views(root, tree) };
        Self { rules: Rules { header, excluded: tree.excluded.clone(), gitignores }, folders, file_count }
    }

    pub fn files(&self) -> impl Iterator<Item = (PathBuf, &'a Stamp)> {
        self.folders.iter().flat_map(|(inside, folder, _)| {
            folder.files().iter().map(move |(name, stamp)| (Path::new(inside).join(name), stamp))
        })
    }

    /// The file's place in [`Self::files`], and its stamp.
    pub fn find(&self, file: &Path) -> Option<(usize, &'a Stamp)> {
        let found = self.folders.binary_search_by_key(&file.parent()?.as_os_str(), |(inside, ..)| inside).ok()?;
        let (_, folder, files_before) = self.folders[found];
        folder.files().find(file.file_name()?).map(|(place, stamp)| (files_before + place, stamp))
    }
}

pub(super) fn views(root: &Path, tree: &Tree) -> Vec<(Option<usize>, Option<Vec<String>>)> {
    roots_at(tree.roots(), root).map(|root| (root.depth, root.ignore.clone())).collect()
}

impl<'a> Scope<'a> {
    pub fn new(root: &'a Path, rules: &'a Rules) -> Self {
        Self { root, rules, filters: HashMap::new() }
    }

    pub fn wants(&mut self, file: &Path) -> bool {
        let path = self.root.join(file);
        file.parent().is_some_and(|folder| self.filter(folder).roots_wanting(&path).next().is_some())
    }

    fn filter(&mut self, folder: &Path) -> &Filter {
        if !self.filters.contains_key(folder) {
            let path: PathBuf = self.root.iter().chain(folder).collect();
            let mut filter = match folder.parent() {
                Some(parent) => self.filter(parent).enter(&path),
                None => self.root_filter(),
            };
            if let Some(text) = self.rules.gitignores.get(folder) {
                filter.add_gitignore(&path, text);
            }
            self.filters.insert(folder.to_owned(), filter);
        }
        &self.filters[folder]
    }

    fn root_filter(&self) -> Filter {
        let mut filter = Filter::default();
        for (depth, ignore) in self.rules.header.views.iter().cloned() {
            filter.add_root(
                &Root { path: self.root.to_owned(), depth, ignore, is_urgent: false },
                &Excluded::all(&self.rules.excluded),
            );
        }
        filter
    }
}
