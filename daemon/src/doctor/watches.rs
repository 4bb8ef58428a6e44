//! The kernel's limit on watched folders, against what Daylily watches.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
};

use daylily_executors::Host;
use walkdir::WalkDir;

use super::Installation;
use crate::api::Check;

const TOPIC: &str = "watches";
/// The system's limit, and that of a container.
const LIMITS: [&str; 2] = ["/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches"];
const MAX_ENTRIES_VISITED: usize = 1_000_000;

pub fn examine(installation: &Installation, host: &Host) -> Option<Check> {
    let limit: usize = LIMITS.iter().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()?;
    let (needed, finding) = match installation.is_daemon {
        true => (held(), "Daylily holds"),
        false => (wanted(installation, host), "before ignore patterns, Daylily needs about"),
    };
    let finding = format!("{finding} {needed} of your {limit} inotify watches");
    // Editors and sync clients draw on the same allowance.
    if needed <= limit / 2 {
        return Some(Check::ok(TOPIC, finding));
    }
    Some(Check::gap(TOPIC, format!("{finding}; past the limit, changes are found late")).fixed_by(format!(
        "Add large folders to `ignore` under [[watch]], or raise the limit:\n\
         echo fs.inotify.max_user_watches={} | sudo tee /etc/sysctl.d/60-daylily.conf\n\
         sudo sysctl --system",
        needed.saturating_mul(4).next_power_of_two().max(1 << 20)
    )))
}

fn held() -> usize {
    let descriptors = fs::read_dir("/proc/self/fdinfo").into_iter().flatten().flatten();
    let lines = descriptors
        .filter_map(|entry| File::open(entry.path()).ok())
        .flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    lines.filter(|line| line.starts_with("inotify wd:")).count()
}

/// One for each folder.
fn wanted(installation: &Installation, host: &Host) -> usize {
    let watched = host.config.watch.iter().map(|watch| watch.path.resolve(&host.home));
    let whole = watched.chain([installation.home.procedures()]).map(WalkDir::new);
    let patterns = installation.procedures.iter().filter_map(|procedure| procedure.manifest().on.file.as_ref());
    let triggers = patterns.map(|pattern| {
        let depth = pattern.depth().map_or(usize::MAX, |depth| depth.saturating_sub(1));
        WalkDir::new(pattern.folder(&host.home)).max_depth(depth)
    });
    let entries = whole.chain(triggers).flat_map(|walk| walk.into_iter().filter_entry(|it| it.file_name() != ".git"));
    entries.take(MAX_ENTRIES_VISITED).flatten().filter(|entry| entry.file_type().is_dir()).count()
}
