use std::{
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use daylily_core::{
    files::Stamp,
    procedure::{Procedure, ProcedureName},
};

use crate::{Result, Store};

impl Store {
    pub fn procedures(&self) -> Result<Vec<Procedure>> {
        self.documents("SELECT body FROM procedures ORDER BY name", [])
    }

    pub fn save_procedure(&self, procedure: &Procedure) -> Result<()> {
        let row = (procedure.name.as_str(), serde_json::to_string(procedure)?);
        self.execute("REPLACE INTO procedures VALUES (?, ?)", row).map(drop)
    }

    /// Its tasks stay, as history and for undo.
    pub fn remove_procedure(&self, name: &ProcedureName) -> Result<()> {
        self.execute("DELETE FROM procedures WHERE name = ?", [name.as_str()])?;
        self.execute("DELETE FROM cases WHERE procedure = ?", [name.as_str()])?;
        self.execute("DELETE FROM handled WHERE procedure = ?", [name.as_str()]).map(drop)
    }

    /// The state in which a procedure last dealt with a trigger file.
    pub fn handled(&self, name: &ProcedureName, path: &Path) -> Result<Option<Stamp>> {
        let key = (name.as_str(), path.as_os_str().as_bytes());
        Ok(self.documents("SELECT stamp FROM handled WHERE procedure = ? AND path = ?", key)?.pop())
    }

    pub fn handled_paths(&self, name: &ProcedureName) -> Result<Vec<PathBuf>> {
        let mut statement = self.connection.prepare_cached("SELECT path FROM handled WHERE procedure = ?")?;
        let paths =
            statement.query_map([name.as_str()], |row| row.get(0).map(OsString::from_vec).map(PathBuf::from))?;
        Ok(paths.collect::<rusqlite::Result<_>>()?)
    }

    /// `None` means that the file is gone.
    pub fn set_handled(&self, name: &ProcedureName, path: &Path, stamp: Option<Stamp>) -> Result<()> {
        let (name, path) = (name.as_str(), path.as_os_str().as_bytes());
        match stamp {
            Some(stamp) => {
                self.execute("REPLACE INTO handled VALUES (?, ?, ?)", (name, path, serde_json::to_string(&stamp)?))
            }
            None => self.execute("DELETE FROM handled WHERE procedure = ? AND path = ?", (name, path)),
        }
        .map(drop)
    }
}
