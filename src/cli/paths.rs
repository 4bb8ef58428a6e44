//! Paths as people type them. The engine may have another working folder, so it is given whole ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use daylily_core::files::{FilePath, abbreviate};

use super::usage;

/// Absolute and without `..`. What follows the last `..` need not exist, and its links stay.
pub fn whole(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).context("could not find the current folder")?;
    let Some(climb) = absolute.ancestors().find(|above| above.ends_with("..")) else {
        return Ok(absolute.components().collect());
    };
    let folder =
        climb.canonicalize().map_err(|error| usage(format!("could not follow {}: {error}", path.display())))?;
    Ok(folder.components().chain(absolute.strip_prefix(climb)?.components()).collect())
}

/// As a grant spells it.
pub fn from_home(path: &Path, home: &Path) -> Result<String> {
    Ok(if path.starts_with("~") { path.display().to_string() } else { abbreviate(&whole(path)?, home) })
}

pub fn input_file(path: &Path) -> Result<FilePath> {
    match path.is_file() {
        true => Ok(whole(path)?.into()),
        false => Err(usage(format!("{} is not a file", path.display()))),
    }
}
