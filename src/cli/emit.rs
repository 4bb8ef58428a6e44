//! `daylily emit`.

use std::{
    io::{self, BufRead, BufReader, Read},
    panic::resume_unwind,
    thread::{self, JoinHandle},
};

use anyhow::{Context, Result};
use daylily_core::{units::Period, words::count};
use daylily_daemon::{
    Client, Clock, Error, Home,
    api::{Taken, request},
};
use daylily_signal_schema::Emitted;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Session, screen, usage};

const MAX_LINE_BYTES: u64 = 1 << 20;
const MAX_BATCH_LINES: usize = 10_000;
const MAX_BATCH_BYTES: usize = 16 << 20;
const MAX_COMPLAINTS: usize = 10;
/// A local time that was labelled as UTC is less far ahead than this.
const MAX_AHEAD: Period = Period::hours(24);

/// Good lines are stored even if others are bad, and as soon as the input pauses, so that a stream can be piped in.
pub fn run(session: &mut Session) -> Result<bool> {
    let (mut input, clock) = (BufReader::with_capacity(1 << 16, io::stdin().lock()), Clock::from_environment()?);
    let (mut batch, mut batch_bytes, mut refused) = (Vec::new(), 0, 0);
    let mut storing = Storing::default();
    for number in 1.. {
        let mut line = Vec::new();
        let length =
            input.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line).context("could not read the input")?;
        let is_too_long = length as u64 > MAX_LINE_BYTES;
        match parse(&line, is_too_long, clock) {
            Ok(emitted) => batch.extend(emitted.map(|emitted| (number, emitted))),
            Err(problem) => {
                refused += 1;
                if refused <= MAX_COMPLAINTS {
                    screen::complain(&format!("standard input, line {number}: {problem}"));
                }
            }
        }
        batch_bytes += length;
        let is_last = length == 0 || is_too_long;
        let is_full = batch.len() >= MAX_BATCH_LINES || batch_bytes >= MAX_BATCH_BYTES;
        if !batch.is_empty() && (is_last || is_full || (input.buffer().is_empty() && !has_more_soon())) {
            batch_bytes = 0;
            storing.begin(session.home().clone(), std::mem::take(&mut batch))?;
            // In a flood, the next batch is read while this one is stored.
            if !is_full {
                storing.finish()?;
            }
        }
        if is_last {
            break;
        }
    }
    storing.finish()?;
    if refused > 0 {
        let example = r#"{"kind": "tool.failed", "subject": "backup", "text": "disk full"}"#;
        return Err(usage(format!(
            "stored {} and refused {}; write each line like {example}",
            count(storing.stored, "signal"),
            count(refused, "line")
        )));
    }
    session.present(&serde_json::json!({ "stored": storing.stored }), |_, _| ()).map(|()| true)
}

#[derive(Default)]
struct Storing {
    stored: usize,
    under_way: Option<JoinHandle<Result<Taken, Error>>>,
    /// Of the lines that are under way.
    numbers: Vec<u64>,
}

impl Storing {
    fn begin(&mut self, home: Home, batch: Vec<(u64, Emitted)>) -> Result<(), Error> {
        self.finish()?;
        let lines;
        (self.numbers, lines) = batch.into_iter().unzip();
        // A client of its own, so that an engine that it starts does not hold the home between batches.
        let store = move || Client::new(home).call(request::Emit { signals: lines });
        self.under_way = Some(thread::Builder::new().spawn(store).map_err(Error::no_thread)?);
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        let Some(thread) = self.under_way.take() else { return Ok(()) };
        let Taken { stored, refusal } = thread.join().unwrap_or_else(|panic| resume_unwind(panic))?;
        self.stored += stored;
        refusal.zip(self.numbers.get(stored)).map_or(Ok(()), |(why, number)| {
            let stored = count(self.stored, "signal");
            Err(Error::Refused(format!("stored {stored}, and nothing from line {number} on: {why}")))
        })
    }
}

fn parse(line: &[u8], is_too_long: bool, clock: Clock) -> Result<Option<Emitted>, String> {
    if is_too_long {
        return Err("it is longer than the limit of 1 MiB, and nothing after it was read".into());
    }
    let text = str::from_utf8(line).map_err(|_| "it is not UTF-8 text")?.trim_start_matches('\u{feff}').trim();
    let emitted = (!text.is_empty()).then(|| Emitted::parse(text)).transpose().map_err(|error| error.to_string())?;
    match emitted.as_ref().and_then(|emitted| emitted.time) {
        Some(time) if time > MAX_AHEAD.after(clock.now()) => {
            Err(format!("`time` is {time}, which is more than the limit of a day in the future"))
        }
        _ => Ok(emitted),
    }
}

fn has_more_soon() -> bool {
    poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&Timespec { tv_sec: 0, tv_nsec: 20_000_000 })) == Ok(1)
}
