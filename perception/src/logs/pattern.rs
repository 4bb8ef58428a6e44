//! Which files of a folder a source names.

use std::{
    ffi::OsStr,
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

const GLOB_MARKS: [char; 4] = ['*', '?', '[', '{'];
const COMPRESSED: [&str; 5] = ["gz", "bz2", "xz", "zst", "zip"];

#[derive(Clone)]
pub(super) struct Pattern {
    path: PathBuf,
    glob: Option<Gitignore>,
}

pub(super) struct Entry {
    pub path: PathBuf,
    pub metadata: Metadata,
}

/// The files that a pattern names now.
#[derive(Default)]
pub(super) struct Listing {
    pub files: Vec<Entry>,
    /// A change to a link's target raises no event in the link's folder.
    pub has_links: bool,
}

impl Pattern {
    /// A name that is not a valid glob names only itself.
    pub fn new(path: &Path) -> Self {
        let name = path.file_name().and_then(OsStr::to_str).filter(|name| name.contains(GLOB_MARKS));
        let glob =
            name.and_then(|name| GitignoreBuilder::new("").add_line(None, &format!("/{name}")).ok()?.build().ok());
        Self { path: path.to_owned(), glob }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn matches(&self, path: &Path) -> bool {
        let fits = |glob: &Gitignore| path.file_name().is_some_and(|name| glob.matched(name, false).is_ignore());
        let is_compressed = || path.extension().is_some_and(|found| COMPRESSED.iter().any(|known| found == *known));
        path == self.path
            || (path.parent() == Some(self.folder()) && self.glob.as_ref().is_some_and(fits) && !is_compressed())
    }

    /// Whether `path` is named as rotation names a copy: `app.log.1` or `app-2027.log` for `app.log`.
    pub fn names_copy(&self, path: &Path) -> bool {
        let (stem, name) = (self.path.file_stem().unwrap_or_default(), path.file_name().unwrap_or_default());
        let suffix = name.as_encoded_bytes().strip_prefix(stem.as_encoded_bytes());
        matches!(suffix, Some([b'.' | b'-' | b'_', ..])) && !self.matches(path)
    }

    /// A file or folder that does not exist yet is no error.
    pub fn list(&self) -> io::Result<Listing> {
        if self.folder().to_string_lossy().contains('*') && !self.folder().exists() {
            return Err(io::Error::other("only the file name may be a glob, so add one log for each folder"));
        }
        let mut listing = Listing::default();
        let paths = match self.glob {
            Some(_) => self.neighbours()?.filter(|path| self.matches(path)).collect(),
            None => vec![self.path.clone()],
        };
        for path in paths {
            listing.has_links |= path.is_symlink();
            match fs::metadata(&path) {
                Ok(metadata) if metadata.is_file() => listing.files.push(Entry { path, metadata }),
                _ if self.glob.is_some() => {}
                Ok(_) => return Err(io::Error::other("it is not a regular file, so name a file or a glob of files")),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(listing)
    }

    /// Everything in the folder.
    pub fn neighbours(&self) -> io::Result<impl Iterator<Item = PathBuf>> {
        let entries = match fs::read_dir(self.folder()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            entries => Some(entries?),
        };
        Ok(entries.into_iter().flatten().flatten().map(|entry| entry.path()))
    }
}
