//! From bytes, in pieces of any size, to findings.

use std::{collections::BTreeSet, mem, time::Instant};

use super::{Finding, MAX_FINDINGS, Rules, events::Event, lines::LineBuffer, meter::Meter, verdict};

#[derive(Default)]
pub struct Parser {
    /// Of the next byte.
    offset: u64,
    line: LineBuffer,
    line_offset: u64,
    event: Option<Event>,
    meter: Meter,
    /// The numbers up to here were told before a restart.
    measured: u64,
    endings: Endings,
}

/// What is known of how the output ends its lines. A `\r` alone is taken to redraw a progress bar.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Endings {
    #[default]
    Unknown,
    /// There has been no newline, and a `\r` has followed an error. It may be the first half of `\r\n`.
    Pending,
    /// It was not.
    Doubtful,
    Newlines,
}

impl Parser {
    pub fn at(offset: u64) -> Self {
        Self { offset, line_offset: offset, ..Self::default() }
    }

    /// Takes over from a parser that had come as far as `read`.
    pub fn recall(&mut self, read: u64, diverged: BTreeSet<String>) {
        self.measured = read;
        self.meter.diverged = diverged;
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Where the unfinished line or trace starts.
    pub fn settled(&self) -> u64 {
        self.event.as_ref().map_or(self.line_offset, |event| event.offset)
    }

    /// The series whose latest value was not finite.
    pub fn diverged(&self) -> &BTreeSet<String> {
        &self.meter.diverged
    }

    /// When an error stops waiting for the rest of its trace.
    pub fn due(&self) -> Option<Instant> {
        self.event.as_ref().map(|event| event.due)
    }

    /// Why errors are being missed, if they are.
    pub fn problem(&self) -> Option<&'static str> {
        (self.endings == Endings::Doubtful).then_some(
            "its errors are missed, because they end in a carriage return and no newline, as a progress bar does. \
             Have the program end its lines with newlines, or pipe it through `stdbuf -oL tr '\\r' '\\n'`",
        )
    }

    /// Returns how many bytes it took, which is all of them unless `found` has filled up.
    pub fn push(&mut self, bytes: &[u8], rules: &Rules, found: &mut Vec<Finding>) -> usize {
        let reads_redraws = !rules.metrics.is_empty() || self.endings == Endings::Unknown;
        let mut used = 0;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n' || (reads_redraws && byte == b'\r')) {
            let (text, end) = match piece.split_last() {
                Some((&end @ (b'\n' | b'\r'), text)) => (text, Some(end)),
                _ => (piece, None),
            };
            if self.endings == Endings::Pending && !text.is_empty() {
                self.endings = Endings::Doubtful;
            }
            self.line.push(text);
            self.offset += piece.len() as u64;
            used += piece.len();
            match end {
                Some(b'\n') => self.end_line(rules, found),
                Some(redraw) => {
                    self.measure(rules, found);
                    if self.endings == Endings::Unknown
                        && verdict::error_text(&self.line.state(), rules.errors.as_ref()).is_some()
                    {
                        self.endings = Endings::Pending;
                    }
                    self.line.push(&[redraw]);
                }
                None => {}
            }
            if found.len() >= MAX_FINDINGS {
                break;
            }
        }
        used
    }

    /// To be called when there is nothing more to read for now.
    pub fn idle(&mut self, found: &mut Vec<Finding>) {
        found.extend(self.event.take_if(|event| event.due <= Instant::now()).map(Finding::Error));
    }

    /// Gives up waiting for the rest of a line or of a trace.
    pub fn finish(&mut self, rules: &Rules, found: &mut Vec<Finding>) {
        self.end_line(rules, found);
        found.extend(self.event.take().map(Finding::Error));
    }

    fn measure(&mut self, rules: &Rules, found: &mut Vec<Finding>) {
        if !rules.metrics.is_empty() && self.offset > self.measured {
            self.meter.measure(&self.line.state(), &rules.metrics, found);
        }
    }

    fn end_line(&mut self, rules: &Rules, found: &mut Vec<Finding>) {
        self.measure(rules, found);
        self.meter.end_line(found);
        self.endings = Endings::Newlines;
        let line = self.line.take();
        let offset = mem::replace(&mut self.line_offset, self.offset);
        if !self.event.as_mut().is_some_and(|event| event.absorb(&line)) {
            found.extend(self.event.take().map(Finding::Error));
            let text = Some(line).filter(|line| !line.is_empty());
            let text = text.and_then(|line| verdict::error_text(&line, rules.errors.as_ref()));
            self.event = text.map(|text| Event::new(text, offset));
        }
    }
}
