//! Reading the kernel's one-word files. What a machine lacks is `None`.

use std::{
    fs,
    path::{Path, PathBuf},
};

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn word(file: &Path) -> Option<String> {
    fs::read_to_string(file).ok()?.split_whitespace().next().map(str::to_owned)
}

/// The kernel counts in 64 bits at most, so sums of these are finite.
pub fn number(file: &Path) -> Option<f64> {
    word(file)?.parse().ok().filter(|number: &f64| number.abs() <= u64::MAX as f64)
}

/// Makes a device's folder from `name=value` words.
#[cfg(test)]
pub fn fake(folder: &Path, files: &str) {
    fs::create_dir_all(folder).unwrap();
    for (name, value) in files.split_whitespace().filter_map(|file| file.split_once('=')) {
        fs::write(folder.join(name), format!("{value}\n")).unwrap();
    }
}
