//! Which real file each of a stage's copies stands for, wherever the run has moved or linked it.
//!
//! The engine and the supervisors take turns with this table, which is kept beside the mirror. Each copy has one more
//! name there, so that its inode cannot pass to a new file.

use std::{
    collections::HashMap,
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use daylily_core::files::{FilePath, Identity, Owner};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Handle,
    metadata::{accessed_at, changed_at},
};

const TABLE: &str = "table.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    /// `None` for a file of the run's own, which had to be copied from one mount to another.
    pub path: Option<FilePath>,
    pub identity: Identity,
    pub device: u64,
    pub owner: Owner,
    pub changed_at: Timestamp,
    pub accessed_at: Timestamp,
    /// How many names the real file has.
    pub names: u64,
    /// How many of those were given to this copy.
    pub names_taken: u64,
    /// The copy's own change time when it was made. While it has that, nothing has happened to it.
    pub copied_at: Timestamp,
    /// The run has asked to change its content or metadata, and not only its names.
    pub is_written: bool,
}

impl Origin {
    pub fn of(path: &Path, real: &Metadata) -> Self {
        Self {
            path: Some(path.into()),
            identity: Identity::of(path, real),
            device: real.dev(),
            owner: real.into(),
            changed_at: changed_at(real),
            accessed_at: accessed_at(real),
            names: real.nlink(),
            names_taken: 1,
            copied_at: Timestamp::UNIX_EPOCH,
            is_written: false,
        }
    }

    pub fn new_file(staged: &Metadata) -> Self {
        let identity = Identity::made_up(staged.ino());
        Self { path: None, identity, names: 0, names_taken: 0, ..Self::of(Path::new(""), staged) }
    }
}

pub struct Origins {
    folder: PathBuf,
    /// By the copy's inode.
    table: HashMap<u64, Origin>,
    copies: HashMap<Identity, Vec<u64>>,
}

impl Origins {
    pub fn load(stage: &Path) -> io::Result<Self> {
        let folder = stage.join("origins");
        let table: HashMap<u64, Origin> = match fs::read(folder.join(TABLE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => HashMap::new(),
            json => serde_json::from_slice(&json?)?,
        };
        let mut copies = HashMap::<_, Vec<_>>::new();
        table.iter().for_each(|(inode, origin)| copies.entry(origin.identity).or_default().push(*inode));
        Ok(Self { folder, table, copies })
    }

    pub fn save(&self) -> io::Result<()> {
        if self.table.is_empty() {
            Ok(())
        } else {
            fs::write(self.folder.join(TABLE), serde_json::to_vec(&self.table)?)
        }
    }

    /// Notes a new copy, or a new name of a known one.
    pub fn note(&mut self, copy: &Handle, origin: Origin) -> io::Result<()> {
        let inode = copy.metadata()?.ino();
        if self.table.is_empty() {
            fs::create_dir_all(&self.folder)?;
        }
        if !self.table.contains_key(&inode) {
            copy.link_to(&self.path_of(inode))?;
            self.copies.entry(origin.identity).or_default().push(inode);
        }
        self.table.insert(inode, Origin { copied_at: changed_at(&copy.metadata()?), ..origin });
        Ok(())
    }

    pub fn get(&self, inode: u64) -> Option<&Origin> {
        self.table.get(&inode)
    }

    pub fn mark_written(&mut self, inode: u64) {
        self.table.entry(inode).and_modify(|origin| origin.is_written = true);
    }

    /// There are several only where the file has names on several of the stage's mounts.
    pub fn copies_of(&self, identity: Identity) -> impl Iterator<Item = (u64, &Origin)> {
        self.copies.get(&identity).into_iter().flatten().map(|inode| (*inode, &self.table[inode]))
    }

    /// How many names of the real file no copy has taken.
    pub fn names_elsewhere(&self, origin: &Origin) -> u64 {
        origin.names.saturating_sub(self.copies_of(origin.identity).map(|(_, copy)| copy.names_taken).sum())
    }

    /// Those of its copies and those elsewhere. `None` if it has no copy.
    pub fn count_names(&self, identity: Identity) -> Option<u64> {
        // The table itself holds one name of each copy.
        let names = |(inode, _)| self.path_of(inode).symlink_metadata().map_or(0, |copy| copy.nlink() - 1);
        let (_, origin) = self.copies_of(identity).next()?;
        Some(self.names_elsewhere(origin) + self.copies_of(identity).map(names).sum::<u64>())
    }

    pub fn all(&self) -> impl Iterator<Item = (u64, &Origin)> {
        self.table.iter().map(|(inode, origin)| (*inode, origin))
    }

    /// The name that a copy keeps even when the run has deleted all others.
    pub fn path_of(&self, inode: u64) -> PathBuf {
        self.folder.join(inode.to_string())
    }
}
