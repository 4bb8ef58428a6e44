use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use daylily_core::{
    files::Stamp,
    procedure::{Procedure, ProcedureName},
    task::{Files, Task, TaskState},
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
        if let Some(stamp) = self.documents("SELECT stamp FROM handled WHERE procedure = ? AND path = ?", key)?.pop() {
            return Ok(Some(stamp));
        }
        let unnamed = "SELECT stamp FROM unnamed_files WHERE digest = ? AND stamp IS NOT NULL";
        Ok(self.documents(unnamed, [digest(key.0, key.1)])?.pop())
    }

    /// Drops the names of the trigger files at and below a path. One that is still there stays dealt with.
    pub fn forget_handled(&self, under: &Path) -> Result<usize> {
        let mut statement = self.connection.prepare("SELECT procedure, path, stamp FROM handled")?;
        let rows = statement.query_map([], |row| <(String, Vec<u8>, String)>::try_from(row))?;
        let mut forgotten = 0;
        for (name, bytes, stamp) in rows.collect::<rusqlite::Result<Vec<_>>>()? {
            let path = Path::new(OsStr::from_bytes(&bytes));
            if !path.starts_with(under) {
                continue;
            }
            if path.exists() {
                let sql = "INSERT INTO unnamed_files VALUES (?1, ?2, 0) ON CONFLICT DO UPDATE SET stamp = ?2";
                self.execute(sql, (digest(&name, &bytes), stamp))?;
            }
            forgotten += self.execute("DELETE FROM handled WHERE procedure = ? AND path = ?", (name, bytes))?;
        }
        Ok(forgotten)
    }

    /// Whether a run that is no longer kept has done its work on this file.
    pub fn has_run_on(&self, name: &ProcedureName, path: &Path) -> Result<bool> {
        let mut statement =
            self.connection.prepare_cached("SELECT 1 FROM unnamed_files WHERE digest = ? AND has_run")?;
        Ok(statement.exists([digest(name.as_str(), path.as_os_str().as_bytes())])?)
    }

    /// For a task that is about to be dropped.
    pub(crate) fn remember_having_run(&self, task: &Task) -> Result<()> {
        let run = task.run().filter(|run| task.state == TaskState::Done && run.files != Files::Undone);
        let Some((run, path)) = run.and_then(|run| Some((run, run.trigger.file().filter(|path| path.exists())?)))
        else {
            return Ok(());
        };
        let sql = "INSERT INTO unnamed_files VALUES (?, NULL, 1) ON CONFLICT DO UPDATE SET has_run = 1";
        self.execute(sql, [digest(run.procedure.as_str(), path.as_os_str().as_bytes())]).map(drop)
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
            None => {
                self.execute("DELETE FROM unnamed_files WHERE digest = ?", [digest(name, path)])?;
                self.execute("DELETE FROM handled WHERE procedure = ? AND path = ?", (name, path))
            }
        }
        .map(drop)
    }
}

fn digest(procedure: &str, path: &[u8]) -> String {
    blake3::hash(&[procedure.as_bytes(), path].join(&0)).to_string()
}
