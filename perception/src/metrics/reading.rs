//! One look at the machine, as plain data.

use std::collections::HashSet;

use super::Gauge;

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";

/// What a process can be blamed for using.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Cpu,
    Memory,
    Disk,
}

pub struct Reading {
    /// Percent of all cores since the last reading, so the first has none.
    pub cpu: Option<f64>,
    /// Percent that is not available to programs.
    pub memory: f64,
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
        let cpu = self.cpu.map(|percent| Gauge { name: CPU.to_owned(), percent });
        let memory = Gauge { name: MEMORY.to_owned(), percent: self.memory };
        let disks = self.disks().into_iter().map(|disk| Gauge { name: disk.name(), percent: disk.percent() });
        cpu.into_iter().chain([memory]).chain(disks).collect()
    }
}

impl Mount {
    pub fn name(&self) -> String {
        format!("disk {}", self.path)
    }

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

pub fn percent_used(free: u64, total: u64) -> f64 {
    100.0 * total.saturating_sub(free) as f64 / total as f64
}

pub fn size_in_words(bytes: u64) -> String {
    match bytes >> 20 {
        mebibytes @ ..1024 => format!("{mebibytes} MiB"),
        mebibytes => format!("{:.1} GiB", mebibytes as f64 / 1024.0),
    }
}
