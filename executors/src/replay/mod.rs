//! Replay: a change is judged by what it does with the input of past runs.
//!
//! The reference is the live version, run now on the same case, unless the proposal repeats its recording exactly. Both
//! get a clock that starts at the case's time. If the proposal's result differs, the live version is run again, and
//! only what varies among its own runs is masked. Each run's clock starts in the second in which the one before it
//! ended, so whatever the clock changed for the proposal has changed for the live version too.

#[doc(hidden)]
pub mod clock;
#[doc(hidden)]
pub mod compare;
mod judge;
#[doc(hidden)]
pub mod mask;
mod moves;

use std::{
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicIsize, AtomicUsize, Ordering},
    },
    time::Duration,
};

use daylily_core::{
    cancel::CancelToken,
    case::Case,
    files::{Capture, Effect, telling},
    id::TaskId,
    procedure::{Bundle, MANIFEST_FILE},
    review::{Author, CaseResult, Change, Outcome},
    run::{Answer, Exchange, Failure, Limit, Observation},
    words::{excerpt, list},
};
use daylily_signal_schema::{error_line, redact};

pub(crate) use self::compare::preview;
use self::compare::{Comparison, Facets};
pub use self::{judge::Judge, moves::moves_between};
use crate::{
    Host,
    broker::Network,
    run::{Job, Ran},
};

/// Two runs can agree by chance on something that varies, so a quick procedure gets up to this many.
const MAX_LIVE_RUNS: usize = 4;
const QUICK: Duration = Duration::from_secs(2);
const MAX_THREADS: usize = 4;

#[derive(Clone, Copy)]
pub struct Replay<'a> {
    pub host: &'a Host,
    /// `None` for a first version.
    pub live: Option<&'a Bundle>,
    pub change: &'a Change,
    pub cancel: &'a CancelToken,
}

impl Replay<'_> {
    pub fn all(self, cases: &[Case]) -> Vec<CaseResult> {
        self.all_counting(cases, &[], |_| ())
    }

    /// The recordings of the `current` cases are known to be what the live version gives. `count` is told how many
    /// cases are done, after each.
    pub fn all_counting(self, cases: &[Case], current: &[TaskId], count: impl Fn(usize) + Sync) -> Vec<CaseResult> {
        // Each miss wastes a run, and a script whose output varies by itself misses every time.
        let patience = AtomicIsize::new(2);
        let by_recording = |case: &Case| {
            let is_worth_trying = current.contains(&case.task) && patience.load(Ordering::Relaxed) > 0;
            let result = is_worth_trying.then(|| self.same_as_recorded(case))?;
            patience.fetch_add(if result.is_some() { 1 } else { -1 }, Ordering::Relaxed);
            result
        };
        let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(cases.len());
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| {
                    while let Some(case) =
                        cases.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !self.cancel.is_cancelled())
                    {
                        let result = by_recording(case).unwrap_or_else(|| self.one(case));
                        let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
                        results.push(result);
                        count(results.len());
                    }
                });
            }
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|result| result.task);
        results
    }

    pub fn one(self, case: &Case) -> CaseResult {
        self.one_in_full(case).0
    }

    /// With the proposal's run itself.
    pub fn one_in_full(self, case: &Case) -> (CaseResult, Ran) {
        if !self.withholds_secrets() {
            return self.compared(case);
        }
        // The live version does without them too, so that a case which needs them counts neither way.
        let (mut result, ran) = Replay { host: &self.host.without_secrets(), ..self }.compared(case);
        if !ran.observation.succeeded() {
            result.details.push("it ran with stand-ins for its secrets, which it gets once it is approved".to_owned());
        }
        (result, ran)
    }

    /// A proposal that repeats a good run exactly, with nothing to remark on, needs no run of the live version.
    fn same_as_recorded(self, case: &Case) -> Option<CaseResult> {
        let mut manifests = self.live.into_iter().chain([&self.change.bundle]).map(Bundle::manifest);
        let is_plain = manifests.all(|it| it.unreplayable().is_none() && !it.is_skill()) && !self.withholds_secrets();
        let is_whole = case.result.succeeded() && case.result.unreplayable().is_none() && !is_partial(case);
        let (ran, from_today) = (is_plain && is_whole).then(|| self.replay_proposal(case, None))?;
        let recorded = [Facets::of(self.host, &case.result, &self.change.moves)];
        let is_same = Facets::of(self.host, &ran.observation, &[]).compare(&recorded) == Comparison::Same;
        (is_same && ran.observation.succeeded() && from_today.is_empty() && clock::remark(&ran).is_none()).then(|| {
            CaseResult { outcome: Outcome::Same, ..CaseResult::new(case.task, case.trigger.describe(&self.host.home)) }
        })
    }

    /// Code that the user has neither written nor approved must not hold their secrets.
    fn withholds_secrets(self) -> bool {
        fn code(bundle: &Bundle) -> impl PartialEq {
            let (it, files) = (bundle.manifest(), bundle.files().iter());
            let files: Vec<_> = files.filter(|(name, _)| name.as_os_str() != MANIFEST_FILE).collect();
            (files, &it.run, &it.check, &it.env, &it.secrets, &it.grants.secret_files)
        }
        let manifest = self.change.bundle.manifest();
        let has_secrets = !manifest.secrets.is_empty() || !manifest.grants.secret_files.is_empty();
        has_secrets && self.change.author != Author::User && self.live.map(code) != Some(code(&self.change.bundle))
    }

    fn compared(self, case: &Case) -> (CaseResult, Ran) {
        let mut result = CaseResult::new(case.task, case.trigger.describe(&self.host.home));
        let manifest = self.change.bundle.manifest();
        let needs_approval = manifest.is_skill() && self.host.tool_proxy.is_none();
        let why = manifest
            .unreplayable()
            .or(needs_approval.then_some("its replay calls the model, and that has not been approved"));
        if let Some(why) = why.map(str::to_owned).or_else(|| case.result.unreplayable()) {
            result.details.push(why.clone());
            return (result, Ran { observation: Observation::failed(Failure::Refused(why)), ..Ran::default() });
        }
        // Waiting for the same timeout again would show nothing.
        let is_slow_failure = matches!(case.result.failure, Some(Failure::Limit(Limit::Time(_))));
        let involves_skill = manifest.is_skill() || self.live.is_some_and(|live| live.manifest().is_skill());
        let live = if is_slow_failure || involves_skill { None } else { self.run_live(case, None) };
        let (mut ran, from_today) = self.replay_proposal(case, live.as_ref());
        // The live version ends well on a held case, and still counts as failing it.
        let was_held = case.result.is_unexpected();
        let reference = live.as_ref().filter(|live| !was_held && live.succeeded() && self.is_faithful(live, case));
        let is_as_held = self.repeats_held_result(case, live.as_ref(), &ran.observation);
        let must_be_fixed = reference.is_none() && !case.result.succeeded();
        let findings = if must_be_fixed { self.fail_if_unexpected(case, &mut ran) } else { Vec::new() };
        if is_as_held {
            ran.observation.failure.clone_from(&case.result.failure);
        }
        let proposed = &ran.observation;

        match reference {
            Some(live) => self.against_live(case, live, proposed, &mut result),
            _ if case.result.succeeded() && involves_skill => self.by_effects(case, proposed, &mut result),
            _ if case.result.succeeded() => self.against_recording(case, proposed, &mut result),
            _ => against_failure(self.host, case, proposed, &mut result),
        }
        if matches!(result.outcome, Outcome::Changed | Outcome::Broken) {
            result.needs_service = reference.is_some_and(|live| asks_otherwise(proposed, live));
        }
        result.details.extend(unrecorded(proposed).filter(|_| result.outcome == Outcome::Broken));
        result.details.extend(findings);
        if was_held {
            result.fails_as_before &= is_as_held;
            result.fails_differently = result.outcome == Outcome::StillFailing && !is_as_held;
        } else if let Some(live) = live.as_ref().filter(|_| result.outcome == Outcome::StillFailing) {
            self.compare_failures(case, live, proposed, &mut result);
        }
        if !proposed.succeeded() {
            result.details.extend(ran.obstacles.iter().map(|obstacle| obstacle.describe(&self.host.home)));
        }
        if !from_today.is_empty() {
            let paths = list(from_today.iter().map(|path| self.host.short(path)));
            result.details.push(format!("the case lacks {paths}, so today's was used"));
        }
        if is_partial(case) {
            result.details.push("a partial case: of its large grants it holds only what the run changed".to_owned());
        }
        result.details.extend(clock::remark(&ran).filter(|_| !involves_skill));
        let sets_expectation = matches!(result.outcome, Outcome::Changed | Outcome::Broken | Outcome::Fixed);
        result.observation = sets_expectation.then(|| proposed.clone());
        (result, ran)
    }

    /// Runs the proposal once on a case's files. With a live network, this is the test that the user approves.
    pub fn run_proposal(self, case: &Case, network: Network) -> (Ran, Vec<std::path::PathBuf>) {
        let case = case.clone().moved(&self.change.moves);
        Job { host: self.host, bundle: &self.change.bundle, trigger: &case.trigger, cancel: self.cancel }
            .rerun(&case.snapshot, network)
    }

    fn replay_proposal(self, case: &Case, earlier: Option<&Observation>) -> (Ran, Vec<std::path::PathBuf>) {
        let host = clock::following(self.host, case, earlier);
        Replay { host: &host, ..self }.run_proposal(case, Network::Recorded(case.result.exchanges.clone()))
    }

    fn run_live(self, case: &Case, earlier: Option<&Observation>) -> Option<Observation> {
        let job = Job {
            host: &clock::following(self.host, case, earlier),
            bundle: self.live?,
            trigger: &case.trigger,
            cancel: self.cancel,
        };
        Some(job.rerun(&case.snapshot, Network::Recorded(case.result.exchanges.clone())).0.observation)
    }

    /// A partial case may lack a file that the run read. If the live version then does other things, it proves nothing.
    fn is_faithful(self, live: &Observation, case: &Case) -> bool {
        let operations = |seen: &Observation| telling(&seen.effects).map(Effect::op).collect::<Vec<_>>();
        !is_partial(case) || !case.result.succeeded() || operations(live) == operations(&case.result)
    }

    fn against_live(self, case: &Case, live: &Observation, proposed: &Observation, result: &mut CaseResult) {
        if let Some(failure) = &proposed.failure {
            (result.outcome, result.details) = (Outcome::Broken, failure_details(failure, proposed));
            return;
        }
        match self.compare_with_live(case, live, proposed) {
            Some(comparison) => comparison.record_in(result),
            None => result.details.push("the live version does not pass this case every time".to_owned()),
        }
    }

    /// A clear refusal that has become a crash is no regression, but the user should see it.
    fn compare_failures(self, case: &Case, live: &Observation, proposed: &Observation, result: &mut CaseResult) {
        let differences = match &live.failure {
            Some(failure) if live.failure != proposed.failure => vec![format!("the live version {failure}")],
            // What a run that was cut off had got to is chance.
            Some(Failure::Limit(_)) => return,
            _ => match self.compare_with_live(case, live, proposed) {
                Some(Comparison::Different(differences)) => differences,
                _ => return,
            },
        };
        result.fails_differently = true;
        result
            .details
            .extend(["it fails differently from the live version:".to_owned()].into_iter().chain(differences));
    }

    /// `None` if the live version does not always end as it did at first.
    fn compare_with_live(self, case: &Case, first: &Observation, proposed: &Observation) -> Option<Comparison> {
        let (earlier, proposed) = (proposed, Facets::of(self.host, proposed, &[]));
        let mut references = vec![Facets::of(self.host, first, &self.change.moves)];
        let most = if first.took < QUICK { MAX_LIVE_RUNS } else { 2 };
        let mut comparison = proposed.compare(&references);
        while comparison != Comparison::Same && references.len() < most {
            let again = self.run_live(case, Some(earlier)).filter(|again| again.failure == first.failure)?;
            references.push(Facets::of(self.host, &again, &self.change.moves));
            comparison = proposed.compare(&references);
        }
        Some(comparison)
    }

    /// A model never says the same twice, so only what it does counts.
    fn by_effects(self, case: &Case, proposed: &Observation, result: &mut CaseResult) {
        if let Some(failure) = &proposed.failure {
            (result.outcome, result.details) = (Outcome::Broken, failure_details(failure, proposed));
            return;
        }
        let deeds = |seen: &Observation, moves| {
            Facets::of(
                self.host,
                &Observation {
                    effects: seen.effects.clone(),
                    exchanges: seen.exchanges.clone(),
                    ..Observation::default()
                },
                moves,
            )
        };
        let recorded = deeds(&case.result, &self.change.moves);
        let at_another_time = recorded.map_text(clock::time_scrambler(self.host, &case.result, proposed));
        deeds(proposed, &[]).compare(&[recorded, at_another_time]).record_in(result);
    }

    fn against_recording(self, case: &Case, proposed: &Observation, result: &mut CaseResult) {
        if let Some(failure) = &proposed.failure {
            result.details.push("neither the live version nor this one reproduces the recorded success".to_owned());
            result.details.extend(failure_details(failure, proposed));
            return;
        }
        let recorded = Facets::of(self.host, &case.result, &self.change.moves);
        let at_another_time = recorded.map_text(clock::time_scrambler(self.host, &case.result, proposed));
        let comparison = Facets::of(self.host, proposed, &[]).compare(&[recorded, at_another_time]);
        match comparison {
            Comparison::Different(_) if self.differs_only_as_it_varies(case, proposed) => {
                Comparison::Same.record_in(result)
            }
            Comparison::Different(_) if is_partial(case) => {}
            comparison => comparison.record_in(result),
        }
        result
            .details
            .push("the live version no longer reproduces this case, so the recording is the reference".to_owned());
    }

    /// With no live version to show what varies by itself, such as a duration, the proposal's own runs must show it.
    fn differs_only_as_it_varies(self, case: &Case, proposed: &Observation) -> bool {
        let first = Facets::of(self.host, proposed, &[]);
        let mut samples = vec![first.map_text(clock::time_scrambler(self.host, proposed, &case.result)), first];
        let again = || self.replay_proposal(case, Some(proposed)).0.observation;
        let runs = std::iter::repeat_with(again).take(if proposed.took < QUICK { MAX_LIVE_RUNS - 1 } else { 1 });
        samples.extend(runs.filter(Observation::succeeded).map(|seen| Facets::of(self.host, &seen, &[])));
        Facets::of(self.host, &case.result, &self.change.moves).compare(&samples) == Comparison::Same
    }
}

fn against_failure(host: &Host, case: &Case, proposed: &Observation, result: &mut CaseResult) {
    if proposed.succeeded() && unrecorded(proposed).next().is_none() {
        // Ending well is not the same as being right, so the user is shown what it now does.
        (result.outcome, result.details) = (Outcome::Fixed, compare::preview(host, proposed));
        return;
    }
    result.outcome = Outcome::StillFailing;
    result.details = proposed.failure.as_ref().map(|failure| failure_details(failure, proposed)).unwrap_or_default();
    result.details.extend(unrecorded(proposed));
    let cause =
        |seen: &Observation| (seen.failure.clone(), error_line(&seen.stderr).replace(|c: char| c.is_ascii_digit(), ""));
    result.fails_as_before = cause(proposed) == cause(&case.result);
    result.needs_service = asks_otherwise(proposed, &case.result);
}

fn unrecorded(seen: &Observation) -> impl Iterator<Item = String> {
    let unrecorded = seen.exchanges.iter().filter(|exchange| exchange.answer == Answer::Unrecorded);
    unrecorded.map(|exchange| format!("{} has no recording, and was not sent", exchange.request_line()))
}

/// Whether it makes a request that the `earlier` run did not, so that the recorded answers may not hold.
fn asks_otherwise(proposed: &Observation, earlier: &Observation) -> bool {
    let was_asked = |request: &Exchange| {
        earlier.exchanges.iter().any(|old| {
            (&old.address, &old.target, &old.headers, old.body)
                == (&request.address, &request.target, &request.headers, request.body)
        })
    };
    unrecorded(proposed).next().is_some() || !proposed.exchanges.iter().all(was_asked)
}

fn is_partial(case: &Case) -> bool {
    case.snapshot.roots.iter().any(|root| root.writable && root.capture == Capture::TooLarge)
}

fn failure_details(failure: &Failure, seen: &Observation) -> Vec<String> {
    let said = Some(excerpt(error_line(&redact(&seen.stderr)), 200)).filter(|line| !line.is_empty());
    [format!("it {failure}")].into_iter().chain(said).collect()
}
