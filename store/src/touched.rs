//! Which procedures' runs or cases have changed, for whoever keeps a summary of them in memory.

use crate::{Result, Store};

/// Triggers see every way of writing. These belong to the connection, and are no part of the store's format.
pub(crate) const TRACKING: &str = "
    CREATE TEMP TABLE touched (name TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TEMP TRIGGER task_added   AFTER INSERT ON tasks BEGIN REPLACE INTO touched VALUES (new.subject); END;
    CREATE TEMP TRIGGER task_changed AFTER UPDATE ON tasks BEGIN REPLACE INTO touched VALUES (old.subject); END;
    CREATE TEMP TRIGGER task_dropped AFTER DELETE ON tasks BEGIN REPLACE INTO touched VALUES (old.subject); END;
    CREATE TEMP TRIGGER case_added   AFTER INSERT ON cases BEGIN REPLACE INTO touched VALUES (new.procedure); END;
    CREATE TEMP TRIGGER case_changed AFTER UPDATE ON cases BEGIN REPLACE INTO touched VALUES (old.procedure); END;
    CREATE TEMP TRIGGER case_dropped AFTER DELETE ON cases BEGIN REPLACE INTO touched VALUES (old.procedure); END;
";

impl Store {
    /// The names since the last call.
    pub fn take_touched(&self) -> Result<Vec<String>> {
        let mut statement = self.connection.prepare_cached("DELETE FROM touched RETURNING name")?;
        Ok(statement.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}
