use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, Store};

/// A small piece of state that is found by its type and a key, such as a log's position by the log's path.
pub trait Fact: Serialize + DeserializeOwned {
    /// Stored with each value, so it never changes.
    const KIND: &str;
}

impl Store {
    pub fn fact<F: Fact>(&self, key: &str) -> Result<Option<F>> {
        Ok(self.documents("SELECT body FROM facts WHERE kind = ? AND key = ?", (F::KIND, key))?.pop())
    }

    pub fn facts<F: Fact>(&self) -> Result<Vec<F>> {
        self.documents("SELECT body FROM facts WHERE kind = ? ORDER BY key", [F::KIND])
    }

    pub fn fact_keys<F: Fact>(&self) -> Result<Vec<String>> {
        self.documents("SELECT json_quote(key) FROM facts WHERE kind = ? ORDER BY key", [F::KIND])
    }

    pub fn set_fact<F: Fact>(&self, key: &str, fact: &F) -> Result<()> {
        self.execute("REPLACE INTO facts VALUES (?, ?, ?)", (F::KIND, key, serde_json::to_string(fact)?)).map(drop)
    }

    pub fn clear_fact<F: Fact>(&self, key: &str) -> Result<()> {
        self.execute("DELETE FROM facts WHERE kind = ? AND key = ?", (F::KIND, key)).map(drop)
    }
}
