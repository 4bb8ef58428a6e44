//! The rounds in which a writer edits a copy of a procedure, each judged by replay or, for a new one, by a trial.

use std::path::Path;

use daylily_control::{briefing, repairs as rules};
use daylily_core::{
    cancel::CancelToken,
    case::Case,
    id::TaskId,
    procedure::{Bundle, BundleFile, MANIFEST_FILE, widenings},
    review::{Author, CaseResult, Change, Outcome},
    run::Failure,
    words::{excerpt, shorten},
};
use daylily_executors::{Host, bundle, replay::Replay};
use daylily_signal_schema::redact;

use super::{
    Repairs,
    agents::privacy::PrivacyFilter,
    first_try::FirstTry,
    writer::{Files, Round, Writer},
};
use crate::engine::{models::Stop, shared::Mailbox};

pub(super) struct Assignment {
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
        let (inputs, mut drafted, mut feedback) = (self.inputs(host), Drafted::default(), String::new());
        for round in 1..=self.writer.rounds() {
            let listing = briefing::section("Its files", files.keys().map(ToString::to_string));
            let task = format!("{}{listing}{feedback}", self.package);
            let Round { claim, stop } = self.writer.round(host, &task, &mut files, &inputs, cancel);
            drafted.stop = stop;
            let bundle = bundle::assemble(files.clone(), MANIFEST_FILE.as_ref(), &*host.blobs);
            match bundle.map_err(|error| error.to_string()).and_then(|bundle| self.judge(host, bundle, &claim, cancel))
            {
                Ok(proposal) => {
                    drafted.steps.push(format!("round {round}: it is borne out"));
                    return Drafted { proposal: Some(proposal), ..drafted };
                }
                Err(why) => {
                    drafted.steps.push(format!("round {round}: {}", excerpt(&why.replace('\n', " "), 300)));
                    feedback = format!("\n\nYour earlier edits are in the folder, and were turned down: {why}");
                }
            }
            if drafted.stop.is_some() || cancel.is_cancelled() {
                break;
            }
        }
        drafted
    }

    /// Returns the trigger files of the latest failure and of the latest success.
    fn inputs(&self, host: &Host) -> Files {
        let failed = self.cases.iter().rfind(|case| self.targets.contains(&case.task));
        let privacy = PrivacyFilter::new(host);
        let worked = self.cases.iter().rfind(|case| case.result.succeeded() && !privacy.hides_case(case));
        let inputs = [("failed", failed), ("worked", worked)].into_iter().filter_map(|(folder, case)| {
            let (path, entry) = case?.input()?;
            Some((
                Path::new(folder).join(path.file_name()?).into(),
                BundleFile { blob: entry.blob()?, executable: false },
            ))
        });
        inputs.collect()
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
        let results = Replay { host, live: Some(live), change: &change, cancel }.all(&self.cases);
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
