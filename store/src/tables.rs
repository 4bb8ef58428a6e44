//! The tables as rows of text, for the work that cuts across all kinds of record.

use daylily_core::id::{Id, IncidentId, TaskId};

use crate::{FactKind, Result, Store, Table};

impl Store {
    /// The numbers of the rows whose text is wanted. A record's number is that of its id.
    pub fn rows_where(&self, table: Table, mut is_wanted: impl FnMut(&str) -> bool) -> Result<Vec<i64>> {
        let mut found = Vec::new();
        let sql = format!("SELECT rowid, {} FROM {} ORDER BY rowid", table.text(), table.name());
        self.each_row(&sql, [], |row, text| found.extend(is_wanted(text).then_some(row)))?;
        Ok(found)
    }

    /// Runs a query for a number and a text, holding one row at a time.
    pub(crate) fn each_row(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        mut visit: impl FnMut(i64, &str),
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(parameters)?;
        while let Some(row) = rows.next()? {
            visit(row.get(0)?, row.get_ref(1)?.as_str().map_err(rusqlite::Error::from)?);
        }
        Ok(())
    }

    /// Returns how many there were. Their ids are never given out again. The journal has its own ways.
    pub fn drop_rows(&self, table: Table, rows: &[i64]) -> Result<usize> {
        let Some(highest) = rows.iter().max() else { return Ok(0) };
        let sql = "INSERT INTO dropped_ids VALUES (?1, ?2) ON CONFLICT DO UPDATE SET id = max(id, ?2)";
        self.execute(sql, (table.name(), highest))?;
        for &row in rows {
            let key = match table {
                Table::Tasks => TaskId::from_number(row as u32).to_string(),
                Table::Incidents => IncidentId::from_number(row as u32).to_string(),
                _ => break,
            };
            FactKind::OF_RECORDS.into_iter().try_for_each(|kind| self.delete_fact(kind, &key).map(drop))?;
        }
        let sql = format!("DELETE FROM {} WHERE rowid IN (SELECT value FROM json_each(?))", table.name());
        self.execute(&sql, [serde_json::to_string(rows)?])
    }
}

/// Every string in a JSON text that reads as a `T`. Reading it as text misses no field that is added later.
pub fn named_in<T: std::str::FromStr>(json: &str) -> impl Iterator<Item = T> {
    json.split('"').filter(|text| text.ends_with(|c: char| c.is_ascii_hexdigit())).filter_map(|text| text.parse().ok())
}

impl Table {
    /// All that a row says, as JSON strings.
    fn text(self) -> &'static str {
        match self {
            Self::Journal => "json_quote(subject) || iif(event LIKE '{%', event, json_quote(event))",
            Self::Facts | Self::Habits => "json_quote(key) || body",
            Self::Cases => "summary || body",
            _ => "body",
        }
    }
}
