//! How runs ended, without reading the runs themselves.

use daylily_core::{
    id::{Id, TaskId},
    procedure::ProcedureName,
    task::{Files, TaskState},
};
use jiff::Timestamp;

use crate::{Result, Store};

/// The expression is that of the index `tasks_runs`, letter for letter, so the index alone answers it.
const LATEST: &str =
    "SELECT id, json_extract(body, '$.state', '$.created_at', '$.work.run.files', '$.work.run.suspicion.is_approved')
                      FROM tasks WHERE subject = ? ORDER BY id DESC LIMIT ?";

pub struct RunOutline {
    pub task: TaskId,
    pub state: TaskState,
    pub time: Timestamp,
    pub files: Files,
    /// It was not as expected, and the user has not approved it.
    pub is_doubted: bool,
}

impl Store {
    /// Those of a procedure's latest runs, oldest first.
    pub fn run_outlines(&self, name: &ProcedureName, limit: u32) -> Result<Vec<RunOutline>> {
        let mut rows = Vec::new();
        self.each_row(LATEST, (name.as_str(), limit), |id, outline| rows.push((id, serde_json::from_str(outline))))?;
        let outlines = rows.into_iter().rev().map(|(id, outline)| {
            let (state, time, files, is_approved): (_, _, _, Option<bool>) = outline?;
            Ok(RunOutline {
                task: TaskId::from_number(id as u32),
                state,
                time,
                files,
                is_doubted: is_approved == Some(false),
            })
        });
        outlines.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_alone_answers() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("store")).unwrap();
        let plan = store
            .connection
            .query_one(&format!("EXPLAIN QUERY PLAN {LATEST}"), ("job", 1), |row| row.get::<_, String>(3));
        assert_eq!(plan.unwrap(), "SEARCH tasks USING COVERING INDEX tasks_runs (subject=?)");
    }
}
