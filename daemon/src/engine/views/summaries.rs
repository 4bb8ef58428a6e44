//! The part of a procedure's status that changes only with its version, its runs and its cases.

use std::{cell::RefCell, collections::HashMap};

use daylily_control::protection;
use daylily_core::{id::ProposalId, procedure::ProcedureName, task::Task};

use super::Views;
use crate::{
    Result,
    api::{ProcedureStatus, TaskRow},
};

/// So many of its latest good runs tell what protects a procedure.
const CASES_READ: u32 = 3;

/// Each is kept by its procedure's name, with the version that was live.
#[derive(Default)]
pub(super) struct Summaries(RefCell<HashMap<String, (Option<ProposalId>, ProcedureStatus)>>);

impl Views {
    pub fn forget_summaries(&self) {
        self.summaries.0.take();
    }

    pub(super) fn drop_stale_summaries(&self) -> Result<()> {
        let touched = self.cx.store.take_touched()?;
        touched.iter().for_each(|name| _ = self.summaries.0.borrow_mut().remove(name));
        Ok(())
    }

    /// The stale ones must have been dropped.
    pub(super) fn summary(&self, name: &ProcedureName) -> Result<ProcedureStatus> {
        let procedure = self.catalog.get(name);
        let version = procedure.as_ref().map(|it| it.live.proposal);
        if let Some((_, known)) = self.summaries.0.borrow().get(name.as_str()).filter(|(known, _)| *known == version) {
            return Ok(known.clone());
        }
        let (on, cases) =
            (procedure.as_ref().map(|it| &it.manifest().on), self.cx.store.good_case_summaries(name, CASES_READ)?);
        let summary = ProcedureStatus {
            name: name.clone(),
            version: procedure.as_ref().map(|it| it.live.number),
            triggers: on.map(ToString::to_string).unwrap_or_default(),
            when: on.map(|on| on.in_words()).unwrap_or_default(),
            is_off: false,
            last_run: self.cx.store.latest_about::<Task>(name.as_str(), 1)?.first().map(TaskRow::from),
            health: self.health_by_runs(name)?,
            next_run: None,
            remarks: Vec::new(),
            protection: procedure.as_ref().map(|it| protection::of(it, &cases)).unwrap_or_default(),
        };
        self.summaries.0.borrow_mut().insert(name.to_string(), (version, summary.clone()));
        Ok(summary)
    }
}
