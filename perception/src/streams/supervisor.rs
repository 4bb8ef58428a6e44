//! One source's thread: run the command, report, wait, run it again.

use std::{
    convert::Infallible,
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use daylily_signal_schema::redact;

use super::{
    StreamReport, StreamSource,
    backlog::Backlog,
    handle::{ProcessHandle, Stopped},
};
use crate::{
    Clock, Health,
    fingerprint::{Learner, mask},
    output::{Finding, MAX_FINDINGS, Rules},
};

/// How long findings wait for others to share their report.
const BATCHING: Duration = Duration::from_millis(50);
/// How soon the end of a command is noticed while a child of it keeps the pipes open.
const EXIT_CHECK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub first_pause: Duration,
    /// A run that lasts this long also brings the pause back to the first.
    pub longest_pause: Duration,
    /// How long a command must stay up to count as healthy, unless the pause has grown longer.
    pub steady: Duration,
    /// How long after its start a command may still be printing its past.
    pub backlog: Duration,
}

impl Pace {
    pub const REAL: Self = Self {
        first_pause: Duration::from_secs(1),
        longest_pause: Duration::from_mins(10),
        steady: Duration::from_mins(1),
        backlog: Duration::from_secs(30),
    };

    /// The pause after a run that `lasted` so long, given the one before it.
    pub fn next_pause(&self, previous: Duration, lasted: Duration) -> Duration {
        let pause = if lasted >= self.longest_pause { Duration::ZERO } else { previous * 2 };
        pause.clamp(self.first_pause, self.longest_pause)
    }
}

pub(super) struct Supervisor<R> {
    source: StreamSource,
    pace: Pace,
    handle: Arc<ProcessHandle>,
    clock: Clock,
    report: R,
    learner: Learner,
    backlog: Backlog,
    /// Masked, so that a new time or id in the same complaint is no news.
    problem: Option<String>,
}

impl<R: FnMut(StreamReport)> Supervisor<R> {
    pub fn new(source: StreamSource, pace: Pace, handle: Arc<ProcessHandle>, clock: Clock, report: R) -> Self {
        Self {
            source,
            pace,
            handle,
            clock,
            report,
            learner: Learner::default(),
            backlog: Backlog::default(),
            problem: None,
        }
    }

    pub fn run(mut self) -> Result<Infallible, Stopped> {
        let mut pause = Duration::ZERO;
        loop {
            let started = Instant::now();
            let ending = self.follow(started, self.pace.steady.max(pause))?;
            let advice = "It is started again after ever longer pauses; check that it keeps running in a terminal";
            self.set_problem(Some(format!("{ending}. {advice}")));
            pause = self.pace.next_pause(pause, started.elapsed());
            self.handle.pause(pause)?;
        }
    }

    /// Runs the command once, and says how it ended.
    fn follow(&mut self, started: Instant, steady: Duration) -> Result<String, Stopped> {
        let mut pipes = match self.handle.spawn(&self.source)? {
            Ok(pipes) => pipes,
            Err(error) => return Ok(format!("the command cannot be started: {error}")),
        };
        let rules = Rules { errors: self.source.errors.clone(), metrics: self.source.metrics.clone() };
        let (mut found, mut told_at) = (Vec::new(), started);
        self.backlog.begin_run();
        let outcome = loop {
            let is_waiting = !found.is_empty() || pipes.are_closed();
            pipes.read(if is_waiting { BATCHING } else { EXIT_CHECK }, &rules, &mut found);
            if let Some(outcome) = self.handle.outcome()? {
                break outcome;
            }
            if found.len() >= MAX_FINDINGS || told_at.elapsed() >= BATCHING {
                self.tell(mem::take(&mut found), started);
                told_at = Instant::now();
            }
            let problem = pipes.problem();
            if problem.is_some() || started.elapsed() >= steady {
                self.set_problem(problem.map(str::to_owned));
            }
        };
        let last_words = pipes.finish(&rules, &mut found);
        self.tell(found, started);
        let status = outcome.map_or_else(|error| error.to_string(), |status| status.to_string());
        let colon = if last_words.is_empty() { "" } else { ": " };
        Ok(format!("the command ended ({status}){colon}{}", last_words.trim_end_matches('.')))
    }

    fn tell(&mut self, mut found: Vec<Finding>, started: Instant) {
        let may_be_backlog = started.elapsed() < self.pace.backlog;
        found.retain(|finding| !(self.backlog.repeats(finding) && may_be_backlog));
        for batch in found.chunks(MAX_FINDINGS) {
            let signal = |finding: &Finding| finding.signal(&self.source.command, &mut self.learner, (self.clock)());
            let signals = batch.iter().map(signal).collect();
            (self.report)(StreamReport::Read(signals));
        }
    }

    fn set_problem(&mut self, problem: Option<String>) {
        let problem = problem.map(|problem| redact(&problem).to_string());
        let masked = problem.as_deref().map(mask);
        if masked != self.problem {
            self.problem = masked;
            let subject = redact(&self.source.command).to_string();
            (self.report)(StreamReport::Health(Health { subject, problem, still_senses: false }));
        }
    }
}
