//! A file like the past ones has come under a name that the trigger's pattern misses. No run fails, because none starts.

use std::path::Path;

use daylily_core::{
    cancel::CancelToken,
    case::Case,
    procedure::Bundle,
    review::{Author, CaseResult, Change},
    task::Trigger,
};

use crate::{
    Host, amend,
    broker::Network,
    replay::{Replay, preview},
    run::Job,
    staging::metadata::changed_at,
};

/// Proposes the pattern that takes `file` too, tried on that file. `cases` are good ones, oldest first.
pub fn widen_trigger(
    host: &Host,
    live: &Bundle,
    file: &Path,
    cases: &[Case],
    cancel: &CancelToken,
) -> Option<(Change, Vec<CaseResult>)> {
    let pattern = live.manifest().on.file.as_ref()?;
    let wider = pattern.widened_to(file, &host.home)?;
    let bundle = amend::edit(host, live, |manifest| {
        if let Some(old) = manifest["on"]["file"].as_value_mut() {
            let comments = old.decor().clone();
            *old = wider.as_str().into();
            *old.decor_mut() = comments;
        }
    });
    let (author, name) = (Author::PatternRepair { since: changed_at(&file.metadata().ok()?) }, host.short(file));
    let answers = Network::Recorded(cases.last()?.result.exchanges.clone());
    let tried = Job { host, bundle: &bundle, trigger: &Trigger::File { path: file.into() }, cancel }
        .dry_run(answers)
        .observation;
    let mut reasons = vec![
        format!("Also run on files named like {name}."),
        format!("It is like the files of past runs, but {} does not match it, so nothing ran.", pattern.as_str()),
        match &tried.failure {
            None => "Approving runs it. In a trial on that file, it ended well:".to_owned(),
            Some(failure) => format!("Approving runs it. In a trial on that file, it {failure}."),
        },
    ];
    reasons.extend(tried.succeeded().then(|| preview(host, &tried)).into_iter().flatten());
    let change = Change { bundle, author, reasons, moves: Vec::new() };
    let results = Replay { host, live: Some(live), change: &change, cancel }.all(cases);
    (change.bundle != *live && !cancel.is_cancelled()).then_some((change, results))
}
