//! The system sensor: CPU, memory and disks.
//!
//! `machine` takes readings and `watch` judges them, with no I/O and no clock of its own. While all is calm the
//! thread wakes twice a minute. It looks more often while trouble is brewing, and lists processes, which is costly,
//! only to name one in a signal.

mod disk;
mod load;
mod machine;
mod reading;
mod watch;

use std::{
    convert::Infallible,
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

use daylily_signal_schema::Signal;
use serde::{Deserialize, Serialize};

use self::{
    machine::{Machine, Processes},
    watch::{Finding, Watch},
};
use crate::{Clock, Health};

const CALM_PACE: Duration = Duration::from_secs(30);
const ATTENTIVE_PACE: Duration = Duration::from_secs(10);
/// Use of the CPU is the difference between two looks, which must be this far apart.
const CPU_WINDOW: Duration = Duration::from_millis(250);

/// How much of something is in use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gauge {
    /// `cpu`, `memory`, or `disk` and its mount point.
    pub name: String,
    pub percent: f64,
}

#[derive(Clone, Debug)]
pub enum MetricsReport {
    Sampled { gauges: Vec<Gauge>, signals: Vec<Signal> },
    Health(Health),
}

/// Samples until it is dropped. Dropping wakes the thread but does not wait for it, as a dead mount can hang it.
pub struct MetricsSensor {
    _alive: Sender<Infallible>,
}

impl MetricsSensor {
    /// Returns at once. The first report holds memory and disks; the CPU joins a quarter of a second later.
    pub fn start(clock: Clock, report: impl FnMut(MetricsReport) + Send + 'static) -> Self {
        let (alive, owner) = mpsc::channel();
        thread::spawn(move || Sampler { clock, report, owner, problem: None }.run());
        Self { _alive: alive }
    }
}

struct Sampler<R> {
    clock: Clock,
    report: R,
    owner: Receiver<Infallible>,
    problem: Option<String>,
}

/// The sensor was dropped.
struct Stopped;

impl<R: FnMut(MetricsReport)> Sampler<R> {
    fn run(mut self) -> Result<Infallible, Stopped> {
        let (mut machine, mut watch) = (Machine::default(), Watch::default());
        loop {
            let pause = match machine.read() {
                Ok(reading) => {
                    self.set_problem(None);
                    let findings = watch.judge((self.clock)(), &reading);
                    let signals =
                        findings.into_iter().map(|finding| self.explain(finding)).collect::<Result<_, _>>()?;
                    (self.report)(MetricsReport::Sampled { gauges: reading.gauges(), signals });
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

    /// Adds the process responsible, where there is one to be found.
    fn explain(&self, Finding { signal, cause }: Finding) -> Result<Signal, Stopped> {
        let Some((resource, processes)) = cause.and_then(|resource| Some((resource, Processes::list()?))) else {
            return Ok(signal);
        };
        self.pause(CPU_WINDOW)?;
        let Some(culprit) = processes.heaviest(resource) else { return Ok(signal) };
        let text = format!("{} {culprit}", signal.text);
        Ok(signal.with_text(&text))
    }

    fn set_problem(&mut self, problem: Option<String>) {
        if self.problem != problem {
            self.problem.clone_from(&problem);
            (self.report)(MetricsReport::Health(Health { subject: "system metrics".to_owned(), problem }));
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
    use std::sync::Arc;

    use super::*;

    #[test]
    fn samples_the_real_machine_until_dropped() {
        let (sender, reports) = mpsc::channel();
        let sensor = MetricsSensor::start(Arc::new(jiff::Timestamp::now), move |report| drop(sender.send(report)));
        let names = || match reports.recv_timeout(Duration::from_secs(60)).unwrap() {
            MetricsReport::Sampled { gauges, .. } => {
                assert!(gauges.iter().all(|gauge| (0.0..=100.0).contains(&gauge.percent)), "{gauges:?}");
                gauges.into_iter().map(|gauge| gauge.name).collect::<Vec<_>>()
            }
            MetricsReport::Health(health) => panic!("{health:?}"),
        };
        assert_eq!(names()[0], "memory");
        assert_eq!(names()[..2], ["cpu", "memory"]);
        drop(sensor);
        assert_eq!(reports.recv_timeout(CALM_PACE / 2).unwrap_err(), RecvTimeoutError::Disconnected);
    }
}
