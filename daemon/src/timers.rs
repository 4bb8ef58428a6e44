//! The user's own systemd timers, which Daylily reads and never changes.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

pub struct Timers {
    /// Where a user's own units are, the one that counts most first.
    folders: [PathBuf; 2],
}

impl Timers {
    pub fn of(home: &Path) -> Self {
        let bases = [("XDG_CONFIG_HOME", ".config"), ("XDG_DATA_HOME", ".local/share")];
        let base = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
        Self { folders: bases.map(|(variable, usual)| base(variable).unwrap_or(home.join(usual)).join("systemd/user")) }
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// A template counts by its instances, and those are known only from being enabled.
    pub fn own(&self) -> BTreeSet<String> {
        let instances = self.enabled().filter(|name| name.contains('@'));
        let names = self.folders.iter().flat_map(|folder| names_in(folder)).chain(instances);
        names.filter(|name| name.ends_with(".timer") && !name.ends_with("@.timer")).collect()
    }

    pub fn is_enabled(&self, timer: &str) -> bool {
        self.enabled().any(|name| name == timer)
    }

    /// Enabling a unit links it into a folder such as `timers.target.wants`.
    fn enabled(&self) -> impl Iterator<Item = String> {
        let targets = names_in(&self.folders[0]).filter(|name| name.ends_with(".wants") || name.ends_with(".requires"));
        targets.flat_map(|target| names_in(&self.folders[0].join(target)))
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok())
}
