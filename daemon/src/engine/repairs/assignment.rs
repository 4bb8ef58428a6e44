//! The rounds in which a writer edits a copy of a procedure, each judged by replay or, for a new one, by a trial.

use std::{path::Path, sync::Arc};

use daylily_control::{briefing, repairs as rules};
use daylily_core::{
    cancel::CancelToken,
    case::Case,
    id::TaskId,
    procedure::{Bundle, BundleFile, MANIFEST_FILE, ProcedureName, widenings},
    review::{Author, CaseResult, Change, Outcome},
    run::Failure,
    words::{excerpt, shorten},
};
use daylily_executors::{Host, bundle, replay::Replay};
use daylily_signal_schema::redact;

use super::{
    Repairs,
    agents::{
        cases::{BodyBudget, as_text, shared_case},
        privacy::PrivacyFilter,
        reruns::{RepairTarget, in_words},
    },
    first_try::FirstTry,
    writer::{Files, Round, Writer},
};
use crate::engine::{models::Stop, shared::Mailbox};

pub(super) struct Assignment {
    pub name: ProcedureName,
    pub writer: Writer,
    pub package: String,
    pub live: Option<Bundle>,
    pub cases: Vec<Case>,
    /// These are the failed runs that a repair is for.
    pub targets: Vec<TaskId>,
    /// What the user said, if the package holds nobody else's words.
    pub users_words: String,
    pub author: Author,
    pub title: String,
    pub mailbox: Mailbox<Repairs>,
}

#[derive(Default)]
pub(super) struct Drafted {
    pub proposal: Option<(Change, Vec<CaseResult>)>,
    pub steps: Vec<String>,
    pub stop: Option<Stop>,
}

/// The error is for the writer to read.
type Judged = Result<(Change, Vec<CaseResult>), String>;

impl Assignment {
    pub fn work(mut self, host: &Host, cancel: &CancelToken) -> Drafted {
        let mut files = self.live.as_ref().map(|live| live.files().clone()).unwrap_or_default();
        let target = self.live.clone().filter(|_| !self.cases.is_empty()).map(|live| {
            let (name, cases, targets) = (self.name.clone(), self.cases.clone(), self.targets.clone());
            Arc::new(RepairTarget { host: host.clone(), name, live, cases, targets })
        });
        target.iter().for_each(|target| self.writer.offer_reruns(target));
        let (mut inputs, mut drafted, mut feedback) = (self.inputs(host), Drafted::default(), String::new());
        for round in 1..=self.writer.rounds() {
            let listing = briefing::section("Its files", files.keys().map(ToString::to_string));
            let task = format!("{}{listing}{feedback}", self.package);
            let Round { claim, stop } = self.writer.round(host, &task, &mut files, &inputs, cancel);
            drafted.stop = stop;
            let bundle = bundle::assemble(files.clone(), MANIFEST_FILE.as_ref(), &*host.blobs);
            let bundle = bundle.map_err(|error| error.to_string());
            match bundle.clone().and_then(|bundle| self.judge(host, bundle, &claim, cancel)) {
                Ok(proposal) => {
                    drafted.steps.push(format!("round {round}: it is borne out"));
                    return Drafted { proposal: Some(proposal), ..drafted };
                }
                Err(why) => {
                    drafted.steps.push(format!("round {round}: {}", excerpt(&why.replace('\n', " "), 300)));
                    feedback = format!("\n\nYour earlier edits are in the folder, and were turned down: {why}");
                    let is_allowed = |it: &Bundle| rules::objection_to_draft(it, self.live.as_ref()).is_none();
                    let tried = target.as_ref().zip(bundle.ok().filter(is_allowed)).zip(self.failed());
                    if let Some(Ok(rerun)) = tried.map(|((target, bundle), case)| target.replay(bundle, case, cancel)) {
                        add_text(host, &mut inputs, "rerun.txt", &in_words(&rerun));
                        feedback += "\n~/input/rerun.txt has all that they did on the case that failed.";
                    }
                }
            }
            if drafted.stop.is_some() || cancel.is_cancelled() {
                break;
            }
        }
        drafted
    }

    fn failed(&self) -> Option<&Case> {
        self.cases.iter().rfind(|case| self.targets.contains(&case.task))
    }

    /// Returns the trigger file and an account of the latest failure, and of the latest success.
    fn inputs(&self, host: &Host) -> Files {
        let (privacy, mut files) = (PrivacyFilter::new(host), Files::new());
        let worked = self.cases.iter().rfind(|case| case.result.succeeded() && !privacy.hides_case(case));
        for (name, case) in [("failed", self.failed()), ("worked", worked)] {
            let Some(case) = case.filter(|case| !privacy.hides_case(case)) else { continue };
            files.extend(case.input().and_then(|(path, entry)| {
                let file = BundleFile { blob: entry.blob()?, executable: false };
                Some((Path::new(name).join(path.file_name()?).into(), file))
            }));
            let account = shared_case(host, case, &self.cases, BodyBudget::InFile).map(|shared| as_text(&shared));
            add_text(host, &mut files, &format!("{name}.txt"), &account.unwrap_or_else(|error| error.to_string()));
        }
        files
    }

    fn judge(&self, host: &Host, bundle: Bundle, claim: &str, cancel: &CancelToken) -> Judged {
        if let Some(why) = rules::objection_to_draft(&bundle, self.live.as_ref()) {
            return Err(why.to_owned());
        }
        // On one line, no part of it can pass for Daylily's own evidence.
        let claim = redact(claim).split_whitespace().collect::<Vec<_>>().join(" ");
        let claim = (!claim.is_empty()).then(|| format!("It says: {}", shorten(&claim, 600)));
        let reasons = [self.title.clone()].into_iter().chain(claim).collect();
        let change = Change { bundle, author: self.author, reasons, moves: Vec::new() };
        match &self.live {
            Some(live) => self.replay(host, live, change, cancel),
            None => self.try_new(host, change, cancel),
        }
    }

    fn try_new(&self, host: &Host, mut change: Change, cancel: &CancelToken) -> Judged {
        let tried = FirstTry::of(change.bundle, host, &self.mailbox, cancel);
        let Some(seen) = tried.failure() else {
            change.reasons.extend(tried.account);
            return Ok((Change { bundle: tried.bundle, ..change }, Vec::new()));
        };
        let may_see = rules::stays_within(&self.users_words, tried.bundle.manifest(), &host.home);
        Err(match &seen.failure {
            Some(failure) if may_see => {
                format!("in a trial it {failure}: {}", shorten(&redact(seen.stderr.trim()), 1_500))
            }
            Some(failure @ (Failure::Exit(_) | Failure::Limit(_))) => format!("in a trial it {failure}"),
            _ => "it failed in a trial".to_owned(),
        })
    }

    fn replay(&self, host: &Host, live: &Bundle, change: Change, cancel: &CancelToken) -> Judged {
        let is_wider = !widenings(Some(live.manifest()), change.bundle.manifest(), &host.home).is_empty();
        let mut results = Replay { host, live: Some(live), change: &change, cancel }.all(&self.cases);
        rules::leave_to_service(&mut results, &self.targets);
        if rules::is_borne_out(&results, &self.targets) {
            return Ok((change, results));
        }
        // What a run said under grants that nobody has approved must not reach the writer.
        let privacy = PrivacyFilter::new(host);
        let is_hidden =
            |result: &CaseResult| self.cases.iter().any(|it| it.task == result.task && privacy.hides_case(it));
        let details = |case: &CaseResult| {
            if is_wider || is_hidden(case) { String::new() } else { shorten(&redact(&case.details.join("\n")), 800) }
        };
        let wrong = results.iter().filter(|case| !matches!(case.outcome, Outcome::Same | Outcome::Fixed)).take(4);
        Err(format!(
            "replay on past runs says:{}",
            wrong
                .map(|case| format!("\n{} ({}) is {}. {}", case.task, case.trigger, case.outcome, details(case)))
                .collect::<String>()
        ))
    }
}

/// The writer can do without it, so a store that cannot take it is left to fail where that matters.
fn add_text(host: &Host, files: &mut Files, name: &str, text: &str) {
    let blob = host.blobs.put(text.as_bytes()).ok();
    files.extend(blob.map(|blob| (Path::new(name).into(), BundleFile { blob, executable: false })));
}
