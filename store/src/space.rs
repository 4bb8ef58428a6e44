//! The database as a file: its size, its health, and copies of it.

use std::{os::unix::ffi::OsStrExt, path::Path};

use rusqlite::{Connection, OpenFlags, config::DbConfig};

use crate::{Result, Store, StoreError, database::identity_of};

impl Store {
    /// What it takes once it has been shrunk.
    pub fn bytes(&self) -> Result<u64> {
        Ok((self.number("page_count")? - self.number("freelist_count")?) * self.number("page_size")?)
    }

    fn number(&self, pragma: &str) -> Result<u64> {
        let number: u32 =
            self.connection.prepare_cached(&format!("PRAGMA {pragma}"))?.query_one([], |row| row.get(0))?;
        Ok(number.into())
    }

    /// Gives free pages back to the file system.
    pub fn shrink(&self) -> Result<()> {
        if self.number("freelist_count")? > 0 {
            self.connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
            // Another process that is reading only puts this off, so it is not waited for.
            self.connection.busy_timeout(std::time::Duration::ZERO)?;
            let emptied = self.empty_log();
            self.connection.busy_timeout(crate::database::LOCK_PATIENCE)?;
            emptied?;
        }
        Ok(())
    }

    /// Leaves no byte of a deleted row in the database or its log.
    pub fn scrub(&self) -> Result<()> {
        self.connection.execute_batch("VACUUM")?;
        if self.empty_log()? { Ok(()) } else { Err(StoreError::Locked) }
    }

    fn empty_log(&self) -> Result<bool> {
        Ok(!self.connection.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?)
    }

    /// Reads every page.
    pub fn examine(&self) -> Result<()> {
        match self.connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? {
            verdict if verdict == "ok" => Ok(()),
            verdict => Err(StoreError::Damaged(verdict.lines().last().unwrap_or_default().to_owned())),
        }
    }

    /// Whether the file at its path is still the one that was opened.
    pub fn is_in_place(&self) -> bool {
        identity_of(&self.path) == self.identity
    }

    /// From now on its files stay as they are, even when it is closed.
    pub fn freeze(&self) -> Result<()> {
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        Ok(self.connection.execute_batch("PRAGMA query_only = ON")?)
    }

    /// Copies a database as it is at one moment, without holding up the one who writes to it.
    pub fn copy(from: &Path, to: &Path) -> Result<()> {
        let source = Connection::open_with_flags(from, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        source.busy_timeout(crate::database::LOCK_PATIENCE)?;
        source.execute("VACUUM INTO CAST(? AS TEXT)", [to.as_os_str().as_bytes()])?;
        Ok(())
    }
}
