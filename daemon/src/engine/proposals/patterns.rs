//! Proposing a wider trigger pattern for a file that is like a procedure's past ones.

use std::{
    fs::File,
    path::{Path, PathBuf},
    rc::Rc,
};

use daylily_control::expectations::Expectations;
use daylily_core::{
    case::Case,
    expectation::{Adjustments, Profile},
    files::BlobId,
    id::ReviewId,
    procedure::ProcedureName,
    review::Author,
};
use daylily_executors::{Host, repair::widen_trigger};
use daylily_perception::profile::of_arrival;

use super::Proposals;
use crate::Result;

/// The wider pattern is replayed on so many of the latest good runs.
const CASES: usize = 6;

impl Proposals {
    /// These files have lain still in the procedure's folder, and trigger nothing. The oldest comes first.
    pub fn consider_unmatched(&self, name: &ProcedureName, files: Vec<PathBuf>) -> Result<()> {
        let Some(procedure) = self.catalog.get(name).map(Rc::unwrap_or_clone) else { return Ok(()) };
        if self.cx.is_halted() || self.has_pattern_repair(name)? {
            return Ok(());
        }
        let good: Vec<_> = self.cx.store.case_summaries(name)?.into_iter().filter(|case| case.succeeded).collect();
        let mut cases = Vec::new();
        for summary in &good[good.len().saturating_sub(CASES)..] {
            cases.extend(self.cx.store.case(summary.task)?);
        }
        let (live, history) = (procedure.live.bundle.clone(), self.catalog.history(name)?);
        let work = move |host: &Host, cancel: &_| {
            let file = first_alike(host, &history.profiles, &cases, files)?;
            Some((host.short(&file), widen_trigger(host, &live, &file, &cases, cancel)?))
        };
        self.workers.spawn(work, move |this, found| {
            let (name, Some((file, (change, cases)))) = (&procedure.name, found) else { return Ok(()) };
            if !this.is_wanted(&procedure, &change)? || this.has_pattern_repair(name)? {
                return Ok(());
            }
            this.cx.atomically(|| {
                let id = this.submit(name, change, cases)?.id;
                this.notices.notify_of_item(
                    ReviewId::Proposal(id),
                    &[],
                    name.as_str(),
                    format!("{file} is like its files, but has another name, so nothing ran; {id} would take it"),
                )
            })
        });
        Ok(())
    }

    fn has_pattern_repair(&self, name: &ProcedureName) -> Result<bool> {
        Ok(self.pending_for(name)?.iter().any(|it| matches!(it.change.author, Author::PatternRepair { .. })))
    }
}

/// A past file that the user has renamed or copied is no new one.
fn first_alike(host: &Host, history: &[Profile], cases: &[Case], files: Vec<PathBuf>) -> Option<PathBuf> {
    // What the user has said is to be expected is no mark of what the files are like.
    let adjustments = Adjustments::default();
    let expectations = Expectations::learn(history, &adjustments);
    let is_new = |file: &Path| {
        let content = File::open(file).and_then(BlobId::of_stream).ok();
        cases.iter().filter_map(Case::input).all(|(_, past)| past.blob() != content)
    };
    let is_alike = |file: &Path| of_arrival(file).is_some_and(|arrival| expectations.recognises(&arrival));
    files.into_iter().find(|file| !host.is_forbidden(file) && is_alike(file) && is_new(file))
}
