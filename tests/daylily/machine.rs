//! The machine itself: the kernel's limits, its gauges and its restarts.

use std::fs;

use rustix::process::Signal;

use crate::support::*;

/// Starts the daemon in a user and mount namespace, once `setup` has changed what it sees there.
fn start_after(world: &World, setup: &str) -> Daemon {
    world.start_by(world.program("unshare").args(["-Urm", "sh", "-ec", &format!("{setup}; exec $DAYLILY start")]))
}

/// Like `battery 8%`.
fn gauges(world: &World) -> Vec<String> {
    let gauges = wait_for("a reading", || {
        world.json(&["status"])["gauges"].as_array().filter(|gauges| !gauges.is_empty()).cloned()
    });
    let shown = |gauge: &serde_json::Value| {
        format!("{} {:.0}{}", text(&gauge["name"]), gauge["percent"].as_f64().unwrap(), text(&gauge["unit"]))
    };
    gauges.iter().map(shown).collect()
}

/// One field of each signal of a kind.
fn signals(world: &World, kind: &str, field: &str) -> Vec<String> {
    column(&world.signals(kind).into(), field)
}

#[test]
fn past_the_watch_limit_it_says_so_and_polls() {
    let Some(world) = World::with_unshare() else { return };
    let folders = ["a", "b", "c", "d"];
    folders.iter().for_each(|folder| world.write(format!("docs/{folder}/old"), ""));
    world.write("logs/app.log", "");
    world.configure("[[watch]]\npath = '~/docs'\n[[log]]\npath = '~/logs/app.log'");
    let _daemon = start_after(&world, "echo 0 > /proc/sys/user/max_inotify_watches");
    for path in ["docs", "logs/app.log"] {
        wait_until("its sensor to say so", || signals(&world, "sensor.failed", "subject").contains(&world.shown(path)));
    }
    assert_mentions(world.ok(&["status"]), "still sensing ~/docs: the system's limit on watched folders is reached");
    assert_mentions(world.ok(&["status"]), "still sensing ~/logs/app.log");

    folders.iter().for_each(|folder| world.write(format!("docs/{folder}/new"), ""));
    world.append("logs/app.log", "ERROR db\n");
    wait_until("the files and the error", || (world.count("file.created"), world.count("tool.failed")) == (4, 1));
}

#[test]
fn changes_that_the_kernels_full_queue_dropped_are_found() {
    let world = World::new();
    ["edited", "deleted", "noise.tmp"].iter().for_each(|name| world.write(format!("docs/{name}"), ""));
    world.configure("[[watch]]\npath = '~/docs'\nignore = ['*.tmp']");
    let daemon = world.start();
    daemon.signal(Signal::STOP);
    let room: u32 = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    // A write and a close each, so that the kernel cannot merge them.
    (0..room).for_each(|_| world.append("docs/noise.tmp", "."));
    world.sh("cd docs; mkdir folder; echo 1 > folder/first; echo 1 > edited; rm deleted");
    daemon.signal(Signal::CONT);
    for (kind, path) in [("created", "folder/first"), ("modified", "edited"), ("removed", "deleted")] {
        let subjects = wait_for(kind, || {
            Some(signals(&world, &format!("file.{kind}"), "subject")).filter(|subjects| !subjects.is_empty())
        });
        assert_eq!(subjects, [world.shown(&format!("docs/{path}"))]);
    }
    world.write("docs/folder/second", "");
    wait_until("the new folder to be watched", || world.count("file.created") == 2);
}

#[test]
fn a_battery_and_a_temperature_are_shown_where_the_machine_has_them() {
    let Some(world) = World::with_unshare() else { return };
    for (file, value) in [
        ("power_supply/BAT0/type", "Battery"),
        ("power_supply/BAT0/status", "Discharging"),
        ("power_supply/BAT0/capacity", "42"),
        ("thermal/thermal_zone0/type", "acpitz"),
        ("thermal/thermal_zone0/temp", "61000"),
    ] {
        world.write(format!("class/{file}"), value);
    }
    let _daemon = start_after(&world, "mount --bind class /sys/class");
    assert_mentions(gauges(&world).join(", "), "battery 42%, temperature 61°C");
}

#[test]
fn a_reboot_is_told_once_with_the_change_of_kernel() {
    let Some(world) = World::with_unshare() else { return };
    let mut told = Vec::new();
    for (boot, kernel) in [("first", "6.1.0"), ("second", "6.2.0"), ("second", "6.2.0")] {
        world.write("boot_id", boot);
        world.write("osrelease", kernel);
        let _daemon = start_after(
            &world,
            "mount --bind boot_id /proc/sys/kernel/random/boot_id; mount --bind osrelease /proc/sys/kernel/osrelease",
        );
        // The engine has been round once by the time that it has taken in a reading.
        gauges(&world);
        told.push(world.count("system.rebooted"));
    }
    assert_eq!(told, [0, 1, 1]);
    assert_eq!(signals(&world, "system.rebooted", "text"), ["rebooted, and the kernel changed from 6.1.0 to 6.2.0"]);
}

#[test]
fn the_package_log_is_read_by_the_daemon() {
    let Some(world) = World::with_unshare() else { return };
    world.write("log/dpkg.log", "2026-01-05 10:00:00 upgrade old:amd64 1 2\n");
    let start = || start_after(&world, "mount --bind log /var/log");
    drop(start());
    world.append("log/dpkg.log", "2026-01-06 10:00:00 upgrade python3:amd64 3.11.2 3.12.1\n");
    let _daemon = start();
    assert_eq!(signals(&world, "package.changed", "subject"), ["python3"]);
}

#[test]
fn a_read_only_mount_is_no_disk_that_can_fill() {
    let Some(world) = World::with_unshare() else { return };
    let _daemon = start_after(&world, "mount --bind $HOME $HOME; mount -o remount,bind,ro /");
    let gauges = gauges(&world);
    assert!(!gauges.iter().any(|gauge| gauge.starts_with("disk / ")), "{gauges:?}");
}
