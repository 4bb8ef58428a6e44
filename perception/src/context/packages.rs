//! From the package managers' logs to signals.

use std::{collections::BTreeMap, fs, ops::ControlFlow, path::Path};

use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    MAX_PACKAGES_A_LOOK,
    entry::{self, Entry, Step},
    version,
};
use crate::logs::Bookmark;

pub(super) const LOGS: [Log; 4] = [
    Log { path: "var/log/dpkg.log", parse: entry::dpkg },
    Log { path: "var/log/pacman.log", parse: entry::pacman },
    Log { path: "var/log/dnf.rpm.log", parse: entry::dnf },
    Log { path: "var/log/dnf5.log", parse: entry::dnf5 },
];
/// After this long with no step, a transaction is over, and what has replaced nothing was installed.
const TRANSACTION_LULL: SignedDuration = SignedDuration::from_mins(5);
const MAX_ARRIVALS: usize = 10_000;

pub(super) struct Log {
    path: &'static str,
    parse: fn(&str) -> Option<Entry<'_>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    place: Bookmark,
    /// New versions whose old one has not left yet.
    arrivals: Vec<Arrival>,
    last_step: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Arrival {
    package: String,
    arch: String,
    version: String,
    time: Timestamp,
}

impl Log {
    pub fn read(&self, root: &Path, known: &mut BTreeMap<String, Progress>, now: Timestamp, signals: &mut Vec<Signal>) {
        let path = root.join(self.path);
        let Some(progress) = known.get_mut(self.path) else {
            let start = |place| Progress { place, arrivals: Vec::new(), last_step: Timestamp::UNIX_EPOCH };
            return known.extend(Bookmark::end_of(&path).map(|place| (self.path.to_owned(), start(place))));
        };
        if fs::metadata(&path).is_ok_and(|log| log.is_file() && !progress.place.is_end_of(&path, &log)) {
            let mut place = progress.place.clone();
            let read = place.read_lines(&path, |line| match (self.parse)(line) {
                Some(entry) => progress.take(entry, signals),
                None => ControlFlow::Continue(()),
            });
            if let Err(error) = read {
                tracing::debug!(%error, log = self.path, "cannot read a package log");
            }
            if place != progress.place {
                progress.place = place;
                return;
            }
        }
        progress.settle(now, signals);
    }
}

impl Progress {
    /// Declines the entry if this look is full.
    fn take(&mut self, Entry { time, package, step }: Entry, signals: &mut Vec<Signal>) -> ControlFlow<()> {
        self.settle(time, signals);
        if signals.len() >= MAX_PACKAGES_A_LOOK {
            return ControlFlow::Break(());
        }
        self.last_step = time;
        let text = match step {
            Step::Done(text) => Some(text),
            Step::Arrived { version, .. } if self.arrivals.len() >= MAX_ARRIVALS => Some(entry::installed(version)),
            Step::Arrived { arch, version } => {
                self.arrivals.push(Arrival {
                    package: package.into(),
                    arch: arch.into(),
                    version: version.into(),
                    time,
                });
                None
            }
            Step::Left { arch, version: old, alone } => {
                let is_successor = |arrival: &mut Arrival| arrival.package == package && arrival.arch == arch;
                match self.arrivals.extract_if(.., is_successor).next() {
                    Some(Arrival { version: new, .. }) => Some(entry::replaced(version::verb(old, &new), old, &new)),
                    None => alone.then(entry::removed),
                }
            }
        };
        signals.extend(text.map(|text| signal(package, &text, time)));
        ControlFlow::Continue(())
    }

    fn settle(&mut self, now: Timestamp, signals: &mut Vec<Signal>) {
        if now.duration_since(self.last_step).abs() >= TRANSACTION_LULL {
            let room = MAX_PACKAGES_A_LOOK.saturating_sub(signals.len()).min(self.arrivals.len());
            let installed = |new: Arrival| signal(&new.package, &entry::installed(&new.version), new.time);
            signals.extend(self.arrivals.drain(..room).map(installed));
        }
    }
}

fn signal(package: &str, text: &str, time: Timestamp) -> Signal {
    Signal::new(SignalKind::PACKAGE_CHANGED, Source::System, package, time).with_text(text)
}
