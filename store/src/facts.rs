use std::collections::HashMap;

use rusqlite::OptionalExtension;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{FactKind, Result, Store};

/// A small piece of state that is found by its type and a key, such as a log's position by the log's path.
pub trait Fact: Serialize + DeserializeOwned {
    const KIND: FactKind;
}

/// Saves parsing a large fact that is changed often. It is only used while the store holds the very same text, so
/// nothing has to keep it up to date.
pub struct Memo<F>(HashMap<String, (String, F)>);

impl<F> Default for Memo<F> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<F: Fact> Memo<F> {
    const KEPT: usize = 8;

    pub fn take(&mut self, store: &Store, key: &str) -> Result<Option<F>> {
        Ok(match (store.fact_text(F::KIND, key)?, self.0.remove(key)) {
            (Some(stored), Some((text, fact))) if stored == text => Some(fact),
            (stored, _) => stored.map(|stored| serde_json::from_str(&stored)).transpose()?,
        })
    }

    pub fn put(&mut self, store: &Store, key: String, fact: F) -> Result<()> {
        let text = serde_json::to_string(&fact)?;
        store.set_fact_text(F::KIND, &key, &text)?;
        if self.0.len() >= Self::KEPT {
            self.0.clear();
        }
        self.0.insert(key, (text, fact));
        Ok(())
    }
}

impl Store {
    pub fn fact<F: Fact>(&self, key: &str) -> Result<Option<F>> {
        Ok(self.fact_text(F::KIND, key)?.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    fn fact_text(&self, kind: FactKind, key: &str) -> Result<Option<String>> {
        let mut statement = self.connection.prepare_cached("SELECT body FROM facts WHERE kind = ? AND key = ?")?;
        Ok(statement.query_one((kind.name(), key), |row| row.get(0)).optional()?)
    }

    pub fn facts<F: Fact>(&self) -> Result<Vec<F>> {
        self.documents("SELECT body FROM facts WHERE kind = ? ORDER BY key", [F::KIND.name()])
    }

    pub fn fact_keys<F: Fact>(&self) -> Result<Vec<String>> {
        self.documents("SELECT json_quote(key) FROM facts WHERE kind = ? ORDER BY key", [F::KIND.name()])
    }

    pub fn set_fact<F: Fact>(&self, key: &str, fact: &F) -> Result<()> {
        self.set_fact_text(F::KIND, key, &serde_json::to_string(fact)?).map(drop)
    }

    fn set_fact_text(&self, kind: FactKind, key: &str, text: &str) -> Result<usize> {
        self.execute("REPLACE INTO facts VALUES (?, ?, ?)", (kind.name(), key, text))
    }

    /// Changes the facts of a kind without knowing their type. `edit` gets each key, and `Null` drops the fact.
    pub fn edit_facts(&self, kind: FactKind, mut edit: impl FnMut(&str, &mut Value)) -> Result<usize> {
        let sql = "SELECT json_array(key, body) FROM facts WHERE kind = ?";
        let mut changed = 0;
        for (key, body) in self.documents::<(String, String)>(sql, [kind.name()])? {
            let was: Value = serde_json::from_str(&body)?;
            let mut is = was.clone();
            edit(&key, &mut is);
            changed += match is {
                _ if is == was => 0,
                Value::Null => self.delete_fact(kind, &key)?,
                _ => self.set_fact_text(kind, &key, &is.to_string())?,
            };
        }
        Ok(changed)
    }

    pub fn clear_fact<F: Fact>(&self, key: &str) -> Result<()> {
        self.delete_fact(F::KIND, key).map(drop)
    }

    pub(crate) fn delete_fact(&self, kind: FactKind, key: &str) -> Result<usize> {
        self.execute("DELETE FROM facts WHERE kind = ? AND key = ?", (kind.name(), key))
    }
}
