//! One step of an errand, from its start to its end, under the arbiter's eye.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use daylily_connectors::mcp::Connection;
use daylily_control::{
    briefing,
    errands::{plan::tool_sets, reach::reaches_outside, steps as rules, steps::MAX_ATTEMPTS},
};
use daylily_core::{
    cancel::CancelToken,
    errand::{ActState, Errand, Outward, PlanStep, StepState},
    files::{Stamp, UserPath},
    id::TaskId,
    procedure::ProcedureName,
    run::{Failure, Observation},
    snapshot::{ErrorCode, NetworkUse},
    task::{Run, Task, TaskState, Trigger},
    words::{excerpt, shorten},
};
use daylily_executors::{Host, specialist::StepJob};
use daylily_signal_schema::Fingerprint;

use super::{
    errand_of,
    escort::{Escort, Outside, Stop, Witness},
};
use crate::{
    Result,
    engine::{Engine, snapshots::Change},
};

const PROGRESS_PACE: Duration = Duration::from_millis(500);
const MAX_REPORT_CHARACTERS: usize = 6_000;
/// How often a step starts again because the model was out of reach.
const MAX_WAITS: u8 = 3;

/// By task, and place in its plan.
pub type RunningSteps = BTreeMap<(TaskId, usize), Running>;

pub struct Running {
    pub cancel: CancelToken,
    witness: Witness,
    input: Fingerprint,
    started: Instant,
    expected: Duration,
    /// When progress was last put in the journal, and how many calls there had been.
    recorded: (Instant, usize),
}

impl Engine {
    pub(super) fn expected_time(&self, step: &PlanStep) -> Result<Duration> {
        // Only successes are counted, so a step that was wrongly ended as stalled must get the chance to be one.
        let past = self.store.step_successes(&step.declared.specialist, if step.has_fallen_back { 0 } else { 10 })?;
        Ok(rules::expected_time(
            &past.iter().map(|end| Duration::from_millis(end.took_ms)).collect::<Vec<_>>(),
            step.declared.timeout,
        ))
    }

    /// The files that it is given by name count only if it writes, since a log that is only read may well grow.
    fn input_of(&self, errand: &Errand, step: &PlanStep) -> Fingerprint {
        let read = step.declared.grants.read.iter().filter(|_| !step.declared.grants.write.is_empty());
        let files =
            read.filter_map(|path| path.resolve(&self.home.user).metadata().ok()).filter(|found| found.is_file());
        rules::input_of(errand, step, &files.map(|found| format!("{:?}", Stamp::from(&found))).collect::<Vec<_>>())
    }

    pub(super) fn start_step(&mut self, task: &mut Task, place: usize) -> Result<()> {
        let (id, errand) = (task.id, errand_of(task)?);
        let step = &mut errand.steps[place];
        if let Some((name, file)) = step.declared.run.clone() {
            return self.atomically(|engine| engine.start_procedure_step(task, place, name, file));
        }
        rules::advance(step, StepState::Running)?;
        let (errand, config) = (errand.clone(), &self.host.config);
        let (step, input) = (&errand.steps[place], self.input_of(&errand, &errand.steps[place]));
        let Some(sets) = tool_sets(&step.declared.specialist, config)
            .filter(|_| usize::from(step.attempt) <= usize::from(MAX_ATTEMPTS) + step.acts.len())
        else {
            let why = "its specialist is no longer configured, or it has started too often".to_owned();
            return self.atomically(|engine| {
                engine.fail_step(task, place, Change { input, ..Change::failure(ErrorCode::Refused, why) })
            });
        };
        let own = config.specialists.get(&step.declared.specialist).map_or("", |own| &own.instructions);
        let escort = self.escort(id, own, &sets);
        let (witness, expected, events) = (escort.witness.clone(), self.expected_time(step)?, self.events.clone());
        self.record_step(task, place, Change { input, ..Change::new("a fresh sandboxed specialist has it") })?;
        let host = self.host_of(task).beside(self.grants_besides(None));
        let cancel = self.spawn(
            move |_, cancel| perform(&host, escort, Outside { task: id, errand, place, server: None, events }, cancel),
            move |engine, seen| engine.step_ended(id, place, seen, None),
        );
        let started = Instant::now();
        self.steps.insert((id, place), Running { cancel, witness, input, started, expected, recorded: (started, 0) });
        Ok(())
    }

    fn start_procedure_step(
        &mut self,
        task: &mut Task,
        place: usize,
        name: ProcedureName,
        file: Option<UserPath>,
    ) -> Result<()> {
        let conditions = errand_of(task)?.terms.conditions.clone();
        let (action, step) = (Outward::Run(name.clone(), file.clone()), &mut errand_of(task)?.steps[place]);
        let Some(procedure) = self.procedures.get(&name) else {
            return self.fail_step(task, place, Change::failure(ErrorCode::Refused, format!("{name} was removed")));
        };
        let approved = step.acts.iter_mut().find(|act| act.action == action && act.state == ActState::Approved);
        if approved.map(|act| act.state = ActState::Sent).is_none() && reaches_outside(procedure.manifest()) {
            self.ask_to_act(task, place, action, "It can send or write where undo does not reach.".to_owned())?;
            return self.record_step(task, place, Change::new("it waits for your approval"));
        }
        rules::advance(step, StepState::Running)?;
        let file = file.map(|file| file.resolve(&self.home.user).into());
        let mut run = Run::new(name, Trigger::Manual { file }, Vec::new());
        run.terms.conditions = conditions;
        let run = self.queue_run(run)?;
        step.run = Some(run);
        self.parents.insert(run, (task.id, place));
        self.record_step(task, place, Change::new(format!("it runs as {run}")))
    }

    /// Ends the steps that have stalled or whose procedure's run is over, and notes the progress of the others.
    pub(in crate::engine) fn watch_steps(&mut self) -> Result<()> {
        let ended: Vec<_> = self.parents.extract_if(|run, _| !self.tickets.contains_key(run)).collect();
        for (run, (id, place)) in ended {
            self.procedure_step_ended(self.find(id)?, place, &self.find(run)?)?;
        }
        for (id, place) in self.steps.keys().copied().collect::<Vec<_>>() {
            let Some(running) = self.steps.get_mut(&(id, place)) else { continue };
            let seen = running.witness.seen().clone();
            if rules::has_stalled(running.expected, seen.progress_at.elapsed()) {
                running.cancel.cancel();
                let why = format!(
                    "it made no progress for {:.0?}, and was expected to take {:.0?}",
                    seen.progress_at.elapsed(),
                    running.expected
                );
                self.step_ended(id, place, Observation::default(), Some(Change::failure(ErrorCode::Stalled, why)))?;
            } else if seen.calls > running.recorded.1 && running.recorded.0.elapsed() >= PROGRESS_PACE {
                running.recorded = (Instant::now(), seen.calls);
                let (text, input) =
                    (format!("{} so far", daylily_core::words::count(seen.calls, "tool call")), running.input);
                self.record_progress(
                    &self.find(id)?,
                    place,
                    Change { input, network: NetworkUse::Model, ..Change::new(text) },
                )?;
            }
        }
        Ok(())
    }

    fn procedure_step_ended(&mut self, mut task: Task, place: usize, run: &Task) -> Result<()> {
        let Ok(errand) = errand_of(&mut task).map(|errand| errand.clone()) else { return Ok(()) };
        if task.state.is_over()
            || errand.steps[place].run != Some(run.id)
            || errand.steps[place].state != StepState::Running
        {
            return Ok(());
        }
        self.adopt(task.id);
        let (report, input) = (self.report_to_caller(run)?, self.input_of(&errand, &errand.steps[place]));
        self.atomically(|engine| match report.is_done() {
            true => {
                let said = shorten(&format!("{} is done. {}", run.id, report.stdout), MAX_REPORT_CHARACTERS);
                rules::complete(errand_of(&mut task)?, place, [input; 2], said, Vec::new())?;
                engine.record_step(&mut task, place, Change { input, ..Change::new(format!("{} is done", run.id)) })
            }
            false => {
                let why = format!(
                    "{} {}: {} {}",
                    run.id,
                    report.state,
                    report.reasons.join("; "),
                    excerpt(&report.stderr, 300)
                );
                engine.fail_step(
                    &mut task,
                    place,
                    Change { input, ..Change::failure(ErrorCode::Exit, why.trim_end().to_owned()) },
                )
            }
        })?;
        self.drive_if_running(task)
    }

    /// `verdict` is the arbiter's, if it ended the step itself.
    fn step_ended(&mut self, id: TaskId, place: usize, seen: Observation, verdict: Option<Change>) -> Result<()> {
        let Some(running) = self.steps.remove(&(id, place)) else { return Ok(()) };
        let (mut task, witnessed) = (self.find::<Task>(id)?, running.witness.seen().clone());
        let errand = errand_of(&mut task)?;
        let input_now = self.input_of(errand, &errand.steps[place]);
        errand.sources.insert(errand.steps[place].declared.specialist.clone());
        let step = &mut errand.steps[place];
        let has_sent = !step.requests.is_empty() || !step.acts.is_empty();
        step.faults.extend(
            seen.stderr
                .lines()
                .filter(|line| !line.starts_with("error: "))
                .take(10)
                .map(str::to_owned)
                .chain(witnessed.warnings),
        );
        let in_doubt = step.acts.iter().find(|act| act.state == ActState::Sent).map(|act| act.action.to_string());
        let may_wait = step.attempt < MAX_WAITS + step.acts.len() as u8;
        let measured = |change: Change| Change {
            input: running.input,
            network: if has_sent { NetworkUse::Sent } else { NetworkUse::Model },
            measures: Some((running.started.elapsed(), seen.peak_memory, witnessed.tokens)),
            ..change
        };
        self.atomically(|engine| {
            let failure = match (in_doubt, verdict, witnessed.stop, &seen.failure) {
                (Some(action), ..) => Change::failure(
                    ErrorCode::OutcomeUnknown,
                    format!("it is not known what came of its attempt to {action}"),
                ),
                (_, Some(verdict), ..) => verdict,
                (_, _, Some(Stop::Held(action, why)), _) => {
                    engine.ask_to_act(&mut task, place, action, why)?;
                    return engine.record_step(
                        &mut task,
                        place,
                        Change { measures: None, ..measured(Change::new("it waits for your approval")) },
                    );
                }
                (_, _, Some(Stop::ModelAway(time, why)), _) if may_wait => {
                    let errand = errand_of(&mut task)?;
                    errand.rests_until = Some(time);
                    rules::advance(&mut errand.steps[place], StepState::Pending)?;
                    return engine.record_step(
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
                        errand_of(&mut task)?,
                        place,
                        [running.input, input_now],
                        report,
                        seen.effects.clone(),
                    ) {
                        Ok(()) => {
                            return engine.record_step(&mut task, place, measured(Change::new("it passed its check")));
                        }
                        Err(refusal) => Change::failure(ErrorCode::InputChanged, refusal.to_string()),
                    }
                }
            };
            engine.fail_step(&mut task, place, measured(failure))
        })?;
        self.drive_if_running(task)
    }

    fn drive_if_running(&mut self, task: Task) -> Result<()> {
        if task.state == TaskState::Running && self.halt.is_none() { self.drive(task) } else { Ok(()) }
    }

    fn fail_step(&mut self, task: &mut Task, place: usize, failure: Change) -> Result<()> {
        let step = &mut errand_of(task)?.steps[place];
        step.faults.push(failure.text.clone());
        let next = rules::fall_back(step);
        rules::advance(step, if step.state == StepState::Pending { StepState::Failed } else { next })?;
        self.record_step(task, place, failure)
    }

    /// No specialist is left. A step that was running starts again, unless it may have had an effect.
    pub(in crate::engine) fn sort_out_errand(&mut self, task: &mut Task) -> Result<()> {
        for place in 0..errand_of(task)?.steps.len() {
            let (id, step) = (task.id, &mut errand_of(task)?.steps[place]);
            match (step.state, step.run, step.acts.iter().find(|act| act.state == ActState::Sent)) {
                (StepState::Running, None, Some(act)) => {
                    let why = format!("it was interrupted while it tried to {}, so the outcome is unknown", act.action);
                    self.notify_of(&[id], &id.to_string(), why.clone())?;
                    self.fail_step(task, place, Change::failure(ErrorCode::OutcomeUnknown, why))?;
                }
                (StepState::Running, None, None) => {
                    rules::advance(step, StepState::Pending)?;
                    self.record_step(
                        task,
                        place,
                        Change::new("it was interrupted, and starts again with its staging discarded"),
                    )?;
                }
                _ => {}
            }
        }
        self.advance(task, TaskState::Queued, "it was interrupted, and goes on from its last finished step")
    }
}

fn cause_of(failure: &Failure, seen: &Observation) -> String {
    match (failure, seen.stderr.lines().filter_map(|line| line.strip_prefix("error: ")).next_back()) {
        (Failure::Exit(_), Some(said)) => said.to_owned(),
        _ => format!("it {failure}"),
    }
}

/// On a worker: starts the step's server, carries out what the user has approved, and runs the specialist.
fn perform(host: &Host, mut escort: Escort, mut outside: Outside, cancel: &CancelToken) -> Observation {
    let (place, refused) = (outside.place, |why: String| Observation::failed(Failure::Refused(why)));
    let (id, step, events) = (outside.task, outside.errand.steps[place].clone(), outside.events.clone());
    // The arbiter's clock is for the specialist. A server's start and an approved action have limits of their own.
    escort.witness.seen().progress_at = Instant::now() + Duration::from_secs(3600);
    if let Some(server) = host.config.mcp.get(&step.declared.specialist) {
        match Connection::open(server, host, cancel) {
            Ok(connection) => escort.tools = outside.server.insert(connection).tools().to_vec(),
            Err(error) => return refused(error.to_string()),
        }
    }
    escort.outside = Some(outside);
    for (number, act) in step.acts.iter().enumerate().filter(|(_, act)| act.state == ActState::Approved) {
        let store = |state: ActState| {
            events.on_engine(move |engine| {
                let mut task = engine.find(id)?;
                let step = &mut errand_of(&mut task)?.steps[place];
                match step.acts.get_mut(number).filter(|_| step.state == StepState::Running) {
                    Some(act) => act.state = state,
                    None => crate::error::refuse!("its task was called off"),
                }
                engine.save_task(&task, "an approved action moved on")
            })
        };
        let answered =
            store(ActState::Sent).map_err(|error| error.to_string()).and_then(|()| escort.perform(&act.action, cancel));
        let state = match answered {
            Ok(outcome) => ActState::Answered { is_error: outcome.is_err(), text: outcome.unwrap_or_else(|why| why) },
            Err(why) => return refused(why),
        };
        escort.outside.iter_mut().for_each(|outside| outside.errand.steps[place].acts[number].state = state.clone());
        if let Err(error) = store(state) {
            return refused(error.to_string());
        }
    }
    let Some(errand) = escort.outside.as_ref().map(|outside| &outside.errand) else { return Observation::default() };
    let (instruction, staged) = (briefing::for_step(errand, &errand.steps[place]), errand.staged());
    escort.witness.note_progress();
    let host = &host.attended_by(Arc::new(escort));
    StepJob { host, declared: &step.declared, instruction: &instruction, staged: &staged, cancel }.run()
}
