//! `daylily signals --follow`.

use std::{
    collections::HashMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{Context, Result};
use daylily_daemon::{
    Client, Home,
    api::{StoredSignal, request},
};
use daylily_signal_schema::Fingerprint;
use jiff::Timestamp;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::{consts::SIGINT, flag};

use super::{Session, screen, show};

const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 500_000_000 };
const SHOWN_AT_FIRST: usize = 10;
/// The rows that each look takes in. A repeat of an older one is not noticed.
const WINDOW: u32 = 500;
const WIDEST_WINDOW: u32 = WINDOW << 8;
/// A daemon that restarts fails one look.
const MAX_FAILED_LOOKS: u32 = 3;

pub fn follow(session: &mut Session) -> Result<bool> {
    // Without a daemon this process is the engine during a look, and may be doing another command's work. So the
    // first Ctrl-C lets the look end, and only the second does not.
    let is_interrupted = Arc::new(AtomicBool::new(false));
    flag::register_conditional_default(SIGINT, is_interrupted.clone())
        .and_then(|_| flag::register(SIGINT, is_interrupted.clone()))
        .context("could not listen for signals")?;

    let mut seen = Seen::default();
    let past = seen.take_in(look(session.home(), WINDOW)?);
    print(session, &past[past.len().saturating_sub(SHOWN_AT_FIRST)..])?;
    let mut failures = 0;
    while has_reader_after_pause() && !is_interrupted.load(Ordering::Relaxed) {
        match seen.news(session.home()) {
            Ok(news) => print(session, &news).map(|()| failures = 0)?,
            Err(error) if failures == MAX_FAILED_LOOKS => return Err(error),
            Err(_) => failures += 1,
        }
    }
    Ok(true)
}

/// The count of each row that was last in view. Points of a series can share a time, so a key ends in a serial number.
#[derive(Default)]
struct Seen(HashMap<(Fingerprint, Timestamp, u32), u64>);

impl Seen {
    fn news(&mut self, home: &Home) -> Result<Vec<StoredSignal>> {
        let (mut window, mut rows) = (WINDOW, look(home, WINDOW)?);
        let is_known = |row: &StoredSignal| self.0.contains_key(&(row.signal.fingerprint, row.first_time, 0));
        while rows.len() == window as usize && window < WIDEST_WINDOW && !rows.iter().any(is_known) {
            window *= 4;
            rows = look(home, window)?;
        }
        // A wider look also reaches back past all that was in view.
        if window > WINDOW && self.0.len() >= WINDOW as usize {
            let oldest = self.0.keys().map(|(_, time, _)| *time).min();
            rows.retain(|row| is_known(row) || Some(row.first_time) > oldest);
        }
        Ok(self.take_in(rows))
    }

    /// Returns the rows that are new or have grown.
    fn take_in(&mut self, mut rows: Vec<StoredSignal>) -> Vec<StoredSignal> {
        let (before, mut serials) = (std::mem::take(&mut self.0), HashMap::new());
        rows.retain(|row| {
            let (fingerprint, time) = (row.signal.fingerprint, row.first_time);
            let serial = *serials.entry((fingerprint, time)).and_modify(|serial| *serial += 1).or_insert(0);
            self.0.insert((fingerprint, time, serial), row.count);
            before.get(&(fingerprint, time, serial)).is_none_or(|count| *count < row.count)
        });
        rows.sort_by_key(|row| row.signal.time);
        rows
    }
}

/// Each has a client of its own, so that the home is free in between.
fn look(home: &Home, window: u32) -> Result<Vec<StoredSignal>> {
    Ok(Client::new(home.clone()).call(request::Signals { latest: Some(window) })?)
}

fn print(session: &Session, rows: &[StoredSignal]) -> Result<()> {
    if session.json {
        return rows.iter().try_for_each(screen::print_json);
    }
    let mut screen = session.screen();
    show::signal_rows(&mut screen, rows);
    screen.print()
}

/// A closed pipe is noticed at once, with nothing written to it.
fn has_reader_after_pause() -> bool {
    let output = io::stdout();
    !poll(&mut [PollFd::new(&output, PollFlags::empty())], Some(&PAUSE)).is_ok_and(|closed| closed > 0)
}
