//! Pausing, resuming, cancelling, forking and rewinding one task.

use std::rc::Rc;

use daylily_control::{arbiter, delegation::steps, packages};
use daylily_core::{
    delegated::{DelegatedTask, PlanStep},
    id::TaskId,
    task::{Files, Task, TaskState, Work},
    words::list,
};

use crate::{
    Error, Result,
    api::{Done, Steer},
    engine::{
        delegation::Delegation,
        runs::Runs,
        shared::{Context, part},
        tasks::Tasks,
    },
    error::refuse,
};

part! {
    pub struct Steering {
        uses {
            cx: Rc<Context>,
            tasks: Rc<Tasks>,
            runs: Rc<Runs>,
            delegation: Rc<Delegation>,
        }
    }
}

impl Steering {
    pub fn steer(&self, id: TaskId, how: Steer) -> Result<Done> {
        let mut task: Task = self.cx.find(id)?;
        match how {
            Steer::Pause | Steer::Cancel if task.state.is_over() => refuse!("{id} is already {}", task.state),
            Steer::Pause => self.cx.atomically(|| self.pause(task)),
            Steer::Resume => self.resume_task(task),
            Steer::Cancel => self.cx.atomically(|| self.tasks.cancel(&mut task, "you cancelled it")).map(|()| {
                let has_traces = task.run().is_some_and(|run| run.left_traces());
                format!(
                    "Cancelled {id}.{}",
                    if has_traces { " What it had already sent or written directly stays." } else { "" }
                )
                .into()
            }),
            Steer::Fork { before } => self.cx.atomically(|| self.fork(task, before.as_deref())),
            Steer::Rewind { before } => self.rewind(task, before.as_deref()),
        }
    }

    fn pause(&self, mut task: Task) -> Result<Done> {
        let id = task.id;
        match (task.state, &mut task.work) {
            (TaskState::Paused, _) => {}
            (TaskState::WaitingForUser, _) => refuse!("{id} already waits for your answer in `daylily review`"),
            (TaskState::Running, Work::Delegated(delegated)) => {
                delegated.is_pausing = true;
                return self
                    .tasks
                    .save(&task, "is to pause")
                    .map(|()| format!("{id} pauses when the steps that are running have ended.").into());
            }
            (TaskState::Running, Work::Run(run)) if run.left_traces() => {
                refuse!(
                    "{id} has already sent or written something, so it cannot start again; let it end, or cancel it"
                )
            }
            _ => {
                self.tasks.stop_work_on(id)?;
                self.tasks.advance(&mut task, TaskState::Paused, "you paused it")?;
            }
        }
        Ok(format!("{id} is paused; `daylily task resume {id}` lets it go on.").into())
    }

    fn resume_task(&self, mut task: Task) -> Result<Done> {
        let id = task.id;
        self.tasks.adopt(id);
        match (task.state, &mut task.work) {
            (TaskState::Paused, _) => self.tasks.advance(&mut task, TaskState::Queued, "you resumed it")?,
            (TaskState::Running, Work::Delegated(delegated)) if delegated.is_pausing => {
                delegated.is_pausing = false;
                self.tasks.save(&task, "goes on")?;
            }
            // One that was interrupted waits for a daemon, unless it is asked for.
            (TaskState::Queued | TaskState::WaitingUntil(_), _) => {}
            (state, _) => refuse!("{id} is {state}, not paused"),
        }
        Ok(Done { tasks: vec![id], awaited: task.delegated().map(|_| id), ..format!("{id} goes on.").into() })
    }

    /// Returns the places of the steps from one on, or of all.
    fn places_from(delegated: &DelegatedTask, step: Option<&str>) -> Result<Vec<usize>> {
        steps::from(delegated, step).ok_or_else(|| {
            let known = list(delegated.steps.iter().map(|step| &step.declared.id));
            Error::Usage(format!("there is no such step; it has {known}"))
        })
    }

    /// Returns the delegated task as it was before these steps.
    fn wound_back(delegated: &DelegatedTask, places: &[usize]) -> DelegatedTask {
        let mut delegated = delegated.clone();
        // An approval was for once, so each action is asked about again.
        for place in places {
            let step = &mut delegated.steps[*place];
            if !step.is_declined {
                *step = PlanStep::new(step.declared.clone());
            }
        }
        DelegatedTask { may_land: None, is_pausing: false, rests_until: None, ..delegated }
    }

    fn fork(&self, task: Task, before: Option<&str>) -> Result<Done> {
        let copy = match &task.work {
            Work::Run(run) => self.tasks.queue_run(run.again())?,
            Work::Delegated(delegated) => {
                let places =
                    if before.is_some() { Self::places_from(delegated, before)? } else { steps::left_to_do(delegated) };
                let mut delegated = Self::wound_back(delegated, &places);
                // What has landed is on the disk, and is the original's to undo.
                delegated.steps.iter_mut().filter(|step| step.is_landed).for_each(|step| step.effects.clear());
                delegated.is_cleared = self.delegation.reasons_to_show(&delegated)?.is_empty();
                self.tasks.queue(Work::Delegated(delegated.clone().into()), packages::for_delegated(&delegated))?
            }
            _ => refuse!("{} is lifecycle work, which has no steps to fork from", task.id),
        };
        self.tasks.advance(&mut self.cx.find(copy)?, TaskState::Paused, &format!("it is a fork of {}", task.id))?;
        Ok(Done {
            tasks: vec![copy],
            ..format!("{copy} is a copy of {}, and is paused; `daylily task resume {copy}` lets it go on.", task.id)
                .into()
        })
    }

    fn rewind(&self, task: Task, before: Option<&str>) -> Result<Done> {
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
                    self.runs.undo(id)?;
                }
                (Work::Run(run.again().into()), Vec::new())
            }
            Work::Delegated(delegated) => {
                let places = Self::places_from(delegated, before)?;
                let mut earlier = Self::wound_back(delegated, &places);
                let steps = places.iter().map(|place| &delegated.steps[*place]);
                let lasting = steps
                    .flat_map(|step| step.performed().chain(step.run.map(|run| format!("the run {run}"))))
                    .collect();
                earlier.is_cleared = self.delegation.reasons_to_show(&earlier)?.is_empty();
                self.runs.undo_steps(task.clone(), places)?;
                (Work::Delegated(earlier.into()), lasting)
            }
            _ => refuse!("{id} is lifecycle work, which has no steps to rewind"),
        };
        let mut task = Task { work, ..self.cx.find(id)? };
        let why = format!("you rewound it to before {}", before.unwrap_or("its first step"));
        arbiter::reopen(&mut task, TaskState::Paused, self.cx.now(), &why)?;
        self.cx.atomically(|| {
            self.tasks.withdraw_approvals(id)?;
            self.tasks.record_state(&task, &why)
        })?;
        let mut done = Done::from(format!(
            "{id} is rewound with its files, and paused; `daylily task resume {id}` lets it go on."
        ));
        done.messages.extend((!lasting.is_empty()).then(|| format!("This is not taken back: {}.", list(lasting))));
        Ok(done)
    }
}
