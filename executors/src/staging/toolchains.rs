//! The programs that every run may read: the system's, and the interpreters that its PATH or command leads to.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    path::{Path, PathBuf},
};

use daylily_core::procedure::Bundle;

use crate::{Host, host::within, outside_code::named_paths};

pub const SYSTEM: &[&str] =
    &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store", "/sys/devices/system/cpu"];

/// Root owns these, so a run as root could read them even without capabilities.
pub const SYSTEM_SECRETS: &[&str] =
    &["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private", "/etc/wireguard"];

/// Folders of version managers, whose shims reach all over them.
const MANAGERS: &[&str] = &[
    ".pyenv",
    ".nvm",
    ".rbenv",
    ".asdf",
    ".volta",
    ".linuxbrew",
    ".local/share/mise",
    ".local/share/fnm",
    ".local/share/uv/python",
    "miniconda3",
    "miniforge3",
    "anaconda3",
];

/// The PATH that a procedure runs with.
pub fn search_path(host: &Host, bundle: &Bundle) -> String {
    let manifest = bundle.manifest();
    let inherited = manifest.env.get("PATH").map_or(host.search_path(), String::as_str);
    let own = manifest.path.iter().map(|folder| folder.resolve(&host.home).display().to_string());
    own.chain([inherited.to_owned()]).collect::<Vec<_>>().join(":")
}

/// Outside the system's folders.
pub fn find(host: &Host, bundle: &Bundle, protected: &[PathBuf]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let on_path = std::env::split_paths(&search_path(host, bundle))
        .filter(|folder| folder.is_absolute())
        .collect::<BTreeSet<_>>();
    // Many of them have the same folders above them, and one look at each is enough.
    let mut seen = HashSet::new();
    for folder in &on_path {
        found.extend(first_installation(folder.ancestors().take_while(|above| seen.insert(*above)), &host.home));
        found.push(folder.clone());
    }
    // As in a `#!` line, or in `. ~/venv/bin/activate`.
    for program in
        named_paths(host, bundle).iter().filter(|path| path.parent().is_some_and(|folder| folder.ends_with("bin")))
    {
        found.extend(installation(program, &host.home));
    }
    found.extend([".local/lib", ".pyenv", ".nvm"].map(|folder| host.home.join(folder)));
    found.sort();
    found.dedup();
    // A folder on the PATH that holds the whole home is a mistake, and no reason to hand the home over.
    found.retain(|path| {
        !within(path, SYSTEM)
            && path.canonicalize().is_ok_and(|real| !host.home.starts_with(&real) && !within(&real, protected))
    });
    found
}

/// The whole installation that `path` is part of, if it is one of a known sort.
pub fn installation(path: &Path, home: &Path) -> Vec<PathBuf> {
    first_installation(path.ancestors(), home)
}

fn first_installation<'a>(folders: impl Iterator<Item = &'a Path>, home: &Path) -> Vec<PathBuf> {
    let is_node = |folder: &Path| folder.join("lib/node_modules").is_dir() && folder.join("bin/node").is_file();
    // With merged /usr, even `/` looks like an installation of Node.
    for folder in folders.take_while(|folder| !home.starts_with(folder)) {
        if let Ok(settings) = fs::read_to_string(folder.join("pyvenv.cfg")) {
            let base = settings.lines().find_map(|line| line.strip_prefix("home = ")).map(Path::new);
            let base = base.filter(|base| base.ends_with("bin")).and_then(Path::parent);
            let base = base.filter(|base| base.join("bin/python3").exists());
            return [folder].into_iter().chain(base).map(Path::to_owned).collect();
        }
        if MANAGERS.iter().any(|manager| folder.ends_with(manager)) || (is_node(folder) && !folder.ends_with(".local"))
        {
            return vec![folder.to_owned()];
        }
    }
    Vec::new()
}
