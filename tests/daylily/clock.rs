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
    jump(&world, "+500d");
    world.ok(&["consolidate"]);
    world.ok(&["undo", "t2"]);
    assert_eq!(world.read("bin/x"), "t2");
    daemon.stop();
    world.set_now(&(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(531 * 24)).to_string());
    assert_mentions(world.fails(1, &["undo", "t1"]), "dropped as old history");
}

#[test]
fn a_retry_and_a_notice_keep_their_pauses_when_the_clock_goes_back() {
    if lacks(&["faketime"]) {
        return;
    }
    static IS_UP: AtomicBool = AtomicBool::new(false);
    let server =
        Server::start(|_| http(if IS_UP.load(Ordering::SeqCst) { 200 } else { 503 }, "retry-after: 3600\r\n", ""));
    let world = World::new();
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

    jump(&world, "-8760h");
    assert_eq!((world.runs("greet"), server.received().len()), (vec!["waiting".to_owned()], 1));
    jump(&world, "-8758h");
    world.wait_for_runs("greet", &["done"]);
    wait_until("the delivery", || !world.ok(&["status"]).contains("will be tried again"));
    assert!(server.received().len() > 1);
    daemon.stop();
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
fn a_heartbeat_is_learned_again_when_the_clock_has_gone_far_back() {
    let mut world = World::new();
    let beat = |time: String| format!(r#"{{"kind": "heart.beat", "subject": "pump", "time": "{time}"}}"#);
    for year in [2030, 2029] {
        world.set_now(&format!("{year}-01-02T12:00:00Z"));
        world.emit(&(0..=12).map(|hour| beat(format!("{year}-01-02T{hour:02}:00:00Z"))).collect::<Vec<_>>());
    }
    world.set_now("2029-01-02T15:00:00Z");
    assert_eq!(world.count("absence.overdue"), 1);
}
