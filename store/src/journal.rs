//! The journal: every decision and change of state, each entry bound to all before it by a hash.
//!
//! Entries leave in two ways, and each is an entry itself. A forgetting empties some, and vouches for what is left of
//! them. A checkpoint cuts off the oldest, and says where the chain now begins.

use std::{collections::BTreeMap, fmt::Display};

use daylily_core::{id::TaskId, snapshot::StateSnapshot};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Fact, FactKind, Result, Store};

// No id and no procedure has such a name.
const FORGETTING: &str = "(forgetting)";
const CHECKPOINT: &str = "(checkpoint)";

/// The end of the chain, kept apart from it so that entries cut off the end are missed too.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Head {
    seq: i64,
    hash: String,
}

impl Fact for Head {
    const KIND: FactKind = FactKind::JournalHead;
}

impl Head {
    fn extended(&self, time: &str, subject: &str, event: &str) -> Result<Self> {
        let seq = self.seq + 1;
        let link = serde_json::to_vec(&(&self.hash, seq, time, subject, event))?;
        Ok(Self { seq, hash: blake3::hash(&link).to_string() })
    }

    /// Binds an emptied entry to this one before it, which its own hash no longer can.
    fn seal(&self, time: &str, subject: &str, hash: &str) -> Result<String> {
        Ok(self.extended(time, subject, hash)?.hash)
    }
}

/// By the number of the emptied entry.
type Seals = BTreeMap<i64, String>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audit {
    /// The last entry that verifies.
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

    pub fn last_entry_time(&self) -> Result<Option<Timestamp>> {
        let last =
            self.documents::<String>("SELECT json_quote(time) FROM journal ORDER BY seq DESC LIMIT 1", [])?.pop();
        // A time that was tampered with is for the audit to report.
        Ok(last.and_then(|time| time.parse().ok()))
    }

    pub fn snapshots_of(&self, task: TaskId) -> Result<Vec<StateSnapshot>> {
        self.documents(
            "SELECT event FROM journal WHERE subject = ? AND event LIKE '{%' ORDER BY seq",
            [task.to_string()],
        )
    }

    /// Empties entries, and returns how many.
    pub fn forget_entries(&self, now: Timestamp, entries: &[i64]) -> Result<usize> {
        let mut seals = Seals::new();
        for &seq in entries {
            let (time, subject, event, hash): (String, String, String, String) = self
                .connection
                .prepare_cached("SELECT time, subject, event, hash FROM journal WHERE seq = ?")?
                .query_one([seq], |row| row.try_into())?;
            if event.is_empty() || [FORGETTING, CHECKPOINT].contains(&&*subject) {
                continue;
            }
            let before = self.head_at(seq - 1)?.map_or_else(|| self.beginning(), Ok)?;
            // An entry that was altered gets no seal, or forgetting would cover that up.
            let is_intact = before.extended(&time, &subject, &event)?.hash == hash;
            seals.insert(seq, if is_intact { before.seal(&time, &subject, &hash)? } else { String::new() });
            self.execute("UPDATE journal SET event = '' WHERE seq = ?", [seq])?;
        }
        self.journal(now, FORGETTING, &serde_json::to_string(&seals)?)?;
        Ok(seals.len())
    }

    /// Cuts off the entries up to this one.
    pub(crate) fn cut_journal(&self, now: Timestamp, through: i64) -> Result<()> {
        let Some(last) = self.head_at(through)? else { return Ok(()) };
        self.execute("DELETE FROM journal WHERE seq <= ?", [through])?;
        self.journal(now, CHECKPOINT, &serde_json::to_string(&last)?)
    }

    /// The oldest entries with their seconds, as far as they are all older than `before`. An entry counts as no older
    /// than those before it, since only a prefix can go.
    pub(crate) fn oldest_entries(&self, before: Timestamp, limit: u32) -> Result<Vec<(i64, i64)>> {
        let sql = "SELECT coalesce(unixepoch(time), 0), seq, subject FROM journal ORDER BY seq LIMIT ?";
        let mut statement = self.connection.prepare_cached(sql)?;
        let (mut entries, mut latest, mut worth_cutting) = (Vec::new(), i64::MIN, 0);
        for row in statement.query_map([limit], |row| <(i64, i64, String)>::try_from(row))? {
            let (at, seq, subject) = row?;
            latest = latest.max(at);
            if latest >= before.as_second() {
                break;
            }
            entries.push((latest, seq));
            // Cutting off only a checkpoint would just write another.
            if subject != CHECKPOINT {
                worth_cutting = entries.len();
            }
        }
        entries.truncate(worth_cutting);
        Ok(entries)
    }

    fn head_at(&self, seq: i64) -> Result<Option<Head>> {
        Ok(self.documents("SELECT json_object('seq', seq, 'hash', hash) FROM journal WHERE seq = ?", [seq])?.pop())
    }

    /// What the first entry follows. The checkpoint that says so is verified in its turn.
    fn beginning(&self) -> Result<Head> {
        let sql = "SELECT json_quote(event) FROM journal WHERE subject = ? ORDER BY seq DESC LIMIT 1";
        let checkpoint = self.documents::<String>(sql, [CHECKPOINT])?.pop();
        Ok(checkpoint.and_then(|event| serde_json::from_str(&event).ok()).unwrap_or_default())
    }

    pub fn audit(&self) -> Result<Audit> {
        let mut statement =
            self.connection.prepare("SELECT seq, time, subject, event, hash FROM journal ORDER BY seq")?;
        let mut rows = statement.query([])?;
        let (mut verified, mut unvouched) = (self.beginning()?, Seals::new());
        let broken_at = |seq: i64| Audit { entries: seq - 1, broken_at: Some(seq) };
        while let Some(row) = rows.next()? {
            let (seq, time, subject, event, hash): (i64, String, String, String, String) = row.try_into()?;
            if seq != verified.seq + 1 {
                return Ok(broken_at(verified.seq + 1));
            } else if event.is_empty() {
                unvouched.insert(seq, verified.seal(&time, &subject, &hash)?);
            } else if verified.extended(&time, &subject, &event)?.hash != hash {
                return Ok(broken_at(seq));
            } else if subject == FORGETTING {
                let seals: Seals = serde_json::from_str(&event).unwrap_or_default();
                unvouched.retain(|seq, seal| seals.get(seq) != Some(seal));
            }
            verified = Head { seq, hash };
        }
        let is_whole = self.fact::<Head>("")?.unwrap_or_default() == verified;
        Ok(match unvouched.into_keys().next() {
            Some(emptied) => broken_at(emptied),
            None if is_whole => Audit { entries: verified.seq, broken_at: None },
            None => broken_at(verified.seq + 1),
        })
    }
}
