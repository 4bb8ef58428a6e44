//! An overlay copies a file that is only moved or linked. Outside, that takes no room, so such copies do not count
//! towards the run's `staged` limit while the disk has plenty.

use std::{fs, io, path::Path};

const FILE: &str = "carried";

/// How many of the stage's bytes are in such copies.
pub fn total(stage: &Path) -> u64 {
    fs::read(stage.join(FILE)).ok().and_then(|bytes| bytes.try_into().ok()).map_or(0, u64::from_ne_bytes)
}

/// Whether there is room for more. It is needed again for undo, and as much again is left to other programs.
pub fn has_room(stage: &Path, size: u64) -> bool {
    let free = rustix::fs::statvfs(stage).map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    free.saturating_sub(size) / 2 >= total(stage) + size
}

pub fn add(stage: &Path, size: u64) -> io::Result<()> {
    fs::write(stage.join(FILE), (total(stage) + size).to_ne_bytes())
}
