//! A place in a log, and reading on from it although the log is rotated.
//!
//! Unlike the log sensor, this keeps no file open between looks, and its reader may stop after any line.

use std::{
    fs::{File, Metadata},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    ops::ControlFlow,
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
};

use serde::{Deserialize, Serialize};

use crate::logs::{digest, pattern::Pattern};

const DIGESTED_BYTES: u64 = 256;
/// The rest waits for the next look.
const MAX_BYTES_A_LOOK: u64 = 4 << 20;

/// The default is the start of a log that does not exist yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Place {
    inode: u64,
    offset: u64,
    /// Of the bytes just before, which tells a refilled file from the same one, and finds a copy.
    digest: String,
}

impl Place {
    pub fn end_of(path: &Path) -> io::Result<Self> {
        match File::open(path) {
            Ok(file) => Self::at(&file, file.metadata()?.len()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error),
        }
    }

    pub fn is_end_of(&self, log: &Metadata) -> bool {
        (self.inode, self.offset) == (log.ino(), log.len())
    }

    /// Gives `take` each new line, until it declines one.
    pub fn read_on(&mut self, path: &Path, mut take: impl FnMut(&str) -> ControlFlow<()>) -> io::Result<()> {
        let log = File::open(path)?;
        if self.inode != log.metadata()?.ino() || !self.is_in(&log) {
            match self.find_rotated(path) {
                Some(rotated) if self.read(&rotated, &mut take)?.is_break() => return Ok(()),
                // Written anew with the same past, as an editor or a restored backup leaves it.
                None if self.is_in(&log) => {}
                _ => *self = Self::at(&log, 0)?,
            }
        }
        self.read(&log, &mut take).map(drop)
    }

    fn at(file: &File, offset: u64) -> io::Result<Self> {
        let mut before = vec![0; offset.min(DIGESTED_BYTES) as usize];
        file.read_exact_at(&mut before, offset.saturating_sub(DIGESTED_BYTES))?;
        Ok(Self { inode: file.metadata()?.ino(), offset, digest: digest(&before) })
    }

    fn is_in(&self, file: &File) -> bool {
        let is_same = |there: Self| there.digest == self.digest && (self.offset > 0 || there.inode == self.inode);
        Self::at(file, self.offset).is_ok_and(is_same)
    }

    /// Among `dpkg.log.1`, `dpkg.log-20270310` and the like.
    fn find_rotated(&self, path: &Path) -> Option<File> {
        let pattern = Pattern::new(path);
        let rotated = pattern.neighbours().filter(|other| pattern.names_copy(other) && other.is_file());
        rotated.filter_map(|other| File::open(other).ok()).find(|file| self.is_in(file))
    }

    /// Breaks if it stopped short of the end.
    fn read(&mut self, mut file: &File, take: &mut impl FnMut(&str) -> ControlFlow<()>) -> io::Result<ControlFlow<()>> {
        file.seek(SeekFrom::Start(self.offset))?;
        let mut reader = BufReader::new(file.take(MAX_BYTES_A_LOOK));
        let (mut offset, mut line) = (self.offset, Vec::new());
        let flow = loop {
            line.clear();
            let length = reader.read_until(b'\n', &mut line)? as u64;
            // A line being written waits for its end, but one that fills a whole look never would.
            if !line.ends_with(b"\n") && length < MAX_BYTES_A_LOOK {
                break if reader.get_ref().limit() == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
            }
            if take(String::from_utf8_lossy(&line).trim_matches(['\0', '\n'])).is_break() {
                break ControlFlow::Break(());
            }
            offset += length;
        };
        *self = Self::at(file, offset)?;
        Ok(flow)
    }
}
