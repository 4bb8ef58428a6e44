//! Changes to procedures that are not live yet: making them, replaying them, and keeping their verdicts current.

mod edits;
mod patterns;
mod proofs;
mod replays;
mod skills;
mod trials;

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashSet},
    rc::Rc,
    time::Instant,
};

use daylily_core::{
    files::Move,
    id::{IncidentId, ProposalId, TaskId},
    procedure::ProcedureName,
    review::{Author, CaseResult, Change, Decision, Outcome, Proposal, Verdict},
    task::{Task, TaskState},
};

use crate::{
    Error, Result,
    engine::{
        catalog::Catalog,
        models::Models,
        notices::Notices,
        shared::{Context, Event, Workers, part},
        tasks::Tasks,
    },
};

part! {
    pub struct Proposals {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            catalog: Rc<Catalog>,
            notices: Rc<Notices>,
            tasks: Rc<Tasks>,
            models: Rc<Models>,
        }
        owns {
            /// Each folder that was edited has the time at which it counts as having lain still.
            edited: RefCell<BTreeMap<ProcedureName, Instant>>,
            replaying: RefCell<BTreeMap<ProcedureName, edits::EditReplay>>,
            /// These are being replayed on runs that came after them.
            catching_up: RefCell<HashSet<ProposalId>>,
            /// These are being tested against a live service or a model.
            testing: RefCell<HashSet<ProposalId>>,
        }
    }
}

const REMEMBERED_PROPOSALS: u32 = 200;

impl Proposals {
    pub fn why_outdated(&self, proposal: &Proposal) -> Option<String> {
        let (id, name, change) = (proposal.id, &proposal.procedure, &proposal.change);
        if change.author == Author::User && self.catalog.working_copy(name).ok().as_ref() != Some(&change.bundle) {
            return Some(format!(
                "the folder of {name} changed after {id} was replayed; run `daylily propose {name}` and look again"
            ));
        }
        let moved = self.outdated_move(proposal)?;
        let (from, to) = (self.cx.host().short(&moved.from), self.cx.host().short(&moved.to));
        Some(format!("{id} is out of date: {from} is back, or {to} is gone"))
    }

    pub fn repair_for(&self, incident: IncidentId) -> Result<Option<Proposal>> {
        Ok(self
            .cx
            .store
            .open_records::<Proposal>()?
            .into_iter()
            .find(|proposal| proposal.change.author == Author::Repair(incident)))
    }

    pub fn recent_for(&self, name: &ProcedureName) -> Result<Vec<Proposal>> {
        Ok(self.cx.store.latest_about(name.as_str(), REMEMBERED_PROPOSALS)?)
    }

    pub fn pending_for(&self, name: &ProcedureName) -> Result<Vec<Proposal>> {
        Ok(self.cx.store.open_about(name.as_str())?)
    }

    pub fn withdraw(&self, proposal: Proposal) -> Result<()> {
        self.decide(proposal, Decision::Withdrawn)
    }

    /// The run was right after all, which outdates the verdict of whatever gives another result for it.
    pub fn withdraw_fixes_of(&self, name: &ProcedureName, task: TaskId) -> Result<()> {
        let differs =
            |case: &CaseResult| case.task == task && !case.fails_as_before && case.outcome != Outcome::Unreplayable;
        for proposal in self.pending_for(name)?.into_iter().filter(|proposal| proposal.cases.iter().any(differs)) {
            if proposal.change.author == Author::User {
                self.note_edit(name.clone());
            }
            self.withdraw(proposal)?;
        }
        Ok(())
    }

    /// Its request for a test against the live service ends with it.
    pub fn decide(&self, proposal: Proposal, decision: Decision) -> Result<()> {
        self.cx.atomically(|| {
            self.tasks.withdraw_approvals_if(|action| action.proposal() == Some(proposal.id))?;
            self.cx.record(&Proposal { decision, ..proposal }, &decision.to_string())
        })
    }

    /// The same content is the same item.
    pub fn submit(&self, name: &ProcedureName, change: Change, cases: Vec<CaseResult>) -> Result<Proposal> {
        self.cx.atomically(|| {
            let same = self.pending_for(name)?.into_iter().find(|proposal| proposal.change.bundle == change.bundle);
            let is_new = same.is_none();
            let mut proposal = same.unwrap_or(Proposal {
                id: self.cx.store.next_id::<Proposal>()?,
                procedure: name.clone(),
                made_at: self.cx.now(),
                change,
                base: self.catalog.get(name).map(|procedure| procedure.live.number),
                cases: Vec::new(),
                verdict: Verdict::Untested,
                proof: None,
                decision: Decision::Pending,
            });
            proposal.cases.retain(|old| proposal.proof.as_ref().is_some_and(|proof| proof.task == old.task));
            self.judge(&mut proposal, cases)?;
            if is_new {
                tracing::info!(
                    "{} for {name} waits for your review, with the verdict {}",
                    proposal.id,
                    proposal.verdict
                );
                if let Author::Repair(incident) = proposal.change.author {
                    self.cx.announce(Event::RepairProposed { proposal: &proposal, incident })?;
                }
            }
            self.catch_up(name).map(|()| proposal)
        })
    }

    /// Adds results for cases that the proposal has none for, and stores its verdict.
    fn judge(&self, proposal: &mut Proposal, mut results: Vec<CaseResult>) -> Result<()> {
        results.retain(|new| proposal.cases.iter().all(|old| old.task != new.task));
        // A difference counts even after its case is thinned out. Nothing else need pile up.
        let kept = self.cx.store.case_summaries(&proposal.procedure)?;
        proposal.cases.retain(|old| {
            matches!(old.outcome, Outcome::Changed | Outcome::Broken) || kept.iter().any(|case| case.task == old.task)
        });
        proposal.cases.append(&mut results);
        proposal.cases.sort_by_key(|case| case.task);
        proofs::apply_proof(proposal);
        let targets =
            self.catalog.incident_of(&proposal.procedure)?.map(|incident| incident.missed).unwrap_or_default();
        // A result that the user has rejected may have had no right form, as with a log-in page in place of an export.
        let is_rejected = |id: &TaskId| {
            let task = self.cx.find::<Task>(*id).ok().filter(|task| task.state == TaskState::Failed);
            task.as_ref().and_then(Task::run).is_some_and(|run| run.open_suspicion().is_some())
        };
        let fixes_one = proposal.cases.iter().any(|case| case.outcome == Outcome::Fixed);
        let required: Vec<_> = targets.iter().copied().filter(|id| !(fixes_one && is_rejected(id))).collect();
        proposal.verdict = Verdict::of(&proposal.cases, &required);
        self.cx.atomically(|| {
            self.cx.record(proposal, &format!("replayed: {}", proposal.verdict))?;
            self.offer_skill_replay(proposal)?;
            self.offer_proof(proposal, &targets)
        })
    }

    /// Returns a move that a proposal follows, and that the disk no longer bears out.
    pub fn outdated_move<'a>(&self, proposal: &'a Proposal) -> Option<&'a Move> {
        let is_repair = proposal.change.author != Author::User;
        proposal.change.moves.iter().find(|moved| !moved.to.exists() || (is_repair && moved.from.exists()))
    }

    pub fn is_being_tested(&self, id: ProposalId) -> bool {
        self.testing.borrow().contains(&id)
    }

    /// The live version has changed or is gone, which outdates whatever was replayed against it.
    pub fn withdraw_all(&self, name: &ProcedureName) -> Result<()> {
        for reply in self.abandon_replay(name) {
            reply.send(Err(Error::Refused(format!(
                "the live version of {name} changed during the replay; propose it again"
            ))));
        }
        self.pending_for(name)?.into_iter().try_for_each(|proposal| self.withdraw(proposal))
    }
}
