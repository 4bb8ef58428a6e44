//! From the path that a run used today to the grant that will serve on other days too.
//!
//! A part of a path that the script spells out is the same every day. Any other part, such as a date, was computed or
//! found in a folder, so the grant ends before it.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use daylily_core::{
    procedure::{Bundle, MANIFEST_FILE},
    run::Access,
};
use regex::Regex;

use crate::{Host, bundle, staging::toolchains};

/// Folders that hold the files of many unrelated programs, so that a grant goes at least one step further.
const SHARED_IN_HOME: [&str; 5] = [".config", ".cache", ".local", ".local/share", ".local/state"];
const SHARED: [&str; 11] =
    ["/home", "/media", "/mnt", "/run", "/srv", "/tmp", "/var", "/var/lib", "/var/log", "/var/spool", "/var/tmp"];
/// What programs put beside a file while they work on it.
const COMPANIONS: [&str; 6] = ["-journal", "-wal", "-shm", ".lock", ".tmp", ".part"];

pub struct Scope<'a> {
    home: &'a Path,
    /// All that the script says.
    text: String,
}

impl<'a> Scope<'a> {
    pub fn new(home: &'a Path, texts: &[String]) -> Self {
        Self { home, text: texts.join("\n") }
    }

    pub fn of(host: &'a Host, bundle: &Bundle) -> Self {
        Self::new(&host.home, &texts(host, bundle))
    }

    pub fn is_shared(&self, folder: &Path) -> bool {
        let in_home = folder.strip_prefix(self.home).is_ok_and(|rest| SHARED_IN_HOME.iter().any(|it| rest == *it));
        in_home || self.home.starts_with(folder) || SHARED.iter().any(|it| folder == *it)
    }

    pub fn spells_out(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = COMPANIONS.iter().find_map(|ending| name.strip_suffix(ending));
        [&*name].into_iter().chain(stem).any(|name| mentions(&self.text, name))
    }

    pub fn grant_for(&self, path: &Path, access: Access) -> PathBuf {
        if let Some(installation) = toolchains::installation(path, self.home).into_iter().next()
            && access == Access::Read
        {
            return installation;
        }
        // A file is replaced, and its successors are made, through its folder.
        let folder =
            path.parent().filter(|folder| access == Access::Write && !path.is_dir() && !self.is_shared(folder));
        let mut steps: Vec<_> = folder.unwrap_or(path).ancestors().collect();
        steps.reverse();
        let Some(unknown) = steps.into_iter().find(|step| !self.is_shared(step) && !self.spells_out(step)) else {
            return folder.unwrap_or(path).to_owned();
        };
        let above = unknown.parent().unwrap_or(unknown);
        let name = unknown.file_name().unwrap_or_default().to_string_lossy();
        let is_new_in_home = above == self.home && !name.starts_with('.') && !unknown.exists();
        let varies = (is_dated(&name) || is_new_in_home) && above.parent().is_some();
        if self.is_shared(above) && !varies { unknown } else { above }.to_owned()
    }
}

/// The procedure's commands, variables and files, without the grants that its manifest names.
pub fn texts(host: &Host, bundle: &Bundle) -> Vec<String> {
    let manifest = bundle.manifest();
    let variables = manifest.env.iter().map(|(name, value)| format!("{name}={value:?}\n")).collect();
    let files = bundle::texts(bundle, &*host.blobs).filter(|(path, _)| ***path != *MANIFEST_FILE).map(|(_, text)| text);
    [variables, manifest.run.clone()].into_iter().chain(manifest.check.clone()).chain(files).collect()
}

/// As a whole name, and not as a part of a longer one.
pub fn mentions(text: &str, name: &str) -> bool {
    let is_part_of_name = |character: char| character.is_alphanumeric() || "_-".contains(character);
    let is_whole = |(start, _): (usize, _)| {
        // The dash of a shell's default, as in `${DEST:-photos}`, is no part of the name.
        let before = text[..start].strip_suffix(":-").map_or(&text[..start], |_| "");
        !before.ends_with(is_part_of_name) && !text[start + name.len()..].starts_with(is_part_of_name)
    };
    !name.is_empty() && text.match_indices(name).any(is_whole)
}

fn is_dated(name: &str) -> bool {
    static DATE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(^|[^0-9A-Za-z])20[2-9][0-9]").expect("the pattern is a constant"));
    DATE.is_match(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_ends_before_the_first_part_that_the_script_does_not_spell_out() {
        let script = "mv $1 ~/Photos/$(date +%Y/%m); cat ~/notes/a.txt ~/logs/app-$day.log > ~/all.txt; sqlite3 ~/db";
        let scope = Scope::new("/home/me".as_ref(), &[script.to_owned()]);
        for (path, access, grant) in [
            ("Photos/2026/12/a.jpg", Access::Write, "Photos"),
            ("notes/a.txt", Access::Read, "notes/a.txt"),
            ("notes/a.txt", Access::Write, "notes"),
            ("logs/app-2026-12-31.log", Access::Read, "logs"),
            ("all.txt", Access::Write, "all.txt"),
            ("db-journal", Access::Write, "db-journal"),
            (".config/tool/themes/a", Access::Read, ".config/tool"),
            ("report-2026-12-31.csv", Access::Write, ""),
        ] {
            assert_eq!(scope.grant_for(&scope.home.join(path), access), scope.home.join(grant), "{path}");
        }
    }
}
