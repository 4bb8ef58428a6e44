//! The system sensor: CPU, memory, load, disks, battery and temperature.
//!
//! `machine` takes readings and `watch` judges them, with no I/O and no clock of its own. While all is calm the
//! thread wakes twice a minute. It looks more often while trouble is brewing. It lists processes and walks a disk,
//! which are costly, only to name a culprit in a signal.

mod alarm;
#[doc(hidden)]
pub mod battery;
mod disk;
mod growth;
mod machine;
mod reading;
mod sysfs;
#[doc(hidden)]
pub mod temperature;
mod usage;
mod watch;

use std::{
    convert::Infallible,
    io,
    path::Path,
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

use daylily_signal_schema::Signal;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub use self::machine::current_usage;
use self::{
    growth::Survey,
    machine::{Machine, Processes},
    watch::{Finding, Watch},
};
use crate::{Clock, Health};

const CALM_PACE: Duration = Duration::from_secs(30);
const ATTENTIVE_PACE: Duration = Duration::from_secs(10);
/// Use of the CPU is the difference between two looks, which must be this far apart.
const CPU_WINDOW: Duration = Duration::from_millis(250);
/// Long enough for a file that is written in bursts to show its growth.
const GROWTH_WINDOW: Duration = Duration::from_secs(5);
/// How often what was learned is handed over when there is no signal.
const KEEP_PACE: Duration = Duration::from_hours(1);
const PERCENT: &str = "%";

/// How much of something is in use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gauge {
    /// `cpu`, `memory`, `load`, `battery`, `temperature`, or `disk` and its mount point.
    pub name: String,
    /// The value, in `unit`. Load, as a share of the cores, can pass 100.
    pub percent: f64,
    /// `%` or `°C`.
    #[serde(default = "percent")]
    pub unit: String,
}

fn percent() -> String {
    PERCENT.to_owned()
}

/// What is usual on this machine, and which troubles have been told.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Learned(Watch);

#[derive(Clone, Debug)]
pub enum MetricsReport {
    /// `learned` comes about hourly and with every signal. Store the two together, and no trouble is told twice.
    Sampled {
        gauges: Vec<Gauge>,
        signals: Vec<Signal>,
        learned: Option<Box<Learned>>,
    },
    Health(Health),
}

/// Samples until it is dropped. Dropping wakes the thread but does not wait for it, as a dead mount can hang it.
pub struct MetricsSensor {
    _alive: Sender<Infallible>,
}

impl MetricsSensor {
    /// Returns at once. The first report holds all but the CPU, which joins a quarter of a second later.
    pub fn start(
        learned: Learned,
        clock: Clock,
        zone: TimeZone,
        report: impl FnMut(MetricsReport) + Send + 'static,
    ) -> io::Result<Self> {
        let (alive, owner) = mpsc::channel();
        let sampler = Sampler { clock, zone, report, owner, problem: None };
        thread::Builder::new().name("metrics".into()).spawn(move || sampler.run(learned.0))?;
        Ok(Self { _alive: alive })
    }
}

struct Sampler<R> {
    clock: Clock,
    zone: TimeZone,
    report: R,
    owner: Receiver<Infallible>,
    problem: Option<String>,
}

/// The sensor was dropped.
struct Stopped;

impl<R: FnMut(MetricsReport)> Sampler<R> {
    fn run(mut self, mut watch: Watch) -> Result<Infallible, Stopped> {
        let (mut machine, mut kept_at) = (Machine::default(), (self.clock)());
        loop {
            let pause = match machine.read() {
                Ok(reading) => {
                    self.set_problem(None);
                    let now = (self.clock)();
                    let findings = watch.judge(now, &self.zone, &reading);
                    let signals: Vec<_> =
                        findings.into_iter().map(|finding| self.explain(finding)).collect::<Result<_, _>>()?;
                    let keeps = !signals.is_empty() || now.duration_since(kept_at).unsigned_abs() >= KEEP_PACE;
                    let learned = keeps.then(|| Box::new(Learned(watch.clone())));
                    kept_at = if keeps { now } else { kept_at };
                    (self.report)(MetricsReport::Sampled { gauges: reading.gauges(), signals, learned });
                    match reading.cpu {
                        None => CPU_WINDOW,
                        Some(_) if watch.is_attentive() => ATTENTIVE_PACE,
                        Some(_) => CALM_PACE,
                    }
                }
                Err(error) => {
                    self.set_problem(Some(error.to_string()));
                    CALM_PACE
                }
            };
            self.pause(pause)?;
        }
    }

    /// Adds the folder and the process responsible, where they can be found.
    fn explain(&self, Finding { signal, cause, filling }: Finding) -> Result<Signal, Stopped> {
        let Some(resource) = cause else { return Ok(signal) };
        let mount = filling.as_ref().map(|filling| Path::new(&filling.mount));
        let survey = mount.map(Survey::take).zip(filling.as_ref().map(|filling| filling.bytes_per_second));
        let processes = Processes::list();
        self.pause(if survey.is_some() { GROWTH_WINDOW } else { CPU_WINDOW })?;
        let place = survey.and_then(|(survey, rate)| survey.culprit(rate));
        let process = processes.and_then(|processes| processes.heaviest(resource, mount));
        let sentences: Vec<_> = [Some(signal.text.clone()), place, process].into_iter().flatten().collect();
        Ok(signal.with_text(&sentences.join(" ")))
    }

    fn set_problem(&mut self, problem: Option<String>) {
        if self.problem != problem {
            self.problem.clone_from(&problem);
            (self.report)(MetricsReport::Health(Health {
                subject: "system metrics".to_owned(),
                problem,
                still_senses: false,
            }));
        }
    }

    fn pause(&self, length: Duration) -> Result<(), Stopped> {
        match self.owner.recv_timeout(length) {
            Err(RecvTimeoutError::Timeout) => Ok(()),
            Err(RecvTimeoutError::Disconnected) => Err(Stopped),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    };

    use super::*;

    #[test]
    fn samples_the_real_machine_until_dropped() {
        let (sender, reports) = mpsc::channel();
        let calls = AtomicI64::new(0);
        let clock = move || jiff::Timestamp::from_second(calls.fetch_add(1, Ordering::Relaxed) * 1800).unwrap();
        let sensor = MetricsSensor::start(Learned::default(), Arc::new(clock), TimeZone::UTC, move |report| {
            drop(sender.send(report))
        })
        .unwrap();
        // The clock gains half an hour a look, so the second one is due to hand over what was learned.
        for (names, is_due) in [(["memory", "load"], false), (["cpu", "memory"], true)] {
            let report = reports.recv_timeout(Duration::from_secs(60)).unwrap();
            let MetricsReport::Sampled { gauges, signals, learned } = report else { panic!("{report:?}") };
            assert_eq!([&gauges[0].name, &gauges[1].name], names);
            assert!((0.0..=100.0).contains(&gauges[0].percent) && gauges[0].unit == "%", "{gauges:?}");
            assert_eq!(learned.is_some(), is_due || !signals.is_empty());
        }
        drop(sensor);
        assert_eq!(reports.recv_timeout(CALM_PACE / 2).unwrap_err(), RecvTimeoutError::Disconnected);
    }
}
