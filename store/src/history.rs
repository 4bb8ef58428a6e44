//! Past steps, past conversations, and past versions of the preferences.

use daylily_core::{chat::Turn, preferences::Version, snapshot::StepEnd};

use crate::{Result, Store};

impl Store {
    pub fn add_step_end(&self, end: &StepEnd) -> Result<()> {
        let row = (
            end.snapshot.specialist.as_deref().unwrap_or_default(),
            end.snapshot.error.is_some(),
            serde_json::to_string(end)?,
        );
        self.execute("INSERT INTO step_ends VALUES (NULL, ?, ?, ?)", row).map(drop)
    }

    /// A specialist's latest successes, oldest first.
    pub fn step_successes(&self, specialist: &str, limit: u32) -> Result<Vec<StepEnd>> {
        let newest = "SELECT * FROM step_ends WHERE failed = 0 AND specialist = ? ORDER BY id DESC LIMIT ?";
        self.documents(&format!("SELECT body FROM ({newest}) ORDER BY id"), (specialist, limit))
    }

    pub fn step_failures(&self, limit: Option<u32>) -> Result<Vec<StepEnd>> {
        let newest = "SELECT * FROM step_ends WHERE failed = 1 ORDER BY id DESC LIMIT ?";
        self.documents(&format!("SELECT body FROM ({newest}) ORDER BY id"), [limit.map_or(-1, i64::from)])
    }

    /// It gets the next number.
    pub fn add_preference_version(&self, version: &Version) -> Result<()> {
        self.execute("INSERT INTO preference_versions VALUES (NULL, ?)", [serde_json::to_string(version)?]).map(drop)
    }

    pub fn preference_versions(&self, latest: Option<u32>) -> Result<Vec<Version>> {
        let newest = "SELECT * FROM preference_versions ORDER BY id DESC LIMIT ?";
        self.documents(
            &format!("SELECT json_set(body, '$.number', id) FROM ({newest}) ORDER BY id"),
            [latest.map_or(-1, i64::from)],
        )
    }

    pub fn add_turn(&self, turn: &Turn) -> Result<()> {
        let row = (
            turn.time.as_millisecond(),
            format!("{}\n{}", turn.said, turn.answer).to_lowercase(),
            serde_json::to_string(turn)?,
        );
        self.execute("INSERT INTO turns VALUES (NULL, ?, ?, ?)", row).map(drop)
    }

    /// The turns that hold the most of the words, and among those the latest; oldest first.
    pub fn search_turns(&self, words: &str, limit: u32) -> Result<Vec<Turn>> {
        let words = serde_json::to_string(&words.to_lowercase().split_whitespace().take(20).collect::<Vec<_>>())?;
        let scored =
            "SELECT id, body, (SELECT count(*) FROM json_each(?) WHERE instr(words, value)) AS score FROM turns";
        let best = format!("SELECT * FROM ({scored}) WHERE score > 0 ORDER BY score DESC, id DESC LIMIT ?");
        self.documents(&format!("SELECT body FROM ({best}) ORDER BY id"), (words, limit))
    }
}
