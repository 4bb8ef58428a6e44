//! One look at the machine, as plain data.

use std::collections::HashSet;

use super::{Gauge, PERCENT, battery::Battery, temperature::Temperature};

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const LOAD: &str = "load";
pub const BATTERY: &str = "battery";
pub const TEMPERATURE: &str = "temperature";

/// What a process can be blamed for using.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Cpu,
    Memory,
    Disk,
}

#[derive(Default)]
pub struct Reading {
    /// Percent of all cores since the last reading, so the first has none.
    pub cpu: Option<f64>,
    /// Percent that is not available to programs.
    pub memory: f64,
    /// The one-minute average, in percent of the cores.
    pub load: Option<f64>,
    pub battery: Option<Battery>,
    pub temperature: Option<Temperature>,
    pub mounts: Vec<Mount>,
}

/// Sizes are in bytes.
#[derive(Clone)]
pub struct Mount {
    pub device: String,
    pub path: String,
    pub file_system: String,
    pub read_only: bool,
    pub total: u64,
    pub free: u64,
}

impl Reading {
    /// The disks that can fill up, each once, under its shortest writable path.
    pub fn disks(&self) -> Vec<&Mount> {
        let mut disks: Vec<_> = self.mounts.iter().filter(|mount| mount.can_fill()).collect();
        disks.sort_by_key(|&mount| (mount.path.len(), &mount.path));
        let (mut devices, mut paths) = (HashSet::new(), HashSet::new());
        // A device that is no path, such as `none`, may stand for several disks.
        disks.retain(|&mount| {
            paths.insert(&mount.path) && (!mount.device.contains('/') || devices.insert(&mount.device))
        });
        disks
    }

    pub fn gauges(&self) -> Vec<Gauge> {
        let gauge = |name: &str, percent, unit: &str| Gauge { name: name.to_owned(), percent, unit: unit.to_owned() };
        let machine = [
            (CPU, self.cpu, PERCENT),
            (MEMORY, Some(self.memory), PERCENT),
            (LOAD, self.load, PERCENT),
            (BATTERY, self.battery.map(|battery| battery.percent), PERCENT),
            (TEMPERATURE, self.temperature.as_ref().map(|heat| heat.degrees), "°C"),
        ];
        let disks = self.disks().into_iter().map(|disk| gauge(&disk_name(&disk.path), disk.percent(), PERCENT));
        machine.into_iter().filter_map(|(name, value, unit)| Some(gauge(name, value?, unit))).chain(disks).collect()
    }
}

impl Mount {
    pub fn percent(&self) -> f64 {
        percent_used(self.free, self.total)
    }

    fn can_fill(&self) -> bool {
        let is_image = matches!(self.file_system.as_str(), "squashfs" | "erofs" | "iso9660");
        // A container's overlay repeats the disk beneath it, except from inside, where it is all there is.
        let is_echo = self.file_system == "overlay" && self.path != "/";
        self.total > 0 && !self.read_only && !is_image && !is_echo
    }
}

pub fn disk_name(mount: &str) -> String {
    format!("disk {mount}")
}

pub fn percent_used(free: u64, total: u64) -> f64 {
    100.0 * total.saturating_sub(free) as f64 / total as f64
}

pub fn size_in_words(bytes: u64) -> String {
    match bytes >> 20 {
        mebibytes @ ..1024 => format!("{mebibytes} MiB"),
        mebibytes => format!("{:.1} GiB", mebibytes as f64 / 1024.0),
    }
}
