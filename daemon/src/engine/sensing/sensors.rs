//! Arming the sensors from the configuration, and taking their reports.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use daylily_core::config::{Capturing, SecretSource};
use daylily_perception::{
    Health,
    files::{Change, FileChange, FileReport, FileSensor, Record, Root},
    logs::{LogReport, LogSensor, LogSource, Position},
    metrics::{Gauge, Learned, MetricsReport, MetricsSensor},
    streams::{StreamReport, StreamSensor, StreamSource},
};
use daylily_store::{Fact, FactKind};
use serde::{Deserialize, Serialize};

use super::{Sensing, health::Problem};
use crate::{
    Error, Result,
    engine::shared::{Event, Mailbox, Role},
};

pub enum Report {
    /// It comes from the folders in `[[watch]]`.
    Watched(FileReport, Vec<Record>),
    /// It comes from the folders that the engine watches for its own needs: triggers, procedures and the configuration.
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
    const KIND: FactKind = FactKind::LogPosition;
}

#[derive(Default, Serialize, Deserialize)]
struct MachineHabits(Learned);

impl Fact for MachineHabits {
    const KIND: FactKind = FactKind::MachineHabits;
}

/// A sensor's way to the engine. It is dropped with the sensor's thread, and so can tell that this crashed.
struct Reporter {
    mailbox: Mailbox<Sensing>,
    generation: u32,
}

impl Reporter {
    fn send(&self, report: Report) {
        let generation = self.generation;
        let _ = self.mailbox.post(move |sensing| sensing.sensed(generation, report));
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
pub(super) struct Sensors {
    armed: Option<Armed>,
    /// It counts how often sensors were armed, so that a late report from an old one is not taken twice.
    generation: u32,
    /// A report was not stored, so the sensors must start again from what the store has.
    has_lost_report: bool,
    gauges: Vec<Gauge>,
    /// They are kept by subject.
    pub problems: BTreeMap<String, Problem>,
}

struct Armed {
    own: FileSensor,
    /// These are the variables that the streams' commands were started without.
    hidden: BTreeSet<String>,
    _others: (Option<FileSensor>, LogSensor, StreamSensor, MetricsSensor),
}

impl Drop for Sensors {
    /// A sensor may be waiting for the engine to take a report, so the engine must not wait for it.
    fn drop(&mut self) {
        if let Some(armed) = self.armed.take() {
            // Without a thread they are dropped here, and that wait has a limit.
            let _ = std::thread::Builder::new().spawn(|| drop(armed));
        }
    }
}

fn root(path: PathBuf, depth: Option<usize>) -> Root {
    Root { path, depth, ignore: None, is_urgent: false }
}

impl Sensing {
    pub fn arm_sensors(&self) -> Result<()> {
        self.periodic_check.note_arming();
        match self.cx.role {
            Role::Simulation(_) => self.cx.announce(Event::ChangesMissed),
            _ => self.start_sensors().and_then(|()| self.arm_context()),
        }
    }

    /// After a failure, sensors that have lost nothing go on, so that no stream's command is ended for it.
    pub fn recover_sensors(&self) -> Result<()> {
        let is_whole = {
            let sensors = self.sensors.borrow();
            sensors.armed.is_some() && !sensors.has_lost_report
        };
        if is_whole { self.catch_up() } else { self.arm_sensors() }
    }

    /// Looks for what has changed while no report was taken.
    fn catch_up(&self) -> Result<()> {
        self.cx.reload_config().and(self.cx.announce(Event::ChangesMissed))
    }

    pub fn follow_settings(&self, sensors_differ: bool) -> Result<()> {
        if sensors_differ && self.cx.is_daemon() {
            self.arm_sensors()?;
        }
        self.hide_new_secrets()?;
        self.reconsider_job_deadlines()
    }

    pub fn gauges(&self) -> Vec<Gauge> {
        self.sensors.borrow().gauges.clone()
    }

    /// A command that is running has a variable for as long as it runs, so it starts again when that becomes a secret.
    pub fn hide_new_secrets(&self) -> Result<()> {
        let is_exposed = |armed: &Armed| {
            !self.cx.host().config.stream.is_empty() && !self.secret_variables().is_subset(&armed.hidden)
        };
        let must_restart = self.sensors.borrow().armed.as_ref().is_some_and(is_exposed);
        if must_restart { self.arm_sensors() } else { Ok(()) }
    }

    fn secret_variables(&self) -> BTreeSet<String> {
        let procedures = self.catalog.all();
        let of_procedures = procedures.iter().flat_map(|it| it.manifest().secrets.values().cloned());
        self.cx.host().config.secrets().into_iter().chain(of_procedures).filter_map(SecretSource::variable).collect()
    }

    fn start_sensors(&self) -> Result<()> {
        let generation = self.sensors.take().generation + 1;
        self.sensors.borrow_mut().generation = generation;
        let (config, home, clock) = (&self.cx.host().config, &self.cx.home.user, self.cx.clock());
        let clock: daylily_perception::Clock = Arc::new(move || clock.now());

        let patterns = |metrics: &[Capturing]| metrics.iter().map(|pattern| pattern.0.0.clone()).collect();
        let mut logs = Vec::new();
        for log in &config.log {
            let source = LogSource {
                path: log.path.resolve(home),
                errors: log.errors.clone().map(|pattern| pattern.0),
                metrics: patterns(&log.metrics),
            };
            let position = self.cx.store.fact::<LogPosition>(&source.path.to_string_lossy())?;
            logs.push((source, position.map(|position| position.0)));
        }
        let unfinished = daylily_core::files::UNFINISHED_ENDINGS.map(|ending| format!("*{ending}"));
        let watched = config.watch.iter().map(|watch| Root {
            path: watch.path.resolve(home),
            depth: None,
            ignore: Some([&unfinished[..], &watch.ignore].concat()),
            is_urgent: false,
        });
        let watched = watched
            .map(|root| Ok((self.cx.store.file_memory(&root.path)?, root)))
            .map(|pair| pair.map(|(records, root)| (root, records)));
        let watched = watched.collect::<Result<Vec<_>>>()?;
        self.cx.store.keep_file_memory_of(&watched.iter().map(|(root, _)| root.path.clone()).collect::<Vec<_>>())?;
        let hidden = self.secret_variables();
        let streams = config.stream.iter().map(|stream| StreamSource {
            command: stream.command.clone(),
            errors: stream.errors.clone().map(|pattern| pattern.0),
            metrics: patterns(&stream.metrics),
            hidden_variables: hidden.iter().cloned().collect(),
        });
        let streams = streams.collect();
        let MachineHabits(learned) = self.cx.store.fact("")?.unwrap_or_default();
        let files = self.reporter(|(report, records)| Report::Watched(report, records));
        let excluded = || vec![self.cx.home.state.clone()];
        let watch = || FileSensor::resume(watched, excluded(), move |report, records| files((report, records)));
        let _others = (
            (!config.watch.is_empty()).then(watch).transpose().map_err(Error::no_thread)?,
            LogSensor::start(logs, clock.clone(), self.reporter(Report::Log)).map_err(Error::no_thread)?,
            StreamSensor::start(streams, clock.clone(), self.reporter(Report::Stream)).map_err(Error::no_thread)?,
            MetricsSensor::start(learned, clock, self.cx.zone(), self.reporter(Report::Metrics))
                .map_err(Error::no_thread)?,
        );
        // It comes last, as it goes on to the procedures' folders. Those are read once watched, so no edit is missed.
        let own =
            FileSensor::start(self.own_roots(), vec![self.procedures_root()], excluded(), self.reporter(Report::Own));
        self.sensors.borrow_mut().armed = Some(Armed { own: own.map_err(Error::no_thread)?, hidden, _others });
        Ok(())
    }

    fn reporter<R>(&self, wrap: fn(R) -> Report) -> impl Fn(R) + Send + use<R> {
        let reporter = Reporter { mailbox: self.mailbox.clone(), generation: self.sensors.borrow().generation };
        move |report| reporter.send(wrap(report))
    }

    fn own_roots(&self) -> Vec<Root> {
        let procedures = self.catalog.all();
        let triggers = procedures.iter().map(|procedure| &procedure.manifest().on).filter_map(|on| {
            let pattern = on.file.as_ref()?;
            Some(Root { is_urgent: on.settle.0.is_zero(), ..root(pattern.folder(&self.cx.home.user), pattern.depth()) })
        });
        // This one is for the configuration and the preferences.
        triggers.chain([root(self.cx.home.folder.clone(), Some(1))]).collect()
    }

    fn procedures_root(&self) -> Root {
        root(self.cx.home.procedures(), None)
    }

    pub fn watch_triggers(&self) {
        if let Some(armed) = &self.sensors.borrow().armed {
            armed.own.set_roots([self.own_roots(), vec![self.procedures_root()]].concat());
        }
    }

    pub fn is_watched(&self, path: &Path) -> bool {
        self.cx.host().config.watch.iter().any(|watch| path.starts_with(watch.path.resolve(&self.cx.home.user)))
    }

    pub fn sensed(&self, generation: u32, report: Report) -> Result<()> {
        let Sensors { generation: current, has_lost_report, .. } = *self.sensors.borrow();
        // A sensor's position must not move past a report that was lost.
        if generation != current || (has_lost_report && matches!(report, Report::Log(_) | Report::Watched(..))) {
            return Ok(());
        }
        self.take_report(report).inspect_err(|_| self.sensors.borrow_mut().has_lost_report = true)
    }

    fn take_report(&self, report: Report) -> Result<()> {
        match report {
            Report::Watched(report, records) => self.cx.atomically(|| {
                for Record { root, bytes, replaces_earlier } in records {
                    self.cx.store.add_file_memory(&root, &bytes, replaces_earlier)?;
                }
                match report {
                    FileReport::Changed(changes) => self.take_file_signals(&changes),
                    FileReport::Health(health) => self.health_changed(health),
                    FileReport::Armed => Ok(()),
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
            Report::Own(FileReport::Armed) => self.catch_up(),
            Report::Own(FileReport::Changed(changes)) => self.own_files_changed(&changes),
            Report::Log(LogReport::Read { source, signals, position }) => self.cx.atomically(|| {
                self.cx.store.set_fact(&source.to_string_lossy(), &LogPosition(position))?;
                self.ingest(signals)
            }),
            Report::Metrics(MetricsReport::Sampled { gauges, signals, learned }) => {
                self.history.borrow_mut().note(&gauges, self.cx.now());
                self.sensors.borrow_mut().gauges = gauges;
                learned.into_iter().try_for_each(|learned| self.cx.store.set_fact("", &MachineHabits(*learned)))?;
                self.ingest(signals)
            }
            Report::Own(FileReport::Health(health)) => {
                self.proposals.check_trigger_folder(health.subject.as_ref())?;
                self.health_changed(health)
            }
            Report::Stream(StreamReport::Health(health))
            | Report::Log(LogReport::Health(health))
            | Report::Metrics(MetricsReport::Health(health)) => self.health_changed(health),
        }
    }

    fn own_files_changed(&self, changes: &[FileChange]) -> Result<()> {
        let paths = changes.iter().flat_map(|change| match &change.change {
            Change::Moved { from } => [Some(&change.path), Some(from)],
            _ => [Some(&change.path), None],
        });
        let paths: Vec<_> = paths.flatten().collect();
        self.cx.announce(Event::OwnFilesChanged(&paths))?;
        if paths.contains(&&self.cx.home.config_file()) { self.cx.reload_config() } else { Ok(()) }
    }
}
