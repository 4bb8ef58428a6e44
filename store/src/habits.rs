//! What comes again and again, found by when it is due.

use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, Store};

impl Store {
    pub fn habit<H: DeserializeOwned>(&self, key: &str) -> Result<Option<H>> {
        Ok(self.documents("SELECT body FROM habits WHERE key = ?", [key])?.pop())
    }

    pub fn save_habit(&self, key: &str, last: Timestamp, due: Option<Timestamp>, habit: &impl Serialize) -> Result<()> {
        let row = (key, last.as_millisecond(), due.map(|due| due.as_millisecond()), serde_json::to_string(habit)?);
        // Writing what is there already would cost a sync.
        let sql =
            "INSERT INTO habits VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET last_ms = ?2, due_ms = ?3, body = ?4
                   WHERE due_ms IS NOT ?3 OR body != ?4";
        self.execute(sql, row).map(drop)
    }

    pub fn habits_due<H: DeserializeOwned>(&self, now: Timestamp) -> Result<Vec<H>> {
        self.documents("SELECT body FROM habits WHERE due_ms <= ? ORDER BY due_ms", [now.as_millisecond()])
    }

    /// Of those that nothing is expected of, only the most recent stay.
    pub fn thin_habits(&self, kept: u32) -> Result<()> {
        let surplus = "SELECT key FROM habits WHERE due_ms IS NULL ORDER BY last_ms DESC LIMIT -1 OFFSET ?";
        self.execute(&format!("DELETE FROM habits WHERE key IN ({surplus})"), [kept]).map(drop)
    }
}
