//! The sensor, on real files.

mod content;
mod files;
mod metrics;

use std::{
    fs::{self, OpenOptions},
    io::Write,
    path::{Path, PathBuf},
    sync::mpsc::RecvTimeoutError,
};

use tempfile::TempDir;

use super::*;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
/// Written last, so that a test knows when it has seen everything.
const END: &str = "ERROR end of test";

struct Rig {
    folder: TempDir,
    source: LogSource,
    position: Option<Position>,
    problems: Vec<Option<String>>,
    running: Option<(Receiver<LogReport>, LogSensor)>,
}

impl Rig {
    fn new(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let source = LogSource { path: folder.path().join(name), errors: None, metrics: Vec::new() };
        Self { folder, source, position: None, problems: Vec::new(), running: None }
    }

    /// Following an `app.log` that already holds an error.
    fn started() -> Self {
        let mut rig = Self::new("app.log");
        rig.append("app.log", "ERROR from before\n");
        rig.start();
        rig
    }

    fn start(&mut self) {
        // With no buffer, the sensor stands still in each report until the test takes it.
        let (sender, reports) = mpsc::sync_channel(0);
        let stored = serde_json::to_string(&self.position).unwrap();
        let sources = vec![(self.source.clone(), serde_json::from_str(&stored).unwrap())];
        let sensor =
            LogSensor::start(sources, Arc::new(jiff::Timestamp::now), move |report| drop(sender.send(report))).unwrap();
        self.running = Some((reports, sensor));
    }

    fn stop(&mut self) {
        if self.position.is_none() {
            assert_eq!(self.next_batch(), []);
        }
        self.running = None;
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        append(&self.path(name), bytes.as_ref());
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn next_report(&self) -> Result<LogReport, RecvTimeoutError> {
        self.running.as_ref().unwrap().0.recv_timeout(PATIENCE)
    }

    fn next_batch(&mut self) -> Vec<Signal> {
        let (source, signals, position) = match self.next_report().unwrap() {
            LogReport::Read { source, signals, position } => (source, signals, position),
            LogReport::Health(health) => {
                self.problems.push(health.problem);
                return Vec::new();
            }
        };
        assert_eq!(source, self.source.path);
        assert!(signals.len() <= 1000);
        self.position = Some(position);
        signals
    }

    fn next_problem(&mut self) -> Option<String> {
        while self.problems.is_empty() {
            assert_eq!(self.next_batch(), []);
        }
        self.problems.remove(0)
    }

    fn signals(&mut self, count: usize) -> Vec<Signal> {
        let mut signals = Vec::new();
        while signals.len() < count {
            signals.extend(self.next_batch());
        }
        signals
    }

    fn texts(&mut self, count: usize) -> Vec<String> {
        self.signals(count).into_iter().map(|signal| signal.text).collect()
    }

    /// Every signal up to the present end of the file `name`.
    fn drain(&mut self, name: &str) -> Vec<Signal> {
        self.append(name, format!("{END}\n"));
        let mut signals: Vec<Signal> = Vec::new();
        while !signals.iter().any(|signal| signal.text == END) {
            signals.extend(self.next_batch());
        }
        signals.retain(|signal| signal.text != END);
        signals
    }

    fn drain_texts(&mut self, name: &str) -> Vec<String> {
        self.drain(name).into_iter().map(|signal| signal.text).collect()
    }
}

fn append(path: &Path, bytes: &[u8]) {
    OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(bytes).unwrap();
}

fn numbered(label: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("ERROR {label} {number}")).collect()
}

fn joined(lines: &[String]) -> String {
    lines.join("\n") + "\n"
}
