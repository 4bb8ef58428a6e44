//! Pausing, resuming, cancelling, forking and rewinding one task.

use daylily_control::{arbiter, errands::steps, packages};
use daylily_core::{
    errand::{Errand, PlanStep, StepState},
    id::TaskId,
    run::{Failure, Observation},
    task::{Files, Task, TaskState, Work},
    words::list,
};

use super::{Engine, errands::errand_of, snapshots::Change};
use crate::{
    Error, Result,
    api::{Done, Steer},
    error::refuse,
};

impl Engine {
    pub(super) fn steer(&mut self, id: TaskId, how: Steer) -> Result<Done> {
        let mut task: Task = self.find(id)?;
        match how {
            Steer::Pause | Steer::Cancel if task.state.is_over() => refuse!("{id} is already {}", task.state),
            Steer::Pause => self.atomically(|engine| engine.pause(task)),
            Steer::Resume => self.resume_task(task),
            Steer::Cancel => self.atomically(|engine| engine.call_off(&mut task, "you cancelled it")).map(|()| {
                let has_traces = task.run().is_some_and(|run| run.left_traces());
                format!(
                    "Cancelled {id}.{}",
                    if has_traces { " What it had already sent or written directly stays." } else { "" }
                )
                .into()
            }),
            Steer::Fork { before } => self.atomically(|engine| engine.fork(task, before.as_deref())),
            Steer::Rewind { before } => self.rewind(task, before.as_deref()),
        }
    }

    fn pause(&mut self, mut task: Task) -> Result<Done> {
        let id = task.id;
        match (task.state, &mut task.work) {
            (TaskState::Paused, _) => {}
            (TaskState::WaitingForUser, _) => refuse!("{id} already waits for your answer in `daylily review`"),
            (TaskState::Running, Work::Errand(errand)) => {
                errand.is_pausing = true;
                return self
                    .save_task(&task, "is to pause")
                    .map(|()| format!("{id} pauses when the steps that are running have ended.").into());
            }
            (TaskState::Running, Work::Run(run)) if run.left_traces() => {
                refuse!(
                    "{id} has already sent or written something, so it cannot start again; let it end, or cancel it"
                )
            }
            _ => {
                self.stop_work_on(id);
                self.advance(&mut task, TaskState::Paused, "you paused it")?;
            }
        }
        Ok(format!("{id} is paused; `daylily task resume {id}` lets it go on.").into())
    }

    fn resume_task(&mut self, mut task: Task) -> Result<Done> {
        let id = task.id;
        self.adopt(id);
        match (task.state, &mut task.work) {
            (TaskState::Paused, _) => self.advance(&mut task, TaskState::Queued, "you resumed it")?,
            (TaskState::Running, Work::Errand(errand)) if errand.is_pausing => {
                errand.is_pausing = false;
                self.save_task(&task, "goes on")?;
            }
            // One that was interrupted waits for a daemon, unless it is asked for.
            (TaskState::Queued | TaskState::WaitingUntil(_), _) => {}
            (state, _) => refuse!("{id} is {state}, not paused"),
        }
        Ok(Done { tasks: vec![id], awaited: task.errand().map(|_| id), ..format!("{id} goes on.").into() })
    }

    /// Whoever asked for it has pressed Ctrl-C.
    pub(super) fn abandon(&mut self, id: TaskId) -> Result<()> {
        match self.is_under_way(id) {
            true => self.atomically(|engine| engine.call_off(&mut engine.find(id)?, "you interrupted it")),
            false => Ok(()),
        }
    }

    /// Ends its specialists. What they come back with counts for nothing.
    fn stop_work_on(&mut self, id: TaskId) {
        self.workers.of(id).for_each(|cancel| cancel.cancel());
        self.looking.remove(&id);
        self.steps.extract_if(.., |(task, _), _| *task == id).for_each(|(_, running)| running.cancel.cancel());
    }

    pub(super) fn call_off(&mut self, task: &mut Task, why: &str) -> Result<()> {
        self.stop_work_on(task.id);
        self.withdraw_approvals(task.id)?;
        let is_running = task.state == TaskState::Running;
        if let Some(run) = task.run_mut().filter(|_| is_running) {
            run.observation = Some(Observation::failed(Failure::Interrupted));
        }
        for place in 0..task.errand().map_or(0, |errand| errand.steps.len()) {
            let step = &mut errand_of(task)?.steps[place];
            if matches!(step.state, StepState::Running | StepState::Waiting) {
                step.state = StepState::Failed;
                if let Some(run) = step.run.filter(|run| self.tickets.contains_key(run)) {
                    self.call_off(&mut self.find(run)?, why)?;
                }
                self.record_step(task, place, Change::new(why))?;
            }
        }
        self.advance(task, TaskState::Cancelled, why)
    }

    /// The places of the steps from one on, or of all.
    fn places_from(errand: &Errand, step: Option<&str>) -> Result<Vec<usize>> {
        steps::from(errand, step).ok_or_else(|| {
            let known = list(errand.steps.iter().map(|step| &step.declared.id));
            Error::Usage(format!("there is no such step; it has {known}"))
        })
    }

    /// The errand as it was before these steps.
    fn wound_back(errand: &Errand, places: &[usize]) -> Errand {
        let mut errand = errand.clone();
        // An approval was for once, so each action is asked about again.
        for place in places {
            let step = &mut errand.steps[*place];
            if !step.is_declined {
                *step = PlanStep::new(step.declared.clone());
            }
        }
        Errand { may_land: None, is_pausing: false, rests_until: None, ..errand }
    }

    fn fork(&mut self, task: Task, before: Option<&str>) -> Result<Done> {
        let copy = match &task.work {
            Work::Run(run) => self.queue_run(run.again())?,
            Work::Errand(errand) => {
                let places =
                    if before.is_some() { Self::places_from(errand, before)? } else { steps::left_to_do(errand) };
                let mut errand = Self::wound_back(errand, &places);
                // What has landed is on the disk, and is the original's to undo.
                errand.steps.iter_mut().filter(|step| step.is_landed).for_each(|step| step.effects.clear());
                errand.is_cleared = self.reasons_to_show(&errand)?.is_empty();
                self.queue(Work::Errand(errand.clone().into()), packages::for_errand(&errand))?
            }
            _ => refuse!("{} is lifecycle work, which has no steps to fork from", task.id),
        };
        self.advance(&mut self.find(copy)?, TaskState::Paused, &format!("it is a fork of {}", task.id))?;
        Ok(Done {
            tasks: vec![copy],
            ..format!("{copy} is a copy of {}, and is paused; `daylily task resume {copy}` lets it go on.", task.id)
                .into()
        })
    }

    fn rewind(&mut self, task: Task, before: Option<&str>) -> Result<Done> {
        let id = task.id;
        if task.state == TaskState::Running {
            refuse!("{id} is running; pause it first");
        }
        let (work, lasting) = match &task.work {
            Work::Run(run) if run.left_traces() => {
                refuse!("{id} has sent or written what cannot be taken back; `daylily task fork {id}` runs it again")
            }
            Work::Run(run) => {
                if matches!(run.files, Files::Landed | Files::OnlyKept) {
                    self.undo(id)?;
                }
                (Work::Run(run.again().into()), Vec::new())
            }
            Work::Errand(errand) => {
                let places = Self::places_from(errand, before)?;
                let mut earlier = Self::wound_back(errand, &places);
                let steps = places.iter().map(|place| &errand.steps[*place]);
                let lasting = steps
                    .flat_map(|step| step.performed().chain(step.run.map(|run| format!("the run {run}"))))
                    .collect();
                earlier.is_cleared = self.reasons_to_show(&earlier)?.is_empty();
                self.undo_steps(task.clone(), places)?;
                (Work::Errand(earlier.into()), lasting)
            }
            _ => refuse!("{id} is lifecycle work, which has no steps to rewind"),
        };
        let mut task = Task { work, ..self.find(id)? };
        let why = format!("you rewound it to before {}", before.unwrap_or("its first step"));
        arbiter::reopen(&mut task, TaskState::Paused, self.now(), &why)?;
        self.atomically(|engine| {
            engine.withdraw_approvals(id)?;
            engine.record_state(&task, &why)
        })?;
        let mut done = Done::from(format!(
            "{id} is rewound with its files, and paused; `daylily task resume {id}` lets it go on."
        ));
        done.messages.extend((!lasting.is_empty()).then(|| format!("This is not taken back: {}.", list(lasting))));
        Ok(done)
    }
}
