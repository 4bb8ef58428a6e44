//! The sensor's thread: look at each source, report, sleep.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use daylily_signal_schema::Signal;

use super::{
    LogReport, LogSource, Position,
    bookmark::Bookmark,
    follower::Follower,
    pattern::Pattern,
    watch::{Coverage, Waker, Watches},
};
use crate::{
    Clock, Health,
    fingerprint::Learner,
    output::{MAX_FINDINGS, Rules},
};

/// The least time between two looks, so that a busy log is read in batches.
const REST: Duration = Duration::from_millis(50);
/// A glob over many folders is looked at less often: the rest is this many times as long as listing them took.
const REST_FACTOR: u32 = 20;
const POLL: Duration = Duration::from_secs(1);
/// The least time before a position that comes with no signals.
const QUIET_REPORT: Duration = Duration::from_secs(5);
/// How many chunks one source may read before the others have their turn.
const CHUNKS_PER_TURN: usize = 64;

pub(super) struct Worker {
    feeds: Vec<SourceState>,
    watches: Watches,
    waker: Arc<Waker>,
    clock: Clock,
}

/// One source, and what has been reported of it.
struct SourceState {
    path: PathBuf,
    follower: Follower,
    learner: Learner,
    reported: Option<Vec<Bookmark>>,
    quiet_until: Instant,
    listing_took: Duration,
    problem: Option<String>,
}

impl Worker {
    pub fn arm(sources: Vec<(LogSource, Option<Position>)>, clock: Clock, waker: Arc<Waker>) -> Self {
        let feeds: Vec<SourceState> =
            sources.into_iter().map(|(source, position)| SourceState::new(source, position)).collect();
        let watches =
            Watches::new(feeds.iter().map(|feed| feed.follower.pattern.clone()).collect(), Arc::clone(&waker));
        Self { feeds, watches, waker, clock }
    }

    pub fn run(mut self, mut report: impl FnMut(LogReport)) {
        loop {
            let turns = self.feeds.iter_mut().filter_map(|feed| feed.turn(&mut self.watches, &self.clock, &mut report));
            let next = turns.min();
            let is_behind = next.is_some_and(|next| next <= Instant::now());
            let listing: Duration = self.feeds.iter().map(|feed| feed.listing_took).sum();
            let rest = if is_behind { Duration::ZERO } else { (listing * REST_FACTOR).clamp(REST, POLL) };
            let reasons = self.waker.wait(rest, next);
            if reasons.stop {
                return;
            }
            if reasons.folders {
                self.watches.clear();
            }
        }
    }
}

impl SourceState {
    fn new(LogSource { path, errors, metrics }: LogSource, position: Option<Position>) -> Self {
        let (pattern, rules) = (Pattern::new(&path), Rules { errors, metrics });
        let (follower, learner, reported) = match position {
            Some(Position { files, horizon, learner }) => {
                (Follower::resume(pattern, rules, files.clone(), horizon), learner, Some(files))
            }
            None => (Follower::from_now(pattern, rules), Learner::default(), None),
        };
        Self {
            path,
            follower,
            learner,
            reported,
            quiet_until: Instant::now(),
            listing_took: Duration::ZERO,
            problem: None,
        }
    }

    /// Reads and reports what is new. Returns when to look again even if no event comes.
    fn turn(&mut self, watches: &mut Watches, clock: &Clock, report: &mut impl FnMut(LogReport)) -> Option<Instant> {
        if self.reported.is_none() {
            report(self.read_report(Vec::new()));
        }
        // The watch comes before the look, so that no write falls between them.
        let (started, mut coverage) = (Instant::now(), Coverage::Watched);
        let refreshed = self.follower.refresh(|folder| {
            let found = watches.cover(folder);
            if found > coverage {
                coverage = found;
            }
        });
        self.listing_took = started.elapsed();
        let mut found = Vec::new();
        let mut read = Ok(true);
        for _ in 0..CHUNKS_PER_TURN {
            if matches!(read, Ok(true)) && found.len() < MAX_FINDINGS {
                read = self.follower.read(&mut found);
            }
        }
        let has_more = matches!(read, Ok(true));

        let mut is_unreported = self.reported.as_ref() != Some(&self.follower.bookmarks());
        if !found.is_empty() || (is_unreported && self.quiet_until <= Instant::now()) {
            let origin = self.path.to_string_lossy();
            let signals = found.iter().map(|finding| finding.signal(&origin, &mut self.learner, clock())).collect();
            report(self.read_report(signals));
            is_unreported = false;
        }
        let read = refreshed.and(read);
        let still_senses = read.is_ok() && self.follower.problem().is_none();
        let problem = match (read, &coverage) {
            (Err(error), _) => Some(format!("cannot read this log: {error}")),
            (_, Coverage::Refused(error)) => Some(format!(
                "cannot watch this log's folder, so it is checked every second: {error}. \
                 Check the folder's permissions and the fs.inotify limits"
            )),
            _ => None,
        };
        let polls = coverage != Coverage::Watched || problem.is_some() || self.follower.needs_polling();
        let problem = problem.or_else(|| self.follower.problem().map(str::to_owned));
        if problem != self.problem {
            self.problem.clone_from(&problem);
            report(LogReport::Health(Health { subject: self.path.display().to_string(), problem, still_senses }));
        }

        let now = Instant::now();
        let trace_due = self.follower.due().map(|due| due.max(now + REST));
        [has_more.then_some(now), polls.then(|| now + POLL), is_unreported.then_some(self.quiet_until), trace_due]
            .into_iter()
            .flatten()
            .min()
    }

    fn read_report(&mut self, signals: Vec<Signal>) -> LogReport {
        let files = self.follower.bookmarks();
        self.reported = Some(files.clone());
        self.quiet_until = Instant::now() + QUIET_REPORT;
        let position = Position { files, horizon: self.follower.horizon, learner: self.learner.clone() };
        LogReport::Read { source: self.path.clone(), signals, position }
    }
}
