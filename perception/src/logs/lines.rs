//! Bytes to lines of plain text.

use crate::fingerprint::plain_text;

/// The rest of a longer line is dropped.
pub(super) const MAX_LINE_BYTES: usize = 64 * 1024;
/// A `\r` this near the end may have drawn nothing yet, so what came before it is kept.
const LAST_REDRAW_BYTES: usize = 64;

/// The line being written.
#[derive(Default)]
pub(super) struct LineBuffer {
    bytes: Vec<u8>,
}

impl LineBuffer {
    pub fn push(&mut self, piece: &[u8]) {
        // A writer that keeps its offset after a truncation leaves a hole of zeros before its next line.
        self.bytes.extend(piece.iter().filter(|&&byte| byte != 0));
        if self.bytes.len() > MAX_LINE_BYTES {
            // A progress bar can redraw one line for hours, and it is the end that counts.
            let earlier = &self.bytes[..self.bytes.len().saturating_sub(LAST_REDRAW_BYTES)];
            if let Some(redraw) = earlier.iter().rposition(|&byte| byte == b'\r') {
                self.bytes.drain(..redraw);
            }
            self.bytes.truncate(MAX_LINE_BYTES);
        }
    }

    pub fn take(&mut self) -> String {
        let line = plain_text(&String::from_utf8_lossy(&self.bytes)).trim_end().to_owned();
        self.bytes.clear();
        line
    }
}
