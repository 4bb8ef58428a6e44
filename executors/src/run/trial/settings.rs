//! The files outside a procedure's folder that steer it: the scripts that it runs, and the settings that it names.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use daylily_core::{
    files::{UserPath, is_packaged},
    secret::names_a_secret,
};

use crate::{
    host::within,
    outside_code::is_code,
    run::{Job, scope::Scope},
    sandbox::{Attempt, Use},
    staging::{real_path, toolchains},
};

const MAX_FILES: usize = 20;
/// More paths than this are data.
const MAX_LISTED: usize = 50;
const MAX_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct Steering {
    pub scripts: Vec<String>,
    /// The lines of the settings that give a variable a path.
    pub variables: String,
    /// The paths that the settings have on lines of their own, as a list of folders to back up does.
    pub listed: Vec<PathBuf>,
}

impl Steering {
    pub fn of(job: Job<'_>, attempts: &BTreeSet<Attempt>, protected: &[PathBuf]) -> Self {
        let (host, own) = (job.host, Scope::of(job.host, job.bundle));
        let opened = attempts.iter().filter(|attempt| matches!(attempt.purpose, Use::Read | Use::Execute));
        let paths: BTreeSet<_> = opened.map(|attempt| &*attempt.path).filter(|path| own.spells_out(path)).collect();
        // What comes as the trigger is not the user's word, so it must not widen a grant.
        let is_own = |path: &&Path| {
            !is_packaged(path)
                && !path.starts_with("/etc")
                && Some(*path) != job.trigger.file()
                && toolchains::installation(path, &host.home).is_empty()
                && !within(&real_path(path), protected)
                && path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_BYTES)
        };
        let texts = paths.into_iter().filter(is_own).filter_map(|path| Some((path, fs::read_to_string(path).ok()?)));
        let mut steering = Self::default();
        for (path, text) in texts.take(MAX_FILES) {
            if is_code(path) {
                steering.scripts.push(text);
                continue;
            }
            for line in text.lines().map(|line| line.trim().trim_start_matches("export ")) {
                let gives_path =
                    |(_, value): (_, &str)| value.trim_start_matches(['"', '\'']).starts_with(['/', '~', '$']);
                if line.split_once('=').is_some_and(gives_path) {
                    steering.variables += &format!("{line}\n");
                }
                // logrotate's settings open a block after each pattern.
                let listed = line.trim_end_matches([' ', '{']).trim_matches('"').parse::<UserPath>();
                steering.listed.extend(listed.map(|path| path.resolve(&host.home)));
            }
        }
        steering.listed.truncate(MAX_LISTED);
        steering
    }
}

/// By its name, or by being hidden or private and holding a single word.
pub fn holds_a_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some(found) = path.metadata().ok().filter(|found| found.is_file() && !is_code(path)) else { return false };
    let (is_hidden, is_private) = (name.starts_with('.'), found.mode() & 0o077 == 0);
    let is_password = |text: String| {
        let word = text.trim();
        word.len() >= 8
            && !word.contains(char::is_whitespace)
            && word.contains(char::is_alphabetic)
            && !word.starts_with(['/', '~'])
            && !word.trim_end_matches('=').contains('=')
    };
    names_a_secret(&name)
        || (is_hidden && is_private)
        || ((is_hidden || is_private) && found.len() <= 256 && fs::read_to_string(path).is_ok_and(is_password))
}
