//! A backup is a folder laid out like a home, with a list of its files and their hashes.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Write,
    path::Path,
};

use daylily_core::files::{BlobId, Blobs, FilePath};
use daylily_executors::{Context, staging::real_path};
use daylily_store::{BlobFolder, Store};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::tree::{self, Scratch};
use crate::{
    Error, Home, Result,
    api::{Backup, Stage},
    engine::shared::{BLOBS, DATABASE},
    error::refuse,
};

pub const LIST: &str = "backup.json";
pub const STATE: &str = "state";
/// This is what the user edits.
pub const OWN_FILES: [&str; 3] = ["config.toml", "preferences.md", "procedures"];

#[derive(Serialize, Deserialize)]
struct List {
    made_at: Timestamp,
    files: Hashes,
}

type Hashes = BTreeMap<FilePath, BlobId>;

pub fn make(home: &Home, path: &Path, now: Timestamp, show: impl Fn(Stage)) -> Result<Backup> {
    if path.symlink_metadata().is_ok() {
        refuse!("{} is there already; a backup is a new folder, so choose another name", path.display());
    }
    if [&home.state, &home.procedures()].iter().any(|own| real_path(path).starts_with(own)) {
        refuse!("{} is inside what is backed up; choose another place", path.display());
    }
    let draft = path.with_added_extension(format!("partial-{}", now.as_millisecond()));
    tree::create_folder(&draft).trying_on("create", path)?;
    let (_scratch, state) = (Scratch(&draft), draft.join(STATE));
    tree::create_folder(&state).trying_on("create", &state)?;
    show(Stage::new("copying the store"));
    // The database comes first, since every blob that it names is there by then.
    tree::create_file(&state.join(DATABASE), false).trying_on("create", &state)?;
    Store::copy(&home.state.join(DATABASE), &state.join(DATABASE))?;
    tree::create_folder(&state.join(BLOBS)).trying_on("create", &state)?;
    let blobs = fs::read_dir(home.state.join(BLOBS)).trying("list the store's blobs")?;
    let blobs: Vec<_> =
        blobs.flatten().filter(|blob| blob.file_name().to_string_lossy().parse::<BlobId>().is_ok()).collect();
    for (done, blob) in blobs.iter().enumerate() {
        show(Stage::counted("copying stored files", done, blobs.len()));
        tree::copy(&blob.path(), &state.join(BLOBS).join(blob.file_name()))?;
    }
    for name in OWN_FILES {
        tree::copy(&home.folder.join(name), &draft.join(name))?;
    }
    show(Stage::new("checking the copy"));
    examine_store(&state)?;
    let (files, bytes) = hashes_in(&draft)?;
    let backup = Backup { path: path.into(), made_at: now, files: files.len(), bytes };
    let list = serde_json::to_vec_pretty(&List { made_at: now, files })?;
    tree::create_file(&draft.join(LIST), false).and_then(|mut file| file.write_all(&list)).trying_on("write", path)?;
    tree::sync(&draft)?;
    fs::rename(&draft, path).trying_on("create", path)?;
    tree::sync(path).map(|()| backup)
}

/// Checks a copy of the backup at `path`, and may bring its store up to date.
pub fn check(copy: &Path, path: &Path) -> Result<Backup> {
    let list = fs::read(copy.join(LIST)).trying_on("read", path.join(LIST))?;
    let List { made_at, files } =
        serde_json::from_slice(&list).map_err(|error| Error::Refused(format!("its {LIST} is damaged: {error}")))?;
    let (found, bytes) = hashes_in(copy)?;
    if let Some((file, _)) = files.iter().find(|(file, hash)| found.get(*file) != Some(hash)) {
        refuse!("its {file} is {}", if found.contains_key(file) { "damaged" } else { "missing" });
    }
    if !files.contains_key(&*Path::new(STATE).join(DATABASE)) {
        refuse!("it holds no store");
    }
    examine_store(&copy.join(STATE))?;
    Ok(Backup { path: path.into(), made_at, files: files.len(), bytes })
}

/// Reads every page, and every file that has been approved.
fn examine_store(state: &Path) -> Result<()> {
    let store = Store::open(&state.join(DATABASE))?;
    store.examine()?;
    let blobs = BlobFolder::new(state.join(BLOBS)).trying("open the blobs")?;
    for procedure in store.procedures()? {
        for version in procedure.earlier.iter().chain([&procedure.live]) {
            for (path, file) in version.bundle.files() {
                let attempt = format_args!("read {path} of version {} of {}", version.number, procedure.name);
                blobs.open(file.blob).trying(attempt)?;
            }
        }
    }
    Ok(())
}

/// The number is the size of all the files together.
fn hashes_in(folder: &Path) -> Result<(Hashes, u64)> {
    let (mut hashes, mut bytes) = (Hashes::new(), 0);
    for entry in WalkDir::new(folder) {
        let entry = entry.trying_on("read", folder)?;
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        if entry.file_type().is_file() && name != LIST {
            bytes += entry.metadata().trying_on("read", entry.path())?.len();
            let hash = File::open(entry.path()).and_then(BlobId::of_stream).trying_on("read", entry.path())?;
            hashes.insert(name.into(), hash);
        }
    }
    Ok((hashes, bytes))
}
