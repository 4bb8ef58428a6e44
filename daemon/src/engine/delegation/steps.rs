//! One step of a delegated task, from its start to its end, under the arbiter's eye.

use std::time::{Duration, Instant};

use daylily_control::delegation::{grants::reaches_outside, plan::tool_sets, steps as rules};
use daylily_core::{
    cancel::CancelToken,
    delegated::{ActState, DelegatedTask, ExternalAction, PlanStep, StepState},
    files::{Stamp, UserPath},
    id::TaskId,
    procedure::ProcedureName,
    run::{Failure, Observation},
    snapshot::{ErrorCode, NetworkUse},
    task::{Run, Task, TaskState, Trigger},
    words::{count, excerpt, shorten},
};
use daylily_executors::specialist::FAILURE_MARK;
use daylily_signal_schema::Fingerprint;

use super::{Delegation, worker::perform};
use crate::{
    Result,
    engine::{
        models::{SharedActivity, Stop},
        shared::Worker,
        tasks::{Change, delegated_of},
    },
};

/// Running steps are looked at this often.
const STEP_POLL: Duration = Duration::from_millis(250);
const PROGRESS_PACE: Duration = Duration::from_millis(500);
const MAX_REPORT_CHARACTERS: usize = 6_000;

pub(super) struct Running {
    cancel: CancelToken,
    activity: SharedActivity,
    input: Fingerprint,
    started: Instant,
    expected: Duration,
    /// This is when progress was last put in the journal, and how many calls there had been.
    recorded: (Instant, usize),
}

enum StepUpdate {
    Stalled(Change),
    Progress(Change),
}

impl Running {
    /// It cancels the specialist if that has stalled.
    fn poll(&mut self) -> Option<StepUpdate> {
        let seen = self.activity.seen().clone();
        if rules::has_stalled(self.expected, seen.silent_for()) {
            self.cancel.cancel();
            let why = format!(
                "it made no progress for {:.0?}, and was expected to take {:.0?}",
                seen.silent_for(),
                self.expected
            );
            return Some(StepUpdate::Stalled(Change::failure(ErrorCode::Stalled, why)));
        }
        if seen.calls <= self.recorded.1 || self.recorded.0.elapsed() < PROGRESS_PACE {
            return None;
        }
        self.recorded = (Instant::now(), seen.calls);
        let text = format!("{} so far", count(seen.calls, "tool call"));
        Some(StepUpdate::Progress(Change { input: self.input, network: NetworkUse::Model, ..Change::new(text) }))
    }
}

impl Delegation {
    pub(super) fn expected_time(&self, step: &PlanStep) -> Result<Duration> {
        // Only successes are counted, so a step that was wrongly ended as stalled must get the chance to be one.
        let past =
            self.cx.store.step_successes(&step.declared.specialist, if step.has_fallen_back { 0 } else { 10 })?;
        Ok(rules::expected_time(
            &past.iter().map(|end| Duration::from_millis(end.took_ms)).collect::<Vec<_>>(),
            step.declared.timeout,
        ))
    }

    /// The files that it is given by name count only if it writes, since a log that is only read may well grow.
    fn input_of(&self, delegated: &DelegatedTask, step: &PlanStep) -> Fingerprint {
        let read = step.declared.grants.read.iter().filter(|_| !step.declared.grants.write.is_empty());
        let files =
            read.filter_map(|path| path.resolve(&self.cx.home.user).metadata().ok()).filter(|found| found.is_file());
        rules::input_of(delegated, step, &files.map(|found| format!("{:?}", Stamp::from(&found))).collect::<Vec<_>>())
    }

    pub(super) fn start_step(&self, task: &mut Task, place: usize) -> Result<()> {
        let (id, delegated) = (task.id, delegated_of(task)?);
        let step = &mut delegated.steps[place];
        if let Some((name, file)) = step.declared.run.clone() {
            return self.cx.atomically(|| self.start_procedure_step(task, place, name, file));
        }
        rules::advance(step, StepState::Running)?;
        let (delegated, config) = (delegated.clone(), &self.cx.host().config);
        let (step, input) = (&delegated.steps[place], self.input_of(&delegated, &delegated.steps[place]));
        let Some(sets) = tool_sets(&step.declared.specialist, config).filter(|_| !rules::has_started_too_often(step))
        else {
            let why = "its specialist is no longer configured, or it has started too often".to_owned();
            return self.cx.atomically(|| {
                self.fail_step(task, place, Change { input, ..Change::failure(ErrorCode::Refused, why) })
            });
        };
        let own = config.specialists.get(&step.declared.specialist).map_or("", |own| &own.instructions);
        let proxy = self.models.proxy(id, own, &sets);
        let (activity, expected, mailbox) = (proxy.activity.clone(), self.expected_time(step)?, self.workers.mailbox());
        self.tasks.record_step(task, place, Change { input, ..Change::new("a fresh sandboxed specialist has it") })?;
        let host = self.policy.host_of(task).beside(self.catalog.grants_besides(None));
        let Worker { cancel, .. } = self.workers.spawn(
            move |_, cancel| perform(&host, proxy, (id, delegated, place), mailbox, cancel),
            move |this, seen| this.step_ended(id, place, seen, None),
        );
        let started = Instant::now();
        self.steps
            .borrow_mut()
            .insert((id, place), Running { cancel, activity, input, started, expected, recorded: (started, 0) });
        Ok(())
    }

    fn start_procedure_step(
        &self,
        task: &mut Task,
        place: usize,
        name: ProcedureName,
        file: Option<UserPath>,
    ) -> Result<()> {
        let conditions = delegated_of(task)?.terms.conditions.clone();
        let (action, step) = (ExternalAction::Run(name.clone(), file.clone()), &mut delegated_of(task)?.steps[place]);
        let Some(procedure) = self.catalog.get(&name) else {
            return self.fail_step(task, place, Change::failure(ErrorCode::Refused, format!("{name} was removed")));
        };
        let approved = step.acts.iter_mut().find(|act| act.action == action && act.state == ActState::Approved);
        if approved.map(|act| act.state = ActState::Sent).is_none() && reaches_outside(procedure.manifest()) {
            self.ask_to_act(task, place, action, "It can send or write where undo does not reach.".to_owned())?;
            return self.tasks.record_step(task, place, Change::new("it waits for your approval"));
        }
        rules::advance(step, StepState::Running)?;
        let file = file.map(|file| file.resolve(&self.cx.home.user).into());
        let mut run = Run::new(name, Trigger::Manual { file }, Vec::new());
        run.terms.conditions = conditions;
        let run = self.tasks.queue_run(run)?;
        step.run = Some(run);
        self.tasks.add_child(run, task.id, place);
        self.tasks.record_step(task, place, Change::new(format!("it runs as {run}")))
    }

    /// Ends the steps that have stalled or whose procedure's run is over, and notes the progress of the others.
    pub fn watch_steps(&self) -> Result<()> {
        for (run, (id, place)) in self.tasks.take_ended_children() {
            self.procedure_step_ended(self.cx.find(id)?, place, &self.cx.find(run)?)?;
        }
        let running: Vec<_> = self.steps.borrow().keys().copied().collect();
        for (id, place) in running {
            let news = self.steps.borrow_mut().get_mut(&(id, place)).and_then(Running::poll);
            match news {
                Some(StepUpdate::Stalled(verdict)) => {
                    self.step_ended(id, place, Observation::default(), Some(verdict))?
                }
                Some(StepUpdate::Progress(change)) => self.tasks.record_progress(&self.cx.find(id)?, place, change)?,
                None => {}
            }
        }
        Ok(())
    }

    pub fn next_poll(&self) -> Option<Instant> {
        (!self.steps.borrow().is_empty()).then(|| Instant::now() + STEP_POLL)
    }

    pub fn has_running_step(&self, id: TaskId) -> bool {
        self.steps.borrow().keys().any(|(task, _)| *task == id)
    }

    pub fn stop_steps(&self, id: TaskId) {
        self.steps
            .borrow_mut()
            .extract_if(.., |(task, _), _| *task == id)
            .for_each(|(_, running)| running.cancel.cancel());
    }

    /// No worker is running, so no step is.
    pub fn drop_steps(&self) {
        self.steps.take();
    }

    fn procedure_step_ended(&self, mut task: Task, place: usize, run: &Task) -> Result<()> {
        let Ok(delegated) = delegated_of(&mut task).map(|delegated| delegated.clone()) else { return Ok(()) };
        if task.state.is_over()
            || delegated.steps[place].run != Some(run.id)
            || delegated.steps[place].state != StepState::Running
        {
            return Ok(());
        }
        self.tasks.adopt(task.id);
        let (report, input) = (self.runs.report_to_caller(run)?, self.input_of(&delegated, &delegated.steps[place]));
        self.cx.atomically(|| match report.is_done() {
            true => {
                let said = shorten(&format!("{} is done. {}", run.id, report.stdout), MAX_REPORT_CHARACTERS);
                rules::complete(delegated_of(&mut task)?, place, [input; 2], said, Vec::new())?;
                self.tasks.record_step(&mut task, place, Change { input, ..Change::new(format!("{} is done", run.id)) })
            }
            false => {
                let why = format!(
                    "{} {}: {} {}",
                    run.id,
                    report.state,
                    report.reasons.join("; "),
                    excerpt(&report.stderr, 300)
                );
                self.fail_step(
                    &mut task,
                    place,
                    Change { input, ..Change::failure(ErrorCode::Exit, why.trim_end().to_owned()) },
                )
            }
        })?;
        self.drive_if_running(task)
    }

    /// `verdict` is the arbiter's, if it ended the step itself.
    fn step_ended(&self, id: TaskId, place: usize, seen: Observation, verdict: Option<Change>) -> Result<()> {
        let Some(running) = self.steps.borrow_mut().remove(&(id, place)) else { return Ok(()) };
        let (mut task, activity) = (self.cx.find::<Task>(id)?, running.activity.seen().clone());
        let delegated = delegated_of(&mut task)?;
        let input_now = self.input_of(delegated, &delegated.steps[place]);
        delegated.sources.insert(delegated.steps[place].declared.specialist.clone());
        let step = &mut delegated.steps[place];
        let has_sent = !step.requests.is_empty() || !step.acts.is_empty();
        step.faults.extend(
            seen.stderr
                .lines()
                .filter(|line| !line.starts_with(FAILURE_MARK))
                .take(10)
                .map(str::to_owned)
                .chain(activity.warnings),
        );
        let in_doubt = step.acts.iter().find(|act| act.state == ActState::Sent).map(|act| act.action.to_string());
        let may_wait = rules::may_wait_for_model(step);
        let measured = |change: Change| Change {
            input: running.input,
            network: if has_sent { NetworkUse::Sent } else { NetworkUse::Model },
            measures: Some((running.started.elapsed(), seen.peak_memory, activity.tokens)),
            ..change
        };
        self.cx.atomically(|| {
            let failure = match (in_doubt, verdict, activity.stop, &seen.failure) {
                (Some(action), ..) => Change::failure(
                    ErrorCode::OutcomeUnknown,
                    format!("it is not known what came of its attempt to {action}"),
                ),
                (_, Some(verdict), ..) => verdict,
                (_, _, Some(Stop::Held(action, why)), _) => {
                    self.ask_to_act(&mut task, place, action, why)?;
                    return self.tasks.record_step(
                        &mut task,
                        place,
                        Change { measures: None, ..measured(Change::new("it waits for your approval")) },
                    );
                }
                (_, _, Some(Stop::ModelAway(time, why)), _) if may_wait => {
                    let delegated = delegated_of(&mut task)?;
                    delegated.rests_until = Some(time);
                    rules::advance(&mut delegated.steps[place], StepState::Pending)?;
                    return self.tasks.record_step(
                        &mut task,
                        place,
                        Change { input: running.input, network: NetworkUse::ModelUnreachable, ..Change::new(why) },
                    );
                }
                (_, _, Some(stop), _) => Change::failure(ErrorCode::Model, stop.why()),
                (.., Some(failure)) => Change::failure(failure.into(), cause_of(failure, &seen)),
                (.., None) => {
                    let report = shorten(seen.stdout.trim(), MAX_REPORT_CHARACTERS);
                    match rules::complete(
                        delegated_of(&mut task)?,
                        place,
                        [running.input, input_now],
                        report,
                        seen.effects.clone(),
                    ) {
                        Ok(()) => {
                            return self.tasks.record_step(
                                &mut task,
                                place,
                                measured(Change::new("it passed its check")),
                            );
                        }
                        Err(refusal) => Change::failure(ErrorCode::InputChanged, refusal.to_string()),
                    }
                }
            };
            self.fail_step(&mut task, place, measured(failure))
        })?;
        self.drive_if_running(task)
    }

    fn drive_if_running(&self, task: Task) -> Result<()> {
        if task.state == TaskState::Running && !self.cx.is_halted() { self.drive(task) } else { Ok(()) }
    }

    fn fail_step(&self, task: &mut Task, place: usize, failure: Change) -> Result<()> {
        let step = &mut delegated_of(task)?.steps[place];
        step.faults.push(failure.text.clone());
        let next = rules::fall_back(step);
        rules::advance(step, if step.state == StepState::Pending { StepState::Failed } else { next })?;
        self.tasks.record_step(task, place, failure)
    }

    /// No specialist is left. A step that was running starts again, unless it may have had an effect.
    pub fn recover_task(&self, task: &mut Task) -> Result<()> {
        for place in 0..delegated_of(task)?.steps.len() {
            let (id, step) = (task.id, &mut delegated_of(task)?.steps[place]);
            match (step.state, step.run, step.acts.iter().find(|act| act.state == ActState::Sent)) {
                (StepState::Running, None, Some(act)) => {
                    let why = format!("it was interrupted while it tried to {}, so the outcome is unknown", act.action);
                    self.notices.notify_of(&[id], &id.to_string(), why.clone())?;
                    self.fail_step(task, place, Change::failure(ErrorCode::OutcomeUnknown, why))?;
                }
                (StepState::Running, None, None) => {
                    rules::advance(step, StepState::Pending)?;
                    self.tasks.record_step(
                        task,
                        place,
                        Change::new("it was interrupted, and starts again with its staging discarded"),
                    )?;
                }
                _ => {}
            }
        }
        self.tasks.advance(task, TaskState::Queued, "it was interrupted, and goes on from its last finished step")
    }
}

fn cause_of(failure: &Failure, seen: &Observation) -> String {
    match (failure, seen.stderr.lines().filter_map(|line| line.strip_prefix(FAILURE_MARK)).next_back()) {
        (Failure::Exit(_), Some(said)) => said.to_owned(),
        _ => format!("it {failure}"),
    }
}
