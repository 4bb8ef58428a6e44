use daylily_core::{
    case::{Case, CaseSummary},
    expectation::Profile,
    id::{Id, TaskId},
    procedure::ProcedureName,
};

use crate::{Result, Store};

/// It can be parsed later, and on another thread.
pub struct StoredProfile(String);

impl StoredProfile {
    pub fn parse(&self) -> Result<Profile> {
        Ok(serde_json::from_str(&self.0)?)
    }
}

impl Store {
    pub fn add_case(&self, name: &ProcedureName, summary: &CaseSummary, case: &Case) -> Result<()> {
        let row = (case.task.number(), name.as_str(), serde_json::to_string(summary)?, serde_json::to_string(case)?);
        self.execute("REPLACE INTO cases (task, procedure, summary, body) VALUES (?, ?, ?, ?)", row).map(drop)
    }

    pub fn update_case(&self, case: &Case) -> Result<()> {
        let row = (serde_json::to_string(case)?, case.task.number());
        self.execute("UPDATE cases SET body = ?, profile = NULL WHERE task = ?", row).map(drop)
    }

    pub fn update_case_summary(&self, summary: &CaseSummary) -> Result<()> {
        let row = (serde_json::to_string(summary)?, summary.task.number());
        self.execute("UPDATE cases SET summary = ? WHERE task = ?", row).map(drop)
    }

    /// The procedure's cases, oldest first. One that has not been measured has no profile.
    pub fn profiles(&self, name: &ProcedureName) -> Result<Vec<(CaseSummary, Option<StoredProfile>)>> {
        let mut statement =
            self.connection.prepare_cached("SELECT summary, profile FROM cases WHERE procedure = ? ORDER BY task")?;
        let rows = statement.query_map([name.as_str()], |row| <(String, Option<String>)>::try_from(row))?;
        let read =
            |(summary, profile): (String, Option<_>)| Ok((serde_json::from_str(&summary)?, profile.map(StoredProfile)));
        rows.map(|row| read(row?)).collect()
    }

    pub fn set_profile(&self, task: TaskId, profile: &Profile) -> Result<()> {
        let row = (serde_json::to_string(profile)?, task.number());
        self.execute("UPDATE cases SET profile = ? WHERE task = ?", row).map(drop)
    }

    pub fn drop_case(&self, task: TaskId) -> Result<()> {
        self.execute("DELETE FROM cases WHERE task = ?", [task.number()]).map(drop)
    }

    pub fn case_summaries(&self, name: &ProcedureName) -> Result<Vec<CaseSummary>> {
        self.documents("SELECT summary FROM cases WHERE procedure = ? ORDER BY task", [name.as_str()])
    }

    /// The latest that succeeded and that the live version still stands for, oldest first.
    pub fn good_case_summaries(&self, name: &ProcedureName, limit: u32) -> Result<Vec<CaseSummary>> {
        let newest = "SELECT task, summary FROM cases
                      WHERE procedure = ? AND summary ->> 'succeeded' AND summary ->> 'basis' IS NOT 'outdated'
                      ORDER BY task DESC LIMIT ?";
        self.documents(&format!("SELECT summary FROM ({newest}) ORDER BY task"), (name.as_str(), limit))
    }

    pub fn case(&self, task: TaskId) -> Result<Option<Case>> {
        Ok(self.documents("SELECT body FROM cases WHERE task = ?", [task.number()])?.pop())
    }

    pub fn cases(&self, name: &ProcedureName) -> Result<Vec<Case>> {
        self.documents("SELECT body FROM cases WHERE procedure = ? ORDER BY task", [name.as_str()])
    }
}
