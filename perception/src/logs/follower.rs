//! The files of one source, as they come, go and are rotated.

use std::{
    cmp::Reverse,
    io,
    path::Path,
    slice,
    time::{Duration, Instant, SystemTime},
};

use super::{
    bookmark::{Bookmark, FileId, born, modified},
    pattern::{Entry, Pattern},
    tail::{Progress, Tail},
};
use crate::output::{Finding, MAX_FINDINGS, Rules};

/// A glob follows this many files, the most recently written. As many again may linger.
pub(super) const MAX_FILES: usize = 64;
/// A file that was renamed or deleted is read until it has been quiet for this long.
const LINGER: Duration = Duration::from_secs(60);
const NO_FILE: &str =
    "no file matches this path; correct it, or remove the log from the configuration. It is read once it appears";

pub(super) struct Follower {
    pub pattern: Pattern,
    rules: Rules,
    /// Oldest first, so that a rotated file is finished before its successor.
    tails: Vec<Tail>,
    /// Places in files that could not be opened yet.
    unopened: Vec<Bookmark>,
    pub horizon: Option<SystemTime>,
    has_links: bool,
}

impl Follower {
    /// Follows what exists now from its end.
    pub fn from_now(pattern: Pattern, rules: Rules) -> Self {
        let mut follower = Self::resume(pattern, rules, Vec::new(), None);
        if follower.discover(|_| true, |_| {}).is_err() {
            follower.horizon = Some(SystemTime::now());
        }
        follower
    }

    pub fn resume(pattern: Pattern, rules: Rules, files: Vec<Bookmark>, horizon: Option<SystemTime>) -> Self {
        let (mut tails, mut unopened) = (Vec::<Tail>::new(), Vec::new());
        let candidates = if files.is_empty() { Vec::new() } else { Bookmark::candidates(&files, &pattern) };
        for bookmark in files {
            match reopen(&bookmark, &pattern, &candidates) {
                Some(tail) if tails.iter().any(|other| other.id == tail.id) => {}
                Some(tail) => tails.push(tail),
                None => unopened.push(bookmark),
            }
        }
        Self { pattern, rules, tails, unopened, horizon, has_links: false }
    }

    pub fn bookmarks(&self) -> Vec<Bookmark> {
        self.tails.iter().map(Tail::bookmark).chain(self.unopened.iter().cloned()).collect()
    }

    /// Whether a file may change with no event under the log's name.
    pub fn needs_polling(&self) -> bool {
        self.has_links || self.tails.iter().any(|tail| tail.expires.is_some())
    }

    /// Whether there is no file to follow, for a reason other than rotation.
    fn lacks_files(&self) -> bool {
        self.tails.is_empty() && !self.pattern.has_rotated_file()
    }

    pub fn problem(&self) -> Option<&'static str> {
        if self.lacks_files() { Some(NO_FILE) } else { self.tails.iter().find_map(Tail::problem) }
    }

    pub fn due(&self) -> Option<Instant> {
        self.tails.iter().filter_map(Tail::due).min()
    }

    /// Opens the files that have appeared, and notes which have lost their name. `enter` hears of each folder
    /// before it is read.
    pub fn refresh(&mut self, enter: impl FnMut(&Path)) -> io::Result<()> {
        let horizon = self.horizon;
        self.discover(|born| Some(born) <= horizon, enter)
    }

    fn discover(&mut self, is_old: impl Fn(SystemTime) -> bool, enter: impl FnMut(&Path)) -> io::Result<()> {
        let mut listing = self.pattern.list(enter)?;
        self.has_links = listing.has_links;
        listing.files.sort_by_key(|entry| Reverse(modified(&entry.metadata)));
        self.horizon = self.horizon.max(listing.files.iter().skip(MAX_FILES).map(born).max());
        listing.files.truncate(MAX_FILES);

        let named: Vec<FileId> = listing.files.iter().map(|entry| entry.identity.into()).collect();
        self.unopened.retain(|bookmark| named.contains(&bookmark.file));
        for tail in &mut self.tails {
            tail.expires = (!named.contains(&tail.id)).then(|| tail.expires.unwrap_or(Instant::now() + LINGER));
        }
        let excess = self.tails.len().saturating_sub(2 * MAX_FILES);
        self.tails.iter_mut().filter_map(|tail| tail.expires.as_mut()).take(excess).for_each(|at| *at = Instant::now());

        let mut outcome = Ok(());
        for (entry, id) in listing.files.iter().zip(named).rev() {
            if self.tails.iter().any(|tail| tail.id == id) {
                continue;
            }
            let opened = match self.unopened.iter().find(|bookmark| bookmark.file == id) {
                Some(bookmark) => reopen(bookmark, &self.pattern, slice::from_ref(entry))
                    .map_or_else(|| Tail::at_start(&entry.path), Ok),
                None if is_old(born(entry)) => Tail::at_end(&entry.path),
                None => Tail::at_start(&entry.path),
            };
            match opened {
                Ok(tail) if tail.id == id => {
                    self.unopened.retain(|bookmark| bookmark.file != id);
                    self.tails.push(tail);
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => outcome = Err(error),
                // Replaced since it was listed, which raises an event of its own.
                _ => {}
            }
        }
        outcome
    }

    /// Reads a bounded amount into `found`. Returns whether there may be more.
    pub fn read(&mut self, found: &mut Vec<Finding>) -> io::Result<bool> {
        let mut outcome = Ok(false);
        for index in 0..self.tails.len() {
            let tail = &mut self.tails[index];
            match tail.read(&self.rules, found) {
                Ok(Progress::Advanced) => {
                    tail.expires = tail.expires.map(|_| Instant::now() + LINGER);
                    return Ok(true);
                }
                Ok(Progress::Truncated) => {
                    self.restart(index, found)?;
                    return Ok(true);
                }
                _ if tail.expires.is_some_and(|expires| expires <= Instant::now()) => {
                    self.tails.remove(index).finish(&self.rules, found);
                    return Ok(true);
                }
                Ok(Progress::AtEnd) => {}
                Err(error) => outcome = Err(error),
            }
            if found.len() >= MAX_FINDINGS {
                return Ok(true);
            }
        }
        outcome
    }

    /// Starts a truncated file again. What was missed before the cut is read from the copy, if rotation made one.
    fn restart(&mut self, index: usize, found: &mut Vec<Finding>) -> io::Result<()> {
        let rewound = self.tails[index].rewound()?;
        let old = std::mem::replace(&mut self.tails[index], rewound);
        let bookmark = old.bookmark();
        let copy = reopen(&bookmark, &self.pattern, &Bookmark::candidates(slice::from_ref(&bookmark), &self.pattern));
        match copy.filter(|copy| self.tails.iter().all(|tail| tail.id != copy.id)) {
            Some(mut copy) => {
                copy.expires = Some(Instant::now() + LINGER);
                self.tails.insert(index, copy);
            }
            None => old.finish(&self.rules, found),
        }
        Ok(())
    }
}

fn reopen(bookmark: &Bookmark, pattern: &Pattern, candidates: &[Entry]) -> Option<Tail> {
    bookmark.find(pattern, candidates).and_then(|(file, path)| Tail::resume(file, path, bookmark).ok())
}
