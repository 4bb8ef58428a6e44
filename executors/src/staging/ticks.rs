//! The times of files advance in ticks of a few milliseconds, so a second change within one tick leaves them as they are.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use rustix::{
    fs::statfs,
    system::uname,
    time::{ClockId, clock_gettime},
};

/// From this version of Linux, these give an exact time to a change of a file whose times have been looked at.
const EXACT_SINCE: [u32; 2] = [6, 13];
const EXACT_FILE_SYSTEMS: [u32; 4] =
    [libc::EXT4_SUPER_MAGIC as _, libc::XFS_SUPER_MAGIC as _, libc::BTRFS_SUPER_MAGIC as _, libc::TMPFS_MAGIC as _];
/// The clock that stamps files is up to two ticks behind, and the slowest kernels tick 100 times a second.
const LONGEST_LAG: Duration = Duration::from_millis(20);

/// Waits until a change on the file system of `path` would get a later time than `seen`, which was read from there.
pub fn await_tick(path: &Path, seen: Timestamp) {
    let is_exact = || statfs(path).is_ok_and(|found| EXACT_FILE_SYSTEMS.contains(&(found.f_type as u32)));
    if seen > Timestamp::now() || (has_exact_times(&uname().release().to_string_lossy()) && is_exact()) {
        return;
    }
    let started = Instant::now();
    while seen >= coarse_now() && started.elapsed() < LONGEST_LAG {
        thread::sleep(Duration::from_micros(200));
    }
}

fn has_exact_times(release: &str) -> bool {
    release.split(['.', '-']).map_while(|number| number.parse::<u32>().ok()).ge(EXACT_SINCE)
}

fn coarse_now() -> Timestamp {
    let now = clock_gettime(ClockId::RealtimeCoarse);
    Timestamp::new(now.tv_sec, now.tv_nsec as i32).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::{env, fs, os::unix::fs::PermissionsExt, process::Command};

    use super::*;
    use crate::staging::changed_at;

    #[test]
    fn releases_are_compared_by_number() {
        assert!(["6.13.0", "6.13-rc1", "6.100.2-1-amd64", "7.0.1"].into_iter().all(has_exact_times));
        assert!(!["6.12.57+deb13-amd64", "6.8.0-45-generic", "5.15.0", ""].into_iter().any(has_exact_times));
    }

    #[test]
    fn a_change_after_the_wait_shows_in_the_change_time() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        fs::write(&file, "").unwrap();
        for mode in 0o600..0o620 {
            let before = changed_at(&file.metadata().unwrap());
            await_tick(&file, before);
            fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
            assert!(changed_at(&file.metadata().unwrap()) > before);
        }
    }

    /// A ramfs has coarse times on every kernel.
    #[test]
    fn it_does_so_on_a_file_system_with_coarse_times() {
        let folder = tempfile::tempdir().unwrap();
        let on_ramfs = |then: &str| {
            let script = format!("mount -t ramfs none \"$TMPDIR\" && {then}");
            let mut command = Command::new("unshare");
            command.args(["-Urm", "sh", "-c", &script]).arg(env::current_exe().unwrap());
            command.env("TMPDIR", folder.path()).output()
        };
        if !on_ramfs("true").is_ok_and(|ran| ran.status.success()) && env::var_os("CI").is_none() {
            return;
        }
        let said = on_ramfs("\"$0\" a_change_after_the_wait").unwrap().stdout;
        let said = String::from_utf8_lossy(&said);
        assert!(said.contains("ok. 1 passed"), "{said}");
    }
}
