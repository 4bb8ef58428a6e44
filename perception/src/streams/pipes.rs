//! Reading a command's two outputs. Each has its own parser, so that neither breaks into the other's lines.

use std::{
    io::{ErrorKind, PipeReader, Read},
    time::{Duration, Instant},
};

use daylily_signal_schema::{error_line, redact};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{
    fingerprint::plain_text,
    output::{Finding, Parser, Rules},
};

/// Small, since all the findings of one chunk go into one report.
const CHUNK_BYTES: usize = 4096;
const LAST_WORDS_BYTES: usize = 2048;
/// More than a pipe can hold. A child that escaped the kill could write for ever.
const MAX_LEFTOVER_CHUNKS: usize = 512;

/// Standard error, then standard output.
pub(super) struct Pipes([Pipe; 2]);

struct Pipe {
    /// Until it is closed.
    reader: Option<PipeReader>,
    parser: Parser,
    last_words: Vec<u8>,
}

impl Pipes {
    pub fn new(stdout: PipeReader, stderr: PipeReader) -> Self {
        let pipe = |reader| Pipe { reader: Some(reader), parser: Parser::default(), last_words: Vec::new() };
        Self([stderr, stdout].map(pipe))
    }

    pub fn are_closed(&self) -> bool {
        self.0.iter().all(|pipe| pipe.reader.is_none())
    }

    pub fn problem(&self) -> Option<&'static str> {
        self.0.iter().find_map(|pipe| pipe.parser.problem())
    }

    /// Waits for output, but no longer than `patience`. Returns whether there may be more.
    pub fn read(&mut self, patience: Duration, rules: &Rules, found: &mut Vec<Finding>) -> bool {
        let dues = self.0.iter().filter_map(|pipe| pipe.parser.due());
        let patience = dues.map(|due| due.saturating_duration_since(Instant::now())).fold(patience, Duration::min);
        let readers = self.0.iter().filter_map(|pipe| pipe.reader.as_ref());
        let mut polled: Vec<_> = readers.map(|reader| PollFd::new(reader, PollFlags::IN)).collect();
        // An interrupted wait finds nothing ready, and the next one makes up for it.
        let _ = poll(&mut polled, Timespec::try_from(patience).ok().as_ref());
        let ready: Vec<bool> = polled.iter().map(|polled| !polled.revents().is_empty()).collect();
        for (pipe, &is_ready) in self.0.iter_mut().filter(|pipe| pipe.reader.is_some()).zip(&ready) {
            if is_ready { pipe.read(rules, found) } else { pipe.parser.idle(found) }
        }
        ready.contains(&true)
    }

    /// Reads what a command that has ended left behind, and returns the line that best says why it did.
    pub fn finish(mut self, rules: &Rules, found: &mut Vec<Finding>) -> String {
        (0..MAX_LEFTOVER_CHUNKS).find(|_| !self.read(Duration::ZERO, rules, found));
        self.0.iter_mut().for_each(|pipe| pipe.close(rules, found));
        let line =
            |pipe: &Pipe| error_line(&redact(&plain_text(&String::from_utf8_lossy(&pipe.last_words)))).to_owned();
        self.0.iter().map(line).find(|line| !line.is_empty()).unwrap_or_default()
    }
}

impl Pipe {
    fn read(&mut self, rules: &Rules, found: &mut Vec<Finding>) {
        let mut chunk = [0; CHUNK_BYTES];
        let mut bytes = match self.reader.as_mut().map(|reader| reader.read(&mut chunk)) {
            Some(Ok(length @ 1..)) => &chunk[..length],
            Some(Err(error)) if error.kind() == ErrorKind::Interrupted => return,
            _ => return self.close(rules, found),
        };
        self.last_words.extend(bytes);
        self.last_words.drain(..self.last_words.len().saturating_sub(LAST_WORDS_BYTES));
        while !bytes.is_empty() {
            bytes = &bytes[self.parser.push(bytes, rules, found)..];
        }
    }

    fn close(&mut self, rules: &Rules, found: &mut Vec<Finding>) {
        if self.reader.take().is_some() {
            self.parser.finish(rules, found);
        }
    }
}
