//! From bytes, in pieces of any size, to findings.

use std::{collections::BTreeSet, mem, time::Instant};

use super::{Finding, MAX_FINDINGS, Rules, events::Event, lines::LineBuffer, meter::Meter, verdict};

#[derive(Default)]
pub(crate) struct Parser {
    /// Of the next byte.
    offset: u64,
    line: LineBuffer,
    line_offset: u64,
    event: Option<Event>,
    meter: Meter,
    /// The numbers up to here were told before a restart.
    measured: u64,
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

    /// Returns how many bytes it took, which is all of them unless `found` has filled up.
    pub fn push(&mut self, bytes: &[u8], rules: &Rules, found: &mut Vec<Finding>) -> usize {
        let has_metrics = !rules.metrics.is_empty();
        let mut used = 0;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n' || (has_metrics && byte == b'\r')) {
            let (text, end) = match piece.split_last() {
                Some((&end @ (b'\n' | b'\r'), text)) => (text, Some(end)),
                _ => (piece, None),
            };
            self.line.push(text);
            self.offset += piece.len() as u64;
            used += piece.len();
            match end {
                Some(b'\n') => self.end_line(rules, found),
                Some(redraw) => {
                    self.measure(rules, found);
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
