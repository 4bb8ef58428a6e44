use daylily_signal_schema::{Fingerprint, Signal, SignalKind};
use jiff::Timestamp;
use rusqlite::Params;
use serde::{Deserialize, Serialize};

use crate::{Result, Store};

/// Alike signals within this long of the first share a row, so a flood costs one row an hour.
const BURST_MS: i64 = 60 * 60 * 1000;

/// The latest of a burst of alike signals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredSignal {
    #[serde(flatten)]
    pub signal: Signal,
    pub first_time: Timestamp,
    pub count: u64,
}

/// Every signal that the JSON of a row holds.
pub fn signals_in(json: &str) -> Vec<Signal> {
    #[derive(Deserialize)]
    struct Row {
        #[serde(flatten)]
        latest: Signal,
        first: Option<Signal>,
    }
    serde_json::from_str(json).map_or(Vec::new(), |Row { latest, first }| first.into_iter().chain([latest]).collect())
}

impl Store {
    /// It stands for `count` alike signals, of which it is the latest.
    pub fn add_signal(&self, signal: &Signal, count: u32) -> Result<()> {
        let row = (signal.fingerprint.to_string(), signal.time.as_millisecond(), serde_json::to_string(signal)?);
        // Each point of a series has its own value, so none stands for another. The first signal that is in no incident
        // stays in the row, as `first`, since an incident may yet begin with it.
        let merged = signal.kind != SignalKind::METRIC_SAMPLE
            && self.execute(
                "UPDATE signals SET count = count + ?5, unclaimed = unclaimed + ?5, last_ms = max(last_ms, ?2),
                 body = iif(unclaimed = 0, ?3, json_set(?3, '$.first', json(coalesce(body -> 'first', body))))
                 WHERE id = (SELECT max(id) FROM signals WHERE fingerprint = ?1 AND first_ms BETWEEN ?2 - ?4 AND ?2)",
                (&row.0, row.1, &row.2, BURST_MS, count),
            )? > 0;
        if !merged {
            self.execute(
                "INSERT INTO signals VALUES (NULL, ?1, ?2, ?2, ?5, ?5, ?3, ?4)",
                (row.0, row.1, row.2, signal.kind.as_str(), count),
            )?;
        }
        Ok(())
    }

    /// Alike signals since `since` that are in no incident yet; `count` counts only those.
    pub fn unclaimed_signals(&self, fingerprint: Fingerprint, since: Timestamp) -> Result<Vec<StoredSignal>> {
        self.signals_from(
            "SELECT body, first_ms, unclaimed FROM signals
             WHERE fingerprint = ?1 AND first_ms >= ?2 - ?3 AND last_ms >= ?2 AND unclaimed > 0 ORDER BY id",
            (fingerprint.to_string(), since.as_millisecond(), BURST_MS),
        )
    }

    /// The first of the [`Self::unclaimed_signals`], if a later one stands for it there.
    pub fn first_unclaimed_signal(&self, fingerprint: Fingerprint, since: Timestamp) -> Result<Option<Signal>> {
        let sql = "SELECT coalesce(body -> 'first', 'null') FROM signals
                   WHERE fingerprint = ?1 AND first_ms >= ?2 - ?3 AND last_ms >= ?2 AND unclaimed > 0 ORDER BY id LIMIT 1";
        Ok(self.documents(sql, (fingerprint.to_string(), since.as_millisecond(), BURST_MS))?.pop().flatten())
    }

    pub fn claim_signals(&self, fingerprint: Fingerprint) -> Result<()> {
        let sql = "UPDATE signals SET unclaimed = 0 WHERE fingerprint = ? AND unclaimed > 0";
        self.execute(sql, [fingerprint.to_string()]).map(drop)
    }

    /// The latest of a kind since a time, oldest first.
    pub fn signals_of(&self, kind: &SignalKind, since: Timestamp, limit: u32) -> Result<Vec<StoredSignal>> {
        self.signals_from(
            "SELECT body, first_ms, count FROM (SELECT * FROM signals WHERE kind = ?1 AND first_ms >= ?2 - ?3 AND last_ms >= ?2
             ORDER BY first_ms DESC LIMIT ?4) ORDER BY first_ms, id",
            (kind.as_str(), since.as_millisecond(), BURST_MS, limit),
        )
    }

    /// The latest with this fingerprint, oldest first.
    pub fn alike_signals(&self, fingerprint: Fingerprint, limit: u32) -> Result<Vec<StoredSignal>> {
        self.signals_from(
            "SELECT body, first_ms, count FROM (SELECT * FROM signals WHERE fingerprint = ?
             ORDER BY first_ms DESC, id DESC LIMIT ?) ORDER BY first_ms, id",
            (fingerprint.to_string(), limit),
        )
    }

    /// The latest signal of each kind that has come since a time.
    pub fn one_of_each_kind(&self, since: Timestamp) -> Result<Vec<StoredSignal>> {
        // It steps through the index from kind to kind. Grouping would read every sample of every metric.
        let sql = "WITH kinds (name) AS (
                       SELECT min(kind) FROM signals
                       UNION ALL SELECT (SELECT min(kind) FROM signals WHERE kind > name) FROM kinds WHERE name NOT NULL
                   )
                   SELECT body, first_ms, count FROM kinds JOIN signals ON id = (
                       SELECT id FROM signals WHERE kind = name AND first_ms >= ? ORDER BY first_ms DESC LIMIT 1
                   )";
        self.signals_from(sql, [since.as_millisecond()])
    }

    pub fn latest_signals(&self, limit: Option<u32>) -> Result<Vec<StoredSignal>> {
        self.signals_from(
            "SELECT body, first_ms, count FROM (SELECT * FROM signals ORDER BY id DESC LIMIT ?) ORDER BY first_ms, id",
            [limit.map_or(-1, i64::from)],
        )
    }

    fn signals_from(&self, sql: &str, parameters: impl Params) -> Result<Vec<StoredSignal>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let rows = statement.query_map(parameters, |row| <(String, i64, i64)>::try_from(row))?;
        rows.map(|row| {
            let (body, first_ms, count) = row?;
            let first_time = Timestamp::from_millisecond(first_ms).unwrap_or_default();
            Ok(StoredSignal { signal: serde_json::from_str(&body)?, first_time, count: count.unsigned_abs() })
        })
        .collect()
    }
}
