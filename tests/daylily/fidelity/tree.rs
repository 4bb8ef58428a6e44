//! A folder described so that two of them can be compared.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Read,
    os::{fd::OwnedFd, unix::fs::MetadataExt},
    path::{Path, PathBuf},
};

use rustix::fs::{Mode, OFlags, SeekFrom, lgetxattr, llistxattr, open, seek};

/// The tests set only times before this one, so any later time is that of a change.
const RECENT: i64 = 1_600_000_000;

pub struct Tree {
    root: PathBuf,
    /// The first name of each file that was there at the start. Holding it keeps its inode from passing to another.
    originals: HashMap<u64, (PathBuf, OwnedFd)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// With which original each file is, and whether it has been read.
    Everything,
    /// What undo can bring back, since a deleted file returns as a new one.
    Restorable,
}

impl Tree {
    pub fn at(root: PathBuf) -> Self {
        let mut tree = Self { root, originals: HashMap::new() };
        for name in tree.names(Path::new("")) {
            let held =
                open(tree.root.join(&name), OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).unwrap();
            tree.originals.entry(rustix::fs::fstat(&held).unwrap().st_ino).or_insert((name, held));
        }
        tree
    }

    fn names(&self, folder: &Path) -> Vec<PathBuf> {
        let mut entries: Vec<_> = fs::read_dir(self.root.join(folder)).unwrap().map(Result::unwrap).collect();
        entries.sort_by_key(fs::DirEntry::file_name);
        let with_children = |entry: fs::DirEntry| {
            let name = folder.join(entry.file_name());
            let children = if entry.file_type().unwrap().is_dir() { self.names(&name) } else { Vec::new() };
            [name].into_iter().chain(children)
        };
        entries.into_iter().flat_map(with_children).collect()
    }

    /// A line for each name.
    pub fn describe(&self, detail: Detail) -> Vec<String> {
        let mut first_names = HashMap::new();
        let time =
            |seconds, nanoseconds| if seconds < RECENT { format!("{seconds}.{nanoseconds}") } else { "now".into() };
        let describe = |name: PathBuf| {
            let path = self.root.join(&name);
            let found = path.symlink_metadata().unwrap();
            let first_name = first_names.entry(found.ino()).or_insert(name.clone());
            let mut line = format!(
                "{name:?} mode {:o} owner {}:{} modified {} is {first_name:?} links to {:?} attributes {:?}",
                found.mode(),
                found.uid(),
                found.gid(),
                time(found.mtime(), found.mtime_nsec()),
                fs::read_link(&path).ok(),
                attributes(&path),
            );
            if found.is_file() {
                line += &format!(" names {} {}", found.nlink(), content(&path));
            }
            if found.is_file() && detail == Detail::Everything {
                let original = self.originals.get(&found.ino()).map(|(name, _)| name);
                line += &format!(" was {original:?} read {}", time(found.atime(), found.atime_nsec()));
            }
            line
        };
        self.names(Path::new("")).into_iter().map(describe).collect()
    }
}

fn attributes(path: &Path) -> Vec<String> {
    let mut names = [0; 1024];
    let length = llistxattr(path, &mut names).unwrap();
    let with_value = |name: &str| {
        let mut value = [0; 1024];
        let length = lgetxattr(path, name, &mut value).unwrap();
        format!("{name}={}", value[..length].escape_ascii())
    };
    let mut attributes: Vec<_> =
        str::from_utf8(&names[..length]).unwrap().split_terminator('\0').map(with_value).collect();
    attributes.sort();
    attributes
}

/// Each stretch of data with its place, so that the holes show too.
fn content(path: &Path) -> String {
    let file = File::from(open(path, OFlags::NOATIME | OFlags::CLOEXEC, Mode::empty()).unwrap());
    let (mut text, mut end) = (format!("size {}", file.metadata().unwrap().len()), 0);
    while let Ok(start) = seek(&file, SeekFrom::Data(end)) {
        end = seek(&file, SeekFrom::Hole(start)).unwrap();
        seek(&file, SeekFrom::Start(start)).unwrap();
        let mut bytes = String::new();
        (&file).take(end - start).read_to_string(&mut bytes).unwrap();
        let words = bytes.split('\0').enumerate().filter(|(_, word)| !word.is_empty());
        text += &format!(" {start}..{end} {:?}", words.collect::<Vec<_>>());
    }
    text
}

/// Fails with only the lines that differ.
#[track_caller]
pub fn assert_same(found: &[String], expected: &[String], context: &str) {
    let only_in = |one: &[String], other: &[String]| {
        one.iter().filter(|line| !other.contains(line)).map(|line| format!("  {line}\n")).collect::<String>()
    };
    assert!(
        found == expected,
        "{context}\nfound:\n{}expected:\n{}",
        only_in(found, expected),
        only_in(expected, found)
    );
}
