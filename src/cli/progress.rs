//! Showing that slow work is still under way.

use std::{
    io::{self, Write},
    sync::{
        Arc, Mutex, PoisonError,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use daylily_daemon::{
    Client, Error, Home,
    api::{Progress, Request, Stage},
};
use rustix::{process::getpgrp, termios::tcgetpgrp};

use super::screen::DIM;

const SLOW: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(200);
const BAR: usize = 20;
const WORKING: &str = "working";

/// A [`Client`] that keeps the user company while they wait.
pub struct TimedClient(Client);

impl TimedClient {
    pub fn new(home: Home) -> Self {
        Self(Client::new(home))
    }

    pub fn home(&self) -> &Home {
        self.0.home()
    }

    /// Ends an engine of this command's own, which must not hold the home while the user thinks.
    pub fn let_go(&mut self) {
        *self = Self::new(self.home().clone());
    }

    pub fn call<R: Request>(&mut self, request: R) -> Result<R::Answer, Error> {
        self.follow(request, |_| ())
    }

    pub fn follow<R: Request>(&mut self, request: R, mut show: impl FnMut(Progress)) -> Result<R::Answer, Error> {
        let started = Instant::now();
        let mut stopwatch = Some(Stopwatch::since(started, WORKING));
        self.0.follow(request, |progress| {
            if let Progress::Stage(stage) = progress {
                return stopwatch.iter().for_each(|stopwatch| stopwatch.set(stage.clone()));
            }
            drop(stopwatch.take());
            // Text may stop in the middle of a line, which the stopwatch would write over.
            let ends_line = matches!(progress, Progress::Step(_));
            show(progress);
            stopwatch = ends_line.then(|| Stopwatch::since(started, WORKING));
        })
    }
}

/// A line on standard error, if that is a terminal. It appears once the work is slow, and is wiped when this is dropped.
pub struct Stopwatch {
    stage: Arc<Mutex<Stage>>,
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Stopwatch {
    pub fn start(doing: &str) -> Self {
        Self::since(Instant::now(), doing)
    }

    fn since(started: Instant, doing: &str) -> Self {
        let (stage, (stop, stopped)) = (Arc::new(Mutex::new(Stage::new(doing))), mpsc::channel());
        let shown = stage.clone();
        let draw = move || {
            let mut width = 0;
            while stopped.recv_timeout(if width == 0 { SLOW } else { TICK }) == Err(RecvTimeoutError::Timeout)
                && is_in_foreground()
            {
                let line = line_for(&shown.lock().unwrap_or_else(PoisonError::into_inner), started.elapsed());
                width = width.max(line.chars().count());
                let _ = write!(anstream::stderr(), "\r{DIM}{line:width$}{DIM:#}");
            }
            if width > 0 {
                let _ = write!(io::stderr(), "\r{:width$}\r", "");
            }
        };
        Self { stage, stop, thread: is_in_foreground().then(|| thread::Builder::new().spawn(draw).ok()).flatten() }
    }

    pub fn set(&self, stage: Stage) {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = stage;
    }
}

fn line_for(Stage { doing, count }: &Stage, elapsed: Duration) -> String {
    let bar = count
        .filter(|(_, of)| *of > 0)
        .map(|(done, of)| format!(" [{:BAR$}] {done}/{of}", "=".repeat(BAR * done.min(of) / of)));
    format!("{doing}{}, {}s", bar.unwrap_or_default(), elapsed.as_secs())
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Whether standard error is a terminal, and this job is not in its background.
fn is_in_foreground() -> bool {
    // Away from a terminal, as under a bare init, a process may be in group 0, which `getpgrp` cannot return.
    tcgetpgrp(io::stderr()).is_ok_and(|foreground| foreground == getpgrp())
}
