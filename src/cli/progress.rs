//! Showing that a slow request is still under way.

use std::{
    io::{self, Write},
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use daylily_daemon::{
    Client, Error, Home,
    api::{Progress, Request},
};
use rustix::{process::getpgrp, termios::tcgetpgrp};

use super::screen::DIM;

const TICK: Duration = Duration::from_secs(1);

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
        let _stopwatch = Stopwatch::show(Instant::now());
        self.0.call(request)
    }

    pub fn follow<R: Request>(&mut self, request: R, mut show: impl FnMut(Progress)) -> Result<R::Answer, Error> {
        let started = Instant::now();
        let mut stopwatch = Stopwatch::show(started);
        self.0.follow(request, |progress| {
            drop(stopwatch.take());
            // Text may stop in the middle of a line, which the stopwatch would write over.
            let ends_line = matches!(progress, Progress::Step(_));
            show(progress);
            stopwatch = ends_line.then(|| Stopwatch::show(started)).flatten();
        })
    }
}

/// A line on standard error, wiped when this is dropped.
struct Stopwatch {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Stopwatch {
    fn show(started: Instant) -> Option<Self> {
        is_in_foreground().then(|| {
            let (stop, stopped) = mpsc::channel();
            let thread = thread::spawn(move || {
                let mut width = 0;
                while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) && is_in_foreground() {
                    let line = format!("working, {}s", started.elapsed().as_secs());
                    width = line.len();
                    let _ = write!(anstream::stderr(), "\r{DIM}{line}{DIM:#}");
                }
                if width > 0 {
                    let _ = write!(io::stderr(), "\r{:width$}\r", "");
                }
            });
            Self { stop, thread: Some(thread) }
        })
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Whether standard error is a terminal, and this job is not in its background.
fn is_in_foreground() -> bool {
    tcgetpgrp(io::stderr()) == Ok(getpgrp())
}
