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
    pub(super) fn ran(&self, id: TaskId, Finished { ran, case, is_regression }: Finished) -> Result<()> {
        let mut task = self.cx.find(id)?;
        let run = run_of(&mut task)?;
        run.may_have_sent = ran.observation.sent_anything();
        if ran.observation.steps == 0 {
            run.files = Files::NotLanded;
        }
        (run.observation, run.obstacles) = (Some(ran.observation), ran.obstacles);
        let name = run.procedure.clone();
        self.cx.atomically(|| {
            self.cx.store.save(&task)?;
            case.filter(|_| self.catalog.contains(&name))
                .map_or(Ok(()), |(variety, case)| self.catalog.keep_case(&name, &case, variety))
        })?;
        self.land_result(task, &ran.doubts, ran.locks, is_regression)
    }

    /// Ends a run whose files are dealt with.
    pub(super) fn conclude(&self, mut task: Task, is_regression: bool) -> Result<()> {
        let run = run_of(&mut task)?.clone();
        let seen = run.observation.clone().unwrap_or_default();
        for notice in &seen.notices {
            self.notices.notify_of(&[task.id], run.procedure.as_str(), excerpt(notice, 500))?;
        }
        if !seen.succeeded() {
            return self.fail(task, is_regression);
        }
        self.tasks.advance(&mut task, TaskState::Done, &format!("it succeeded in {:.0?}", seen.took))?;
        self.note_success(task.id, &run)?;
        if !run.trigger.is_manual() {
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
        let source = if run.trigger.is_manual() { Source::ManualRun } else { Source::TriggeredRun };
        let lines: Vec<_> = [cause.to_owned()]
            .into_iter()
            .chain(run.obstacles.iter().map(|obstacle| obstacle.describe(&self.cx.home.user)))
            .collect();
        let signal = Signal::new(SignalKind::TOOL_FAILED, source, run.procedure.as_str(), self.cx.now());
        self.sensing
            .ingest_caused([(signal.with_text(&lines.join("\n")).alike_by(&mask(cause)), lineage_after(run))])?;
        self.note_missed(task, run)?;
        self.proposals.catch_up(&run.procedure)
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
