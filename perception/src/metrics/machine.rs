//! All that is asked of the operating system.

use std::{cell::RefCell, fs, os::unix::fs::MetadataExt, path::Path};

use rustix::fs::StatVfsMountFlags;
use sysinfo::{Disk, DiskRefreshKind, Disks, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use super::{
    battery::Battery,
    reading::{Mount, Reading, Resource, percent_used, size_in_words},
    sysfs,
    temperature::Temperature,
};

const DEVICES: &str = "/sys/class";

impl super::MetricsSensor {
    /// It answers at once, without a sensor having been started.
    pub fn finds_battery() -> bool {
        Battery::read(Path::new(DEVICES)).is_some()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum MachineError {
    #[error("cannot read the system's metrics ({0}); check that /proc is mounted and readable")]
    System(#[from] sysinfo::Error),
    #[error("the system reports no memory; check that /proc is mounted and readable")]
    NoMemory,
}

#[derive(Default)]
pub struct Machine {
    /// Holds the CPU counters of the last reading.
    system: Option<System>,
}

impl Machine {
    pub fn read(&mut self) -> Result<Reading, MachineError> {
        let has_counters = self.system.is_some();
        let mut system = self.system.take().map_or_else(System::new, Ok)?;
        system.refresh_cpu_usage();
        system.refresh_memory();
        if system.total_memory() == 0 {
            return Err(MachineError::NoMemory);
        }
        let disks = Disks::new_with_refreshed_list_specifics(DiskRefreshKind::nothing())?;
        let reading = Reading {
            cpu: has_counters.then(|| f64::from(system.global_cpu_usage()).clamp(0.0, 100.0)),
            memory: percent_used(system.available_memory(), system.total_memory()),
            load: sysfs::number(Path::new("/proc/loadavg"))
                .map(|load| 100.0 * load / system.cpus().len().max(1) as f64),
            battery: Battery::read(Path::new(DEVICES)),
            temperature: Temperature::read(Path::new(DEVICES)),
            mounts: disks.iter().filter_map(measure).collect(),
        };
        self.system = Some(system);
        Ok(reading)
    }
}

/// The load for each core and the memory in use, in percent.
pub fn current_usage() -> (f64, f64) {
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    thread_local!(static SYSTEM: RefCell<Option<System>> = RefCell::new(System::new().ok()));
    let memory = SYSTEM.with_borrow_mut(|system| {
        system.as_mut().map(|system| {
            system.refresh_memory();
            percent_used(system.available_memory(), system.total_memory().max(1))
        })
    });
    (100.0 * sysfs::number(Path::new("/proc/loadavg")).unwrap_or(0.0) / *CORES as f64, memory.unwrap_or(0.0))
}

fn measure(disk: &Disk) -> Option<Mount> {
    let file_system = disk.file_system().to_string_lossy().into_owned();
    // Such as sshfs or rclone: their space is elsewhere, and asking for it goes over the network.
    // The root is always measured: in a rootless container it is FUSE too.
    if file_system.starts_with("fuse.") && disk.mount_point().parent().is_some() {
        return None;
    }
    // As `df` does, this leaves out the blocks reserved for root, which sysinfo would count as used.
    let blocks = rustix::fs::statvfs(disk.mount_point()).ok()?;
    Some(Mount {
        device: disk.name().to_string_lossy().into_owned(),
        path: disk.mount_point().to_string_lossy().into_owned(),
        file_system,
        read_only: blocks.f_flag.contains(StatVfsMountFlags::RDONLY),
        total: (blocks.f_blocks.saturating_sub(blocks.f_bfree) + blocks.f_bavail).saturating_mul(blocks.f_frsize),
        free: blocks.f_bavail.saturating_mul(blocks.f_frsize),
    })
}

/// The first of the two looks that it takes to see what each process is doing. Short-lived, since sysinfo keeps a
/// file open for every process.
pub struct Processes(System);

impl Processes {
    pub fn list() -> Option<Self> {
        let mut processes = Self(System::new().ok()?);
        processes.refresh();
        Some(processes)
    }

    /// Looks again, and names the process that uses the most of `resource`, in a sentence. With a `mount`, only
    /// those that work on it count.
    pub fn heaviest(mut self, resource: Resource, mount: Option<&Path>) -> Option<String> {
        self.refresh();
        let usage = |process: &&Process| match resource {
            Resource::Cpu => process.cpu_usage() as u64,
            Resource::Memory => process.memory(),
            Resource::Disk => process.disk_usage().written_bytes,
        };
        let users = self.0.processes().values().filter(|process| usage(process) > 0);
        let process = users.filter(|process| mount.is_none_or(|mount| works_on(process, mount))).max_by_key(usage)?;
        let who = format!("{} (pid {})", process.name().display(), process.pid());
        Some(match resource {
            Resource::Cpu => format!("The busiest process is {who}."),
            Resource::Memory => format!("The largest process is {who}, with {}.", size_in_words(process.memory())),
            Resource::Disk => format!("The process writing the most is {who}."),
        })
    }

    fn refresh(&mut self) {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory().with_disk_usage();
        self.0.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    }
}

/// The kernel counts a process's writes for all disks together, so its folder and its open files have to tell.
fn works_on(process: &Process, mount: &Path) -> bool {
    let device = |path: &Path| path.metadata().ok().map(|found| found.dev());
    let (own, disk) = (Path::new("/proc").join(process.pid().to_string()), device(mount));
    let open = fs::read_dir(own.join("fd")).into_iter().flatten().flatten().map(|file| file.path());
    // Btrfs gives each subvolume a device of its own, which is why a path counts too.
    let is_on_it =
        |link: &Path| device(link) == disk || mount != "/" && link.read_link().is_ok_and(|it| it.starts_with(mount));
    open.chain([own.join("cwd")]).any(|link| is_on_it(&link))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_largest_process() {
        let sentence = Processes::list().unwrap().heaviest(Resource::Memory, None).unwrap();
        assert!(sentence.starts_with("The largest process is ") && sentence.ends_with("iB."), "{sentence}");
    }

    #[test]
    fn a_process_works_only_on_the_disks_that_it_has_open() {
        let processes = Processes::list().unwrap();
        let own = processes.0.process(sysinfo::get_current_pid().unwrap()).unwrap();
        assert!(works_on(own, ".".as_ref()) && !works_on(own, "/sys/kernel".as_ref()));
    }
}
