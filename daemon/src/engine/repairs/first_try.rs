//! Trying a new procedure that the user did not write, which has no past runs to be replayed on.

use daylily_core::{
    cancel::CancelToken,
    files::telling,
    procedure::Bundle,
    run::Observation,
    task::Trigger,
    words::{count, excerpt},
};
use daylily_executors::{
    Host,
    run::{Job, trial::trial},
};
use daylily_signal_schema::{error_line, redact};

use super::Repairs;
use crate::{
    api::{TrialOutcome, Tried},
    engine::shared::Mailbox,
};

const MAX_LISTED: usize = 15;

pub(super) struct FirstTry {
    /// With the grants that it turned out to need.
    pub bundle: Bundle,
    /// `None` if it could not be tried.
    pub seen: Option<Observation>,
    /// For the review.
    pub account: Vec<String>,
}

impl FirstTry {
    /// On the real files, with nothing landing and nothing sent.
    pub fn of(bundle: Bundle, host: &Host, mailbox: &Mailbox<Repairs>, cancel: &CancelToken) -> Self {
        let mut file = None;
        if let Some(pattern) = bundle.manifest().on.file.clone() {
            let untried = format!("It was not tried, because no file matches {} yet.", pattern.as_str());
            match mailbox.call(move |this| Ok(this.triggers.files_matching(&pattern).pop())) {
                Ok(Some((newest, _))) => file = Some(newest.into()),
                _ => return Self { bundle, seen: None, account: vec![untried] },
            }
        }
        let trigger = Trigger::Manual { file };
        let tried = trial(Job { host: &host.without_secrets(), bundle: &bundle, trigger: &trigger, cancel });
        let seen = tried.last_round.observation;
        let (content, outcome) = (tried.bundle.clone(), TrialOutcome::of(&seen));
        // The account says the same in words, so the review is right even if this is not stored.
        let _ = mailbox.call(move |this| this.proposals.keep_trial(&content, Tried { outcome, run: None }));
        Self { bundle: tried.bundle, account: account(host, &trigger, &seen), seen: Some(seen) }
    }

    /// One that needed an answer from outside has not failed by its own fault.
    pub fn failure(&self) -> Option<&Observation> {
        self.seen.as_ref().filter(|seen| !seen.succeeded() && seen.exchanges.is_empty())
    }
}

fn account(host: &Host, trigger: &Trigger, seen: &Observation) -> Vec<String> {
    let on = trigger.file().map_or("your files".to_owned(), |file| host.short(file));
    let ending = match &seen.failure {
        None => "ended well".to_owned(),
        Some(failure) => format!("{failure}: {}", excerpt(error_line(&seen.stderr), 200)),
    };
    let effects = telling(&seen.effects).map(|effect| format!("It would {} {}", effect.op(), host.short(&effect.path)));
    let requests = seen.exchanges.iter().map(|exchange| format!("It would send {exchange}"));
    let notices = seen.notices.iter().map(|notice| format!("It would tell you: {}", excerpt(notice, 200)));
    let mut acts: Vec<_> = effects.chain(requests).chain(notices).collect();
    if acts.len() > MAX_LISTED {
        let more = acts.split_off(MAX_LISTED).len();
        acts.push(format!("It would do {}.", count(more, "more thing")));
    } else if acts.is_empty() {
        acts.push("It would change nothing.".to_owned());
    }
    let printed = (!seen.stdout.trim().is_empty()).then(|| format!("It printed: {}", excerpt(&seen.stdout, 200)));
    let first = format!("It was tried on {on}, with nothing landing or sent, and {ending}.");
    [first].into_iter().chain(acts).chain(printed).map(|line| redact(&line).into_owned()).collect()
}
