//! What follows from the end of a run.

use daylily_control::{
    dispatch::{AfterInterruption, after_interruption},
    failures::{self, AfterFailure},
};
use daylily_core::{
    id::TaskId,
    procedure::Procedure,
    review::Action,
    run::{Failure, Observation},
    suspicion::Suspicion,
    task::{Files, Run, Task, TaskState, Trigger},
    words::excerpt,
};
use daylily_perception::fingerprint::{mask, plain_text};
use daylily_signal_schema::{Signal, SignalKind, Source, error_line, redact};

use super::{Runs, worker::Finished};
use crate::{
    Result,
    engine::tasks::{lineage_after, run_of},
};

impl Runs {
    pub(super) fn ran(&self, id: TaskId, finished: Finished) -> Result<()> {
        let Finished { ran, case, profile, suspicion, is_regression } = finished;
        let mut task = self.cx.find(id)?;
        if self.wait_for_turn(&mut task, &ran.observation)? {
            return Ok(());
        }
        let run = run_of(&mut task)?;
        run.may_have_sent = ran.observation.sent_anything();
        let is_approved = suspicion.as_ref().is_some_and(|it| it.is_approved);
        let conflicts = self.doubts_about(&ran.observation.effects, Files::Landed, &ran.doubts);
        run.suspicion = suspicion.map(|suspicion| Suspicion { conflicts, ..suspicion });
        // What an earlier attempt has kept must not pass for a part of a held result.
        if ran.observation.steps == 0 || (run.suspicion.is_some() && run.files == Files::OnlyKept) {
            run.files = Files::NotLanded;
        }
        (run.observation, run.obstacles) = (Some(ran.observation), ran.obstacles);
        let name = run.procedure.clone();
        self.cx.atomically(|| {
            self.cx.store.save(&task)?;
            let Some((variety, case)) = case.filter(|_| self.catalog.contains(&name)) else { return Ok(()) };
            self.catalog.keep_case(&name, &case, variety)?;
            if is_approved {
                self.catalog.learn_from(&name, id)?;
            }
            Ok(profile.map_or(Ok(()), |profile| self.cx.store.set_profile(id, &profile))?)
        })?;
        self.land_result(task, &ran.doubts, ran.locks, is_regression)
    }

    /// The result of a cancelled run counts for nothing, but what it wrote in place must not start it again.
    pub(super) fn note_cut_off_writes(&self, id: TaskId, seen: Observation) -> Result<()> {
        let mut task = self.cx.find(id)?;
        let run = run_of(&mut task)?;
        run.observation = Some(seen);
        self.cx.atomically(|| self.triggers.note_written_directly(run))
    }

    /// Ends a run whose files are dealt with.
    pub(super) fn conclude(&self, mut task: Task, is_regression: bool) -> Result<()> {
        let run = run_of(&mut task)?.clone();
        let seen = run.observation.clone().unwrap_or_default();
        if let Some(suspicion) = run.open_suspicion().filter(|_| seen.is_unexpected()) {
            self.tasks.advance(&mut task, TaskState::WaitingForUser, "it is held for your review")?;
            return self.ask_about_suspect(&task, &run, suspicion);
        }
        for notice in &seen.notices {
            self.notices.notify_of(&[task.id], run.procedure.as_str(), excerpt(notice, 500))?;
        }
        if !seen.succeeded() {
            return self.fail(task, is_regression);
        }
        self.tasks.advance(&mut task, TaskState::Done, &format!("it succeeded in {:.0?}", seen.took))?;
        if let Some(suspicion) = run.open_suspicion() {
            self.ask_about_suspect(&task, &run, suspicion)?;
        } else {
            self.note_success(task.id, &run)?;
            self.replace_earlier(task.id, &run)?;
        }
        if !run.trigger.is_manual() && run.suspicion.is_none() {
            self.sensing.note_output(&run.procedure, &seen)?;
        }
        self.mention_refusal(&task, &run)?;
        self.proposals.catch_up(&run.procedure)?;
        if let Some(procedure) = self.catalog.get(&run.procedure).and_then(|live| failures::after_success(&run, &live))
        {
            self.catalog.save(procedure)?;
        }
        let lineage = lineage_after(&run);
        let follows = |other: &Procedure| {
            other.manifest().on.after.as_ref() == Some(&run.procedure)
                && self.catalog.is_on(other)
                && !lineage.contains(&other.name)
        };
        for follower in self.catalog.all().iter().filter(|other| follows(other)) {
            self.tasks.queue_run(Run::new(follower.name.clone(), Trigger::After { task: task.id }, lineage.clone()))?;
        }
        Ok(())
    }

    /// A script that shrugs off a denial may be doing less than its user thinks. They are told when that begins.
    fn mention_refusal(&self, task: &Task, run: &Run) -> Result<()> {
        let Some(obstacle) = run.obstacles.first() else { return Ok(()) };
        let recent = self.cx.store.latest_about::<Task>(run.procedure.as_str(), 10)?;
        if recent
            .iter()
            .filter(|other| other.id != task.id)
            .filter_map(Task::run)
            .any(|earlier| earlier.obstacles.contains(obstacle))
        {
            return Ok(());
        }
        self.notices.notify_of(
            &[task.id],
            run.procedure.as_str(),
            format!("{} ended well, but was {}", task.id, obstacle.describe(&self.cx.home.user)),
        )
    }

    pub(super) fn fail(&self, mut task: Task, is_regression: bool) -> Result<()> {
        let run = run_of(&mut task)?.clone();
        let cause = run.observation.as_ref().map(cause_of).unwrap_or_default();
        let procedure = self.catalog.get(&run.procedure);
        match failures::after_failure(&run, procedure.as_deref(), is_regression, self.cx.now()) {
            AfterFailure::Retry(time) => self.tasks.advance(
                &mut task,
                TaskState::WaitingUntil(time),
                &format!("attempt {} {cause}", run.attempt),
            ),
            AfterFailure::RollBack(assessment) => {
                task.note(self.cx.now(), assessment.to_string());
                self.tasks.advance(&mut task, TaskState::Failed, &format!("it {cause}"))?;
                self.end_probation(&task, &run)
            }
            AfterFailure::Report => {
                self.tasks.advance(&mut task, TaskState::Failed, &format!("it {cause}"))?;
                self.report_failure(&task, &run, &cause)
            }
        }
    }

    fn report_failure(&self, task: &Task, run: &Run, cause: &str) -> Result<()> {
        self.sensing.ingest_caused([(self.failure_signal(run, cause, &[]), lineage_after(run))])?;
        self.note_missed(task, run)?;
        self.proposals.catch_up(&run.procedure)
    }

    pub(super) fn report_suspect(&self, task: &Task, run: &Run, summary: &str, findings: &[String]) -> Result<()> {
        let signal = self.failure_signal(run, &Failure::Unexpected(summary.to_owned()).to_string(), findings);
        self.sensing.ingest_told(signal, &lineage_after(run))?;
        self.note_missed(task, run)?;
        self.proposals.catch_up(&run.procedure)
    }

    fn failure_signal(&self, run: &Run, cause: &str, findings: &[String]) -> Signal {
        let source = if run.trigger.is_manual() { Source::ManualRun } else { Source::TriggeredRun };
        let obstacles = run.obstacles.iter().map(|obstacle| obstacle.describe(&self.cx.home.user));
        let lines: Vec<_> = [cause.to_owned()].into_iter().chain(findings.iter().cloned()).chain(obstacles).collect();
        let signal = Signal::new(SignalKind::TOOL_FAILED, source, run.procedure.as_str(), self.cx.now());
        signal.with_text(&lines.join("\n")).alike_by(&mask(cause))
    }

    /// Deals with a task that was cut off, and that has no steps.
    pub fn recover_run(&self, mut task: Task) -> Result<()> {
        let next = after_interruption(&task);
        if next == AfterInterruption::StartAgain || (next == AfterInterruption::Drop && self.tasks.is_child(task.id)) {
            return self.tasks.advance(
                &mut task,
                TaskState::Queued,
                "it was interrupted, and starts again on a fresh stage",
            );
        }
        if let Some(run) = task.run_mut() {
            run.observation = Some(Observation::failed(Failure::Interrupted));
        }
        if next == AfterInterruption::Drop {
            return self.tasks.advance(&mut task, TaskState::Cancelled, "it was interrupted, and changed nothing");
        }
        let why = "it was interrupted after it may have sent a request or written a file, so its outcome is unknown";
        self.tasks.advance(&mut task, TaskState::Failed, why)?;
        self.tasks.ask_about(
            &task,
            Action::Rerun(task.id),
            vec![format!("Run {} again?", task.id), format!("{}: {why}.", task.package.objective)],
        )
    }
}

/// Returns how it failed, and the line of its error output that best says why.
fn cause_of(seen: &Observation) -> String {
    let failure = seen.failure.as_ref().map(ToString::to_string).unwrap_or_default();
    match excerpt(error_line(&redact(&plain_text(&seen.stderr))), 300) {
        said if said.is_empty() => failure,
        said => format!("{failure}: {said}"),
    }
}
