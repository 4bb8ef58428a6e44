use std::{path::Path, time::Duration};

use rusqlite::{Connection, Params};
use serde::de::DeserializeOwned;

use crate::Result;

/// Append only. A migration's place in this list is the `user_version` that it leaves.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_initial.sql"),
    include_str!("migrations/002_perception.sql"),
    include_str!("migrations/003_coordinator.sql"),
];

/// Long enough to outwait a backup tool or a person with the `sqlite3` shell.
const LOCK_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the store holds a record that cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("the store has format {found}, from a newer Daylily; this one reads up to {}. Upgrade Daylily", MIGRATIONS.len())]
    TooNew { found: u32 },
}

pub struct Store {
    pub(crate) connection: Connection,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(LOCK_PATIENCE)?;
        let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let due = MIGRATIONS.get(found as usize..).ok_or(StoreError::TooNew { found })?;
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        connection.set_prepared_statement_cache_capacity(64);
        for (migration, version) in due.iter().zip(found + 1..) {
            connection
                .execute_batch(&format!("BEGIN IMMEDIATE; {migration}; PRAGMA user_version = {version}; COMMIT"))?;
        }
        Ok(Self { connection })
    }

    pub fn begin(&self) -> Result<()> {
        Ok(self.connection.execute_batch("BEGIN IMMEDIATE")?)
    }

    /// Durable when it returns.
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
