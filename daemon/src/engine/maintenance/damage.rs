//! A damaged store is moved aside, and no engine starts until the user has said how to go on.
//!
//! An empty store in its place would look like a Daylily with nothing to do, and would have forgotten a halt.

use std::{
    fs,
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use daylily_executors::Context;
use daylily_store::{create_if_missing, sync_folder_of};
use jiff::Timestamp;

use super::tree;
use crate::{
    Home, Result,
    engine::shared::{BLOBS, DATABASE},
    error::refuse,
};

/// The database, its log and its blobs belong together.
const PARTS: [&str; 4] = ["daylily.db-wal", "daylily.db-shm", DATABASE, BLOBS];

/// Whoever uses it holds the home's lock.
pub struct StoreFiles {
    state: PathBuf,
}

impl StoreFiles {
    pub fn of(home: &Home) -> Self {
        Self { state: home.state.clone() }
    }

    /// While it is there, no engine starts. It says why.
    fn marker_file(&self) -> PathBuf {
        self.state.join("damaged")
    }

    pub(super) fn set_aside_folder(&self) -> PathBuf {
        self.state.join("set-aside")
    }

    pub fn identity(&self) -> Option<u64> {
        self.state.join(DATABASE).metadata().ok().map(|file| file.ino())
    }

    pub fn mark_damaged(&self, why: &str) -> Result<()> {
        let path = self.marker_file();
        Ok(create_if_missing(&path, why.as_bytes()).trying(format_args!("note that {why}"))?)
    }

    pub(super) fn clear_damage_mark(&self) -> Result<()> {
        let path = self.marker_file();
        Ok(fs::remove_file(&path).and_then(|()| sync_folder_of(&path)).trying_on("remove", &path)?)
    }

    /// It is called before the store is opened. SQLite would take an emptied database for a new one, but the blobs only
    /// ever come second.
    pub fn admit(&self) -> Result<()> {
        let is_empty = match self.state.join(DATABASE).metadata() {
            Ok(file) => file.len() == 0,
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        if is_empty && self.state.join(BLOBS).exists() {
            self.mark_damaged("the store is damaged: its database is empty or missing")?;
        }
        self.refuse_if_damaged()
    }

    /// No connection to it is open.
    pub fn refuse_if_damaged(&self) -> Result<()> {
        let Ok(why) = fs::read_to_string(self.marker_file()) else { return Ok(()) };
        if self.has_parts() {
            self.move_into(&self.new_folder_aside()?)?;
        }
        refuse!(
            "{why}.\nIt is set aside in {}, and nothing runs or is watched until you choose:\n  \
             daylily restore BACKUP    go back to a backup\n  \
             daylily restore --fresh   begin with an empty store. Settings, preferences and the procedures' folders \
             stay, and each procedure needs your approval again.",
            self.set_aside_folder().display()
        )
    }

    pub(super) fn has_parts(&self) -> bool {
        PARTS.iter().any(|part| self.state.join(part).exists())
    }

    pub(super) fn new_folder_aside(&self) -> Result<PathBuf> {
        let all = self.set_aside_folder();
        if !all.exists() {
            tree::create_folder(&all).trying_on("create", &all)?;
        }
        let folder = all.join(Timestamp::now().strftime("%Y-%m-%dT%H-%M-%S%.6fZ").to_string());
        tree::create_folder(&folder).trying_on("create", &folder)?;
        Ok(folder)
    }

    pub(super) fn move_into(&self, folder: &Path) -> Result<()> {
        for part in PARTS.iter().filter(|part| self.state.join(part).exists()) {
            fs::rename(self.state.join(part), folder.join(part)).trying_on("set aside", self.state.join(part))?;
        }
        tree::sync(folder)
    }
}
