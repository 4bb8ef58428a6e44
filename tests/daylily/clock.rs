//! A clock that jumps under a running daemon. libfaketime moves the calendar for that process, and not its timers.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

fn set_clock(world: &World, offset: &str) {
    world.sh(&format!("echo {offset} > offset.new; mv offset.new offset"));
}

/// It must be stopped and not killed, or libfaketime leaves files in /dev/shm.
fn start_on_own_clock(world: &World) -> Daemon {
    set_clock(world, "+0");
    let mut start = world.command(&["start"]);
    start.env("LD_PRELOAD", world.sh("faketime -m -f +0 printenv LD_PRELOAD").trim());
    start.env("FAKETIME_TIMESTAMP_FILE", world.path("offset"));
    start.envs(["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"].map(|it| (it, "1")));
    world.start_by(&mut start)
}

fn hours_from_now(hours: i64) -> String {
    (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours)).to_string()
}

/// A request wakes the daemon, which would otherwise look within half a minute.
fn jump(world: &World, offset: &str) {
    let before = world.count("system.clock_set");
    set_clock(world, offset);
    wait_until("the jump to be seen", || world.count("system.clock_set") > before);
}

#[test]
fn a_schedule_runs_once_for_a_year_that_is_skipped_and_goes_on_when_the_clock_is_back() {
    if lacks(&["faketime"]) {
        return;
    }
    let world = World::new();
    // Half a day from now, so that no time comes by itself.
    let hour = (jiff::Timestamp::now().as_second() / 3600 + 12) % 24;
    world.install("daily", "true", &format!("[on]\ncron = '0 {hour} * * *'\ncatch_up = true"));
    let daemon = start_on_own_clock(&world);
    jump(&world, "+365d");
    world.wait_for_runs("daily", &["done"]);
    jump(&world, "+0");
    assert_eq!(world.runs("daily"), ["done"]);
    jump(&world, "+1d");
    world.wait_for_runs("daily", &["done", "done"]);
    assert_eq!(world.json(&["status"])["problems"], serde_json::json!([]));
    daemon.stop();
    world.ok(&["audit", "verify"]);
}

#[test]
fn a_jump_forward_takes_no_file_that_can_be_undone_until_that_period_has_really_passed() {
    if lacks(&["faketime"]) {
        return;
    }
    let mut world = World::new();
    world.write("bin/keep", "");
    world.install("remove", "rm ~/bin/x", "[grants]\nwrite = ['~/bin']");
    for task in ["t1", "t2"] {
        world.write("bin/x", task);
        world.run("done", &["remove"]);
        world.ok(&["cases", "remove", "--drop", task]);
    }
    let daemon = start_on_own_clock(&world);
    for offset in ["+500d", "+540d", "+539d"] {
        jump(&world, offset);
        world.ok(&["consolidate"]);
    }
    assert!(world.inbox("incident").is_empty(), "the procedure has not gone unused");
    world.ok(&["undo", "t2"]);
    assert_eq!(world.read("bin/x"), "t2");
    daemon.stop();
    for day in 540..=570 {
        world.set_now(&hours_from_now(day * 24));
        world.ok(&["consolidate"]);
    }
    assert_mentions(world.fails(1, &["undo", "t1"]), "dropped as old history");
}

#[test]
fn a_retry_and_a_notice_keep_their_pauses_when_the_clock_jumps() {
    if lacks(&["faketime"]) {
        return;
    }
    static IS_UP: AtomicBool = AtomicBool::new(false);
    let server =
        Server::start(|_| http(if IS_UP.load(Ordering::SeqCst) { 200 } else { 503 }, "retry-after: 3600\r\n", ""));
    let mut world = World::new();
    world.configure(&format!("[[notify]]\nby = 'ntfy'\nurl = '{}'", server.url()));
    world.write("flags/keep", "");
    let settings = "retries = 1\nretry_after = '1h'\ngrants.read = ['~/flags']\non.signal = 'door.opened'";
    world.install("greet", "echo hello > $DAYLILY_NOTICE; test -e ~/flags/ready", settings);
    let daemon = start_on_own_clock(&world);
    world.emit_one("door.opened", "front");
    world.wait_for_runs("greet", &["waiting"]);
    wait_until("the delivery to fail", || world.ok(&["status"]).contains("will be tried again"));
    IS_UP.store(true, Ordering::SeqCst);
    world.write("flags/ready", "");

    for offset in ["+1d", "-8760h"] {
        jump(&world, offset);
        assert_eq!((world.runs("greet"), server.received().len()), (vec!["waiting".to_owned()], 1));
    }
    daemon.stop();
    world.set_now(&hours_from_now(-8758));
    let _daemon = world.start();
    world.wait_for_runs("greet", &["done"]);
    wait_until("the delivery", || !world.ok(&["status"]).contains("will be tried again"));
    assert!(server.received().len() > 1);
}

#[test]
fn a_retry_keeps_its_pause_when_the_clock_went_back_while_the_daemon_was_down() {
    let mut world = World::new();
    world.set_now("2030-01-01T12:00:00Z");
    world.install("greet", "false", "retries = 1\nretry_after = '1h'\non.signal = 'door.opened'");
    world.emit_one("door.opened", "front");
    world.set_now("2029-01-01T12:00:00Z");
    assert_eq!(world.runs("greet"), ["waiting"]);
    world.set_now("2029-01-01T13:10:00Z");
    let _daemon = world.start();
    world.wait_for_runs("greet", &["failed"]);
}

#[test]
fn a_heartbeat_that_stops_is_missed_when_the_clock_has_gone_far_back() {
    let mut world = World::new();
    let beat = |hour| format!(r#"{{"kind": "heart.beat", "subject": "pump", "time": "2030-01-02T{hour:02}:00:00Z"}}"#);
    world.set_now("2030-01-02T12:00:00Z");
    world.emit(&Vec::from_iter((0..=12).map(beat)));
    world.ok(&["consolidate"]);
    for (time, missed) in [("2029-01-02T12:00:00Z", 0), ("2029-01-02T15:00:00Z", 1)] {
        world.set_now(time);
        assert_eq!(world.count("absence.overdue"), missed);
    }
}

#[test]
fn a_jump_that_is_corrected_costs_no_deadline_no_duration_and_no_absence() {
    if lacks(&["faketime"]) {
        return;
    }
    let (mut world, seconds) = (World::new(), unique_sleep());
    world.configure("[jobs.backup]\nevery = '1h'");
    world.install("copy", "true", "on.signal = 'disk.wanted'\nrequires.mounts = ['~/usb']");
    let daemon = start_on_own_clock(&world);
    world.emit_one("disk.wanted", "usb");
    world.wait_for_runs("copy", &["waiting"]);
    let script = format!("sleep {seconds} || true");
    let mut job = world.command(&["exec", "--name", "backup", "--", "sh", "-c", &script]).spawn().unwrap();
    let job_status = |field: &str| world.json(&["status"])["watched_jobs"][0][field].clone();
    wait_until("the job to be seen", || !job_status("running_since").is_null());
    let since = job_status("running_since");

    jump(&world, "+365d");
    assert_ne!(job_status("running_since"), since);
    jump(&world, "+0");
    assert_eq!(job_status("running_since"), since);
    wake(wait_for("the job", || sleeper(&seconds)));
    assert!(job.wait().unwrap().success());
    assert_eq!((world.runs("copy"), world.count("absence.overdue")), (vec!["waiting".to_owned()], 0));
    daemon.stop();
    world.set_now(&hours_from_now(3));
    assert_eq!(world.count("absence.overdue"), 1);
}
