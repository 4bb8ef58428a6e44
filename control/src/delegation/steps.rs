//! The arbiter's rules for the steps of a delegated task: what may start, what counts as stalled, and what follows a failure.

use std::{path::Path, time::Duration};

use daylily_core::{
    delegated::{ActState, DelegatedTask, Fallback, PlanStep, StepState},
    files::{Effect, UserPath},
    units::Period,
};
use daylily_signal_schema::Fingerprint;

use crate::models::MAX_WAITS;

const MAX_PARALLEL: usize = 3;
/// Counting starts after an interruption or an outage, and not those after an approval.
const MAX_ATTEMPTS: u8 = 12;
/// However quick a step usually is, it may be silent for this long.
const LEAST_SILENCE: Duration = Duration::from_secs(3);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the step is {0:?}, so it cannot become {1:?}")]
    Impossible(StepState, StepState),
    #[error("its input changed while it ran")]
    InputChanged,
}

#[derive(Debug, PartialEq)]
pub enum Move {
    Start(usize),
    /// Put the staged changes on the real disk.
    Land,
    /// For steps that are running.
    Wait,
    WaitForUser,
    Pause,
    Succeed,
    Fail,
}

/// What a delegated task does next.
pub fn next(delegated: &DelegatedTask, home: &Path) -> Move {
    let is_any = |state| delegated.steps.iter().any(|step| step.state == state);
    let running: Vec<_> = delegated.steps.iter().filter(|step| step.state == StepState::Running).collect();
    let is_ready = |step: &PlanStep| {
        step.state == StepState::Pending
            && step.declared.after.iter().all(|id| delegated.step(id).is_some_and(PlanStep::is_finished))
            && running.iter().all(|other| !collide(step, other, home))
    };
    let is_stopping = delegated.is_pausing || is_any(StepState::Failed);
    let ready = delegated.steps.iter().position(is_ready).filter(|_| !is_stopping && running.len() < MAX_PARALLEL);
    let has_staged = !delegated.staged().is_empty();
    match ready {
        // A procedure works on the real files, so what came before it must be there.
        Some(place) if delegated.steps[place].declared.run.is_some() && has_staged => Move::Land,
        Some(place) => Move::Start(place),
        None if !running.is_empty() => Move::Wait,
        None if is_any(StepState::Failed) => Move::Fail,
        None if delegated.is_pausing => Move::Pause,
        None if is_any(StepState::Waiting) => Move::WaitForUser,
        None if has_staged => Move::Land,
        // Where every step was skipped, nothing was done.
        None if is_any(StepState::Done) => Move::Succeed,
        None => Move::Fail,
    }
}

/// Whether one could change what the other uses.
fn collide(one: &PlanStep, other: &PlanStep, home: &Path) -> bool {
    let overlap = |a: &UserPath, b: &UserPath| {
        a.resolve(home).starts_with(b.resolve(home)) || b.resolve(home).starts_with(a.resolve(home))
    };
    let disturbs = |writer: &PlanStep, user: &PlanStep| {
        let (written, used) = (&writer.declared.grants.write, &user.declared.grants);
        writer.declared.run.is_some()
            || written.iter().any(|path| used.read.iter().chain(&used.write).any(|it| overlap(path, it)))
    };
    disturbs(one, other) || disturbs(other, one)
}

/// Nothing runs twice at once, and nothing that has finished starts again but by a rewind.
pub fn advance(step: &mut PlanStep, to: StepState) -> Result<(), Refusal> {
    use StepState::*;
    if !matches!(
        (step.state, to),
        (Pending, Running | Waiting | Skipped | Failed)
            | (Running, Pending | Waiting | Done | Skipped | Failed)
            | (Waiting, Pending | Failed)
    ) {
        return Err(Refusal::Impossible(step.state, to));
    }
    step.attempt = step.attempt.saturating_add((to == Running).into());
    step.state = to;
    Ok(())
}

/// All that a step works from: its contract, the reports of those before it, and the state of its files.
pub fn input_of(delegated: &DelegatedTask, step: &PlanStep, files: &[String]) -> Fingerprint {
    let reports = step.declared.after.iter().filter_map(|id| delegated.step(id)).map(|earlier| earlier.report.as_str());
    let contract = step.declared.to_string();
    Fingerprint::of(
        [contract.as_str(), step.instruction()].into_iter().chain(reports).chain(files.iter().map(String::as_str)),
    )
}

/// Takes a step's result, unless it rests on an input that is no longer so.
pub fn complete(
    delegated: &mut DelegatedTask,
    place: usize,
    inputs: [Fingerprint; 2],
    report: String,
    effects: Vec<Effect>,
) -> Result<(), Refusal> {
    if inputs[0] != inputs[1] {
        return Err(Refusal::InputChanged);
    }
    let finished_as = delegated.steps.iter().map(|step| step.finished_as).max().unwrap_or(0) + 1;
    let step = &mut delegated.steps[place];
    advance(step, StepState::Done)?;
    (step.report, step.effects, step.finished_as) = (report, effects, finished_as);
    Ok(())
}

/// The state that a failed step takes, by its fallback. What may have had an effect is never repeated unasked.
pub fn fall_back(step: &mut PlanStep) -> StepState {
    let is_in_doubt = step.run.is_some() || step.acts.iter().any(|act| act.state == ActState::Sent);
    match step.declared.fallback {
        Fallback::Skip => StepState::Skipped,
        Fallback::Retry | Fallback::Instead(_) if !step.has_fallen_back && !is_in_doubt => {
            step.has_fallen_back = true;
            StepState::Pending
        }
        _ => StepState::Failed,
    }
}

pub fn has_started_too_often(step: &PlanStep) -> bool {
    usize::from(step.attempt) > usize::from(MAX_ATTEMPTS) + step.acts.len()
}

/// Whether a step whose model was out of reach starts again later, instead of failing.
pub fn may_wait_for_model(step: &PlanStep) -> bool {
    usize::from(step.attempt) < usize::from(MAX_WAITS) + step.acts.len()
}

/// 1.8 times the median of the last ten runs, within the contract.
pub fn expected_time(latest: &[Duration], contract: Period) -> Duration {
    let mut latest = latest[latest.len().saturating_sub(10)..].to_vec();
    latest.sort();
    latest.get(latest.len() / 2).map_or(contract.0, |median| median.mul_f64(1.8).min(contract.0))
}

/// Slow is not stalled: it must also have shown no progress for as long as it was expected to take.
pub fn has_stalled(expected: Duration, silent_for: Duration) -> bool {
    silent_for > expected.max(LEAST_SILENCE)
}

/// The places of a step and of all that finished after it or is not done, which a rewind to before it takes back.
pub fn from(delegated: &DelegatedTask, id: Option<&str>) -> Option<Vec<usize>> {
    let Some(id) = id else { return Some(places_of(delegated, |_| true)) };
    // A skipped step has no place in the order of finishing, but those that waited for it have.
    let mut followers = vec![delegated.step(id)?];
    for step in &delegated.steps {
        if followers.iter().any(|earlier| step.declared.after.contains(&earlier.declared.id)) {
            followers.push(step);
        }
    }
    let first = followers.iter().map(|step| step.finished_as).filter(|order| *order > 0).min();
    Some(places_of(delegated, |step| {
        step.state != StepState::Done || first.is_some_and(|first| step.finished_as >= first)
    }))
}

/// The places of what a fork does anew: the steps that are not done, or all if nothing is left to do.
pub fn left_to_do(delegated: &DelegatedTask) -> Vec<usize> {
    let is_through = delegated.steps.iter().all(|step| step.state == StepState::Done || step.is_declined);
    places_of(delegated, |step| is_through || step.state != StepState::Done)
}

fn places_of(delegated: &DelegatedTask, is_wanted: impl Fn(&PlanStep) -> bool) -> Vec<usize> {
    (0..delegated.steps.len()).filter(|place| is_wanted(&delegated.steps[*place])).collect()
}

#[cfg(test)]
mod tests {
    use daylily_core::{
        config::TaskGrants,
        delegated::{Act, Check, Declaration, ExternalAction},
    };

    use super::*;

    /// Each step as its id, what it writes, and what it comes after.
    fn delegated(steps: &[(&str, &str, &[&str])]) -> DelegatedTask {
        let steps = steps.iter().map(|(id, written, after)| {
            PlanStep::new(Declaration {
                id: id.to_string(),
                specialist: "files".into(),
                instruction: String::new(),
                grants: TaskGrants { write: vec![written.parse().unwrap()], ..TaskGrants::default() },
                timeout: Period::seconds(30),
                after: after.iter().map(ToString::to_string).collect(),
                check: Check::Reported,
                fallback: Fallback::Retry,
                run: None,
            })
        });
        DelegatedTask { steps: steps.collect(), ..DelegatedTask::new(Fingerprint::of([])) }
    }

    #[test]
    fn independent_steps_run_together_and_others_wait() {
        let mut delegated =
            delegated(&[("a", "~/a", &[]), ("inside", "~/a/b", &[]), ("later", "~/c", &["a"]), ("apart", "~/d", &[])]);
        for place in [0, 3] {
            assert_eq!(next(&delegated, "/h".as_ref()), Move::Start(place));
            advance(&mut delegated.steps[place], StepState::Running).unwrap();
        }
        assert_eq!(next(&delegated, "/h".as_ref()), Move::Wait);
    }

    #[test]
    fn a_step_neither_runs_twice_nor_ends_on_another_input() {
        let mut delegated = delegated(&[("a", "~/a", &[])]);
        let [old, new] = ["old", "new"].map(|stamp| input_of(&delegated, &delegated.steps[0], &[stamp.into()]));
        assert!(complete(&mut delegated, 0, [old, old], String::new(), Vec::new()).is_err());
        advance(&mut delegated.steps[0], StepState::Running).unwrap();
        assert!(advance(&mut delegated.steps[0], StepState::Running).is_err());
        assert_eq!(complete(&mut delegated, 0, [old, new], String::new(), Vec::new()), Err(Refusal::InputChanged));
        assert_eq!(
            [fall_back(&mut delegated.steps[0]), fall_back(&mut delegated.steps[0])],
            [StepState::Pending, StepState::Failed]
        );
    }

    #[test]
    fn a_rewind_to_before_a_skipped_step_takes_back_what_followed_it_and_a_fork_does_not() {
        let mut delegated = delegated(&[
            ("first", "~/a", &[]),
            ("skipped", "~/b", &[]),
            ("next", "~/c", &["skipped"]),
            ("last", "~/d", &[]),
        ]);
        delegated.steps[1].state = StepState::Skipped;
        for place in [0, 2, 3] {
            delegated.steps[place].state = StepState::Running;
            complete(&mut delegated, place, [Fingerprint::of([]); 2], String::new(), Vec::new()).unwrap();
        }
        assert_eq!(from(&delegated, Some("skipped")).unwrap(), [1, 2, 3]);
        assert_eq!(from(&delegated, Some("last")).unwrap(), [1, 3]);
        assert_eq!(from(&delegated, None).unwrap(), [0, 1, 2, 3]);
        assert_eq!(left_to_do(&delegated), [1]);
    }

    #[test]
    fn the_expected_time_follows_the_last_ten_runs() {
        let expected = |seconds: &[u64]| {
            expected_time(&seconds.iter().copied().map(Duration::from_secs).collect::<Vec<_>>(), Period::seconds(30))
                .as_secs()
        };
        assert_eq!(
            [expected(&[]), expected(&[4, 5, 29]), expected(&[25]), expected(&[[29; 11], [5; 11]].concat())],
            [30, 9, 30, 9]
        );
    }

    #[test]
    fn a_start_after_an_approval_uses_up_no_attempt() {
        let mut step = delegated(&[("a", "~/a", &[])]).steps.remove(0);
        let approved = Act { action: ExternalAction::Run("tidy".parse().unwrap(), None), state: ActState::Approved };
        step.attempt = MAX_WAITS;
        assert!(!may_wait_for_model(&step));
        step.acts.push(approved.clone());
        assert!(may_wait_for_model(&step));
        step.attempt = MAX_ATTEMPTS + 2;
        assert!(has_started_too_often(&step));
        step.acts.push(approved);
        assert!(!has_started_too_often(&step));
    }
}
