//! Arming the sensors from the configuration, and taking their reports.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use daylily_core::{
    config::{Capturing, SecretSource},
    words::visible,
};
use daylily_perception::{
    Health,
    files::{Change, FileChange, FileReport, FileSensor, Record, Root},
    logs::{LogReport, LogSensor, LogSource, Position},
    metrics::{Gauge, Learned, MetricsReport, MetricsSensor},
    streams::{StreamReport, StreamSensor, StreamSource},
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::Fact;
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    engine::{Engine, Event, Events, Role},
};

pub enum Report {
    /// From the folders in `[[watch]]`.
    Watched(FileReport, Vec<Record>),
    /// From the folders that the engine watches for its own needs: triggers, procedures and the configuration.
    Own(FileReport),
    Log(LogReport),
    Stream(StreamReport),
    Metrics(MetricsReport),
    /// A sensor's thread has crashed.
    Crashed,
}

#[derive(Serialize, Deserialize)]
struct LogPosition(Position);

impl Fact for LogPosition {
    const KIND: &str = "log-position";
}

#[derive(Default, Serialize, Deserialize)]
struct MachineHabits(Learned);

impl Fact for MachineHabits {
    const KIND: &str = "machine";
}

/// A sensor's way to the engine. It is dropped with the sensor's thread, and so can tell that this crashed.
struct Reporter {
    events: Events,
    generation: u32,
}

impl Reporter {
    fn send(&self, report: Report) {
        let _ = self.events.send(Event::Sensed(self.generation, report));
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.send(Report::Crashed);
        }
    }
}

#[derive(Default)]
pub struct Senses {
    armed: Option<Armed>,
    /// Counts how often sensors were armed, so that a late report from an old one is not taken twice.
    generation: u32,
    /// A report was not stored, so the sensors must start again from what the store has.
    has_lost_report: bool,
    pub gauges: Vec<Gauge>,
    /// By subject.
    pub problems: BTreeMap<String, Problem>,
    pub config_problem: Option<String>,
}

pub struct Problem {
    pub words: String,
    pub still_senses: bool,
}

struct Armed {
    own: FileSensor,
    /// The variables that the streams' commands were started without.
    hidden: BTreeSet<String>,
    _others: (Option<FileSensor>, LogSensor, StreamSensor, MetricsSensor),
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
    pub(in crate::engine) fn arm_sensors(&mut self) -> Result<()> {
        if !matches!(self.role, Role::Simulation(_)) {
            self.start_sensors()?;
        }
        self.patrol.note_arming();
        self.look_for_changes()
    }

    /// After a failure. Sensors that have lost nothing go on, so that no stream's command is ended for it.
    pub(in crate::engine) fn mend_sensors(&mut self) -> Result<()> {
        if self.senses.armed.is_none() || self.senses.has_lost_report {
            self.arm_sensors()
        } else {
            self.look_for_changes()
        }
    }

    /// A command that is running has a variable for as long as it runs, so it starts again when that becomes a secret.
    pub(in crate::engine) fn hide_new_secrets(&mut self) -> Result<()> {
        let armed = self.senses.armed.as_ref().filter(|_| !self.host.config.stream.is_empty());
        if armed.is_some_and(|armed| !self.secret_variables().is_subset(&armed.hidden)) {
            self.arm_sensors()
        } else {
            Ok(())
        }
    }

    fn secret_variables(&self) -> BTreeSet<String> {
        let of_procedures = self.procedures.values().flat_map(|it| it.manifest().secrets.values().cloned());
        self.host.config.secrets().into_iter().chain(of_procedures).filter_map(SecretSource::variable).collect()
    }

    /// In the procedures' folders, and among their trigger files.
    fn look_for_changes(&mut self) -> Result<()> {
        for name in self.home.procedure_names() {
            self.replays.note_edit(name);
        }
        self.procedures.keys().cloned().collect::<Vec<_>>().iter().try_for_each(|name| self.look_for_files(name))
    }

    fn start_sensors(&mut self) -> Result<()> {
        let generation = self.senses.generation + 1;
        self.senses = Senses::default();
        self.senses.generation = generation;
        let (config, home, clock) = (&self.host.config, &self.home.user, self.clock);
        let clock: daylily_perception::Clock = Arc::new(move || clock.now());

        let patterns = |metrics: &[Capturing]| metrics.iter().map(|pattern| pattern.0.0.clone()).collect();
        let mut logs = Vec::new();
        for log in &config.log {
            let source = LogSource {
                path: log.path.resolve(home),
                errors: log.errors.clone().map(|pattern| pattern.0),
                metrics: patterns(&log.metrics),
            };
            let position = self.store.fact::<LogPosition>(&source.path.to_string_lossy())?;
            logs.push((source, position.map(|position| position.0)));
        }
        let unfinished = daylily_core::files::UNFINISHED_ENDINGS.map(|ending| format!("*{ending}"));
        let watched = config.watch.iter().map(|watch| Root {
            path: watch.path.resolve(home),
            depth: None,
            ignore: Some([&unfinished[..], &watch.ignore].concat()),
        });
        let watched = watched
            .map(|root| Ok((self.store.file_memory(&root.path)?, root)))
            .map(|pair| pair.map(|(records, root)| (root, records)));
        let watched = watched.collect::<Result<Vec<_>>>()?;
        self.store.keep_file_memory_of(&watched.iter().map(|(root, _)| root.path.clone()).collect::<Vec<_>>())?;
        let hidden = self.secret_variables();
        let streams = config.stream.iter().map(|stream| StreamSource {
            command: stream.command.clone(),
            errors: stream.errors.clone().map(|pattern| pattern.0),
            metrics: patterns(&stream.metrics),
            hidden_variables: hidden.iter().cloned().collect(),
        });
        let streams = streams.collect();
        let MachineHabits(learned) = self.store.fact("")?.unwrap_or_default();
        let files = self.reporter(|(report, records)| Report::Watched(report, records));
        let excluded = || vec![self.home.state.clone()];
        self.senses.armed = Some(Armed {
            own: FileSensor::start(self.own_roots(), excluded(), self.reporter(Report::Own)),
            hidden,
            _others: (
                (!watched.is_empty())
                    .then(|| FileSensor::resume(watched, excluded(), move |report, records| files((report, records)))),
                LogSensor::start(logs, clock.clone(), self.reporter(Report::Log)),
                StreamSensor::start(streams, clock.clone(), self.reporter(Report::Stream)),
                MetricsSensor::start(learned, clock, self.reporter(Report::Metrics)),
            ),
        });
        Ok(())
    }

    fn reporter<R>(&self, wrap: fn(R) -> Report) -> impl Fn(R) + Send + use<R> {
        let reporter = Reporter { events: self.events.clone(), generation: self.senses.generation };
        move |report| reporter.send(wrap(report))
    }

    fn own_roots(&self) -> Vec<Root> {
        let root = |path: PathBuf, depth| Root { path, depth, ignore: None };
        let patterns = self.procedures.values().filter_map(|procedure| procedure.manifest().on.file.as_ref());
        let triggers = patterns.map(|pattern| root(pattern.folder(&self.home.user), pattern.depth()));
        triggers.chain([root(self.home.procedures(), None), root(self.home.folder.clone(), Some(1))]).collect()
    }

    pub(in crate::engine) fn watch_triggers(&self) {
        if let Some(armed) = &self.senses.armed {
            armed.own.set_roots(self.own_roots());
        }
    }

    pub(in crate::engine) fn is_watched(&self, path: &Path) -> bool {
        self.host.config.watch.iter().any(|watch| path.starts_with(watch.path.resolve(&self.home.user)))
    }

    pub(in crate::engine) fn sensed(&mut self, generation: u32, report: Report) -> Result<()> {
        // A sensor's position must not move past a report that was lost.
        if generation != self.senses.generation
            || (self.senses.has_lost_report && matches!(report, Report::Log(_) | Report::Watched(..)))
        {
            return Ok(());
        }
        self.take_report(report).inspect_err(|_| self.senses.has_lost_report = true)
    }

    fn take_report(&mut self, report: Report) -> Result<()> {
        match report {
            Report::Watched(report, records) => self.atomically(|engine| {
                for Record { root, bytes, replaces_earlier } in records {
                    engine.store.add_file_memory(&root, &bytes, replaces_earlier)?;
                }
                match report {
                    FileReport::Changed(changes) => engine.take_file_signals(&changes),
                    FileReport::Health(health) => engine.health_changed(health),
                }
            }),
            Report::Stream(StreamReport::Read(signals)) => self.ingest(signals),
            // Recovery arms every sensor anew.
            Report::Crashed => {
                self.health_changed(Health {
                    subject: "a sensor".into(),
                    problem: Some("it crashed, which is a bug in Daylily".into()),
                    still_senses: false,
                })?;
                Err(crate::Error::Failed("a sensor crashed, and is started again".into()))
            }
            Report::Own(FileReport::Changed(changes)) => self.own_files_changed(&changes),
            Report::Log(LogReport::Read { source, signals, position }) => self.atomically(|engine| {
                engine.store.set_fact(&source.to_string_lossy(), &LogPosition(position))?;
                engine.ingest(signals)
            }),
            Report::Metrics(MetricsReport::Sampled { gauges, signals, learned }) => {
                self.senses.gauges = gauges;
                self.note_gauges();
                learned.into_iter().try_for_each(|learned| self.store.set_fact("", &MachineHabits(*learned)))?;
                self.ingest(signals)
            }
            Report::Own(FileReport::Health(health)) => {
                self.look_after_trigger_folder(health.subject.as_ref())?;
                self.health_changed(health)
            }
            Report::Stream(StreamReport::Health(health))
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

    fn health_changed(&mut self, Health { subject, problem, still_senses }: Health) -> Result<()> {
        let Some(problem) = problem else {
            if self.senses.problems.remove(&subject).is_some() {
                tracing::info!("sensing {subject:?} again");
            }
            return self.note_sight(&subject);
        };
        tracing::warn!("trouble sensing {subject:?}: {}", visible(&problem));
        let signal = Signal::new(SignalKind::SENSOR_FAILED, Source::Daylily, &subject, self.now()).with_text(&problem);
        if still_senses { self.note_sight(&subject) } else { self.note_blind(&subject) }?;
        self.senses.problems.insert(subject, Problem { words: problem, still_senses });
        self.ingest([signal])
    }
}
