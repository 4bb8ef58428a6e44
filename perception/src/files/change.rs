use std::path::PathBuf;

use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Created,
    /// Also when another file was renamed over it, which is how editors save.
    Modified,
    Removed,
    /// From one watched path to another that was free.
    Moved {
        from: PathBuf,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: PathBuf,
    pub change: Change,
}

impl FileChange {
    pub fn signal(&self, time: Timestamp) -> Signal {
        let signal = |kind| Signal::new(kind, Source::Files, &self.path.to_string_lossy(), time);
        match &self.change {
            Change::Created => signal(SignalKind::FILE_CREATED),
            Change::Modified => signal(SignalKind::FILE_MODIFIED),
            Change::Removed => signal(SignalKind::FILE_REMOVED),
            Change::Moved { from } => signal(SignalKind::FILE_MOVED).with_text(&format!("from {}", from.display())),
        }
    }
}
