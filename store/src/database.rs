use std::{
    cell::Cell,
    fs::File,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, Params, config::DbConfig};
use serde::de::DeserializeOwned;

use crate::{Result, schema::MIGRATIONS, touched::TRACKING};

/// Long enough to outwait a backup tool or a person with the `sqlite3` shell.
pub(crate) const LOCK_PATIENCE: Duration = Duration::from_secs(60);

/// A large transaction does not leave its log at that size.
const LOG_BYTES_KEPT: u32 = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store failed: {0}")]
    Sqlite(rusqlite::Error),
    #[error("the store could not be written to the disk: {0}")]
    Unsynced(std::io::Error),
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("the disk that holds the store is full; Daylily goes on once there is room")]
    Full,
    #[error("another program keeps the store locked; Daylily goes on once that lets go")]
    Locked,
    #[error("the store holds a record that cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("the store has format {found}, from a newer Daylily; this one reads up to {}. Upgrade Daylily", MIGRATIONS.len())]
    TooNew { found: u32 },
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::DatabaseBusy) => Self::Locked,
            _ => Self::Sqlite(error),
        }
    }
}

pub struct Store {
    pub(crate) connection: Connection,
    pub(crate) path: PathBuf,
    pub(crate) identity: Option<(u64, u64)>,
    owes_sync: Cell<bool>,
}

fn log_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

pub(crate) fn identity_of(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

impl Store {
    /// A store that is refused keeps its bytes.
    pub fn open(path: &Path) -> Result<Self> {
        let has_log = log_of(path).exists();
        let connection = Connection::open(path)?;
        connection.busy_timeout(LOCK_PATIENCE)?;
        // Closing would otherwise move the log into the database.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
        let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let due = MIGRATIONS.get(found as usize..).ok_or(StoreError::TooNew { found })?;
        if connection.pragma_query_value(None, "auto_vacuum", |row| row.get::<_, u8>(0))? == 0 {
            connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")?;
        }
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")?;
        connection.pragma_update(None, "journal_size_limit", LOG_BYTES_KEPT)?;
        // Without this, a statement is planned again whenever its LIMIT is bound.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(128);
        if !due.is_empty() {
            let (migrations, version) = (due.join(";\n"), MIGRATIONS.len());
            connection
                .execute_batch(&format!("BEGIN IMMEDIATE; {migrations}; PRAGMA user_version = {version}; COMMIT"))?;
        }
        connection.execute_batch(TRACKING)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(Self { connection, path: path.to_owned(), identity: identity_of(path), owes_sync: Cell::default() })
    }

    /// The first damage that SQLite finds in the file.
    pub fn damage(&self) -> Result<Option<String>> {
        let found: String = self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        Ok((found != "ok").then_some(found))
    }

    pub fn begin(&self) -> Result<()> {
        Ok(self.connection.execute_batch("BEGIN IMMEDIATE")?)
    }

    /// What `work` commits outlasts the process at once, but a power cut only after [`Self::sync`].
    /// Inside a transaction, that one's commit decides.
    pub fn deferring_sync<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        if self.in_transaction() {
            return Ok(work());
        }
        self.connection.execute_batch("PRAGMA synchronous = NORMAL")?;
        self.owes_sync.set(true);
        let result = work();
        self.connection.execute_batch("PRAGMA synchronous = FULL")?;
        Ok(result)
    }

    pub fn sync(&self) -> Result<()> {
        if self.owes_sync.take() {
            // SQLite has no statement for this. It holds no lock on the log, so closing the file drops none.
            File::open(log_of(&self.path)).and_then(|log| log.sync_data()).map_err(StoreError::Unsynced)?;
        }
        Ok(())
    }

    /// Durable when it returns, unless the sync is deferred.
    pub fn commit(&self) -> Result<()> {
        Ok(self.connection.execute_batch("COMMIT")?)
    }

    pub fn roll_back(&self) -> Result<()> {
        if self.in_transaction() {
            self.connection.execute_batch("ROLLBACK")?;
        }
        Ok(())
    }

    pub fn in_transaction(&self) -> bool {
        !self.connection.is_autocommit()
    }

    pub(crate) fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    /// Runs a query whose one column is JSON.
    pub(crate) fn documents<T: DeserializeOwned>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let rows = statement.query_map(parameters, |row| row.get::<_, String>(0))?;
        rows.map(|json| Ok(serde_json::from_str(&json?)?)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_work_that_asked_for_it_defers_its_sync() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("store")).unwrap();
        let waits =
            || store.connection.pragma_query_value(None, "synchronous", |row| row.get::<_, u8>(0)).unwrap() == 2;
        assert!(!store.deferring_sync(waits).unwrap());
        assert!(waits());
        store.begin().unwrap();
        assert!(store.deferring_sync(waits).unwrap());
    }
}
