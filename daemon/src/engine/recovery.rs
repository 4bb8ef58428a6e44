//! Getting in step with the store and the disk: at every start, and after a failure.

use std::fs;

use daylily_core::{id::TaskId, task::Task};
use daylily_executors::staging::remove_tree;

use super::{Engine, shared::Event};
use crate::Result;

impl Engine {
    /// Workers may be at work. Each step is tried, whichever others fail.
    pub(super) fn recover(&mut self) -> Result<()> {
        self.reload()?;
        self.resume_watching().and(self.resume_work())
    }

    pub(super) fn reload(&mut self) -> Result<()> {
        self.parts.tasks.release_held_up();
        self.is_recovery_partial = !self.pool.is_idle();
        self.cx.reload()?;
        if self.pool.is_idle() {
            self.parts.proposals.drop_replays();
            for stage in fs::read_dir(&self.cx.host().stages).into_iter().flatten().flatten() {
                // A supervisor may still be clearing up after a killed engine. What is left goes next time.
                let _ = remove_tree(&stage.path());
            }
        }
        Ok(())
    }

    /// Afterwards the user's files are whole, and no change to them is missed.
    pub(super) fn resume_watching(&self) -> Result<()> {
        let parts = &self.parts;
        let finish_landings = || match parts.runs.has_landings()? {
            true => parts.preferences.refresh().and(parts.runs.finish_landings()),
            false => Ok(()),
        };
        let results = [
            parts.sensing.look_for_setback(),
            finish_landings(),
            if self.cx.is_daemon() { parts.sensing.recover_sensors() } else { Ok(()) },
        ];
        results.into_iter().collect()
    }

    pub(super) fn resume_work(&self) -> Result<()> {
        let parts = &self.parts;
        // A run whose landing is not through must not start again.
        let recover_tasks = || if parts.runs.has_landings()? { Ok(()) } else { self.recover_interrupted() };
        let results = [
            parts.preferences.refresh(),
            recover_tasks(),
            parts.sensing.drain_spool(),
            parts.sensing.reconsider_job_deadlines(),
        ];
        results.into_iter().collect()
    }

    /// A task that is on record as running, and that no worker has, was cut off.
    pub(super) fn recover_interrupted(&self) -> Result<()> {
        let (parts, is_idle) = (&self.parts, self.pool.is_idle());
        if is_idle {
            parts.proposals.drop_tests();
            parts.delegation.drop_steps();
        }
        parts.tasks.release_unattended_places()?;
        let has_worker = |id: &TaskId| parts.tasks.has_worker(*id) || parts.delegation.has_running_step(*id);
        let cut_off: Vec<_> = parts.tasks.running().into_iter().filter(|id| is_idle || !has_worker(id)).collect();
        let results: Vec<_> = cut_off.into_iter().map(|id| self.cx.atomically(|| self.recover_task(id))).collect();
        if is_idle {
            parts.proposals.report_interrupted_proofs()?;
        }
        results.into_iter().collect()
    }

    fn recover_task(&self, id: TaskId) -> Result<()> {
        let mut task: Task = self.cx.find(id)?;
        match task.delegated() {
            Some(_) => self.parts.delegation.recover_task(&mut task),
            None => self.parts.runs.recover_run(task),
        }
    }

    pub(super) fn recover_if_due(&mut self) -> Result<()> {
        if self.cx.recovery_due().is_some() {
            self.cx.announce(Event::Faulted)?;
        }
        if self.cx.clear_fault_if_due() {
            self.recover()?;
            tracing::info!("recovered");
        } else if self.is_recovery_partial && self.pool.is_idle() {
            self.recover()?;
        }
        Ok(())
    }
}
