//! Reading one open file as it grows.

use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    time::{Instant, SystemTime},
};

use daylily_core::files::Identity;

use super::bookmark::{self, Bookmark, FileId, OVERLAP_BYTES};
use crate::output::{Finding, Parser, Rules};

const CHUNK_BYTES: usize = 64 * 1024;

pub(super) enum Progress {
    AtEnd,
    Advanced,
    /// The file no longer holds what was read from it.
    Truncated,
}

pub(super) struct Tail {
    pub id: FileId,
    file: File,
    /// The name that it was opened by.
    path: PathBuf,
    modified: SystemTime,
    /// The last bytes that were read.
    overlap: Vec<u8>,
    parser: Parser,
    /// When to let go of a file that no longer has the log's name.
    pub expires: Option<Instant>,
}

impl Tail {
    pub fn at_start(path: &Path) -> io::Result<Self> {
        Self::of(File::open(path)?, path)
    }

    /// The same file, from its start.
    pub fn rewound(&self) -> io::Result<Self> {
        Ok(Self { expires: self.expires, ..Self::of(self.file.try_clone()?, &self.path)? })
    }

    fn of(file: File, path: &Path) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self {
            id: Identity::of_open(&file)?.into(),
            file,
            path: path.to_owned(),
            modified: bookmark::modified(&metadata),
            overlap: Vec::new(),
            parser: Parser::default(),
            expires: None,
        })
    }

    /// After the last whole line, so that one being written is read whole.
    pub fn at_end(path: &Path) -> io::Result<Self> {
        let mut tail = Self::at_start(path)?;
        tail.seek(tail.file.metadata()?.len())?;
        let unfinished = tail.overlap.iter().rev().take_while(|&&byte| byte != b'\n').count();
        if unfinished < OVERLAP_BYTES {
            tail.seek(tail.parser.offset() - unfinished as u64)?;
        }
        Ok(tail)
    }

    /// For a file that the bookmark fits.
    pub fn resume(file: File, path: &Path, bookmark: &Bookmark) -> io::Result<Self> {
        let mut tail = Self::of(file, path)?;
        tail.seek(bookmark.settled)?;
        tail.parser.recall(bookmark.read, bookmark.diverged.clone());
        Ok(tail)
    }

    fn seek(&mut self, offset: u64) -> io::Result<()> {
        let start = offset.saturating_sub(OVERLAP_BYTES as u64);
        self.overlap = self.bytes_at(start, (offset - start) as usize)?;
        self.parser = Parser::at(start + self.overlap.len() as u64);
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
            modified: Some(self.modified),
            read: self.parser.offset(),
            digest: bookmark::digest(&self.overlap),
            settled: self.parser.settled(),
            diverged: self.parser.diverged().clone(),
        }
    }

    /// When an error stops waiting for the rest of its trace.
    pub fn due(&self) -> Option<Instant> {
        self.parser.due()
    }

    pub fn problem(&self) -> Option<&'static str> {
        self.parser.problem()
    }

    /// Reads one chunk, and adds what is complete to `found`.
    pub fn read(&mut self, rules: &Rules, found: &mut Vec<Finding>) -> io::Result<Progress> {
        // Old and new bytes come from one call, so that a truncation cannot fall between the check and the read.
        let bytes = self.bytes_at(self.parser.offset() - self.overlap.len() as u64, CHUNK_BYTES)?;
        let Some(fresh) = bytes.strip_prefix(&self.overlap[..]) else { return Ok(Progress::Truncated) };
        if fresh.is_empty() {
            self.parser.idle(found);
            self.sign(found);
            return Ok(Progress::AtEnd);
        }
        self.modified = bookmark::modified(&self.file.metadata()?);
        let used = self.overlap.len() + self.parser.push(fresh, rules, found);
        self.overlap = bytes[used.saturating_sub(OVERLAP_BYTES)..used].to_vec();
        self.sign(found);
        Ok(Progress::Advanced)
    }

    fn sign(&self, found: &mut [Finding]) {
        for finding in found {
            if let Finding::Error(event) = finding {
                event.file.get_or_insert_with(|| self.path.clone());
            }
        }
    }

    /// Gives up waiting for the rest of a line or of a trace.
    pub fn finish(mut self, rules: &Rules, found: &mut Vec<Finding>) {
        self.parser.finish(rules, found);
        self.sign(found);
    }
}
