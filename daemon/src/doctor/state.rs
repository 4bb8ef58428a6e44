//! The store, and the folder that it is in.

use std::{os::unix::fs::PermissionsExt, path::Path};

use daylily_core::crontab::quote;
use daylily_executors::Host;

use super::Installation;
use crate::api::{Audit, Check};

/// A run may stage this much by default.
const ENOUGH_MEBIBYTES: u64 = 1024;
const RESTORE: &str =
    "Stop Daylily, and run `daylily restore BACKUP`, or `daylily restore --fresh` for an empty store.";

pub fn examine(installation: &Installation, host: &Host) -> Vec<Check> {
    let (folder, shown) = (&installation.home.state, host.short(&installation.home.state));
    let store = match &installation.damage {
        None => Check::ok("store", "it passes SQLite's quick check"),
        Some(damage) => {
            Check::problem("store", format!("it is damaged: {}", damage.replace('\n', " "))).fixed_by(RESTORE)
        }
    };
    let journal = match &installation.audit {
        Ok(Audit { broken_at: None, .. }) => Check::ok("journal", "its hash chain is whole"),
        Ok(Audit { broken_at: Some(entry), .. }) => {
            Check::problem("journal", format!("the journal was altered at entry {entry}")).fixed_by(RESTORE)
        }
        Err(error) => Check::problem("journal", error).fixed_by(RESTORE),
    };
    [Some(store), Some(journal), room(folder, &shown), privacy(folder, &shown)].into_iter().flatten().collect()
}

fn room(folder: &Path, shown: &str) -> Option<Check> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize) >> 20;
    Some(match free {
        ENOUGH_MEBIBYTES.. => Check::ok("disk", format!("{} GiB are free for {shown}", free >> 10)),
        _ => Check::gap("disk", format!("only {free} MiB are free for {shown}, where runs stage their files"))
            .fixed_by("Make room on that disk."),
    })
}

/// No one reaches what is in a folder that they cannot enter.
fn privacy(folder: &Path, shown: &str) -> Option<Check> {
    let mode = folder.metadata().ok()?.permissions().mode() & 0o777;
    Some(match mode & 0o077 {
        0 => Check::ok("state", format!("only its owner can read {shown}")),
        _ => Check::problem("state", format!("others can read {shown}: its mode is {mode:o}")).fixed_by(format!(
            "Run `chmod 700 {}`, or move it to a file system that has modes.",
            quote(&folder.to_string_lossy())
        )),
    })
}
