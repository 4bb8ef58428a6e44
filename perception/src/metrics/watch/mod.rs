//! From readings to signals.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{
    alarm::{Alarm, Transition},
    disk::DiskWatch,
    reading::{BATTERY, CPU, LOAD, MEMORY, Reading, Resource, TEMPERATURE, disk_name},
    usage::{Limits, UsageWatch},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    cpu: UsageWatch,
    memory: UsageWatch,
    load: UsageWatch,
    battery: Alarm,
    temperature: Alarm,
    disks: BTreeMap<String, DiskWatch>,
}

pub struct Finding {
    pub signal: Signal,
    /// What some process is using right now to cause this.
    pub cause: Option<Resource>,
    pub filling: Option<Filling>,
}

pub struct Filling {
    pub mount: String,
    pub bytes_per_second: f64,
}

impl Watch {
    pub fn judge(&mut self, now: Timestamp, zone: &TimeZone, reading: &Reading) -> Vec<Finding> {
        let anomaly = |name, value, cause| {
            move |transition| Finding::of(transition, SignalKind::METRIC_ANOMALY, name, value, cause, now)
        };
        let mut findings = Vec::new();
        if let Some(cpu) = reading.cpu {
            findings.extend(self.cpu.judge(now, zone, cpu, &Limits::CPU, false).map(anomaly(
                CPU,
                cpu,
                Some(Resource::Cpu),
            )));
        }
        let transition = self.memory.judge(now, zone, reading.memory, &Limits::MEMORY, false);
        findings.extend(transition.map(anomaly(MEMORY, reading.memory, Some(Resource::Memory))));
        if let Some(load) = reading.load {
            let is_explained = self.cpu.alarm.is_attentive() || self.cpu.alarm.is_raised();
            findings
                .extend(self.load.judge(now, zone, load, &Limits::LOAD, is_explained).map(anomaly(LOAD, load, None)));
        }
        if let Some(battery) = reading.battery {
            let finding =
                |transition| Finding::of(transition, SignalKind::BATTERY_LOW, BATTERY, battery.percent, None, now);
            findings.extend(battery.judge(now, &mut self.battery).map(finding));
        }
        if let Some(heat) = &reading.temperature {
            let transition = heat.judge(now, &mut self.temperature);
            findings.extend(transition.map(anomaly(TEMPERATURE, heat.degrees, Some(Resource::Cpu))));
        }
        self.judge_disks(now, reading, &mut findings);
        findings
    }

    /// Whether something looks wrong that has not been told yet.
    pub fn is_attentive(&self) -> bool {
        let alarms = [&self.cpu.alarm, &self.memory.alarm, &self.load.alarm, &self.battery, &self.temperature];
        alarms.into_iter().any(Alarm::is_attentive) || self.disks.values().any(DiskWatch::is_attentive)
    }

    fn judge_disks(&mut self, now: Timestamp, reading: &Reading, findings: &mut Vec<Finding>) {
        let disks = reading.disks();
        // A full disk that is unplugged is remembered for a while, so that plugging it in is not news each time.
        let is_gone =
            |path: &String, watch: &mut DiskWatch| disks.iter().all(|disk| disk.path != *path) && !watch.is_quiet(now);
        for (path, _) in self.disks.extract_if(.., is_gone).filter(|(_, watch)| watch.is_in_trouble()) {
            let signal = Signal::new(SignalKind::METRIC_RECOVERED, Source::Metrics, &disk_name(&path), now);
            let signal = signal.with_text(&format!("The disk at {path} is no longer mounted for writing."));
            findings.push(Finding { signal, cause: None, filling: None });
        }
        for disk in disks {
            let watch = self.disks.entry(disk.path.clone()).or_default();
            let Some(transition) = watch.judge(now, disk) else { continue };
            let filling =
                watch.bytes_per_second().map(|bytes_per_second| Filling { mount: disk.path.clone(), bytes_per_second });
            let cause = filling.as_ref().map(|_| Resource::Disk);
            let finding =
                Finding::of(transition, SignalKind::DISK_LOW, &disk_name(&disk.path), disk.percent(), cause, now);
            findings.push(Finding { filling: finding.cause.and(filling), ..finding });
        }
    }
}

impl Finding {
    /// `kind` and `cause` are those of the trouble. Its end has neither.
    fn of(
        transition: Transition,
        kind: SignalKind,
        name: &str,
        value: f64,
        cause: Option<Resource>,
        now: Timestamp,
    ) -> Self {
        let (kind, text, cause) = match transition {
            Transition::Raised(text) => (kind, text, cause),
            Transition::Cleared(text) => (SignalKind::METRIC_RECOVERED, text, None),
        };
        Self {
            signal: Signal::new(kind, Source::Metrics, name, now).with_value(value).with_text(&text),
            cause,
            filling: None,
        }
    }
}
