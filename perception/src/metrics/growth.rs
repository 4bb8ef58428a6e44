//! A closer look at a disk that is filling: which folder or file takes the space.
//!
//! One bounded walk finds the files that were written lately. A new file has grown by all its size. For an older one,
//! a second look a moment later gives the rate.

use std::{
    collections::{HashMap, VecDeque},
    env,
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use daylily_core::files::Identity;

use super::reading::size_in_words;

/// About as long as a disk fills before that is told.
const LATELY: Duration = Duration::from_mins(15);
const MAX_ENTRIES: usize = 200_000;
const MAX_TIME: Duration = Duration::from_secs(3);
const MAX_WAITING_FOLDERS: usize = 20_000;
const MAX_LARGE_FILES: usize = 1000;
const LARGE_BYTES: u64 = 1 << 20;
/// The deepest path with this share of the growth is named.
const MOST: f64 = 0.6;
/// Walked first, in case the walk is cut short. So is the home folder.
const LIKELY: [&str; 3] = ["/tmp", "/var/tmp", "/var/log"];

/// The first of the two looks.
#[derive(Default)]
pub struct Survey {
    top: PathBuf,
    /// The bytes of new files: by file for large ones, and by folder for the rest.
    new: HashMap<PathBuf, u64>,
    /// Older large files, with their size and when it was seen.
    rewritten: Vec<(PathBuf, u64, Instant)>,
    large_files: usize,
}

impl Survey {
    /// Stays on the file system of `top`.
    pub fn take(top: &Path) -> Self {
        Self::within(top, SystemTime::now() - LATELY, MAX_ENTRIES)
    }

    fn within(top: &Path, since: SystemTime, mut entries_left: usize) -> Self {
        let mut survey = Self { top: top.to_owned(), ..Self::default() };
        let device = fs::metadata(top).map(|folder| folder.dev()).ok();
        let is_here = |found: &Metadata| Some(found.dev()) == device;
        let is_below = |path: &PathBuf| path != top && path.starts_with(top);
        let mut starts: Vec<_> =
            LIKELY.map(PathBuf::from).into_iter().chain(env::home_dir()).filter(is_below).collect();
        starts.retain(|path| fs::symlink_metadata(path).is_ok_and(|found| found.is_dir() && is_here(&found)));
        let mut folders: VecDeque<_> = starts.iter().cloned().chain([top.to_owned()]).collect();
        let deadline = Instant::now() + MAX_TIME;
        while let Some(folder) = folders.pop_front() {
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                if entries_left == 0 || Instant::now() >= deadline {
                    return survey;
                }
                entries_left -= 1;
                let Some(found) = entry.metadata().ok().filter(is_here) else { continue };
                // Unlike the time of modification, this is recent also for a copy that keeps its original's times.
                let is_recent = changed(&found) >= since;
                if found.is_file() && is_recent {
                    survey.note(&folder, entry.path(), &found, since);
                } else if found.is_dir() && !starts.contains(&entry.path()) {
                    if is_recent {
                        folders.push_front(entry.path())
                    } else {
                        folders.push_back(entry.path())
                    }
                    folders.truncate(MAX_WAITING_FOLDERS);
                }
            }
        }
        survey
    }

    fn note(&mut self, folder: &Path, path: PathBuf, file: &Metadata, since: SystemTime) {
        let is_large = size(file) >= LARGE_BYTES && self.large_files < MAX_LARGE_FILES;
        self.large_files += usize::from(is_large);
        let born = Identity::of(&path, file).born.and_then(|born| SystemTime::try_from(born).ok());
        // Where births are not recorded, a small file is taken to be new, and a large one is looked at again.
        if born.map_or(!is_large, |born| born >= since) {
            *self.new.entry(if is_large { path } else { folder.to_owned() }).or_default() += size(file);
        } else if is_large {
            self.rewritten.push((path, size(file), Instant::now()));
        }
    }

    /// Looks again, and names what grew, in a sentence. What accounts for less than a minute of the disk's
    /// `bytes_per_second` is not the cause, which must then be out of sight.
    pub fn culprit(self, bytes_per_second: f64) -> Option<String> {
        let rewritten = self.rewritten.into_iter().filter_map(|(path, before, seen)| {
            let grown = size(&fs::symlink_metadata(&path).ok()?).saturating_sub(before);
            Some((path, grown as f64 * LATELY.div_duration_f64(seen.elapsed())))
        });
        let mut totals: HashMap<PathBuf, f64> = HashMap::new();
        for (path, bytes) in self.new.into_iter().map(|(path, bytes)| (path, bytes as f64)).chain(rewritten) {
            for place in path.ancestors().take_while(|place| place.starts_with(&self.top)) {
                *totals.entry(place.to_owned()).or_default() += bytes;
            }
        }
        let all = totals.remove(&self.top).filter(|&all| all >= bytes_per_second * 60.0)?;
        let most = totals.iter().filter(|(_, bytes)| **bytes >= MOST * all).max_by_key(|(path, _)| path.iter().count());
        let (path, _) = most.or_else(|| totals.iter().max_by(|a, b| a.1.total_cmp(b.1).then(a.0.cmp(b.0))))?;
        Some(match fs::symlink_metadata(path).ok().filter(Metadata::is_file) {
            Some(file) => {
                format!("The file growing the most is {}, now {}.", path.display(), size_in_words(size(&file)))
            }
            None => format!("The folder growing the most is {}.", path.display()),
        })
    }
}

/// What it takes on disk, which for a sparse file is less than its length.
fn size(file: &Metadata) -> u64 {
    file.blocks() * 512
}

fn changed(file: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(file.ctime().max(0).cast_unsigned(), file.ctime_nsec() as u32)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// Random, so that no file system can compress it.
    fn grow(path: &Path, kibibytes: usize) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut bytes = vec![0; kibibytes << 10];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        fs::OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(&bytes).unwrap();
    }

    #[test]
    fn names_the_deepest_folder_that_holds_most_of_what_is_new() {
        let top = tempfile::tempdir().unwrap();
        for name in ["runs/7/a/1", "runs/7/b/1", "runs/7/c/1", "notes/1"] {
            grow(&top.path().join(name), 64);
        }
        let expected = format!("The folder growing the most is {}/runs/7.", top.path().display());
        assert_eq!(Survey::take(top.path()).culprit(1000.0), Some(expected));
        assert_eq!(Survey::take(top.path()).culprit(1e6), None, "too little to explain the rate");
        assert_eq!(Survey::within(top.path(), SystemTime::UNIX_EPOCH, 2).culprit(1.0), None, "cut short");
    }

    #[test]
    fn an_old_file_counts_by_its_growth_and_not_by_its_size() {
        let top = tempfile::tempdir().unwrap();
        let [image, log] = ["vm.img", "app.log"].map(|name| top.path().join(name));
        grow(&image, 4096);
        grow(&log, 1024);
        let since = SystemTime::now();
        while changed(&fs::metadata(&image).unwrap()) < since {
            grow(&image, 1);
        }
        grow(&log, 1);
        let survey = Survey::within(top.path(), since, MAX_ENTRIES);
        grow(&log, 1024);
        assert_eq!(survey.culprit(1.0), Some(format!("The file growing the most is {}, now 2 MiB.", log.display())));
    }
}
