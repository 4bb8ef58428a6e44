//! One case, run again for a repairer with its edits so far.

use std::path::Path;

use daylily_core::{
    cancel::CancelToken,
    case::Case,
    files::BlobId,
    id::TaskId,
    procedure::{Bundle, ProcedureName, widenings},
    review::{Author, Change, Outcome},
};
use daylily_executors::{
    Host,
    replay::{Replay, moves_between},
};
use serde::Deserialize;

use super::{
    cases::{BodyBudget, as_text, shared_case},
    patch,
    privacy::{OFF_LIMITS, PrivacyFilter},
    replays::{UNAPPROVED_GRANTS, details_of},
};
use crate::{
    Result,
    api::{NewFile, Patch, Rerun},
    engine::repairs::Repairs,
    error::refuse,
    reply::Reply,
};

/// A live procedure and its past runs.
pub struct RepairTarget {
    pub host: Host,
    pub name: ProcedureName,
    pub live: Bundle,
    pub cases: Vec<Case>,
    /// The failed runs that the repair is for.
    pub targets: Vec<TaskId>,
}

/// What a model's specialist sends. It lists all of its files, and gives the content of those that are text.
#[derive(Deserialize)]
struct Draft {
    case: Option<TaskId>,
    files: Vec<(String, Option<String>)>,
}

impl Repairs {
    pub fn rerun_for_agent(&self, patch: Patch, case: Option<TaskId>, reply: &Reply<Rerun>) -> Result<()> {
        let (name, live) = (patch.procedure.clone(), self.base_of(&patch)?.bundle);
        let (host, folder) = (self.catalog.judging(&name, &self.cx.host())?, self.cx.home.procedure(&name));
        if live.files().keys().any(|file| PrivacyFilter::new(&host).hides_file_of(&folder, file)) {
            refuse!("no run of {name} is shared with other agents: {OFF_LIMITS}");
        }
        let targets = self.catalog.incident_of(&name)?.map(|incident| incident.missed).unwrap_or_default();
        let target = RepairTarget { host, cases: self.cx.store.cases(&name)?, name, live, targets };
        self.workers.answer_later(reply, move |_, cancel| target.rerun(&patch, case, cancel));
        Ok(())
    }
}

impl RepairTarget {
    /// Without a case it takes the latest failure that the repair is for, or else the latest run.
    fn rerun(&self, patch: &Patch, task: Option<TaskId>, cancel: &CancelToken) -> Result<Rerun> {
        let is_empty = patch.write.is_empty() && patch.delete.is_empty();
        let bundle = if is_empty { self.live.clone() } else { patch::apply(patch, &self.live, &*self.host.blobs)? };
        let case = match task {
            Some(task) => self.cases.iter().find(|case| case.task == task),
            None => self.cases.iter().rfind(|case| self.targets.contains(&case.task)).or(self.cases.last()),
        };
        let Some(case) = case else { refuse!("{} has no such case", self.name) };
        self.replay(bundle, case, cancel)
    }

    pub fn replay(&self, bundle: Bundle, case: &Case, cancel: &CancelToken) -> Result<Rerun> {
        let (host, live, privacy) = (&self.host, self.live.manifest(), PrivacyFilter::new(&self.host));
        if privacy.hides_case(case) {
            refuse!("{} is not shared: {OFF_LIMITS}", case.task);
        }
        let is_wider = !widenings(Some(live), bundle.manifest(), &host.home).is_empty();
        let moves = moves_between(host, live, bundle.manifest());
        let change = Change { bundle, author: Author::Model, reasons: Vec::new(), moves };
        let (result, ran) = Replay { host, live: Some(&self.live), change: &change, cancel }.one_in_full(case);
        let mut rerun = Rerun { outcome: result.outcome, details: Vec::new(), run: None, withheld: None };
        if is_wider {
            return Ok(Rerun { withheld: Some(format!("Only the outcome is given: {UNAPPROVED_GRANTS}.")), ..rerun });
        }
        // What was expected of a result quotes the good runs.
        if result.outcome != Outcome::StillFailing || !self.cases.iter().any(|case| privacy.hides_case(case)) {
            rerun.details = details_of(&result);
        }
        let again = Case { result: ran.observation, ..case.clone() };
        Ok(Rerun { run: Some(shared_case(host, &again, &self.cases, BodyBudget::InMessage)?), ..rerun })
    }

    /// Answers a model's call of the tool. The error is for it to read too.
    pub fn rerun_draft(
        &self,
        arguments: serde_json::Value,
        cancel: &CancelToken,
    ) -> std::result::Result<String, String> {
        let Draft { case, files } = serde_json::from_value(arguments).map_err(|error| error.to_string())?;
        let names = self.live.files().keys().map(ToString::to_string);
        let delete = names.filter(|name| files.iter().all(|(path, _)| path != name)).collect();
        let is_new = |file: &NewFile| {
            self.live
                .files()
                .get(Path::new(&file.path))
                .is_none_or(|old| old.blob != BlobId::of(file.content.as_bytes()))
        };
        let write = files.into_iter().filter_map(|(path, content)| Some(NewFile { path, content: content? }));
        let patch =
            Patch { procedure: self.name.clone(), version: None, write: write.filter(is_new).collect(), delete };
        self.rerun(&patch, case, cancel).map(|rerun| in_words(&rerun)).map_err(|error| error.to_string())
    }
}

pub fn in_words(rerun: &Rerun) -> String {
    let lines = [format!("The outcome is {}.", rerun.outcome)].into_iter().chain(rerun.details.iter().cloned());
    lines.chain(rerun.withheld.clone()).chain(rerun.run.as_ref().map(as_text)).collect::<Vec<_>>().join("\n")
}
