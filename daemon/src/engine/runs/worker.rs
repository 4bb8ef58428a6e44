//! A run's own thread.

use std::{cell::LazyCell, sync::Arc};

use daylily_control::{failures, holding, suspicion};
use daylily_core::{
    cancel::CancelToken,
    case::Case,
    expectation::{Profile, Standing},
    id::TaskId,
    procedure::Procedure,
    review::{Author, Change, Outcome},
    run::{Exchange, Failure, Observation},
    suspicion::{Caught, Suspicion},
    task::Trigger,
};
use daylily_executors::{
    Host,
    broker::Network,
    diagnosis::variety,
    repair::misreads,
    replay::Replay,
    run::{Job, Ran},
    staging::Cause,
};
use daylily_perception::profile::Profiler;
use daylily_signal_schema::Fingerprint;

use crate::{
    Error,
    engine::catalog::{History, StoredHistory, profile_of, redacted},
};

/// All that a worker needs for one run.
pub(super) struct Assignment {
    pub host: Host,
    pub procedure: Procedure,
    pub task: TaskId,
    pub trigger: Trigger,
    pub usual_answers: Vec<Exchange>,
    pub history: StoredHistory,
    /// It asks the engine for them, since few runs need them and they are large.
    pub good_cases: Box<dyn Fn() -> Option<Vec<Case>> + Send>,
    /// The user has had it run again, so its input is known to be no new one.
    pub is_repeat: bool,
    /// The inputs with which the user has let it start, although they were not as expected.
    pub approved_inputs: Option<Profile>,
}

/// What a worker brings back from a run.
#[derive(Default)]
pub(super) struct Finished {
    pub ran: Ran,
    pub case: Option<(Fingerprint, Case)>,
    pub profile: Option<Profile>,
    pub suspicion: Option<Suspicion>,
    /// The version on probation fails where the one before it succeeds.
    pub is_regression: bool,
}

impl Finished {
    /// The earlier runs are damaged in the store. Nothing has been sent, and nothing may land.
    fn unjudged(error: &Error) -> Self {
        Self {
            ran: Ran { observation: Observation::failed(Failure::Refused(error.to_string())), ..Ran::default() },
            ..Self::default()
        }
    }
}

impl Assignment {
    pub fn perform(&self, network: Network, cancel: &CancelToken) -> Finished {
        let (host, trigger) = (&self.host, self.trigger.clone());
        let job = Job { host, bundle: &self.procedure.live.bundle, trigger: &trigger, cancel };
        let history = LazyCell::new(|| self.history.parse().map(|history| Arc::new(history.without(self.task))));
        let before = match suspicion::can_act_at_once(self.procedure.manifest()).then(|| history.as_ref()) {
            Some(Ok(history)) => self.suspect_inputs(job, history),
            Some(Err(error)) => return Finished::unjudged(error),
            None => None,
        };
        if let Some(suspicion) = before.clone().filter(|it| !it.is_approved) {
            let observation = Observation::failed(Failure::Unexpected(suspicion.summary()));
            let ran = Ran { observation, ..Ran::default() };
            return Finished { ran, suspicion: Some(suspicion), ..Finished::default() };
        }
        let mut ran = run_on_current_files(job, &network);
        let history = match &*history {
            Ok(history) => history,
            Err(error) => return Finished::unjudged(error),
        };
        let search_path = std::mem::take(&mut ran.search_path);
        let is_case = failures::is_worth_a_case(self.procedure.manifest(), &ran.observation);
        let Some(snapshot) = ran.snapshot.take().filter(|_| is_case) else {
            return Finished { ran, ..Finished::default() };
        };
        let mut case = Case { task: self.task, trigger, snapshot, search_path, result: ran.observation.clone() };
        let variety = variety(host, &case);
        if !case.result.succeeded() {
            let is_regression = self.passes_earlier_version(&case, history, cancel);
            return Finished { ran, case: Some((variety, case)), is_regression, ..Finished::default() };
        }
        let mut profile = profile_of(host, &case);
        profile.is_by_hand |= self.is_repeat;
        let suspicion = before.or_else(|| self.suspect_result(&case, &profile, history, cancel));
        if let Some(suspicion) = suspicion.as_ref().filter(|it| !it.is_approved) {
            case.result.failure = Some(Failure::Unexpected(suspicion.summary()));
            if suspicion.caught == Caught::BeforeLanding {
                ran.observation.failure.clone_from(&case.result.failure);
            }
        }
        Finished { ran, case: Some((variety, case)), profile: Some(profile), suspicion, is_regression: false }
    }

    fn suspect_inputs(&self, job: Job<'_>, history: &History) -> Option<Suspicion> {
        let (host, trigger, manifest) = (&self.host, &self.trigger, self.procedure.manifest());
        if history.profiles.is_empty() || !suspicion::acts_at_once(manifest, &history.profiles) {
            return None;
        }
        // If it cannot start, the run itself says why.
        let (snapshot, adapted) = &job.preview()?;
        let mut inputs = Profiler { blobs: &*host.blobs, home: &host.home, trigger, snapshot, adapted }.inputs();
        inputs.is_by_hand |= self.is_repeat;
        let judgement = redacted(history.expectations().judge_inputs(&inputs));
        // A fraction may not come back from the store to its last digit, so values are compared as they are shown.
        let contents = |of: &Profile| Vec::from_iter(of.subjects().map(|(it, value)| (it.measure.show(value), it)));
        let is_approved = self.approved_inputs.as_ref().is_some_and(|it| contents(it) == contents(&inputs));
        (judgement.standing == Standing::Broken)
            .then(|| Suspicion { is_approved, ..Suspicion::new(Caught::BeforeStart, judgement, inputs) })
    }

    fn suspect_result(
        &self,
        case: &Case,
        profile: &Profile,
        history: &History,
        cancel: &CancelToken,
    ) -> Option<Suspicion> {
        let judgement = redacted(history.expectations().judge(profile));
        let cases = suspicion::may_be_misread(judgement.standing).then(&self.good_cases).flatten();
        let is_misread = cases.and_then(|cases| misreads(&self.host, &self.procedure, &cases, case, cancel));
        let can_hold = suspicion::can_hold_back(self.procedure.manifest(), &case.result);
        let caught = if can_hold { Caught::BeforeLanding } else { Caught::TooLate };
        suspicion::is_suspect(judgement.standing, is_misread).then(|| Suspicion {
            is_misread: is_misread == Some(true),
            ..Suspicion::new(caught, judgement, profile.clone())
        })
    }

    fn passes_earlier_version(&self, case: &Case, history: &Arc<History>, cancel: &CancelToken) -> bool {
        let earlier = failures::version_to_compare(&self.procedure);
        let Some(earlier) = earlier.filter(|_| !failures::involves_adapter(&case.result)) else { return false };
        let (bundle, live) = (earlier.bundle.clone(), Some(&self.procedure.live.bundle));
        let change = Change { bundle, author: Author::User, reasons: Vec::new(), moves: Vec::new() };
        // A version that crashed before it sent anything has left no answer for the earlier one's requests.
        let mut case = case.clone();
        case.result.exchanges.extend(self.usual_answers.clone());
        let host = &self.host.with_judge(history.clone());
        Replay { host, live, change: &change, cancel }.one(&case).outcome == Outcome::Fixed
    }
}

/// A copied grant does not show a file that comes just after the run began. A fresh copy does.
fn run_on_current_files(job: Job<'_>, network: &Network) -> Ran {
    let mut remarks = Vec::new();
    loop {
        let mut ran = job.run(network.clone());
        match ran.doubts.iter().find(|doubt| doubt.cause == Cause::CameUnseen) {
            Some(doubt) if holding::starts_over(job.bundle.manifest(), &ran.observation, remarks.len() + 1) => {
                remarks.push(format!("it started over, because {}", doubt.describe(job.host)))
            }
            _ => {
                ran.observation.remarks.extend(remarks);
                return ran;
            }
        }
    }
}
