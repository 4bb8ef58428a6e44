//! Which files a source names.

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    fs::{self, Metadata},
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use daylily_core::files::Identity;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

const GLOB_MARKS: [char; 4] = ['*', '?', '[', '{'];
const COMPRESSED: [&str; 5] = ["gz", "bz2", "xz", "zst", "zip"];
/// What rotation puts between a name and its number or date.
const SEPARATORS: &[u8] = b".-_";
const MAX_FOLDERS: usize = 4096;

#[derive(Clone)]
pub struct Pattern {
    /// The folders up to the first glob.
    base: PathBuf,
    /// The folders after that.
    steps: Vec<Part>,
    name: Part,
}

/// One part of a path. It names itself too, so that a real `[draft]` needs no escaping.
#[derive(Clone)]
struct Part {
    text: OsString,
    glob: Option<Gitignore>,
}

pub struct Entry {
    pub path: PathBuf,
    pub metadata: Metadata,
    pub identity: Identity,
}

impl Entry {
    pub fn new(metadata: Metadata, path: PathBuf) -> Self {
        Self { identity: Identity::of(&path, &metadata), path, metadata }
    }
}

/// The files that a pattern names now.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<Entry>,
    /// A change to a link's target raises no event in the link's folder.
    pub has_links: bool,
}

impl Pattern {
    pub fn new(path: &Path) -> Self {
        let mut parts = path.parent().unwrap_or(path).iter().map(Part::new).peekable();
        let base = std::iter::from_fn(|| parts.next_if(|part| part.glob.is_none())).map(|part| part.text).collect();
        Self { base, steps: parts.collect(), name: Part::new(path.file_name().unwrap_or_default()) }
    }

    /// Whether `path` is named as one of the files, in whichever folder.
    fn matches_name(&self, path: &Path) -> bool {
        let is_compressed = || path.extension().is_some_and(|found| COMPRESSED.iter().any(|known| found == *known));
        path.file_name().is_some_and(|name| name == self.name.text || (self.name.fits(name) && !is_compressed()))
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.matches_name(path) && path.parent().is_some_and(|folder| self.passes_through(folder))
    }

    /// Whether a folder at `path` could be on the way to the files.
    pub fn passes_through(&self, path: &Path) -> bool {
        let Ok(rest) = path.strip_prefix(&self.base) else { return false };
        let mut steps = self.steps.iter();
        for name in rest {
            match steps.next() {
                Some(step) if step.is_any_depth() => return true,
                Some(step) if step.fits(name) => {}
                _ => return false,
            }
        }
        true
    }

    /// Whether `path` is named as rotation names a copy: `app.log.1` or `app-2027.log` for `app.log`.
    pub fn names_copy(&self, path: &Path) -> bool {
        let stem = Path::new(&self.name.text).file_stem().unwrap_or_default();
        let suffix = path.file_name().unwrap_or_default().as_bytes().strip_prefix(stem.as_bytes());
        suffix.and_then(<[u8]>::first).is_some_and(|next| SEPARATORS.contains(next)) && !self.matches_name(path)
    }

    /// Whether there is a file such as `app.log.1`. Rotation need not leave a new log: the next write makes one.
    pub fn has_rotated_file(&self) -> bool {
        self.neighbours().any(|path| {
            let name = path.file_name().unwrap_or_default().as_bytes();
            let is_numbered = |at: usize| SEPARATORS.contains(&name[at - 1]) && name[at].is_ascii_digit();
            (1..name.len()).any(|at| is_numbered(at) && self.name.fits(OsStr::from_bytes(&name[..at - 1])))
        })
    }

    /// A file or folder that does not exist yet is no error. `enter` hears of each folder before it is read.
    pub fn list(&self, enter: impl FnMut(&Path)) -> io::Result<Listing> {
        let mut listing = Listing::default();
        let is_glob = self.name.glob.is_some() || !self.steps.is_empty();
        for folder in self.folders(enter)? {
            let paths = match self.name.glob {
                Some(_) => self.entries(&folder)?.filter(|path| self.matches_name(path)).collect(),
                None => vec![folder.join(&self.name.text)],
            };
            for path in paths {
                listing.has_links |= path.is_symlink();
                match fs::metadata(&path) {
                    Ok(metadata) if metadata.is_file() => listing.files.push(Entry::new(metadata, path)),
                    _ if is_glob => {}
                    Ok(_) => {
                        return Err(io::Error::other("it is not a regular file, so name a file or a glob of files"));
                    }
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(listing)
    }

    /// Everything in the folders of the files.
    pub fn neighbours(&self) -> impl Iterator<Item = PathBuf> {
        self.folders(|_| {}).into_iter().flatten().flat_map(|folder| self.entries(&folder).into_iter().flatten())
    }

    /// The folders that may hold the files.
    fn folders(&self, mut enter: impl FnMut(&Path)) -> io::Result<Vec<PathBuf>> {
        let (mut folders, mut visited) = (Vec::new(), HashSet::new());
        let mut open = vec![(self.base.clone(), 0)];
        while let Some((folder, depth)) = open.pop() {
            if !visited.insert((folder.clone(), depth)) {
                continue;
            }
            if visited.len() + open.len() > MAX_FOLDERS {
                return Err(io::Error::other(format!("its glob covers over {MAX_FOLDERS} folders, so narrow it")));
            }
            enter(&folder);
            match self.steps.get(depth) {
                None => folders.push(folder),
                Some(step) if step.is_any_depth() => {
                    // Links are not followed here, as they may lead in a circle.
                    let below = self.entries(&folder)?.filter(|path| path.is_dir() && !path.is_symlink());
                    open.extend(below.take(MAX_FOLDERS).map(|path| (path, depth)));
                    open.push((folder, depth + 1));
                }
                Some(step) => {
                    let fits = |path: &PathBuf| path.file_name().is_some_and(|name| step.fits(name)) && path.is_dir();
                    open.extend(self.entries(&folder)?.filter(fits).take(MAX_FOLDERS).map(|path| (path, depth + 1)));
                }
            }
        }
        Ok(folders)
    }

    /// A folder that a glob came upon and that cannot be read is passed over, as a shell does.
    fn entries(&self, folder: &Path) -> io::Result<impl Iterator<Item = PathBuf> + use<>> {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound || folder != self.base => None,
            entries => Some(entries?),
        };
        Ok(entries.into_iter().flatten().flatten().map(|entry| entry.path()))
    }
}

impl Part {
    /// A name that is not a valid glob names only itself.
    fn new(text: &OsStr) -> Self {
        let glob = text.to_str().filter(|text| text.contains(GLOB_MARKS));
        let glob =
            glob.and_then(|glob| GitignoreBuilder::new("").add_line(None, &format!("/{glob}")).ok()?.build().ok());
        Self { text: text.to_owned(), glob }
    }

    fn fits(&self, name: &OsStr) -> bool {
        name == self.text || self.glob.as_ref().is_some_and(|glob| glob.matched(name, false).is_ignore())
    }

    fn is_any_depth(&self) -> bool {
        self.text == "**"
    }
}
