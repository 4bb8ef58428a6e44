//! Looking after the store.

mod backups;
mod faults;
mod fixture;
mod forgetting;
mod retention;

use std::{fs, path::PathBuf};

use crate::support::*;

const DATABASE: &str = "daylily/state/daylily.db";
/// Prints its file and copies it to `~/out`. A file that starts with `bad` fails it.
const COPY: &str = r#"if grep -q ^bad "$DAYLILY_FILE"; then echo "cannot take $(cat "$DAYLILY_FILE")" >&2; exit 3; fi
cat "$DAYLILY_FILE"; cp "$DAYLILY_FILE" ~/out/"#;

fn with_copier(triggers: &str) -> World {
    let world = World::new();
    world.sh("mkdir in out");
    world.install("copy", COPY, &format!("{triggers}\n[grants]\nwrite = ['~/out']"));
    world
}

fn files_under(folder: PathBuf) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| if path.is_dir() { files_under(path) } else { vec![path] })
        .filter(|it| it.is_file())
        .collect()
}

/// The files of the state that have these bytes anywhere.
fn holders_of(world: &World, marker: &str) -> Vec<PathBuf> {
    let holds = |path: &PathBuf| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains(marker);
    files_under(world.path("daylily/state")).into_iter().filter(holds).collect()
}

#[track_caller]
fn assert_gone(world: &World, marker: &str) {
    assert_eq!(holders_of(world, marker), [] as [PathBuf; 0], "{marker}");
}

/// Every view of every record works, and the journal verifies.
#[track_caller]
fn assert_sound(world: &World) {
    assert_eq!(world.json(&["status"])["problems"], serde_json::json!([]));
    world.ok(&["audit", "verify"]);
    column(&world.json(&["tasks"]), "id").iter().for_each(|task| drop(world.ok(&["trace", task])));
    column(&world.json(&["review"]), "id").iter().for_each(|item| drop(world.ok(&["review", item])));
}
