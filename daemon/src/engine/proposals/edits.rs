//! Proposing what the user has edited in a procedure's folder.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use daylily_control::review::turned_down;
use daylily_core::{
    cancel::CancelToken,
    case::Basis,
    procedure::{Bundle, Procedure, ProcedureName},
    review::{Author, CaseResult, Change, Decision, Proposal},
};
use daylily_executors::replay::{Replay, moves_between};

use super::Proposals;
use crate::{
    Result,
    api::{Progress, ReviewItem, Stage},
    engine::shared::Event,
    reply::Reply,
};

/// This is how long a folder must lie still before its content is proposed. Editors save in several steps.
const EDIT_SETTLE: Duration = Duration::from_millis(500);
/// A checkout can edit every folder at once.
const MAX_EDITS_REPLAYED_AT_ONCE: usize = 4;

/// The replay of a folder's content, with whoever waits for the result.
pub(super) struct EditReplay {
    bundle: Bundle,
    cancel: CancelToken,
    waiting: Vec<Reply<ReviewItem>>,
}

impl Proposals {
    pub fn note_edit(&self, name: ProcedureName) {
        self.edited.borrow_mut().insert(name, Instant::now() + EDIT_SETTLE);
    }

    pub fn note_edited_files(&self, paths: &[&PathBuf]) {
        let folder = self.cx.home.procedures();
        let names =
            paths.iter().filter_map(|path| path.strip_prefix(&folder).ok()?.iter().next()?.to_str()?.parse().ok());
        names.for_each(|name| self.note_edit(name));
    }

    pub fn note_all_edited(&self) {
        self.cx.home.procedure_names().into_iter().for_each(|name| self.note_edit(name));
    }

    /// The simulator does not wait for an editor.
    pub fn settle_edits(&self) {
        self.edited.borrow_mut().values_mut().for_each(|due| *due = Instant::now());
    }

    pub fn next_settled(&self) -> Option<Instant> {
        self.edited.borrow().values().min().copied()
    }

    /// Returns those who waited for it.
    pub(super) fn abandon_replay(&self, name: &ProcedureName) -> Vec<Reply<ReviewItem>> {
        let Some(replay) = self.replaying.borrow_mut().remove(name) else { return Vec::new() };
        replay.cancel.cancel();
        replay.waiting
    }

    pub fn propose(&self, name: &ProcedureName, again: bool, reply: &Reply<ReviewItem>) -> Result<()> {
        let bundle = self.catalog.working_copy(name)?;
        self.withdraw_edits_other_than(name, Some(&bundle))?;
        let live = self.catalog.get(name).filter(|procedure| procedure.live.bundle == bundle);
        let last_word = self
            .recent_for(name)?
            .into_iter()
            .rfind(|proposal| proposal.change.bundle == bundle && proposal.decision != Decision::Withdrawn);
        let rejected = last_word.filter(|proposal| proposal.decision == Decision::Rejected && !again);
        match live.map(|procedure| procedure.live.proposal).or(rejected.map(|proposal| proposal.id)) {
            Some(proposal) => self.cx.announce(Event::ProposalReady { proposal, waiting: std::slice::from_ref(reply) }),
            None => self.replay_edit(name, bundle, vec![reply.clone()]),
        }
    }

    pub fn propose_settled_edits(&self) -> Result<()> {
        let now = Instant::now();
        let settled: Vec<_> =
            self.edited.borrow_mut().extract_if(.., |_, due| *due <= now).map(|(name, _)| name).collect();
        if !self.cx.is_daemon() || self.cx.is_halted() {
            return Ok(());
        }
        for name in settled {
            // A folder that cannot be read is shown by `status`, with its mistake.
            let bundle = self.catalog.working_copy_or_live(&name).ok();
            self.withdraw_edits_other_than(&name, bundle.as_ref())?;
            let procedure = self.catalog.get(&name);
            let Some(bundle) = bundle.filter(|bundle| procedure.as_ref().is_none_or(|it| it.live.bundle != *bundle))
            else {
                continue;
            };
            let proposals = self.recent_for(&name)?;
            let pending = proposals
                .iter()
                .filter(|proposal| proposal.decision == Decision::Pending)
                .map(|proposal| &proposal.change.bundle);
            let is_known = pending.chain(turned_down(&proposals, procedure.as_deref())).any(|known| *known == bundle);
            match is_known {
                true => {}
                false if self.replaying.borrow().len() >= MAX_EDITS_REPLAYED_AT_ONCE => self.note_edit(name),
                false => self.replay_edit(&name, bundle, Vec::new())?,
            }
        }
        Ok(())
    }

    fn withdraw_edits_other_than(&self, name: &ProcedureName, current: Option<&Bundle>) -> Result<()> {
        let is_outdated =
            |proposal: &Proposal| proposal.change.author == Author::User && Some(&proposal.change.bundle) != current;
        self.pending_for(name)?.into_iter().filter(is_outdated).try_for_each(|proposal| self.withdraw(proposal))
    }

    /// Returns what the working copy amounts to, as a change.
    pub fn edit_of(&self, name: &ProcedureName, bundle: Bundle) -> Change {
        let procedure = self.catalog.get(name);
        let live = procedure.as_deref().map(Procedure::manifest);
        let moves = live.map(|live| moves_between(&self.cx.host(), live, bundle.manifest())).unwrap_or_default();
        let title = if live.is_some() { "Its folder was edited." } else { "A new procedure." };
        let description = Some(bundle.manifest().description.clone()).filter(|text| live.is_none() && !text.is_empty());
        Change {
            bundle,
            author: Author::User,
            reasons: [title.to_owned()].into_iter().chain(description).collect(),
            moves,
        }
    }

    fn replay_edit(&self, name: &ProcedureName, bundle: Bundle, mut waiting: Vec<Reply<ReviewItem>>) -> Result<()> {
        if let Some(same) = self.replaying.borrow_mut().get_mut(name).filter(|running| running.bundle == bundle) {
            same.waiting.append(&mut waiting);
            return Ok(());
        }
        waiting.extend(self.abandon_replay(name));
        let same = self.pending_for(name)?.into_iter().find(|proposal| proposal.change.bundle == bundle);
        let change = same.map_or_else(|| self.edit_of(name, bundle.clone()), |proposal| proposal.change);
        let (live, cases) =
            (self.catalog.get(name).map(|procedure| procedure.live.bundle.clone()), self.cx.store.cases(name)?);
        let host = self.catalog.judging(name, &self.cx.host())?;
        let summaries = self.cx.store.case_summaries(name)?.into_iter();
        let current: Vec<_> =
            summaries.filter(|it| it.succeeded && it.basis == Basis::Current).map(|it| it.task).collect();
        let (mailbox, key) = (self.workers.mailbox(), name.clone());
        let work = move |_: &_, cancel: &_| {
            let show = |done| {
                let (name, stage) = (key.clone(), Stage::counted("replaying past runs", done, cases.len()));
                let _ = mailbox.post(move |this| {
                    this.show_replay(&name, &stage);
                    Ok(())
                });
            };
            show(0);
            (
                Replay { host: &host, live: live.as_ref(), change: &change, cancel }
                    .all_counting(&cases, &current, show),
                change,
            )
        };
        let key = name.clone();
        let worker = self.workers.spawn(work, move |this, (cases, change)| this.edit_replayed(&key, change, cases));
        self.replaying.borrow_mut().insert(name.clone(), EditReplay { bundle, cancel: worker.cancel, waiting });
        Ok(())
    }

    fn show_replay(&self, name: &ProcedureName, stage: &Stage) {
        for reply in self.replaying.borrow().get(name).into_iter().flat_map(|replay| &replay.waiting) {
            reply.show(Progress::Stage(stage.clone()));
        }
    }

    fn edit_replayed(&self, name: &ProcedureName, change: Change, cases: Vec<CaseResult>) -> Result<()> {
        let waiting = self.replaying.borrow_mut().remove(name).map(|replay| replay.waiting).unwrap_or_default();
        let stored = self.submit(name, change, cases);
        let proposal = stored.inspect_err(|error| waiting.iter().for_each(|reply| reply.send(Err(error.clone()))))?;
        self.cx.announce(Event::ProposalReady { proposal: proposal.id, waiting: &waiting })
    }
}
