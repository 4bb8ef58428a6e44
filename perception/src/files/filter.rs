//! Which of a folder's entries the roots want.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Root, fault::Fault};

pub(super) const GITIGNORE: &str = ".gitignore";
pub(super) const MAX_GITIGNORE_BYTES: u64 = 256 * 1024;
const OWN_PREFIX: &[u8] = b".daylily-";
const CLUTTER: &[&str] = &[
    ".git",
    "*~",
    ".*.sw[a-x]",       // Vim
    ".#*",              // Emacs
    r"\#*#",            // Emacs
    ".*.kate-swp",      // Kate
    ".goutputstream-*", // GNOME's editors
    "*___jb_*___",      // JetBrains
    ".~lock.*#",        // LibreOffice
    "~$*",              // Microsoft Office
];

/// The view of every root that reaches one folder. An entry is wanted if any of them wants it.
#[derive(Default)]
pub(super) struct Filter(Box<[View]>);

#[derive(Clone)]
struct View {
    rules: Arc<Rules>,
    /// 1 in the root itself.
    level: usize,
    /// Outermost first.
    gitignores: Vec<Arc<Gitignore>>,
}

struct Rules {
    root: Root,
    patterns: Option<Gitignore>,
    excluded: Vec<PathBuf>,
}

/// A folder that no root wants, under either name.
pub(super) struct Excluded {
    path: PathBuf,
    real: PathBuf,
}

impl Excluded {
    pub fn all(paths: &[PathBuf]) -> Vec<Self> {
        paths.iter().map(|path| Self { path: path.clone(), real: resolve(path) }).collect()
    }
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The roots that want this file of the folder.
    pub fn roots_wanting(&self, file: &Path) -> impl Iterator<Item = &Root> {
        self.0.iter().filter(move |view| view.wants(file, false)).map(|view| &view.rules.root)
    }

    /// The filter for one of the folder's subfolders.
    pub fn enter(&self, subfolder: &Path) -> Self {
        let wanting = self.0.iter().filter(|view| view.wants(subfolder, true));
        Self(wanting.map(|view| View { level: view.level + 1, ..view.clone() }).collect())
    }

    /// Adds a root that starts at this folder. A bad pattern is left out and returned.
    pub fn add_root(&mut self, root: &Root, excluded: &[Excluded]) -> Option<Fault> {
        let real_root = resolve(&root.path);
        let mut inside = Vec::new();
        for Excluded { path, real } in excluded {
            if real_root.starts_with(real) || root.path.starts_with(path) {
                return None;
            }
            inside.push(path.clone());
            inside.extend(real.strip_prefix(&real_root).map(|rest| root.path.join(rest)));
        }
        let (patterns, fault) = root.ignore.as_ref().map(|patterns| compile(&root.path, patterns)).unzip();
        let rules = Arc::new(Rules { root: root.clone(), patterns, excluded: inside });
        self.0 = self.0.iter().cloned().chain([View { rules, level: 1, gitignores: Vec::new() }]).collect();
        fault.flatten()
    }

    pub fn heeds_gitignore(&self) -> bool {
        self.0.iter().any(|view| view.rules.patterns.is_some())
    }

    /// The text of the folder's `.gitignore`, if it has one that counts.
    pub fn read_gitignore(&self, folder: &Path) -> Result<Option<String>, Fault> {
        let path = folder.join(GITIGNORE);
        let found = self.heeds_gitignore().then(|| fs::symlink_metadata(&path).ok()).flatten();
        match found.filter(fs::Metadata::is_file) {
            Some(file) if file.len() > MAX_GITIGNORE_BYTES => Err(Fault::HugeGitignore(path)),
            file => Ok(file.and_then(|_| fs::read(path).ok()).map(|text| String::from_utf8_lossy(&text).into_owned())),
        }
    }

    pub fn add_gitignore(&mut self, folder: &Path, text: &str) {
        let mut builder = GitignoreBuilder::new(folder);
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Lines that make no sense are passed over, as git does.
            builder.add_line(None, line).ok();
        }
        let gitignore = Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()));
        self.0.iter_mut().for_each(|view| view.gitignores.push(Arc::clone(&gitignore)));
    }
}

impl View {
    fn wants(&self, path: &Path, is_folder: bool) -> bool {
        let Rules { root, patterns, excluded } = &*self.rules;
        let is_ignored = |patterns| {
            let nearest_first = self.gitignores.iter().rev().map(Arc::as_ref);
            let mut verdicts = [patterns].into_iter().chain(nearest_first).map(|list| list.matched(path, is_folder));
            verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
        };
        root.depth.is_none_or(|depth| self.level + usize::from(is_folder) <= depth)
            && !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(OWN_PREFIX))
            && !excluded.iter().any(|excluded| excluded == path)
            && !patterns.as_ref().is_some_and(is_ignored)
    }
}

fn compile(root: &Path, patterns: &[String]) -> (Gitignore, Option<Fault>) {
    let mut builder = GitignoreBuilder::new(root);
    let mut first_error = None;
    for pattern in CLUTTER.iter().copied().chain(patterns.iter().map(String::as_str)) {
        first_error = first_error.or(builder.add_line(None, pattern).err());
    }
    let compiled = builder.build().unwrap_or_else(|error| {
        first_error = Some(error);
        Gitignore::empty()
    });
    (compiled, first_error.map(|error| Fault::BadPattern(error.to_string())))
}

/// The path without links, as far as it exists.
fn resolve(path: &Path) -> PathBuf {
    path.ancestors()
        .find_map(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)))
        .unwrap_or_else(|| path.to_owned())
}
