//! Reading on from a bookmark in one look, for a reader that keeps no file open and may stop after any line.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    ops::ControlFlow,
    path::Path,
};

use daylily_core::files::Identity;

use super::{Bookmark, pattern::Pattern};

/// The rest waits for the next look.
const MAX_BYTES_A_LOOK: u64 = 4 << 20;

impl Bookmark {
    /// Gives `take` each new line, until it declines one.
    pub fn read_lines(&mut self, path: &Path, mut take: impl FnMut(&str) -> ControlFlow<()>) -> io::Result<()> {
        let log = File::open(path)?;
        // A log may also be written anew with the same past, as by an editor or from a backup.
        if !(self.fits(&log) && (self.read > 0 || self.is_of(Identity::of_open(&log)?))) {
            let pattern = Pattern::new(path);
            if let Some((rotated, _)) = self.find(&pattern, &Self::candidates(std::slice::from_ref(self), &pattern))
                && self.read_from(&rotated, &mut take)?.is_break()
            {
                return Ok(());
            }
            *self = Self::at(&log, 0)?;
        }
        self.read_from(&log, &mut take).map(drop)
    }

    /// Breaks if it stopped short of the end.
    fn read_from(
        &mut self,
        mut file: &File,
        take: &mut impl FnMut(&str) -> ControlFlow<()>,
    ) -> io::Result<ControlFlow<()>> {
        file.seek(SeekFrom::Start(self.read))?;
        let mut reader = BufReader::new(file.take(MAX_BYTES_A_LOOK));
        let (mut offset, mut line) = (self.read, Vec::new());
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
        if offset > self.read || !self.is_of(Identity::of_open(file)?) {
            *self = Self::at(file, offset)?;
        }
        Ok(flow)
    }
}
