//! Finding the other hard links of files, which no file system lists.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use daylily_core::files::{Entry, Identity};

use super::holds;
use crate::{sandbox::mount_points, staging::walk};

const MAX_SEARCHED: usize = 500_000;

/// Searches outwards from where each file is to be, since hard links are seldom far apart. One that has other content
/// by now does not count.
pub fn other_names(mut wanted: HashMap<Identity, (&Path, &Entry)>) -> HashMap<Identity, PathBuf> {
    let (mut found, mut searched, mut budget) = (HashMap::new(), HashSet::new(), MAX_SEARCHED);
    let mounts = if wanted.is_empty() { Vec::new() } else { mount_points() };
    let mut starts: Vec<_> = wanted.iter().map(|(identity, (path, _))| (*path, *identity)).collect();
    starts.sort_by_key(|(path, _)| *path);
    for (start, identity) in starts {
        let mount = mounts.iter().filter(|mount| start.starts_with(mount)).max().map_or(Path::new("/"), |mount| mount);
        let mut left_out: Vec<_> = mounts.iter().filter(|other| *other != mount).cloned().collect();
        for folder in start.ancestors().skip(1).take_while(|folder| folder.starts_with(mount)) {
            if wanted.contains_key(&identity) && searched.insert(folder) {
                for (path, metadata) in walk(folder, &left_out).take(budget) {
                    budget -= 1;
                    let identity = Identity::of(&path, &metadata);
                    if let Some((_, entry)) = wanted.remove(&identity) {
                        found.extend(holds(&path, Some(entry)).then_some((identity, path)));
                    }
                    if wanted.is_empty() {
                        return found;
                    }
                }
            }
            left_out.push(folder.to_owned());
        }
    }
    found
}
