//! The file sensor's records, which only it can read.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::{Result, Store};

const PAGES_CACHED_FOR_AN_INDEX: i64 = 64;

impl Store {
    /// Oldest first.
    pub fn file_memory(&self, root: &Path) -> Result<Vec<Vec<u8>>> {
        let mut statement = self.connection.prepare("SELECT record FROM file_memory WHERE root = ? ORDER BY id")?;
        Ok(statement.query_map([root.as_os_str().as_bytes()], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    pub fn add_file_memory(&self, root: &Path, record: &[u8], replaces_earlier: bool) -> Result<()> {
        let root = root.as_os_str().as_bytes();
        let insert = || self.execute("INSERT INTO file_memory VALUES (NULL, ?, ?)", (root, record)).map(drop);
        if !replaces_earlier {
            return insert();
        }
        // A large tree's index would fill the cache with pages that are not read before the next start.
        let usual: i64 = self.connection.pragma_query_value(None, "cache_size", |row| row.get(0))?;
        self.connection.pragma_update(None, "cache_size", PAGES_CACHED_FOR_AN_INDEX)?;
        let replaced = self.execute("DELETE FROM file_memory WHERE root = ?", [root]).and_then(|_| insert());
        let restored = self.connection.pragma_update(None, "cache_size", usual);
        replaced.and_then(|()| Ok(restored?))
    }

    /// What happens in a folder while it is not in the configuration is no news later.
    pub fn keep_file_memory_of(&self, roots: &[PathBuf]) -> Result<()> {
        self.drop_file_memory(|known| roots.iter().all(|root| root != known)).map(drop)
    }

    /// Returns of how many roots.
    pub fn drop_file_memory(&self, is_unwanted: impl Fn(&Path) -> bool) -> Result<usize> {
        let mut dropped = 0;
        let mut statement = self.connection.prepare("SELECT DISTINCT root FROM file_memory")?;
        for known in statement.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<Vec<u8>>>>()? {
            if is_unwanted(OsStr::from_bytes(&known).as_ref()) {
                self.execute("DELETE FROM file_memory WHERE root = ?", [known])?;
                dropped += 1;
            }
        }
        Ok(dropped)
    }
}
