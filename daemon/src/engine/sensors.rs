//! Arming the sensors from the configuration, and taking their reports.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use daylily_core::words::visible;
use daylily_perception::{
    Health,
    files::{Change, FileChange, FileReport, FileSensor, Root},
    logs::{LogReport, LogSensor, LogSource, Position},
    metrics::{Gauge, MetricsReport, MetricsSensor},
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::Fact;
use serde::{Deserialize, Serialize};

use super::{Engine, Event};
use crate::Result;

pub enum Report {
    /// From the folders in `[[watch]]`.
    Watched(FileReport),
    /// From the folders that the engine watches for its own needs: triggers, procedures and the configuration.
    Own(FileReport),
    Log(LogReport),
    Metrics(MetricsReport),
}

#[derive(Serialize, Deserialize)]
struct LogPosition(Position);

impl Fact for LogPosition {
    const KIND: &str = "log-position";
}

#[derive(Default)]
pub struct Senses {
    armed: Option<Armed>,
    /// Counts how often sensors were armed, so that a late report from an old one is not taken twice.
    generation: u32,
    pub gauges: Vec<Gauge>,
    /// By subject.
    pub problems: BTreeMap<String, String>,
    pub config_problem: Option<String>,
}

struct Armed {
    own: FileSensor,
    _others: (Option<FileSensor>, LogSensor, MetricsSensor),
}

impl Drop for Senses {
    /// A sensor may be waiting for the engine to take a report, so the engine must not wait for it.
    fn drop(&mut self) {
        if let Some(armed) = self.armed.take() {
            std::thread::spawn(|| drop(armed));
        }
    }
}

impl Engine {
    pub(super) fn arm_sensors(&mut self) -> Result<()> {
        let generation = self.senses.generation + 1;
        self.senses = Senses::default();
        self.senses.generation = generation;
        let (config, home, clock) = (&self.host.config, &self.home.user, self.clock);
        let clock: daylily_perception::Clock = Arc::new(move || clock.now());

        let mut logs = Vec::new();
        for log in &config.log {
            let source =
                LogSource { path: log.path.resolve(home), errors: log.errors.clone().map(|pattern| pattern.0) };
            let position = self.store.fact::<LogPosition>(&source.path.to_string_lossy())?;
            logs.push((source, position.map(|position| position.0)));
        }
        let watched = config.watch.iter().map(|watch| Root {
            path: watch.path.resolve(home),
            depth: None,
            ignore: Some(watch.ignore.clone()),
        });
        let watched: Vec<_> = watched.collect();
        let excluded = || vec![self.home.state.clone()];
        self.senses.armed = Some(Armed {
            own: FileSensor::start(self.own_roots(), excluded(), self.reporter(Report::Own)),
            _others: (
                (!watched.is_empty()).then(|| FileSensor::start(watched, excluded(), self.reporter(Report::Watched))),
                LogSensor::start(logs, clock.clone(), self.reporter(Report::Log)),
                MetricsSensor::start(clock, self.reporter(Report::Metrics)),
            ),
        });
        for name in self.home.procedure_names() {
            self.replays.note_edit(name);
        }
        self.procedures.keys().cloned().collect::<Vec<_>>().iter().try_for_each(|name| self.look_for_files(name))
    }

    fn reporter<R>(&self, wrap: fn(R) -> Report) -> impl FnMut(R) + Send + use<R> {
        let (events, generation) = (self.events.clone(), self.senses.generation);
        move |report| _ = events.send(Event::Sensed(generation, wrap(report)))
    }

    fn own_roots(&self) -> Vec<Root> {
        let root = |path: PathBuf, depth| Root { path, depth, ignore: None };
        let patterns = self.procedures.values().filter_map(|procedure| procedure.manifest().on.file.as_ref());
        let triggers = patterns.map(|pattern| root(pattern.folder(&self.home.user), pattern.depth()));
        triggers.chain([root(self.home.procedures(), None), root(self.home.folder.clone(), Some(1))]).collect()
    }

    pub(super) fn watch_triggers(&self) {
        if let Some(armed) = &self.senses.armed {
            armed.own.set_roots(self.own_roots());
        }
    }

    pub(super) fn is_watched(&self, path: &Path) -> bool {
        self.host.config.watch.iter().any(|watch| path.starts_with(watch.path.resolve(&self.home.user)))
    }

    /// A file with a mistake is reported, and the last good settings stay.
    pub(super) fn reload_config(&mut self) -> Result<()> {
        let config = match self.home.config() {
            Ok(config) => config,
            Err(error) => {
                if self.senses.config_problem.replace(error.to_string()) != Some(error.to_string()) {
                    tracing::warn!("the earlier settings stay: {}", visible(&error.to_string()));
                }
                return Ok(());
            }
        };
        self.senses.config_problem = None;
        if config == self.host.config {
            return Ok(());
        }
        tracing::info!("config.toml has changed");
        let senses_differ = (&config.watch, &config.log) != (&self.host.config.watch, &self.host.config.log);
        self.host = super::host(&self.home, config, &self.blobs);
        self.day_ends_at = jiff::Timestamp::MIN;
        if senses_differ && self.is_daemon() { self.arm_sensors() } else { Ok(()) }
    }

    pub(super) fn sensed(&mut self, generation: u32, report: Report) -> Result<()> {
        // After trouble, a log's position must not move past the lines that were lost with it.
        if generation != self.senses.generation || (self.trouble.is_some() && matches!(report, Report::Log(_))) {
            return Ok(());
        }
        match report {
            Report::Watched(FileReport::Changed(changes)) => self.take_file_signals(&changes),
            Report::Own(FileReport::Changed(changes)) => self.own_files_changed(&changes),
            Report::Log(LogReport::Read { source, signals, position }) => self.atomically(|engine| {
                engine.store.set_fact(&source.to_string_lossy(), &LogPosition(position))?;
                engine.ingest(signals)
            }),
            Report::Metrics(MetricsReport::Sampled { gauges, signals }) => {
                self.senses.gauges = gauges;
                self.ingest(signals)
            }
            Report::Own(FileReport::Health(health)) => {
                self.look_after_trigger_folder(health.subject.as_ref())?;
                self.health_changed(health)
            }
            Report::Watched(FileReport::Health(health))
            | Report::Log(LogReport::Health(health))
            | Report::Metrics(MetricsReport::Health(health)) => self.health_changed(health),
        }
    }

    fn own_files_changed(&mut self, changes: &[FileChange]) -> Result<()> {
        let folder = self.home.procedures();
        let paths = changes.iter().flat_map(|change| match &change.change {
            Change::Moved { from } => [Some(&change.path), Some(from)],
            _ => [Some(&change.path), None],
        });
        let paths: Vec<_> = paths.flatten().collect();
        for name in
            paths.iter().filter_map(|path| path.strip_prefix(&folder).ok()?.iter().next()?.to_str()?.parse().ok())
        {
            self.replays.note_edit(name);
        }
        self.note_files(&paths)?;
        if paths.contains(&&self.home.config_file()) { self.reload_config() } else { Ok(()) }
    }

    fn health_changed(&mut self, Health { subject, problem }: Health) -> Result<()> {
        let Some(problem) = problem else {
            if self.senses.problems.remove(&subject).is_some() {
                tracing::info!("sensing {subject:?} again");
            }
            return Ok(());
        };
        tracing::warn!("cannot sense {subject:?}: {}", visible(&problem));
        let signal = Signal::new(SignalKind::SENSOR_FAILED, Source::Daylily, &subject, self.now()).with_text(&problem);
        self.senses.problems.insert(subject, problem);
        self.ingest([signal])
    }
}
