//! Taking a plan on, and moving it along step by step.

use std::collections::BTreeSet;

use daylily_control::{
    arbiter,
    delegation::{
        grants::{granting_sentences, urls_in},
        plan::{self, Plan},
        steps::{self as rules, Move},
    },
    packages,
    preferences::bans::add_conditions,
};
use daylily_core::{
    chat::UserMessage,
    config::TaskGrants,
    delegated::{DelegatedTask, PlanStep, StepState},
    id::TaskId,
    preferences::Binding,
    task::{Task, TaskState, Work},
};

use super::Delegation;
use crate::{Error, Result, engine::tasks::delegated_of, error::refuse};

/// This is what a plan is for, none of which comes from the model.
#[derive(Clone)]
pub struct UserRequest {
    pub message: UserMessage,
    pub granted: TaskGrants,
    pub conditions: Vec<Binding>,
    pub sources: BTreeSet<String>,
}

impl Delegation {
    /// A refusal is for the model to read.
    pub fn delegate(&self, plan: &Plan, request: UserRequest) -> Result<TaskId> {
        let fingerprint = plan::fingerprint(&request.message.text);
        let open = self.cx.store.open_records::<Task>()?;
        let mut continued = plan.continues.map(|id| self.cx.find::<Task>(id)).transpose()?;
        if let Some(task) = continued.as_ref().filter(|task| task.state == TaskState::Cancelled) {
            refuse!("{} was cancelled; leave out `continues`", task.id);
        }
        let mut delegated = match &mut continued {
            Some(task) => delegated_of(task)?.clone(),
            None => DelegatedTask::new(fingerprint),
        };
        if continued.as_ref().is_some_and(|task| task.state.is_over()) {
            // What was granted for work that is over is not the model's to use again.
            (delegated.granted, delegated.typed, delegated.has_leftovers) =
                (TaskGrants::default(), Vec::new(), !delegated.staged().is_empty());
            delegated.terms.excepted.clear();
            for step in &mut delegated.steps {
                step.is_history = step.is_landed || step.effects.is_empty();
                if !step.is_finished() {
                    step.state = StepState::Skipped;
                }
            }
        }
        let steps =
            plan.steps(&delegated.steps, &self.cx.host().config, &self.catalog.names().iter().collect::<Vec<_>>());
        let steps = steps.map_err(|objection| Error::Refused(objection.0))?;
        // Said again, an instruction is the same task, unless the user has now granted what that is waiting for.
        let is_same = |task: &&Task| {
            task.delegated().is_some_and(|it| it.fingerprint == fingerprint && plan::is_alike(&it.steps, &steps))
        };
        let same = open.iter().find(is_same).filter(|_| continued.is_none());
        delegated.steps.extend(steps.iter().cloned().map(PlanStep::new));
        delegated.typed.extend(granting_sentences(request.message.granting_text()).flat_map(urls_in));
        let replaced = open.iter().filter(|task| Some(task.id) == plan.replaces).filter_map(Task::terms);
        delegated
            .terms
            .conditions
            .extend(replaced.flat_map(|terms| terms.conditions.clone()).chain(request.conditions));
        add_conditions(&mut delegated.terms.conditions, &request.message);
        delegated.instructions.push(request.message.text);
        delegated.granted.extend(&request.granted);
        delegated.sources.extend(request.sources);
        delegated.fingerprint = fingerprint;
        delegated.is_cleared = self.reasons_to_show(&delegated)?.is_empty();
        // The user is not asked about a plan that their preferences forbid.
        if !delegated.is_cleared {
            self.check_bans(&delegated, &self.policy.bindings_with(None))?;
        }

        if let Some(same) =
            same.filter(|same| !delegated.is_cleared || same.delegated().is_some_and(|it| it.is_cleared))
        {
            return Ok(same.id);
        }
        let replaces = same.map(|same| same.id).or(plan.replaces);

        self.cx.atomically(|| {
            let (package, work) = (packages::for_delegated(&delegated), Work::Delegated(delegated.into()));
            let id = match continued {
                Some(task) => self.follow_up(Task { work, package, ..task })?,
                None => self.tasks.queue(work, package)?,
            };
            let superseded =
                open.into_iter().find(|task| Some(task.id) == replaces && task.id != id && task.delegated().is_some());
            superseded.map_or(Ok(()), |mut task| {
                self.tasks.cancel(&mut task, &format!("its instruction was superseded by {id}"))
            })?;
            Ok(id)
        })
    }

    fn follow_up(&self, mut task: Task) -> Result<TaskId> {
        self.tasks.withdraw_plan_approval(task.id)?;
        self.tasks.adopt(task.id);
        match task.state {
            TaskState::Running | TaskState::Queued => task.note(self.cx.now(), "a follow-up added steps"),
            _ => arbiter::reopen(&mut task, TaskState::Queued, self.cx.now(), "a follow-up added steps")?,
        }
        self.tasks.save(&task, "followed up").map(|()| task.id)
    }

    /// Does all that the delegated task can do now. It must not be called in a transaction, since it may land files.
    pub fn drive(&self, mut task: Task) -> Result<()> {
        if task.state != TaskState::Running {
            self.tasks.advance(&mut task, TaskState::Running, "its steps go to specialists")?;
        }
        loop {
            let (now, delegated) = (self.cx.now(), delegated_of(&mut task)?);
            let is_running = delegated.steps.iter().any(|step| step.state == StepState::Running);
            let rest = delegated.rests_until.filter(|time| *time > now);
            let (state, why) = match rules::next(delegated, &self.cx.home.user) {
                Move::Start(place) if delegated.is_cleared && rest.is_none() => {
                    self.start_step(&mut task, place)?;
                    continue;
                }
                Move::Wait => return Ok(()),
                Move::Start(_) if is_running => return Ok(()),
                Move::Start(_) => match rest {
                    Some(time) => (TaskState::WaitingUntil(time), "the model cannot be called yet".to_owned()),
                    None => return self.cx.atomically(|| self.show_plan(task)),
                },
                Move::Land => return self.land_delegated(task),
                Move::WaitForUser => (TaskState::WaitingForUser, "an action waits for your approval".to_owned()),
                Move::Pause => {
                    delegated.is_pausing = false;
                    (TaskState::Paused, format!("you paused it, with {}", delegated.progress()))
                }
                Move::Succeed => (TaskState::Done, delegated.progress()),
                Move::Fail => (TaskState::Failed, delegated.progress()),
            };
            return self.cx.atomically(|| {
                self.tasks.advance(&mut task, state, &why)?;
                if state.is_over() { self.finish(&task, &why) } else { Ok(()) }
            });
        }
    }

    /// Whoever asked may no longer be there to see how it ended.
    fn finish(&self, task: &Task, progress: &str) -> Result<()> {
        self.tasks.withdraw_approvals(task.id)?;
        if self.tasks.is_awaited(task.id) || !self.cx.is_daemon() {
            return Ok(());
        }
        self.notices.notify_of(
            &[task.id],
            &task.id.to_string(),
            format!("{}, with {progress}: {}", task.state, task.package.objective),
        )
    }
}
