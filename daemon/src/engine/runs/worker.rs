//! A run's own thread.

use daylily_control::failures;
use daylily_core::{
    cancel::CancelToken,
    case::Case,
    id::TaskId,
    procedure::{Bundle, Procedure},
    review::{Author, Change, Outcome},
    run::{Exchange, Failure},
    task::Trigger,
};
use daylily_executors::{
    Host,
    broker::Network,
    diagnosis::variety,
    replay::Replay,
    run::{Job, Ran},
};
use daylily_signal_schema::Fingerprint;

/// What a worker brings back from a run.
pub(super) struct Finished {
    pub ran: Ran,
    pub case: Option<(Fingerprint, Case)>,
    /// The version on probation fails where the one before it succeeds.
    pub is_regression: bool,
}

pub(super) fn perform(
    host: &Host,
    procedure: &Procedure,
    task: TaskId,
    trigger: Trigger,
    network: Network,
    usual_answers: Vec<Exchange>,
    cancel: &CancelToken,
) -> Finished {
    let live = &procedure.live.bundle;
    let mut ran = Job { host, bundle: live, trigger: &trigger, cancel }.run(network);
    let search_path = std::mem::take(&mut ran.search_path);
    let snapshot = ran
        .snapshot
        .take()
        .filter(|_| !matches!(ran.observation.failure, Some(Failure::Refused(_) | Failure::Interrupted)));
    let case = snapshot.map(|snapshot| Case { task, trigger, snapshot, search_path, result: ran.observation.clone() });
    let passes = |bundle: &Bundle, case: &Case| {
        let change = Change { bundle: bundle.clone(), author: Author::User, reasons: Vec::new(), moves: Vec::new() };
        // A version that crashed before it sent anything has left no answer for the earlier one's requests.
        let mut case = case.clone();
        case.result.exchanges.extend(usual_answers.clone());
        Replay { host, live: Some(live), change: &change, cancel }.one(&case).outcome == Outcome::Fixed
    };
    let previous = failures::version_to_compare(procedure).filter(|_| !ran.observation.succeeded());
    let is_regression = previous.zip(case.as_ref()).is_some_and(|(previous, case)| passes(&previous.bundle, case));
    Finished { ran, case: case.map(|case| (variety(host, &case), case)), is_regression }
}
