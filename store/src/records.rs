use daylily_core::{
    alert_proposal::AlertProposal,
    id::{AlertProposalId, ApprovalId, Id, IncidentId, NoticeId, ProposalId, QuestionId, TaskId},
    incident::Incident,
    review::{Approval, Decision, Notice, PreferenceQuestion, Proposal},
    task::Task,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, Store, Table};

/// Something with an id that is open for a while and then history.
pub trait Record: Serialize + DeserializeOwned {
    type Id: Id;
    const TABLE: Table;

    fn id(&self) -> Self::Id;
    fn is_open(&self) -> bool;
    /// What [`Store::latest_about`] finds it by.
    fn about(&self) -> &str;
}

macro_rules! records {
    ($($record:ty, $id:ty, $table:ident, |$it:ident| open: $is_open:expr, about: $about:expr;)*) => {$(
        impl Record for $record {
            type Id = $id;
            const TABLE: Table = Table::$table;

            fn id(&self) -> $id {
                self.id
            }

            fn is_open(&self) -> bool {
                let $it = self;
                $is_open
            }

            fn about(&self) -> &str {
                let $it = self;
                $about
            }
        }
    )*};
}

records! {
    Task, TaskId, Tasks, |it| open: !it.state.is_over(), about: it.run().map_or("", |run| run.procedure.as_str());
    Incident, IncidentId, Incidents, |it| open: it.closed.is_none(), about: &it.key.0;
    Proposal, ProposalId, Proposals, |it| open: it.decision == Decision::Pending, about: it.procedure.as_str();
    Approval, ApprovalId, Approvals, |it| open: it.decision == Decision::Pending, about: &it.subject;
    PreferenceQuestion, QuestionId, Questions, |it| open: it.decision == Decision::Pending, about: it.question.subject();
    AlertProposal, AlertProposalId, AlertProposals, |it| open: it.decision == Decision::Pending, about: it.aim.subject();
    Notice, NoticeId, Notices, |it| open: !it.undelivered.is_empty() && !it.is_given_up, about: &it.subject;
}

impl Store {
    /// The id for the next record to be saved.
    pub fn next_id<R: Record>(&self) -> Result<R::Id> {
        let dropped = format!("coalesce((SELECT id FROM dropped_ids WHERE name = '{}'), 0)", R::TABLE.name());
        let sql = format!("SELECT max(coalesce((SELECT max(id) FROM {}), 0), {dropped}) + 1", R::TABLE.name());
        Ok(R::Id::from_number(self.connection.prepare_cached(&sql)?.query_one([], |row| row.get(0))?))
    }

    pub fn save<R: Record>(&self, record: &R) -> Result<()> {
        let row = (record.id().number(), record.is_open(), record.about(), serde_json::to_string(record)?);
        self.execute(&format!("REPLACE INTO {} VALUES (?, ?, ?, ?)", R::TABLE.name()), row).map(drop)
    }

    pub fn get<R: Record>(&self, id: R::Id) -> Result<Option<R>> {
        Ok(self.documents(&format!("SELECT body FROM {} WHERE id = ?", R::TABLE.name()), [id.number()])?.pop())
    }

    /// Oldest first, like every list here.
    pub fn open_records<R: Record>(&self) -> Result<Vec<R>> {
        self.documents(&format!("SELECT body FROM {} WHERE open ORDER BY id", R::TABLE.name()), [])
    }

    pub fn open_about<R: Record>(&self, subject: &str) -> Result<Vec<R>> {
        self.documents(
            &format!("SELECT body FROM {} WHERE open AND subject = ? ORDER BY id", R::TABLE.name()),
            [subject],
        )
    }

    pub fn oldest_open<R: Record>(&self) -> Result<Option<R>> {
        Ok(self.documents(&format!("SELECT body FROM {} WHERE open ORDER BY id LIMIT 1", R::TABLE.name()), [])?.pop())
    }

    pub fn latest<R: Record>(&self, limit: Option<u32>) -> Result<Vec<R>> {
        let sql = format!("SELECT body FROM (SELECT * FROM {} ORDER BY id DESC LIMIT ?) ORDER BY id", R::TABLE.name());
        self.documents(&sql, [limit.map_or(-1, i64::from)])
    }

    pub fn latest_about<R: Record>(&self, subject: &str, limit: u32) -> Result<Vec<R>> {
        let newest = format!("SELECT * FROM {} WHERE subject = ? ORDER BY id DESC LIMIT ?", R::TABLE.name());
        self.documents(&format!("SELECT body FROM ({newest}) ORDER BY id"), (subject, limit))
    }
}
