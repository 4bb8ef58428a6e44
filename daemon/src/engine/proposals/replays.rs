//! Keeping proposals' replay results current, and following a trigger folder that has moved.

use std::{collections::BTreeSet, path::Path, rc::Rc};

use daylily_control::review::turned_down;
use daylily_core::{
    procedure::{Procedure, ProcedureName},
    review::{Change, Decision, Proposal},
};
use daylily_executors::{repair::follow_trigger, replay::Replay};

use super::Proposals;
use crate::Result;

impl Proposals {
    /// A trigger folder has gone or come back. If it has only moved, that is proposed.
    pub fn check_trigger_folder(&self, folder: &Path) -> Result<()> {
        let is_concerned = |procedure: &Rc<Procedure>| {
            procedure.manifest().on.file.as_ref().is_some_and(|pattern| pattern.folder(&self.cx.home.user) == folder)
        };
        for procedure in self.catalog.all().into_iter().filter(is_concerned) {
            self.catch_up(&procedure.name)?;
            if folder.exists() || self.cx.is_halted() {
                continue;
            }
            let procedure = Rc::unwrap_or_clone(procedure);
            let (cases, live) = (self.cx.store.cases(&procedure.name)?, procedure.live.bundle.clone());
            let host = self.catalog.judging(&procedure.name, &self.cx.host())?;
            self.workers.spawn(
                move |_, cancel| follow_trigger(&host, &live, &cases, cancel),
                move |this, found| match found {
                    Some((change, cases)) if this.is_wanted(&procedure, &change)? => {
                        this.submit(&procedure.name, change, cases).map(drop)
                    }
                    _ => Ok(()),
                },
            );
        }
        Ok(())
    }

    /// Whether a change that was worked out for this version still fits, and has not been turned down.
    pub(super) fn is_wanted(&self, procedure: &Procedure, change: &Change) -> Result<bool> {
        let is_current = self.catalog.get(&procedure.name).is_some_and(|now| now.live.number == procedure.live.number);
        let proposals = self.recent_for(&procedure.name)?;
        Ok(is_current && turned_down(&proposals, Some(procedure)).all(|bundle| *bundle != change.bundle))
    }

    /// Replays the pending proposals on the runs that came after them, so that no verdict goes stale.
    pub fn catch_up(&self, name: &ProcedureName) -> Result<()> {
        for proposal in self.pending_for(name)? {
            if self.outdated_move(&proposal).is_some() {
                self.withdraw(proposal)?;
                continue;
            }
            if self.catching_up.borrow().contains(&proposal.id) || self.cx.is_halted() {
                continue;
            }
            let latest = proposal.cases.last().map(|case| case.task);
            let mut cases = Vec::new();
            for newer in self.cx.store.case_summaries(name)?.iter().filter(|case| Some(case.task) > latest) {
                cases.extend(self.cx.store.case(newer.task)?);
            }
            if cases.is_empty() {
                continue;
            }
            let host = self.catalog.judging(name, &self.cx.host())?;
            self.catching_up.borrow_mut().insert(proposal.id);
            let (id, live) = (proposal.id, self.catalog.get(name).map(|procedure| procedure.live.bundle.clone()));
            let work = move |_: &_, cancel: &_| {
                Replay { host: &host, live: live.as_ref(), change: &proposal.change, cancel }.all(&cases)
            };
            self.workers.spawn(work, move |this, results| {
                this.catching_up.borrow_mut().remove(&id);
                let mut proposal: Proposal = this.cx.find(id)?;
                if proposal.decision == Decision::Pending {
                    this.judge(&mut proposal, results)?;
                }
                this.catch_up(&proposal.procedure)
            });
        }
        Ok(())
    }

    /// Does the replays that a halt has kept from being done.
    pub fn catch_up_on_all(&self) -> Result<()> {
        self.note_all_edited();
        let proposed: BTreeSet<_> =
            self.cx.store.open_records::<Proposal>()?.into_iter().map(|it| it.procedure).collect();
        proposed.iter().try_for_each(|name| self.catch_up(name))
    }

    /// No worker is running, so no replay is under way.
    pub fn drop_replays(&self) {
        self.edited.take();
        self.replaying.take();
        self.catching_up.take();
    }
}
