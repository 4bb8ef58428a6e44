//! Bytes to lines of plain text.

use crate::fingerprint::plain_text;

/// The rest of a longer line is dropped.
pub(crate) const MAX_LINE_BYTES: usize = 64 * 1024;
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

    /// What was drawn since the last `\r`.
    pub fn state(&self) -> String {
        let state = self.bytes.rsplit(|&byte| byte == b'\r').next().unwrap_or_default();
        plain_text(&String::from_utf8_lossy(state)).into_owned()
    }

    pub fn take(&mut self) -> String {
        let raw = String::from_utf8_lossy(&self.bytes);
        let line = after_bar(&plain_text(&raw)).trim_start_matches(char::REPLACEMENT_CHARACTER).trim_end().to_owned();
        self.bytes.clear();
        line
    }
}

/// A progress bar such as tqdm's does not end its line, so the next message lands right behind it.
fn after_bar(line: &str) -> &str {
    let message = || line.split_once("%|")?.1.split_once("| ")?.1.split_once(" [")?.1.split_once(']');
    message().map(|(_, message)| message.trim_start()).filter(|message| !message.is_empty()).unwrap_or(line)
}
