//! Putting each change of a task's or a step's state in the journal.

use std::time::Duration;

use daylily_core::{
    delegated::StepState,
    snapshot::{ErrorCode, NetworkUse, Phase, StateSnapshot, StepEnd},
    task::{Task, TaskState},
    words::excerpt,
};
use daylily_perception::metrics::current_usage;
use daylily_signal_schema::{Fingerprint, redact};

use super::Tasks;
use crate::Result;

const PREVIEW_CHARACTERS: usize = 200;

pub struct Change {
    pub text: String,
    pub error: Option<ErrorCode>,
    pub input: Fingerprint,
    pub network: NetworkUse,
    /// The end of an attempt has its time, its peak memory and its tokens.
    pub measures: Option<(Duration, u64, u64)>,
}

impl Change {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), error: None, input: Fingerprint::of([]), network: NetworkUse::Unused, measures: None }
    }

    pub fn failure(error: ErrorCode, text: String) -> Self {
        Self { error: Some(error), measures: Some(Default::default()), ..Self::new(text) }
    }
}

impl Tasks {
    fn snapshot(&self, task: &Task, state: Phase, change: &Change) -> StateSnapshot {
        let (cpu, memory) = current_usage();
        StateSnapshot {
            task: task.id,
            step: None,
            specialist: task.run().map(|run| format!("procedure {}", run.procedure)),
            time: self.cx.now(),
            state,
            cpu: cpu as u32,
            memory: memory as u32,
            network: change.network,
            input: change.input,
            preview: excerpt(&redact(&change.text), PREVIEW_CHARACTERS),
            error: change.error,
            attempt: task.run().map_or(1, |run| run.attempt),
            version: task.run().and_then(|run| run.version),
            daylily: env!("CARGO_PKG_VERSION").to_owned(),
        }
    }

    fn journal_snapshot(&self, snapshot: StateSnapshot, instruction: &str, change: &Change) -> Result<()> {
        self.cx.store.journal(snapshot.time, snapshot.task, &serde_json::to_string(&snapshot)?)?;
        let Some((took, peak_memory, tokens)) = change.measures else { return Ok(()) };
        let instruction = excerpt(&redact(instruction), PREVIEW_CHARACTERS);
        Ok(self.cx.store.add_step_end(&StepEnd {
            snapshot,
            instruction,
            took_ms: took.as_millis() as u64,
            peak_memory,
            tokens,
        })?)
    }

    /// Saves a task whose own state has changed.
    pub fn record_state(&self, task: &Task, why: &str) -> Result<()> {
        let has_failed_now = matches!(task.state, TaskState::Failed | TaskState::WaitingUntil(_));
        let seen = task.run().and_then(|run| run.observation.as_ref()).filter(|_| has_failed_now);
        let failure = seen.and_then(|seen| Some((seen.failure.as_ref()?.into(), (seen.took, seen.peak_memory, 0))));
        let input = task
            .delegated()
            .map_or_else(|| Fingerprint::of([task.package.objective.as_str()]), |delegated| delegated.fingerprint);
        let network =
            if task.run().is_some_and(|run| run.may_have_sent) { NetworkUse::Sent } else { NetworkUse::Unused };
        let change = Change {
            error: failure.map(|it| it.0),
            measures: failure.map(|it| it.1),
            input,
            network,
            ..Change::new(why)
        };
        self.cx.atomically(|| {
            self.cx.store.save(task)?;
            self.journal_snapshot(
                self.snapshot(task, Phase::Task(task.state.into()), &change),
                &task.package.objective,
                &change,
            )
        })?;
        self.track(task);
        Ok(())
    }

    /// Saves a task one of whose steps has changed its state.
    pub fn record_step(&self, task: &mut Task, place: usize, change: Change) -> Result<()> {
        let Some(step) = task.delegated().map(|delegated| &delegated.steps[place]) else { return Ok(()) };
        let state = if change.error.is_some() { StepState::Failed } else { step.state };
        task.note(self.cx.now(), format!("step {} {state}: {}", step.declared.id, change.text));
        self.cx.atomically(|| {
            self.cx.store.save(task)?;
            self.journal_step(task, place, Phase::Step(state), &state.to_string(), &change)
        })
    }

    pub fn record_progress(&self, task: &Task, place: usize, change: Change) -> Result<()> {
        self.cx.atomically(|| self.journal_step(task, place, Phase::Progress, &change.text, &change))
    }

    /// `shown` is what those who wait for the task are told.
    fn journal_step(&self, task: &Task, place: usize, state: Phase, shown: &str, change: &Change) -> Result<()> {
        let Some(delegated) = task.delegated() else { return Ok(()) };
        let (step, declared) = (&delegated.steps[place], &delegated.steps[place].declared);
        self.show_progress(task.id, format!("{}: {}; {} {}", task.id, delegated.progress(), declared.id, shown));
        let snapshot = StateSnapshot {
            step: Some(declared.id.clone()),
            specialist: Some(declared.specialist.clone()),
            attempt: step.attempt,
            ..self.snapshot(task, state, change)
        };
        self.journal_snapshot(snapshot, step.instruction(), change)
    }
}
