//! The sensor's thread: look at each source, report, sleep.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use daylily_signal_schema::{Signal, SignalKind, Source, redact};

use super::{
    LogReport, LogSource, Position,
    bookmark::Bookmark,
    events::Event,
    follower::Follower,
    pattern::Pattern,
    tail::MAX_EVENTS,
    watch::{Bell, Coverage, Watches},
};
use crate::{Clock, Health, fingerprint::Learner};

/// The least time between two looks, so that a busy log is read in batches.
const REST: Duration = Duration::from_millis(50);
const POLL: Duration = Duration::from_secs(1);
/// The least time before a position that comes with no signals.
const QUIET_REPORT: Duration = Duration::from_secs(5);
/// How many chunks one source may read before the others have their turn.
const CHUNKS_PER_TURN: usize = 64;

pub(super) struct Worker {
    feeds: Vec<Feed>,
    watches: Watches,
    bell: Arc<Bell>,
    clock: Clock,
}

/// One source, and what has been reported of it.
struct Feed {
    path: PathBuf,
    follower: Follower,
    learner: Learner,
    reported: Option<Vec<Bookmark>>,
    quiet_until: Instant,
    problem: Option<String>,
}

impl Worker {
    pub fn arm(sources: Vec<(LogSource, Option<Position>)>, clock: Clock, bell: Arc<Bell>) -> Self {
        let feeds: Vec<Feed> = sources.into_iter().map(|(source, position)| Feed::new(source, position)).collect();
        let watches = Watches::new(feeds.iter().map(|feed| feed.follower.pattern.clone()).collect(), Arc::clone(&bell));
        Self { feeds, watches, bell, clock }
    }

    pub fn run(mut self, mut report: impl FnMut(LogReport)) {
        loop {
            let turns = self.feeds.iter_mut().filter_map(|feed| feed.turn(&mut self.watches, &self.clock, &mut report));
            let next = turns.min();
            let is_behind = next.is_some_and(|next| next <= Instant::now());
            let rung = self.bell.wait(if is_behind { Duration::ZERO } else { REST }, next);
            if rung.stop {
                return;
            }
            if rung.folders {
                self.watches.clear();
            }
        }
    }
}

impl Feed {
    fn new(LogSource { path, errors }: LogSource, position: Option<Position>) -> Self {
        let pattern = Pattern::new(&path);
        let (follower, learner, reported) = match position {
            Some(Position { files, horizon, learner }) => {
                (Follower::resume(pattern, errors, files.clone(), horizon), learner, Some(files))
            }
            None => (Follower::from_now(pattern, errors), Learner::default(), None),
        };
        Self { path, follower, learner, reported, quiet_until: Instant::now(), problem: None }
    }

    /// Reads and reports what is new. Returns when to look again even if no event comes.
    fn turn(&mut self, watches: &mut Watches, clock: &Clock, report: &mut impl FnMut(LogReport)) -> Option<Instant> {
        if self.reported.is_none() {
            report(self.read_report(Vec::new()));
        }
        // The watch comes before the look, so that no write falls between them.
        let coverage = watches.cover(self.follower.pattern.folder());
        let refreshed = self.follower.refresh();
        let mut events = Vec::new();
        let mut read = Ok(true);
        for _ in 0..CHUNKS_PER_TURN {
            if matches!(read, Ok(true)) && events.len() < MAX_EVENTS {
                read = self.follower.read(&mut events);
            }
        }
        let has_more = matches!(read, Ok(true));

        let mut is_unreported = self.reported.as_ref() != Some(&self.follower.bookmarks());
        if !events.is_empty() || (is_unreported && self.quiet_until <= Instant::now()) {
            let signals = events.iter().map(|event| self.signal(event, clock)).collect();
            report(self.read_report(signals));
            is_unreported = false;
        }
        let problem = match (refreshed.and(read), &coverage) {
            (Err(error), _) => Some(format!("cannot read this log: {error}")),
            (_, Coverage::Refused(error)) => Some(format!(
                "cannot watch this log's folder, so it is checked every second: {error}. \
                 Check the folder's permissions and the fs.inotify limits"
            )),
            _ => None,
        };
        if problem != self.problem {
            self.problem.clone_from(&problem);
            report(LogReport::Health(Health { subject: self.path.display().to_string(), problem }));
        }

        let polls = !matches!(coverage, Coverage::Watched) || self.problem.is_some() || self.follower.needs_polling();
        let now = Instant::now();
        let trace_due = self.follower.due().map(|due| due.max(now + REST));
        [has_more.then_some(now), polls.then(|| now + POLL), is_unreported.then_some(self.quiet_until), trace_due]
            .into_iter()
            .flatten()
            .min()
    }

    fn signal(&mut self, event: &Event, clock: &Clock) -> Signal {
        // The learner is stored with the position, so it must not see a secret either.
        let learned = self.learner.learn(&redact(&event.identity()));
        Signal::new(SignalKind::TOOL_FAILED, Source::Log, &self.path.to_string_lossy(), clock())
            .with_text(event.text.trim())
            .alike_by(&learned.fingerprint.to_string())
    }

    fn read_report(&mut self, signals: Vec<Signal>) -> LogReport {
        let files = self.follower.bookmarks();
        self.reported = Some(files.clone());
        self.quiet_until = Instant::now() + QUIET_REPORT;
        let position = Position { files, horizon: self.follower.horizon, learner: self.learner.clone() };
        LogReport::Read { source: self.path.clone(), signals, position }
    }
}
