//! The file sensor.
//!
//! The kernel's events are only hints: they can be late, repeated or lost. Each one names a path to look at
//! (`inbox`), the path is compared with an index of what was on disk (`tree`), and the differences are reported
//! (`diff`). A lost event therefore costs a rescan and never a change, and a read or a `chmod` finds no difference.
//!
//! A sensor that is resumed also writes that index down (`journal`), as records that the caller stores. What changed
//! while it was not running is then one more difference.
//!
//! The kernel says nothing of what another machine writes to a network mount, nor of a mount that covers a folder
//! which is already being watched.

mod ancestors;
mod change;
mod diff;
mod events;
mod fault;
mod filter;
mod folder;
mod inbox;
#[doc(hidden)]
pub mod journal;
mod listing;
mod stamp;
#[cfg(test)]
mod tests;
mod tree;
mod watches;
mod worker;

use std::{io, path::PathBuf, sync::Arc, thread};

pub use change::{Change, FileChange};
use inbox::Inbox;
use journal::Journal;
use worker::Worker;

use crate::Health;

/// The most changes in one report.
pub const MAX_BATCH: usize = 1000;

/// A folder to watch. Changes are reported under `path` as it is spelled here, even if it is a link.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Root {
    pub path: PathBuf,
    /// `Some(1)` is the files directly inside, and `None` is all below.
    pub depth: Option<usize>,
    /// `Some` skips `.git`, editors' swap and backup files, what `.gitignore` files under the root name, and these
    /// patterns, which are written the same way and have the last word. `None` skips nothing.
    pub ignore: Option<Vec<String>>,
    /// A file is looked at as soon as it is closed, so a save in several steps may be reported as several changes.
    pub is_urgent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileReport {
    Changed(Vec<FileChange>),
    /// The subject is a root's path. When a root goes missing, this comes first and the removal of its files next.
    Health(Health),
    /// The roots that [`FileSensor::start`] did not wait for are watched now.
    Armed,
}

/// A piece of what lets one root be resumed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub root: PathBuf,
    pub bytes: Vec<u8>,
    /// Whether the root's earlier records can be deleted.
    pub replaces_earlier: bool,
}

/// Watches files and links, and stops when dropped. Dropping does not wait for a report that is under way.
pub struct FileSensor {
    inbox: Arc<Inbox>,
}

impl FileSensor {
    /// Returns once `roots` are armed, and goes on to arm `later`. The files that are there by then are not reported.
    ///
    /// `report` is called on the sensor's own thread, and may block for as long as it likes: no change is lost.
    /// Nothing under `excluded`, and nothing named `.daylily-*`, is watched or reported.
    pub fn start(
        roots: Vec<Root>,
        later: Vec<Root>,
        excluded: Vec<PathBuf>,
        mut report: impl FnMut(FileReport) + Send + 'static,
    ) -> io::Result<Self> {
        Self::spawn(roots, later, excluded, Journal::default(), move |news, _| report(news))
    }

    /// Like [`Self::start`], and then reports what has changed since each root's records, which come oldest first.
    /// With none, or with any that cannot be read, the root is taken as it is.
    ///
    /// Store each report's records together with its signals, and every change is told exactly once, wherever the
    /// process is killed. A report may be an empty `Changed` that only carries records.
    pub fn resume(
        roots: Vec<(Root, Vec<Vec<u8>>)>,
        excluded: Vec<PathBuf>,
        report: impl FnMut(FileReport, Vec<Record>) + Send + 'static,
    ) -> io::Result<Self> {
        let (roots, records): (Vec<Root>, Vec<_>) = roots.into_iter().unzip();
        let journal = Journal::resume(roots.iter().map(|root| root.path.clone()).zip(records));
        Self::spawn(roots, Vec::new(), excluded, journal, report)
    }

    fn spawn(
        roots: Vec<Root>,
        later: Vec<Root>,
        excluded: Vec<PathBuf>,
        journal: Journal,
        report: impl FnMut(FileReport, Vec<Record>) + Send + 'static,
    ) -> io::Result<Self> {
        let inbox = Arc::new(Inbox::for_roots(&[&roots[..], &later].concat()));
        let worker = Worker::arm(roots, later, excluded, journal, Arc::clone(&inbox));
        thread::Builder::new().name("files".into()).spawn(move || worker.run(report))?;
        Ok(Self { inbox })
    }

    /// Replaces the roots, without waiting. Every file in a root that is new is reported as created.
    pub fn set_roots(&self, roots: Vec<Root>) {
        self.inbox.set_roots(roots);
    }
}

impl Drop for FileSensor {
    fn drop(&mut self) {
        self.inbox.close();
    }
}
