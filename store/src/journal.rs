//! The journal: every decision and change of state, each entry bound to all before it by a hash.

use std::fmt::Display;

use daylily_core::{id::TaskId, snapshot::StateSnapshot};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Fact, Result, Store};

/// The end of the chain, kept apart from it so that entries cut off the end are missed too.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Head {
    seq: i64,
    hash: String,
}

impl Fact for Head {
    const KIND: &str = "journal-head";
}

impl Head {
    fn extended(&self, time: &str, subject: &str, event: &str) -> Result<Self> {
        let seq = self.seq + 1;
        let link = serde_json::to_vec(&(&self.hash, seq, time, subject, event))?;
        Ok(Self { seq, hash: blake3::hash(&link).to_string() })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audit {
    /// How many entries verify, from the first.
    pub entries: i64,
    /// The first entry that is altered or missing.
    pub broken_at: Option<i64>,
}

impl Store {
    /// Call it in the transaction that makes the change.
    pub fn journal(&self, time: Timestamp, subject: impl Display, event: &str) -> Result<()> {
        let (time, subject) = (time.to_string(), subject.to_string());
        let head = self.fact::<Head>("")?.unwrap_or_default().extended(&time, &subject, event)?;
        self.execute("INSERT INTO journal VALUES (?, ?, ?, ?, ?)", (head.seq, time, subject, event, &head.hash))?;
        self.set_fact("", &head)
    }

    pub fn snapshots_of(&self, task: TaskId) -> Result<Vec<StateSnapshot>> {
        self.documents(
            "SELECT event FROM journal WHERE subject = ? AND event LIKE '{%' ORDER BY seq",
            [task.to_string()],
        )
    }

    pub fn audit(&self) -> Result<Audit> {
        let mut statement =
            self.connection.prepare("SELECT seq, time, subject, event, hash FROM journal ORDER BY seq")?;
        let mut rows = statement.query([])?;
        let mut verified = Head::default();
        let broken_after = |head: Head| Audit { entries: head.seq, broken_at: Some(head.seq + 1) };
        while let Some(row) = rows.next()? {
            let (seq, time, subject, event, hash): (i64, String, String, String, String) = row.try_into()?;
            let expected = verified.extended(&time, &subject, &event)?;
            if expected != (Head { seq, hash }) {
                return Ok(broken_after(verified));
            }
            verified = expected;
        }
        let is_whole = self.fact::<Head>("")?.unwrap_or_default() == verified;
        Ok(if is_whole { Audit { entries: verified.seq, broken_at: None } } else { broken_after(verified) })
    }
}
