//! Runs at a time of day.

use serde_json::json;

use crate::support::*;

fn scheduled(zone: &str, now: &str, on: &str) -> World {
    let mut world = World::new();
    world.edit("daylily/config.toml", "UTC", zone);
    world.set_now(now);
    world.install("job", "true", &format!("[on]\n{on}"));
    world
}

#[test]
fn times_have_crontabs_meaning() {
    for (zone, now, cron, expected) in [
        (
            "America/New_York",
            "2027-03-13T12:00Z",
            "30 2 * * *",
            ["2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"],
        ),
        (
            "America/New_York",
            "2027-11-06T12:00Z",
            "30 1 * * *",
            ["2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"],
        ),
        ("Asia/Tokyo", "2027-03-10T09:00Z", "30 8 * * *", ["2027-03-11T08:30:00+09:00", "2027-03-12T08:30:00+09:00"]),
        ("UTC", "2027-03-11T12:00Z", "0 9 * * 1-5", ["2027-03-12T09:00:00+00:00", "2027-03-15T09:00:00+00:00"]),
        ("UTC", "2027-03-11T12:00Z", "0 9 * * 0", ["2027-03-14T09:00:00+00:00", "2027-03-21T09:00:00+00:00"]),
        ("UTC", "2027-03-11T12:00Z", "0 9 * * 7", ["2027-03-14T09:00:00+00:00", "2027-03-21T09:00:00+00:00"]),
        ("UTC", "2027-03-11T12:00Z", "@weekly", ["2027-03-14T00:00:00+00:00", "2027-03-21T00:00:00+00:00"]),
    ] {
        assert_eq!(
            scheduled(zone, now, &format!("cron = '{cron}'")).json(&["schedule", "job", "--next", "2"]),
            json!(expected),
            "{cron}"
        );
    }
}

#[test]
fn it_fires_at_its_zones_time() {
    let mut world = scheduled("Asia/Tokyo", "2027-03-10T09:00Z", "cron = '30 8 * * *'");
    world.set_now("2027-03-10T23:29:59Z");
    let _daemon = world.start();
    world.wait_for_runs("job", &["done"]);
    assert_mentions(&world.json(&["tasks"])[0]["objective"], "2027-03-10T23:30:00Z");
}

#[test]
fn a_time_that_comes_twice_runs_once() {
    let mut world = scheduled("America/New_York", "2027-11-06T12:00Z", "cron = '30 1 * * *'");
    for now in ["2027-11-07T01:30:01-04:00", "2027-11-07T01:30:01-05:00"] {
        world.set_now(now);
        let _daemon = world.start();
        world.wait_for_runs("job", &["done"]);
    }
}

#[test]
fn three_days_asleep_give_one_run_and_a_record_of_the_misses() {
    let mut world = scheduled("UTC", "2027-03-10T09:00Z", "cron = '0 4 * * *'");
    world.set_now("2027-03-13T09:00Z");
    assert!(world.runs("job").is_empty(), "a command runs no schedule");
    let _daemon = world.start();
    world.wait_for_runs("job", &["done"]);
    assert_mentions(world.ok(&["signals"]), "missed 2 scheduled runs, the first at 2027-03-11T04:00:00Z");
}

#[test]
fn without_catch_up_a_late_start_records_a_miss() {
    let mut world = scheduled("UTC", "2027-03-10T09:00Z", "cron = '0 11 * * *'\ncatch_up = false");
    world.set_now("2027-03-10T22:00Z");
    let _daemon = world.start();
    assert_eq!((world.count("schedule.missed"), world.runs("job").len()), (1, 0));
}

#[test]
fn disabled_until_a_date_it_skips_the_times_before_it() {
    let mut world = scheduled("UTC", "2027-03-10T09:00Z", "cron = '0 4 * * *'");
    world.ok(&["disable", "job", "--until", "2027-03-14"]);
    for (now, runs) in [("2027-03-13T09:00Z", &[][..]), ("2027-03-14T03:00Z", &[]), ("2027-03-14T05:00Z", &["done"])] {
        world.set_now(now);
        let _daemon = world.start();
        world.wait_for_runs("job", runs);
    }
    assert_eq!(world.count("schedule.missed"), 0);
}

#[test]
fn a_look_at_next_month_does_not_silence_this_one() {
    let mut world = scheduled("UTC", "2027-04-10T09:00Z", "cron = '0 4 * * *'");
    world.set_now("2027-03-11T03:00Z");
    world.start().stop();
    world.set_now("2027-03-11T04:01Z");
    let _daemon = world.start();
    world.wait_for_runs("job", &["done"]);
}

#[test]
fn a_running_daemon_follows_a_new_schedule_and_a_new_zone() {
    let world = scheduled("UTC", "2027-03-10T09:00Z", "cron = '0 20 * * *'");
    let _daemon = world.start();
    let next_run = || text(&world.json(&["status"])["procedures"][0]["next_run"]);
    assert_eq!(next_run(), "2027-03-10T20:00:00Z");
    world.install("job", "true", "[on]\ncron = '0 21 * * *'");
    assert_eq!(next_run(), "2027-03-10T21:00:00Z");
    world.edit("daylily/config.toml", "UTC", "Asia/Tokyo");
    assert_eq!(next_run(), "2027-03-10T12:00:00Z");
}
