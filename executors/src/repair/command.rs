//! A command or interpreter was renamed, or has left the PATH.

use std::{
    collections::BTreeSet,
    env::split_paths,
    fs,
    path::{Path, PathBuf},
};

use daylily_core::{
    cancel::CancelToken,
    files::{Stamp, UserPath},
    procedure::Bundle,
};

use super::{
    Candidate, Evidence, ProofNeeded, Suggestions,
    calls::{self, interpreter, not_found},
    rewrite::is_inert,
};
use crate::{
    Host,
    amend::{add_once, edit},
    bundle,
    requires::{find_command, is_program},
    staging::{metadata::changed_at, toolchains::search_path},
};

const MAX_RENAMES_TRIED: usize = 3;

/// Where people keep programs that a service's short PATH leaves out.
const USUAL_FOLDERS: &[&str] = &[
    "~/.local/bin",
    "~/bin",
    "~/.cargo/bin",
    "~/go/bin",
    "~/.pyenv/shims",
    "~/.asdf/shims",
    "~/.volta/bin",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/usr/sbin",
    "/home/linuxbrew/.linuxbrew/bin",
];
/// Each child of these may have a `bin` folder.
const USUAL_PARENTS: &[&str] = &["~", "~/.nvm/versions/node", "~/.pyenv/versions", "/opt"];

pub(super) fn suggest(evidence: &Evidence<'_>, _: &CancelToken) -> Suggestions {
    let (host, mut found) = (evidence.host, Suggestions::default());
    let search_path = search_path(host, evidence.live());
    let Some(command) = missing_command(evidence).filter(|command| find_command(command, &search_path).is_none())
    else {
        return found;
    };
    let (command, old_path) = (Path::new(&command), evidence.successes().next().map_or("", |case| &case.search_path));
    let name = command.file_name().unwrap_or_default().to_string_lossy();
    found.findings.push(match command.is_absolute() {
        true => format!("{} does not exist.", host.short(command)),
        false => format!("{name} is not on the PATH, which is {search_path}."),
    });

    let elsewhere = split_paths(old_path).chain(usual_folders(host)).chain(split_paths(&search_path));
    if let Some(folder) =
        elsewhere.filter(|folder| folder.is_absolute()).find(|folder| is_program(&folder.join(&*name)))
    {
        let was_on_path = split_paths(old_path).any(|old| old == folder);
        let reasons = [format!("{name} is in {}.", host.short(&folder)), found.findings[0].clone()];
        let mut bundle = edit(host, evidence.live(), |document| add_once(&mut document["path"], host.short(&folder)));
        if command.is_absolute() {
            bundle = renamed(host, &bundle, &command.to_string_lossy(), &folder.join(&*name).to_string_lossy())
                .unwrap_or(bundle);
        }
        found.candidates.push(Candidate::new(
            bundle,
            if was_on_path { ProofNeeded::Fixes } else { ProofNeeded::FixesAndKeeps },
            reasons,
        ));
    }

    let folders = match command.parent().filter(|_| command.is_absolute()) {
        Some(folder) => vec![folder.to_owned()],
        None => split_paths(&search_path).collect(),
    };
    for (new_name, why) in new_names(evidence, &name, &folders).into_iter().take(MAX_RENAMES_TRIED) {
        let reasons = [format!("{name} seems to be called {new_name} now."), why.to_owned(), found.findings[0].clone()];
        let bundle = renamed(host, evidence.live(), &name, &new_name);
        found.candidates.extend(bundle.map(|bundle| Candidate::new(bundle, ProofNeeded::FixesAndReproduces, reasons)));
    }
    found
}

fn missing_command(evidence: &Evidence<'_>) -> Option<String> {
    let command = not_found(&evidence.failure.result.stderr)?;
    // The shell names a script that it cannot start, though what is missing is the script's interpreter.
    let mut scripts = bundle::texts(evidence.live(), &*evidence.host.blobs);
    match scripts.find(|(path, _)| command.strip_prefix("./").is_some_and(|name| ***path == *Path::new(name))) {
        Some((_, text)) => interpreter(&text).map(str::to_owned),
        None => Some(command.to_owned()),
    }
}

fn usual_folders(host: &Host) -> Vec<PathBuf> {
    let resolve = |place: &&str| Some(place.parse::<UserPath>().ok()?.resolve(&host.home));
    let children = USUAL_PARENTS
        .iter()
        .filter_map(resolve)
        .flat_map(|parent| fs::read_dir(parent).into_iter().flatten().flatten());
    let newest_first: BTreeSet<_> = children.map(|child| child.path().join("bin")).collect();
    USUAL_FOLDERS.iter().filter_map(resolve).chain(newest_first.into_iter().rev()).collect()
}

/// Programs that could be the missing one, each with the reason to think so.
fn new_names(evidence: &Evidence<'_>, name: &str, folders: &[PathBuf]) -> Vec<(String, &'static str)> {
    let stem = |name: &str| {
        name.trim_end_matches(|character: char| character.is_ascii_digit() || ".-".contains(character)).to_owned()
    };
    let last_good = evidence.successes().next().map(|case| case.snapshot.taken_at);
    let mut names = BTreeSet::new();
    for entry in folders.iter().flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten()) {
        let (Ok(other), Ok(metadata)) = (entry.file_name().into_string(), entry.metadata()) else { continue };
        // A rename leaves the time of modification, and moves the time of change.
        let was_renamed =
            last_good.is_some_and(|then| Stamp::from(&metadata).modified < then && changed_at(&metadata) > then);
        let clue = match (stem(&other) == stem(name), was_renamed) {
            (true, _) => (0, "It has the same name but for the version."),
            (false, true) => (1, "It was renamed after the last good run."),
            _ => continue,
        };
        if is_program(&entry.path()) && is_inert(&other) && !other.contains(' ') {
            names.insert((clue, other.len(), other));
        }
    }
    names.into_iter().map(|((_, why), _, name)| (name, why)).collect()
}

fn renamed(host: &Host, bundle: &Bundle, from: &str, to: &str) -> Option<Bundle> {
    bundle::edited(bundle, &*host.blobs, |_, text| calls::renamed(text, from, to)).ok()
}
