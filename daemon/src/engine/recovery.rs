//! Getting in step with the store and the disk: at every start, and after a failure.

use std::{
    fs,
    time::{Duration, Instant},
};

use daylily_control::dispatch::{AfterInterruption, Ticket, after_interruption};
use daylily_core::{
    errand::StepState,
    id::TaskId,
    review::Action,
    run::{Failure, Observation},
    task::{Task, TaskState},
    words::visible,
};
use daylily_executors::staging::remove_tree;

use super::Engine;
use crate::{Error, Result};

const PAUSE_AFTER_TROUBLE: Duration = Duration::from_secs(5);

impl Engine {
    /// Workers may be at work. Each part is tried, whichever others fail.
    pub(super) fn recover(&mut self) -> Result<()> {
        self.held_up.clear();
        self.is_recovery_partial = !self.workers.is_empty();
        self.reload()?;
        if self.workers.is_empty() {
            self.replays = Default::default();
            for stage in fs::read_dir(&self.host.stages).into_iter().flatten().flatten() {
                // A supervisor may still be clearing up after a killed engine. What is left goes next time.
                let _ = remove_tree(&stage.path());
            }
        }
        let parts: [fn(&mut Self) -> Result<()>; _] = [
            Self::look_for_setback,
            Self::refresh_preferences,
            // A run whose landing is not through must not start again.
            |engine| engine.finish_landings().and_then(|()| engine.sort_out_interrupted()),
            Self::drain_spool,
            Self::reconsider_job_deadlines,
            |engine| if engine.is_daemon() { engine.look_at_self() } else { Ok(()) },
            |engine| if engine.is_daemon() { engine.mend_sensors() } else { Ok(()) },
        ];
        parts.map(|part| part(self)).into_iter().collect()
    }

    pub(super) fn reload(&mut self) -> Result<()> {
        self.procedures =
            self.store.procedures()?.into_iter().map(|procedure| (procedure.name.clone(), procedure)).collect();
        let open = self.store.open_records::<Task>()?;
        self.tickets = open.iter().map(|task| (task.id, Ticket::from(task))).collect();
        let steps = open
            .iter()
            .filter_map(|task| Some((task.id, task.errand()?)))
            .flat_map(|(id, errand)| (0..).zip(&errand.steps).map(move |step| (id, step)));
        self.parents = steps
            .filter(|(_, (_, step))| step.state == StepState::Running)
            .filter_map(|(id, (place, step))| Some((step.run?, (id, place))))
            .collect();
        self.halt = self.halt.or(self.store.fact("")?);
        self.mind.doubt();
        self.tickets
            .values_mut()
            .filter(|ticket| self.looking.contains(&ticket.task))
            .for_each(|ticket| ticket.state = TaskState::Running);
        Ok(())
    }

    /// A task that is on record as running, and that no worker has, was cut off.
    pub(super) fn sort_out_interrupted(&mut self) -> Result<()> {
        let is_idle = self.workers.is_empty();
        if is_idle {
            self.proving.clear();
            self.steps.clear();
        }
        if self.looking.extract_if(|id| self.workers.of(*id).next().is_none()).count() > 0 {
            self.reload()?;
        }
        let running = self.tickets.values().filter(|ticket| ticket.state == TaskState::Running);
        let cut_off: Vec<_> =
            running.map(|ticket| ticket.task).filter(|id| is_idle || !self.is_attended(*id)).collect();
        let sorted: Vec<_> =
            cut_off.into_iter().map(|id| self.atomically(|engine| engine.sort_out(engine.find(id)?))).collect();
        if is_idle {
            self.report_interrupted_proofs()?;
        }
        sorted.into_iter().collect()
    }

    /// Whether a worker has it, or one of its steps, or a run that it waits for.
    fn is_attended(&self, id: TaskId) -> bool {
        self.workers.of(id).next().is_some()
            || self.steps.keys().chain(self.parents.values()).any(|(errand, _)| *errand == id)
    }

    fn sort_out(&mut self, mut task: Task) -> Result<()> {
        if task.errand().is_some() {
            return self.sort_out_errand(&mut task);
        }
        let next = after_interruption(&task);
        if next == AfterInterruption::StartAgain
            || (next == AfterInterruption::Drop && self.parents.contains_key(&task.id))
        {
            return self.advance(&mut task, TaskState::Queued, "it was interrupted, and starts again on a fresh stage");
        }
        if let Some(run) = task.run_mut() {
            run.observation = Some(Observation::failed(Failure::Interrupted));
        }
        if next == AfterInterruption::Drop {
            return self.advance(&mut task, TaskState::Cancelled, "it was interrupted, and changed nothing");
        }
        let why = "it was interrupted after it may have sent a request or written a file, so its outcome is unknown";
        self.advance(&mut task, TaskState::Failed, why)?;
        self.ask_about(
            &task,
            Action::Rerun(task.id),
            vec![format!("Run {} again?", task.id), format!("{}: {why}.", task.package.objective)],
        )
    }

    /// The engine outlives a full disk or a locked store. It says so, and recovers once that has passed.
    pub(super) fn survive(&mut self, result: Result<()>) {
        let Err(error) = result else { return };
        if self.trouble.as_ref().is_none_or(|(known, _)| *known != error) {
            tracing::error!("{}", visible(&error.to_string()));
        }
        let recover_at = self.trouble.take().map_or_else(|| Instant::now() + PAUSE_AFTER_TROUBLE, |(_, time)| time);
        self.trouble = Some((error, recover_at));
        // Whoever waits for a task that will not move learns that now, and not when the trouble is over.
        self.fail_waiters();
    }

    fn fail_waiters(&mut self) {
        let Some((trouble, _)) = &self.trouble else { return };
        let is_stuck = |id: TaskId| {
            let is_running = self.tickets.get(&id).is_some_and(|ticket| ticket.state == TaskState::Running);
            self.held_up.contains(&id) || (is_running && !self.is_attended(id))
        };
        let stuck: Vec<_> = self.waiters.iter().map(|(id, _)| *id).filter(|id| is_stuck(*id)).collect();
        for (id, reply) in self.waiters.extract_if(.., |(id, _)| stuck.contains(id)) {
            reply.send(Err(trouble.leading_to(&format!("{id} waits until Daylily has recovered"))));
        }
    }

    pub(super) fn recover_from_trouble(&mut self) -> Result<()> {
        self.fail_waiters();
        let is_due = |(_, recover_at): &mut (Error, Instant)| *recover_at <= Instant::now();
        if self.trouble.take_if(is_due).is_some() {
            self.recover()?;
            tracing::info!("recovered");
        } else if self.is_recovery_partial && self.workers.is_empty() {
            self.recover()?;
        }
        Ok(())
    }
}
