//! From readings to signals.

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::{SignedDuration, Timestamp};

use super::{
    disk::DiskWatch,
    load::LoadWatch,
    reading::{CPU, MEMORY, Reading, Resource},
};

/// Longer than most builds.
const CPU_PATIENCE: SignedDuration = SignedDuration::from_mins(20);
/// Short, because the kernel will soon kill something.
const MEMORY_PATIENCE: SignedDuration = SignedDuration::from_mins(2);

pub struct Watch {
    cpu: LoadWatch,
    memory: LoadWatch,
    disks: HashMap<String, DiskWatch>,
}

pub struct Finding {
    pub signal: Signal,
    /// What some process is using right now to cause this.
    pub cause: Option<Resource>,
}

impl Default for Watch {
    fn default() -> Self {
        Self { cpu: LoadWatch::new(CPU_PATIENCE), memory: LoadWatch::new(MEMORY_PATIENCE), disks: HashMap::new() }
    }
}

impl Watch {
    pub fn judge(&mut self, now: Timestamp, reading: &Reading) -> Vec<Finding> {
        let signal = |kind, name: &str, percent, text: &str| {
            Signal::new(kind, Source::Metrics, name, now).with_value(percent).with_text(text)
        };
        let mut findings = Vec::new();
        for (watch, percent, name, title, resource) in [
            (&mut self.cpu, reading.cpu, CPU, "CPU", Resource::Cpu),
            (&mut self.memory, Some(reading.memory), MEMORY, "Memory", Resource::Memory),
        ] {
            if let Some(percent) = percent
                && let Some(trouble) = watch.judge(now, percent)
            {
                let signal = signal(SignalKind::METRIC_ANOMALY, name, percent, &format!("{title} use {trouble}"));
                findings.push(Finding { signal, cause: Some(resource) });
            }
        }

        let disks = reading.disks();
        self.disks.retain(|path, _| disks.iter().any(|disk| disk.path == *path));
        for disk in disks {
            if let Some(shortage) = self.disks.entry(disk.path.clone()).or_default().judge(now, disk) {
                let signal = signal(SignalKind::DISK_LOW, &disk.name(), disk.percent(), &shortage.text);
                findings.push(Finding { signal, cause: shortage.growing.then_some(Resource::Disk) });
            }
        }
        findings
    }

    /// Whether something looks wrong that has not been told yet.
    pub fn is_attentive(&self) -> bool {
        self.cpu.is_attentive() || self.memory.is_attentive() || self.disks.values().any(DiskWatch::is_attentive)
    }
}
