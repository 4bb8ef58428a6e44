//! Taking a plan on, and moving it along step by step.

use std::collections::BTreeSet;

use daylily_control::{
    arbiter,
    errands::{
        plan::{self, Plan},
        reach::{granting_sentences, urls_in},
        steps::{self as rules, Move},
    },
    packages,
    preferences::bans::add_conditions,
};
use daylily_core::{
    config::Reach,
    errand::{Errand, PlanStep, StepState},
    id::TaskId,
    preferences::Binding,
    task::{Task, TaskState, Work},
};

use super::Delegation;
use crate::{Error, Result, engine::tasks::errand_of, error::refuse};

/// This is what a plan is for, none of which comes from the model.
#[derive(Clone)]
pub struct UserRequest {
    pub words: String,
    pub granted: Reach,
    pub conditions: Vec<Binding>,
    pub sources: BTreeSet<String>,
}

impl Delegation {
    /// A refusal is for the model to read.
    pub fn delegate(&self, plan: &Plan, request: UserRequest) -> Result<TaskId> {
        let fingerprint = plan::fingerprint(&request.words);
        let open = self.cx.store.open_records::<Task>()?;
        let mut continued = plan.continues.map(|id| self.cx.find::<Task>(id)).transpose()?;
        if let Some(task) = continued.as_ref().filter(|task| task.state == TaskState::Cancelled) {
            refuse!("{} was cancelled; leave out `continues`", task.id);
        }
        let mut errand = match &mut continued {
            Some(task) => errand_of(task)?.clone(),
            None => Errand::new(fingerprint),
        };
        if continued.as_ref().is_some_and(|task| task.state.is_over()) {
            // What was granted for work that is over is not the model's to use again.
            (errand.granted, errand.typed, errand.has_leftovers) =
                (Reach::default(), Vec::new(), !errand.staged().is_empty());
            errand.terms.excepted.clear();
            for step in &mut errand.steps {
                step.is_history = step.is_landed || step.effects.is_empty();
                if !step.is_finished() {
                    step.state = StepState::Skipped;
                }
            }
        }
        let steps = plan.steps(&errand.steps, &self.cx.host().config, &self.catalog.names().iter().collect::<Vec<_>>());
        let steps = steps.map_err(|objection| Error::Refused(objection.0))?;
        // Said again, an instruction is the same task, unless the user has now granted what that is waiting for.
        let is_same = |task: &&Task| {
            task.errand().is_some_and(|it| it.fingerprint == fingerprint && plan::is_alike(&it.steps, &steps))
        };
        let same = open.iter().find(is_same).filter(|_| continued.is_none());
        errand.steps.extend(steps.iter().cloned().map(PlanStep::new));
        errand.typed.extend(granting_sentences(&request.words).flat_map(urls_in));
        let replaced = open.iter().filter(|task| Some(task.id) == plan.replaces).filter_map(Task::terms);
        errand.terms.conditions.extend(replaced.flat_map(|terms| terms.conditions.clone()).chain(request.conditions));
        add_conditions(&mut errand.terms.conditions, &request.words);
        errand.instructions.push(request.words);
        errand.granted.extend(&request.granted);
        errand.sources.extend(request.sources);
        errand.fingerprint = fingerprint;
        errand.is_cleared = self.reasons_to_show(&errand)?.is_empty();

        if let Some(same) = same.filter(|same| !errand.is_cleared || same.errand().is_some_and(|it| it.is_cleared)) {
            return Ok(same.id);
        }
        let replaces = same.map(|same| same.id).or(plan.replaces);

        self.cx.atomically(|| {
            let (package, work) = (packages::for_errand(&errand), Work::Errand(errand.into()));
            let id = match continued {
                Some(task) => self.follow_up(Task { work, package, ..task })?,
                None => self.tasks.queue(work, package)?,
            };
            let superseded =
                open.into_iter().find(|task| Some(task.id) == replaces && task.id != id && task.errand().is_some());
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

    /// Does all that the errand can do now. It must not be called in a transaction, since it may land files.
    pub fn drive(&self, mut task: Task) -> Result<()> {
        if task.state != TaskState::Running {
            self.tasks.advance(&mut task, TaskState::Running, "its steps go to specialists")?;
        }
        loop {
            let (now, errand) = (self.cx.now(), errand_of(&mut task)?);
            let is_running = errand.steps.iter().any(|step| step.state == StepState::Running);
            let rest = errand.rests_until.filter(|time| *time > now);
            let (state, why) = match rules::next(errand, &self.cx.home.user) {
                Move::Start(place) if errand.is_cleared && rest.is_none() => {
                    self.start_step(&mut task, place)?;
                    continue;
                }
                Move::Wait => return Ok(()),
                Move::Start(_) if is_running => return Ok(()),
                Move::Start(_) => match rest {
                    Some(time) => (TaskState::WaitingUntil(time), "the model cannot be called yet".to_owned()),
                    None => return self.cx.atomically(|| self.show_plan(task)),
                },
                Move::Land => return self.land_errand(task),
                Move::WaitForUser => (TaskState::WaitingForUser, "an action waits for your approval".to_owned()),
                Move::Pause => {
                    errand.is_pausing = false;
                    (TaskState::Paused, format!("you paused it, with {}", errand.progress()))
                }
                Move::Succeed => (TaskState::Done, errand.progress()),
                Move::Fail => (TaskState::Failed, errand.progress()),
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
