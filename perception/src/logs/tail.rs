//! Reading one open file as it grows.

use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::Path,
    time::{Instant, SystemTime},
};

use regex::Regex;

use super::{
    bookmark::{self, Bookmark, FileId},
    events::Event,
    lines::LineBuffer,
    verdict,
};

/// How much of what was read is read again each time, to see that the file is still the same.
const OVERLAP_BYTES: usize = 4096;
const CHUNK_BYTES: usize = 64 * 1024;
/// Reading stops at this many events. Finishing a file adds two at once, so a batch holds at most 1,000.
pub(super) const MAX_EVENTS: usize = 999;

pub(super) enum Progress {
    AtEnd,
    Advanced,
    /// The file no longer holds what was read from it.
    Truncated,
}

pub(super) struct Tail {
    pub id: FileId,
    file: File,
    modified: SystemTime,
    read: u64,
    /// The bytes just before `read`.
    overlap: Vec<u8>,
    line: LineBuffer,
    line_offset: u64,
    event: Option<Event>,
    /// When to let go of a file that no longer has the log's name.
    pub expires: Option<Instant>,
}

impl Tail {
    pub fn at_start(path: &Path) -> io::Result<Self> {
        Self::of(File::open(path)?)
    }

    /// The same file, from its start.
    pub fn rewound(&self) -> io::Result<Self> {
        Ok(Self { expires: self.expires, ..Self::of(self.file.try_clone()?)? })
    }

    fn of(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self {
            id: FileId::of(&metadata),
            file,
            modified: bookmark::modified(&metadata),
            read: 0,
            overlap: Vec::new(),
            line: LineBuffer::default(),
            line_offset: 0,
            event: None,
            expires: None,
        })
    }

    /// After the last whole line, so that one being written is read whole.
    pub fn at_end(path: &Path) -> io::Result<Self> {
        let mut tail = Self::at_start(path)?;
        tail.seek(tail.file.metadata()?.len())?;
        let unfinished = tail.overlap.iter().rev().take_while(|&&byte| byte != b'\n').count();
        if unfinished < OVERLAP_BYTES {
            tail.seek(tail.read - unfinished as u64)?;
        }
        Ok(tail)
    }

    /// `None` if the file does not hold what the bookmark was made on.
    pub fn resume(path: &Path, bookmark: &Bookmark) -> io::Result<Option<Self>> {
        let mut tail = Self::at_start(path)?;
        tail.seek(bookmark.read)?;
        if bookmark::digest(&tail.overlap) != bookmark.digest {
            return Ok(None);
        }
        tail.seek(bookmark.settled)?;
        Ok(Some(tail))
    }

    fn seek(&mut self, offset: u64) -> io::Result<()> {
        let start = offset.saturating_sub(OVERLAP_BYTES as u64);
        self.overlap = self.bytes_at(start, (offset - start) as usize)?;
        self.read = start + self.overlap.len() as u64;
        self.line_offset = self.read;
        Ok(())
    }

    fn bytes_at(&self, offset: u64, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; most];
        let length = self.file.read_at(&mut bytes, offset)?;
        bytes.truncate(length);
        Ok(bytes)
    }

    pub fn bookmark(&self) -> Bookmark {
        Bookmark {
            file: self.id,
            modified: self.modified,
            read: self.read,
            digest: bookmark::digest(&self.overlap),
            settled: self.event.as_ref().map_or(self.line_offset, |event| event.offset),
        }
    }

    /// When an error stops waiting for the rest of its trace.
    pub fn due(&self) -> Option<Instant> {
        self.event.as_ref().map(|event| event.due)
    }

    /// Reads one chunk, and adds the errors that are complete to `events`.
    pub fn read(&mut self, errors: Option<&Regex>, events: &mut Vec<Event>) -> io::Result<Progress> {
        // Old and new bytes come from one call, so that a truncation cannot fall between the check and the read.
        let bytes = self.bytes_at(self.read - self.overlap.len() as u64, CHUNK_BYTES)?;
        let Some(fresh) = bytes.strip_prefix(&self.overlap[..]) else { return Ok(Progress::Truncated) };
        if fresh.is_empty() {
            events.extend(self.event.take_if(|event| event.due <= Instant::now()));
            return Ok(Progress::AtEnd);
        }
        self.modified = bookmark::modified(&self.file.metadata()?);
        let mut used = self.overlap.len();
        for piece in fresh.split_inclusive(|&byte| byte == b'\n') {
            self.line.push(piece);
            self.read += piece.len() as u64;
            used += piece.len();
            if piece.ends_with(b"\n") {
                self.end_line(errors, events);
            }
            if events.len() >= MAX_EVENTS {
                break;
            }
        }
        self.overlap = bytes[used.saturating_sub(OVERLAP_BYTES)..used].to_vec();
        Ok(Progress::Advanced)
    }

    /// Gives up waiting for the rest of a line or of a trace.
    pub fn finish(mut self, errors: Option<&Regex>, events: &mut Vec<Event>) {
        self.end_line(errors, events);
        events.extend(self.event);
    }

    fn end_line(&mut self, errors: Option<&Regex>, events: &mut Vec<Event>) {
        let line = self.line.take();
        let offset = std::mem::replace(&mut self.line_offset, self.read);
        if !self.event.as_mut().is_some_and(|event| event.absorb(&line)) {
            events.extend(self.event.take());
            let text = Some(line).filter(|line| !line.is_empty()).and_then(|line| verdict::error_text(&line, errors));
            self.event = text.map(|text| Event::new(text, offset));
        }
    }
}
