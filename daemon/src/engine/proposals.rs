//! Making proposals and keeping their replay results current.

use std::{
    collections::BTreeMap,
    path::Path,
    time::{Duration, Instant},
};

use daylily_control::review::turned_down;
use daylily_core::{
    cancel::CancelToken,
    files::Move,
    id::{ProposalId, ReviewId},
    procedure::{Bundle, Procedure, ProcedureName},
    review::{Author, CaseResult, Change, Decision, Outcome, Proposal, Verdict},
};
use daylily_executors::{
    bundle,
    repair::follow_trigger,
    replay::{Replay, moves_between},
};

use super::Engine;
use crate::{Result, api::ReviewItem, reply::Reply};

/// How long a folder must lie still before its content is proposed. Editors save in several steps.
const EDIT_SETTLE: Duration = Duration::from_millis(500);
/// A checkout can edit every folder at once.
const MAX_EDITS_REPLAYED_AT_ONCE: usize = 4;
const REMEMBERED_PROPOSALS: u32 = 200;

#[derive(Default)]
pub struct Replays {
    edited: BTreeMap<ProcedureName, Instant>,
    /// Of working copies, with whoever waits for the result.
    running: BTreeMap<ProcedureName, (Bundle, CancelToken, Vec<Reply<ReviewItem>>)>,
    /// Proposals that are being replayed on runs that came after them.
    catching_up: Vec<ProposalId>,
}

impl Replays {
    pub fn note_edit(&mut self, name: ProcedureName) {
        self.edited.insert(name, Instant::now() + EDIT_SETTLE);
    }

    /// For the simulator, which does not wait for an editor.
    pub fn settle_edits(&mut self) {
        self.edited.values_mut().for_each(|due| *due = Instant::now());
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.edited.values().min().copied()
    }

    /// Returns those who waited for it.
    pub fn abandon(&mut self, name: &ProcedureName) -> Vec<Reply<ReviewItem>> {
        let Some((_, cancel, waiting)) = self.running.remove(name) else { return Vec::new() };
        cancel.cancel();
        waiting
    }
}

impl Engine {
    pub(super) fn working_copy(&self, name: &ProcedureName) -> Result<Bundle> {
        let folder = self.home.procedure(name);
        if !folder.is_dir() {
            crate::error::refuse!("there is no folder {}; `daylily add` makes one", folder.display());
        }
        Ok(bundle::read(&folder, &*self.blobs)?)
    }

    pub(super) fn proposals_of(&self, name: &ProcedureName) -> Result<Vec<Proposal>> {
        Ok(self.store.latest_about(name.as_str(), REMEMBERED_PROPOSALS)?)
    }

    pub(super) fn pending_proposals(&self, name: &ProcedureName) -> Result<Vec<Proposal>> {
        Ok(self.store.open_about(name.as_str())?)
    }

    pub(super) fn propose(&mut self, name: &ProcedureName, again: bool, reply: &Reply<ReviewItem>) -> Result<()> {
        let bundle = self.working_copy(name)?;
        self.withdraw_edits_other_than(name, Some(&bundle))?;
        let live = self.procedures.get(name).map(|procedure| &procedure.live).filter(|live| live.bundle == bundle);
        let last_word = self
            .proposals_of(name)?
            .into_iter()
            .rfind(|proposal| proposal.change.bundle == bundle && proposal.decision != Decision::Withdrawn);
        let rejected = last_word.filter(|proposal| proposal.decision == Decision::Rejected && !again);
        match live.map(|live| live.proposal).or(rejected.map(|proposal| proposal.id)) {
            Some(decided) => reply.send(self.review_item(ReviewId::Proposal(decided))),
            None => self.replay_edit(name, bundle, vec![reply.clone()])?,
        }
        Ok(())
    }

    pub(super) fn propose_settled_edits(&mut self) -> Result<()> {
        let now = Instant::now();
        let settled: Vec<_> = self.replays.edited.extract_if(.., |_, due| *due <= now).map(|(name, _)| name).collect();
        if !self.is_daemon() || self.halt.is_some() {
            return Ok(());
        }
        for name in settled {
            // A folder that cannot be read is shown by `status`, with its mistake.
            let bundle = self.working_copy(&name).ok();
            self.withdraw_edits_other_than(&name, bundle.as_ref())?;
            let procedure = self.procedures.get(&name);
            let Some(bundle) = bundle.filter(|bundle| procedure.is_none_or(|it| it.live.bundle != *bundle)) else {
                continue;
            };
            let proposals = self.proposals_of(&name)?;
            let pending = proposals
                .iter()
                .filter(|proposal| proposal.decision == Decision::Pending)
                .map(|proposal| &proposal.change.bundle);
            let is_known = pending.chain(turned_down(&proposals, procedure)).any(|known| *known == bundle);
            match is_known {
                true => {}
                false if self.replays.running.len() >= MAX_EDITS_REPLAYED_AT_ONCE => self.replays.note_edit(name),
                false => self.replay_edit(&name, bundle, Vec::new())?,
            }
        }
        Ok(())
    }

    pub(super) fn withdraw_edits_other_than(&mut self, name: &ProcedureName, current: Option<&Bundle>) -> Result<()> {
        let is_outdated =
            |proposal: &Proposal| proposal.change.author == Author::User && Some(&proposal.change.bundle) != current;
        self.pending_proposals(name)?.into_iter().filter(is_outdated).try_for_each(|proposal| self.withdraw(proposal))
    }

    pub(super) fn withdraw(&mut self, proposal: Proposal) -> Result<()> {
        self.decide_proposal(proposal, Decision::Withdrawn)
    }

    /// Its request for a test against the live service ends with it.
    pub(super) fn decide_proposal(&mut self, proposal: Proposal, decision: Decision) -> Result<()> {
        self.atomically(|engine| {
            engine.withdraw_approvals_if(|action| action.proposal() == Some(proposal.id))?;
            engine.record(&Proposal { decision, ..proposal }, &decision.to_string())
        })
    }

    /// What the working copy amounts to, as a change.
    pub(super) fn edit_of(&self, name: &ProcedureName, bundle: Bundle) -> Change {
        let live = self.procedures.get(name).map(|procedure| procedure.manifest());
        let moves = live.map(|live| moves_between(&self.host, live, bundle.manifest())).unwrap_or_default();
        let title = if live.is_some() { "Its folder was edited." } else { "A new procedure." };
        let description = Some(bundle.manifest().description.clone()).filter(|text| live.is_none() && !text.is_empty());
        Change {
            bundle,
            author: Author::User,
            reasons: [title.to_owned()].into_iter().chain(description).collect(),
            moves,
        }
    }

    fn replay_edit(&mut self, name: &ProcedureName, bundle: Bundle, mut waiting: Vec<Reply<ReviewItem>>) -> Result<()> {
        if let Some((_, _, others)) = self.replays.running.get_mut(name).filter(|(running, ..)| *running == bundle) {
            others.append(&mut waiting);
            return Ok(());
        }
        waiting.extend(self.replays.abandon(name));
        let same = self.pending_proposals(name)?.into_iter().find(|proposal| proposal.change.bundle == bundle);
        let change = same.map_or_else(|| self.edit_of(name, bundle.clone()), |proposal| proposal.change);
        let (live, cases) =
            (self.procedures.get(name).map(|procedure| procedure.live.bundle.clone()), self.store.cases(name)?);
        let work = move |host: &_, cancel: &_| {
            (Replay { host, live: live.as_ref(), change: &change, cancel }.all(&cases), change)
        };
        let key = name.clone();
        let cancel = self.spawn(work, move |engine, (cases, change)| {
            let waiting = engine.replays.running.remove(&key).map(|(.., waiting)| waiting).unwrap_or_default();
            let item = engine
                .store_proposal(&key, change, cases)
                .and_then(|proposal| engine.review_item(ReviewId::Proposal(proposal.id)));
            waiting.iter().for_each(|reply| reply.send(item.clone()));
            item.map(drop)
        });
        self.replays.running.insert(name.clone(), (bundle, cancel, waiting));
        Ok(())
    }

    /// The same content is the same item.
    pub(super) fn store_proposal(
        &mut self,
        name: &ProcedureName,
        change: Change,
        cases: Vec<CaseResult>,
    ) -> Result<Proposal> {
        self.atomically(|engine| {
            let same =
                engine.pending_proposals(name)?.into_iter().find(|proposal| proposal.change.bundle == change.bundle);
            let is_new = same.is_none();
            let mut proposal = same.unwrap_or(Proposal {
                id: engine.store.next_id::<Proposal>()?,
                procedure: name.clone(),
                made_at: engine.now(),
                change,
                base: engine.procedures.get(name).map(|procedure| procedure.live.number),
                cases: Vec::new(),
                verdict: Verdict::Untested,
                proof: None,
                decision: Decision::Pending,
            });
            proposal.cases.retain(|old| proposal.proof.as_ref().is_some_and(|proof| proof.task == old.task));
            engine.judge(&mut proposal, cases)?;
            if is_new {
                tracing::info!(
                    "{} for {name} waits for your review, with the verdict {}",
                    proposal.id,
                    proposal.verdict
                );
            }
            engine.catch_up_proposals(name).map(|()| proposal)
        })
    }

    /// Adds results for cases that the proposal has none for, and stores its verdict.
    pub(super) fn judge(&mut self, proposal: &mut Proposal, mut results: Vec<CaseResult>) -> Result<()> {
        results.retain(|new| proposal.cases.iter().all(|old| old.task != new.task));
        // A difference counts even after its case is thinned out. Nothing else need pile up.
        let kept = self.store.case_summaries(&proposal.procedure)?;
        proposal.cases.retain(|old| {
            matches!(old.outcome, Outcome::Changed | Outcome::Broken) || kept.iter().any(|case| case.task == old.task)
        });
        proposal.cases.append(&mut results);
        proposal.cases.sort_by_key(|case| case.task);
        super::proofs::apply_proof(proposal);
        let targets = self.incident_of(&proposal.procedure)?.map(|incident| incident.missed).unwrap_or_default();
        proposal.verdict = Verdict::of(&proposal.cases, &targets);
        self.atomically(|engine| {
            engine.record(proposal, &format!("replayed: {}", proposal.verdict))?;
            engine.offer_skill_replay(proposal)?;
            engine.offer_proof(proposal, &targets)
        })
    }

    /// A trigger folder has gone or come back. If it has only moved, that is proposed.
    pub(super) fn look_after_trigger_folder(&mut self, folder: &Path) -> Result<()> {
        let is_concerned = |procedure: &&Procedure| {
            procedure.manifest().on.file.as_ref().is_some_and(|pattern| pattern.folder(&self.home.user) == folder)
        };
        for procedure in self.procedures.values().filter(is_concerned).cloned().collect::<Vec<_>>() {
            self.catch_up_proposals(&procedure.name)?;
            if folder.exists() || self.halt.is_some() {
                continue;
            }
            let (cases, live) = (self.store.cases(&procedure.name)?, procedure.live.bundle.clone());
            self.spawn(
                move |host, cancel| follow_trigger(host, &live, &cases, cancel),
                move |engine, found| {
                    let (name, proposals) = (&procedure.name, engine.proposals_of(&procedure.name)?);
                    let is_current =
                        engine.procedures.get(name).is_some_and(|now| now.live.number == procedure.live.number);
                    let is_welcome = |change: &Change| {
                        is_current && turned_down(&proposals, Some(&procedure)).all(|bundle| *bundle != change.bundle)
                    };
                    found
                        .filter(|(change, _)| is_welcome(change))
                        .map_or(Ok(()), |(change, cases)| engine.store_proposal(name, change, cases).map(drop))
                },
            );
        }
        Ok(())
    }

    /// A move that a proposal follows, and that the disk no longer bears out.
    pub(super) fn outdated_move<'a>(&self, proposal: &'a Proposal) -> Option<&'a Move> {
        let is_repair = proposal.change.author != Author::User;
        proposal.change.moves.iter().find(|moved| !moved.to.exists() || (is_repair && moved.from.exists()))
    }

    /// Replays the pending proposals on the runs that came after them, so that no verdict goes stale.
    pub(super) fn catch_up_proposals(&mut self, name: &ProcedureName) -> Result<()> {
        for proposal in self.pending_proposals(name)? {
            if self.outdated_move(&proposal).is_some() {
                self.withdraw(proposal)?;
                continue;
            }
            if self.replays.catching_up.contains(&proposal.id) || self.halt.is_some() {
                continue;
            }
            let latest = proposal.cases.last().map(|case| case.task);
            let mut cases = Vec::new();
            for newer in self.store.case_summaries(name)?.iter().filter(|case| Some(case.task) > latest) {
                cases.extend(self.store.case(newer.task)?);
            }
            if cases.is_empty() {
                continue;
            }
            self.replays.catching_up.push(proposal.id);
            let (id, live) = (proposal.id, self.procedures.get(name).map(|procedure| procedure.live.bundle.clone()));
            let work = move |host: &_, cancel: &_| {
                Replay { host, live: live.as_ref(), change: &proposal.change, cancel }.all(&cases)
            };
            self.spawn(work, move |engine, results| {
                engine.replays.catching_up.retain(|other| *other != id);
                let mut proposal: Proposal = engine.find(id)?;
                if proposal.decision == Decision::Pending {
                    engine.judge(&mut proposal, results)?;
                }
                engine.catch_up_proposals(&proposal.procedure)
            });
        }
        Ok(())
    }
}
