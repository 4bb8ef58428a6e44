use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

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

    /// Changes the facts of a kind without knowing their type. `edit` gets each key, and `Null` drops the fact.
    pub fn edit_facts(&self, kind: &str, mut edit: impl FnMut(&str, &mut Value)) -> Result<usize> {
        let sql = "SELECT json_array(key, body) FROM facts WHERE kind = ?";
        let mut changed = 0;
        for (key, body) in self.documents::<(String, String)>(sql, [kind])? {
            let was: Value = serde_json::from_str(&body)?;
            let mut is = was.clone();
            edit(&key, &mut is);
            changed += match is {
                _ if is == was => 0,
                Value::Null => self.execute("DELETE FROM facts WHERE kind = ? AND key = ?", (kind, key))?,
                _ => self.execute("REPLACE INTO facts VALUES (?, ?, ?)", (kind, key, is.to_string()))?,
            };
        }
        Ok(changed)
    }

    pub fn clear_fact<F: Fact>(&self, key: &str) -> Result<()> {
        self.execute("DELETE FROM facts WHERE kind = ? AND key = ?", (F::KIND, key)).map(drop)
    }
}
