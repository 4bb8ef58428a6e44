//! The recorded runs of a procedure, which replay works from.

use daylily_control::cases::surplus;
use daylily_core::{
    case::{Basis, Case, CaseSummary},
    id::TaskId,
    network::Endpoint,
    procedure::{Procedure, ProcedureName},
    review::{Action, Approval, Outcome, Proposal},
    run::{Exchange, Observation},
    task::Task,
};
use daylily_signal_schema::Fingerprint;

use super::Catalog;
use crate::{Result, api::CaseChange, error::refuse};

impl Catalog {
    pub fn keep_case(&self, name: &ProcedureName, case: &Case, variety: Fingerprint) -> Result<()> {
        let summary = CaseSummary {
            task: case.task,
            recorded_at: self.cx.now(),
            taken_at: Some(case.snapshot.taken_at),
            trigger: case.trigger.describe(&self.cx.home.user),
            succeeded: case.result.succeeded(),
            partial: case.snapshot.is_partial(),
            unreplayable: case.result.unreplayable(),
            pinned: false,
            took: case.result.took,
            variety,
            basis: Basis::Current,
        };
        self.cx.store.add_case(name, &summary, case)?;
        // The case of a held result is what its approval teaches.
        let asked = self.cx.store.open_about::<Approval>(name.as_str())?;
        let mut cases = self.cx.store.case_summaries(name)?;
        cases.retain(|case| asked.iter().all(|approval| approval.action != Action::Accept(case.task)));
        Ok(surplus(&cases).into_iter().try_for_each(|task| self.cx.store.drop_case(task))?)
    }

    /// Returns what the services said to the last run that worked.
    pub fn usual_answers(&self, name: &ProcedureName) -> Result<Vec<Exchange>> {
        let Some(last_good) = self.cx.store.case_summaries(name)?.into_iter().rfind(|case| case.succeeded) else {
            return Ok(Vec::new());
        };
        Ok(self.cx.store.case(last_good.task)?.map(|case| case.result.exchanges).unwrap_or_default())
    }

    /// Where the latest run of the live version has found clients that pin certificates.
    pub fn pinned_hosts(&self, procedure: &Procedure) -> Result<Vec<Endpoint>> {
        if procedure.manifest().grants.hosts.is_empty() {
            return Ok(Vec::new());
        }
        let Some(latest) = self.cx.store.case_summaries(&procedure.name)?.pop() else { return Ok(Vec::new()) };
        let task = self.cx.store.get::<Task>(latest.task)?;
        let run = task.as_ref().and_then(Task::run).filter(|run| run.version == Some(procedure.live.number));
        Ok(run.iter().flat_map(|run| &run.observation).flat_map(Observation::pinned).collect())
    }

    /// What the approved version does with each case is from now on what is expected.
    pub fn update_expectations(&self, proposal: &Proposal) -> Result<()> {
        let summaries = self.cx.store.case_summaries(&proposal.procedure)?;
        for (case, mut summary) in self.cx.store.cases(&proposal.procedure)?.into_iter().zip(summaries) {
            let mut case = case.moved(&proposal.change.moves);
            let result = proposal.cases.iter().find(|result| result.task == case.task);
            let seen = result.and_then(|result| result.observation.clone());
            let is_changed = seen.is_some() || !proposal.change.moves.is_empty();
            summary.basis = match result {
                Some(result) if result.outcome == Outcome::Fixed => Basis::Fixed,
                _ if seen.is_some() && summary.basis == Basis::Outdated => Basis::Current,
                Some(result) if seen.is_some() || result.outcome == Outcome::Same || result.fails_as_before => {
                    summary.basis
                }
                _ => Basis::Outdated,
            };
            if let Some(seen) = seen {
                // A recording that this version had no use for may serve a later one.
                let recordings = std::mem::replace(&mut case.result, seen).exchanges;
                if !case.result.succeeded() {
                    case.result.exchanges = recordings;
                }
            }
            summary.succeeded = case.result.succeeded();
            if is_changed {
                self.cx.store.update_case(&case)?;
            }
            self.cx.store.update_case_summary(&summary)?;
        }
        Ok(())
    }

    pub fn cases(&self, name: &ProcedureName, change: Option<(CaseChange, TaskId)>) -> Result<Vec<CaseSummary>> {
        self.procedure(name)?;
        if let Some((change, task)) = change {
            let Some(case) = self.cx.store.case_summaries(name)?.into_iter().find(|case| case.task == task) else {
                refuse!("{task} is not a case of {name}; `daylily cases {name}` lists them");
            };
            match change {
                CaseChange::Drop => self.cx.store.drop_case(task)?,
                pin => self
                    .cx
                    .store
                    .update_case_summary(&CaseSummary { pinned: matches!(pin, CaseChange::Pin), ..case })?,
            }
        }
        Ok(self.cx.store.case_summaries(name)?)
    }
}
