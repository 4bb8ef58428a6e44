use std::{
    fs, io,
    path::{Path, PathBuf},
};

use daylily_signal_schema::Signal;
use jiff::Timestamp;

use crate::create_if_missing;

/// Where a command that must never wait for the engine leaves its signal, one file each.
pub struct Spool {
    folder: PathBuf,
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    pub fn put(&self, signal: &Signal) -> io::Result<()> {
        let name = format!("{:020}-{}.json", Timestamp::now().as_nanosecond(), std::process::id());
        create_if_missing(&self.folder.join(name), &serde_json::to_vec(signal)?)
    }

    /// The names of the waiting signals, oldest first.
    pub fn waiting(&self) -> io::Result<Vec<String>> {
        let names = fs::read_dir(&self.folder)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut names: Vec<_> = names.filter(|name| name.ends_with(".json")).collect();
        names.sort();
        Ok(names)
    }

    pub fn read(&self, name: &str) -> io::Result<Signal> {
        Ok(serde_json::from_slice(&fs::read(self.folder.join(name))?)?)
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.folder.join(name))
    }
}
