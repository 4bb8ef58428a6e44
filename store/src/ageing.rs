//! Finding old history, and what must stay however old it is.

use std::collections::{BTreeSet, HashSet};

use daylily_core::{
    files::BlobId,
    history::History,
    id::{Id, IncidentId, ProposalId, TaskId},
    incident::Incident,
    task::Task,
};
use jiff::Timestamp;

use crate::{Result, Store, Table, named_in};

fn table_of(history: History) -> Table {
    match history {
        History::Cases => Table::Cases,
        History::Tasks => Table::Tasks,
        History::StepEnds => Table::StepEnds,
        History::Signals | History::Samples => Table::Signals,
        History::Incidents => Table::Incidents,
        History::Proposals => Table::Proposals,
        History::Approvals => Table::Approvals,
        History::Notices => Table::Notices,
        History::Turns => Table::Turns,
        History::Journal => Table::Journal,
    }
}

/// The rows that stay, besides those that are open.
#[derive(Default)]
pub struct Retained {
    /// Each stays with its case and its blobs.
    tasks: BTreeSet<u32>,
    incidents: BTreeSet<u32>,
    proposals: BTreeSet<u32>,
    /// Tasks whose files can be brought back, and the latest run of each procedure. Their cases may go.
    undoable: BTreeSet<u32>,
    latest_runs: BTreeSet<u32>,
    undo_since: i64,
}

const AMONG: &str = "IN (SELECT value FROM json_each(?))";

fn json<'a>(numbers: impl IntoIterator<Item = &'a u32>) -> Result<String> {
    Ok(serde_json::to_string(&numbers.into_iter().collect::<Vec<_>>())?)
}

impl Store {
    /// Whatever open work, a procedure, a fact, a pinned case or a recent delegated task names, and what can still be undone.
    pub fn retained(&self, undo_since: Timestamp, delegated_since: Timestamp) -> Result<Retained> {
        let mut retained = Retained { undo_since: undo_since.as_second(), ..Retained::default() };
        let mut note = |_, body: &str| {
            retained.tasks.extend(named_in(body).map(TaskId::number));
            retained.incidents.extend(named_in(body).map(IncidentId::number));
            retained.proposals.extend(named_in(body).map(ProposalId::number));
        };
        // Nothing follows a link out of a question or a notice.
        for table in Table::RECORDS.iter().filter(|table| !matches!(table, Table::Questions | Table::Notices)) {
            self.each_row(&format!("SELECT 0, body FROM {} WHERE open", table.name()), [], &mut note)?;
        }
        self.each_row("SELECT 0, body FROM procedures UNION ALL SELECT 0, body FROM facts", [], &mut note)?;
        self.each_row("SELECT 0, summary FROM cases WHERE summary ->> 'pinned'", [], &mut note)?;
        let recent = "FROM tasks INDEXED BY tasks_age WHERE NOT open AND at >= ?";
        let delegated = format!("SELECT 0, body {recent} AND subject = '' AND body -> '$.work.errand' IS NOT NULL");
        self.each_row(&delegated, [delegated_since.as_second()], &mut note)?;

        let has_landed = r#"instr(body, '"files":"landed"') OR instr(body, '"files":"only_kept"') OR instr(body, '"is_landed":true')"#;
        let undoable = format!("SELECT json_quote(id) {recent} AND ({has_landed})");
        retained.undoable.extend(self.documents::<u32>(&undoable, [retained.undo_since])?);
        let latest = "SELECT json_quote(coalesce((SELECT max(id) FROM tasks WHERE subject = name), 0)) FROM procedures";
        retained.latest_runs.extend(self.documents::<u32>(latest, [])?);
        Ok(retained)
    }

    /// The oldest rows from before a time that may go, each with its second.
    pub fn oldest(&self, of: History, before: Timestamp, limit: u32, retained: &Retained) -> Result<Vec<(i64, i64)>> {
        let Retained { tasks, incidents, proposals, undoable, latest_runs, .. } = retained;
        let (old, spared) = match of {
            History::Journal => return self.oldest_entries(before, limit),
            History::Samples => ("kind = 'metric.sample' AND first_ms < ? * 1000", json([])?),
            History::Signals => ("kind != 'metric.sample' AND at < ?", json([])?),
            History::StepEnds | History::Turns => ("at < ?", json([])?),
            History::Approvals | History::Notices => ("NOT open AND at < ?", json([])?),
            History::Incidents => ("NOT open AND at < ?", json(incidents)?),
            History::Proposals => ("NOT open AND at < ?", json(proposals)?),
            History::Cases => ("at < ?", json(tasks)?),
            History::Tasks => (
                "NOT open AND at < ? AND id NOT IN (SELECT task FROM cases)",
                json(tasks.iter().chain(undoable).chain(latest_runs))?,
            ),
        };
        let (table, age) = (table_of(of).name(), if of == History::Samples { "first_ms" } else { "at" });
        let sql = format!("SELECT at, rowid FROM {table} WHERE {old} AND rowid NOT {AMONG} ORDER BY {age} LIMIT ?");
        let mut statement = self.connection.prepare_cached(&sql)?;
        let rows = statement.query_map((before.as_second(), spared, limit), |row| row.try_into())?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// Drops rows that [`Self::oldest`] found.
    pub fn drop_history(&self, of: History, rows: &[i64], now: Timestamp) -> Result<()> {
        match of {
            History::Journal => rows.iter().max().map_or(Ok(()), |last| self.cut_journal(now, *last)),
            History::Tasks => self.drop_tasks(&rows.iter().map(|row| TaskId::from_number(*row as u32)).collect()),
            _ => self.drop_rows(table_of(of), rows).map(drop),
        }
    }

    /// With every link that the engine would follow to them.
    pub fn drop_tasks(&self, gone: &BTreeSet<TaskId>) -> Result<()> {
        for &id in gone {
            self.get::<Task>(id)?.iter().try_for_each(|task| self.remember_having_run(task))?;
        }
        self.drop_rows(Table::Tasks, &gone.iter().map(|id| id.number().into()).collect::<Vec<_>>())?;
        let (is_gone, mut incidents, mut delegation) = (|id: &TaskId| gone.contains(id), Vec::new(), Vec::new());
        for (rows, found) in [("incidents", &mut incidents), ("tasks WHERE subject = ''", &mut delegation)] {
            self.each_row(&format!("SELECT id, body FROM {rows}"), [], |_, body| {
                found.extend(named_in(body).any(|id| is_gone(&id)).then(|| body.to_owned()))
            })?;
        }
        for body in incidents {
            let mut incident: Incident = serde_json::from_str(&body)?;
            incident.missed.retain(|id| !is_gone(id));
            incident.investigation.take_if(|it| is_gone(&it.task));
            incident.model_repair.take_if(|id| is_gone(id));
            self.save(&incident)?;
        }
        for body in delegation {
            let mut task: Task = serde_json::from_str(&body)?;
            if let daylily_core::task::Work::Delegated(delegated) = &mut task.work {
                delegated.steps.iter_mut().for_each(|step| _ = step.run.take_if(|id| is_gone(id)));
                self.save(&task)?;
            }
        }
        Ok(())
    }

    /// Keeps the latest points of each series that has had a new one since a time. Returns how many went.
    pub fn thin_samples(&self, kept: u32, grown_since: Timestamp) -> Result<usize> {
        let grown =
            "SELECT DISTINCT json_quote(fingerprint) FROM signals WHERE kind = 'metric.sample' AND first_ms >= ?";
        let surplus = "SELECT id FROM signals WHERE fingerprint = ? ORDER BY first_ms DESC, id DESC LIMIT -1 OFFSET ?";
        (self.documents::<String>(grown, [grown_since.as_millisecond()])?.iter())
            .map(|series| self.execute(&format!("DELETE FROM signals WHERE id IN ({surplus})"), (series, kept)))
            .sum()
    }

    /// Whether any task ended in this time.
    pub fn has_tasks_ended(&self, from: Timestamp, to: Timestamp) -> Result<bool> {
        let sql = "SELECT 1 FROM tasks WHERE NOT open AND at >= ? AND at < ?";
        Ok(self.connection.prepare_cached(sql)?.exists((from.as_second(), to.as_second()))?)
    }

    /// The blobs that no cap takes away.
    pub fn promised_blobs(&self, retained: &Retained) -> Result<HashSet<BlobId>> {
        let mut ids = HashSet::new();
        let mut note = |_, body: &str| ids.extend(blobs_named_in(body));
        for rows in ["tasks WHERE open", "proposals WHERE open", "procedures", "facts"] {
            self.each_row(&format!("SELECT 0, body FROM {rows}"), [], &mut note)?;
        }
        for (table, numbers) in [
            ("tasks", json(retained.tasks.iter().chain(&retained.undoable))?),
            ("cases", json(&retained.tasks)?),
            ("proposals", json(&retained.proposals)?),
        ] {
            self.each_row(&format!("SELECT 0, body FROM {table} WHERE rowid {AMONG}"), [numbers], &mut note)?;
        }
        Ok(ids)
    }

    /// A finished task lets go of its blobs when its undo period ends, so older ones are not even read.
    pub fn blobs_in_use(&self, retained: &Retained) -> Result<HashSet<BlobId>> {
        let mut ids = self.promised_blobs(retained)?;
        let mut note = |_, body: &str| ids.extend(blobs_named_in(body));
        self.each_row("SELECT 0, body FROM cases UNION ALL SELECT 0, body FROM proposals", [], &mut note)?;
        self.each_row("SELECT 0, body FROM tasks WHERE NOT open AND at >= ?", [retained.undo_since], &mut note)?;
        Ok(ids)
    }
}

pub fn blobs_named_in(json: &str) -> impl Iterator<Item = BlobId> {
    json.split('"').filter(|text| text.len() == 2 * blake3::OUT_LEN).filter_map(|text| text.parse().ok())
}
