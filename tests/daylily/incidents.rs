//! What incidents say, and when they close.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

pub fn fail_job(world: &World, name: &str, error: &str) {
    world.write("job.sh", &format!("echo '{error}' >&2; exit 1"));
    world.fails(1, &["exec", "--name", name, "--", "sh", "job.sh"]);
}

pub fn steady(minute: i64) -> i64 {
    50 + minute * 7 % 5
}

#[test]
fn a_hundred_thousand_repeats_are_one_incident_one_notice_and_one_row() {
    let world = World::new();
    world.write("app.log", "");
    world.configure("[[log]]\npath = '~/app.log'");
    let _daemon = world.start();
    world.sh("seq 100000 | sed 's/.*/ERROR request & timed out/' >> app.log");
    (1..=10).for_each(|tenth| wait_until("another tenth", || world.count("tool.failed") >= tenth * 10_000));
    assert_eq!(world.count("tool.failed"), 100_000);
    assert_eq!((world.inbox("incident").len(), world.notices().len()), (1, 1));
    let bytes = world.number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
    assert!(bytes < 512 << 10, "{bytes}");
}

#[test]
fn errors_with_other_status_codes_are_other_incidents() {
    let world = World::new();
    world.write("app.log", "");
    world.configure("[[log]]\npath = '~/app.log'");
    let _daemon = world.start();
    world.sh("for n in 1 2 3; do printf 'ERROR upload %s failed with status %s\\n' $n 404 $n 503; done >> app.log");
    wait_until("the errors", || world.count("tool.failed") == 6);
    let codes = |incident: &serde_json::Value| {
        ["404", "503"].map(|code| incident.to_string().contains(&format!("status {code}")))
    };
    assert_eq!(BTreeSet::from_iter(world.inbox("incident").iter().map(codes)), [[true, false], [false, true]].into());
}

#[test]
fn a_job_and_its_log_are_one_incident_that_ends_with_the_job() {
    let world = World::new();
    world.write("logs/backup.log", "");
    world.configure("[[log]]\npath = '~/logs/*.log'");
    let _daemon = world.start();
    world.append("logs/backup.log", "ERROR the vault is locked\n");
    wait_until("the error", || world.count("tool.failed") == 1);
    fail_job(&world, "backup", "giving up");
    wait_until("the job's failure", || world.count("tool.failed") == 2);
    world.append("logs/backup.log", &"ERROR could not clean up\n".repeat(5));
    wait_until("the rest", || world.count("tool.failed") == 7);

    let reasons = world.item("incident")["reasons"].to_string();
    assert_mentions(&reasons, "Also, ~/logs/backup.log (1 time): ERROR the vault is locked");
    assert_mentions(&reasons, "(5 times): ERROR could not clean up");
    assert_eq!(world.notices().len(), 1);
    assert_mentions(world.ok(&["trace", "t1"]), "response: ask. Confidence is high");
    world.ok(&["exec", "--name", "backup", "--", "true"]);
    assert!(world.inbox("incident").is_empty());
}

#[test]
fn an_incident_names_the_upgrade_before_it_and_recalls_what_ended_it() {
    let mut world = World::new();
    let change = |world: &World, text: &str| {
        world.emit(&[json!({"kind": "package.changed", "subject": "python3", "text": text}).to_string()])
    };
    world.set_now("2027-03-01T04:00:00Z");
    world.ok(&["exec", "--name", "sync", "--", "true"]);
    world.set_now("2027-03-02T10:00:00Z");
    change(&world, "upgraded from 3.11 to 3.12");
    world.set_now("2027-03-05T04:00:00Z");
    fail_job(&world, "sync", "/usr/bin/python3: No module named imp");
    assert_mentions(&world.notices()[0], "Failing since python3 changed on Tuesday (upgraded from 3.11 to 3.12).");

    world.set_now("2027-03-05T06:00:00Z");
    change(&world, "downgraded from 3.12 to 3.11");
    world.ok(&["exec", "--name", "sync", "--", "true"]);
    world.set_now("2027-04-20T04:00:00Z");
    fail_job(&world, "sync", "again");
    assert_mentions(
        &world.item("incident")["reasons"],
        "It last happened on 2027-03-05, as i1. That closed because it succeeded after a change to python3.",
    );
}

#[test]
fn log_errors_that_stop_close_their_incident_and_a_failed_job_returns_each_week() {
    let mut world = World::new();
    world.set_now("2027-03-01T04:00:00Z");
    world.configure("[[stream]]\ncommand = 'cat ~/once; rm ~/once; exec sleep 600'");
    world.write("once", &"ERROR db is away\n".repeat(3));
    let daemon = world.start();
    wait_until("the errors", || world.count("tool.failed") == 3);
    fail_job(&world, "backup", "no");
    world.wait_until_idle();
    drop(daemon);

    world.write("once", "");
    world.set_now("2027-03-03T04:00:00Z");
    assert_eq!(world.inbox("incident").len(), 2);
    let daemon = world.start();
    wait_until("the quiet to count", || world.inbox("incident").len() == 1);
    drop(daemon);
    let mut digests = |day: &str| {
        world.set_now(&format!("2027-03-{day}T05:00:00Z"));
        world.notices().iter().filter(|notice| notice.contains("1 item still unresolved: i2 (backup)")).count()
    };
    assert_eq!([digests("07"), digests("08"), digests("12"), digests("16")], [0, 1, 1, 2]);
}

#[test]
fn changes_made_while_the_daemon_was_down_are_found_once() {
    let world = World::new();
    world.sh("mkdir docs; echo 1 > docs/edited; echo 2 > docs/deleted");
    world.configure("[[watch]]\npath = '~/docs'");
    let daemon = world.start();
    world.sh("echo 0 > seen; mv seen docs/");
    wait_until("a live change", || world.count("file.created") == 1);
    drop(daemon);

    world.sh("echo 3 > docs/new; echo 11 > docs/edited; rm docs/deleted");
    let counts = || ["created", "modified", "removed"].map(|kind| world.count(&format!("file.{kind}")));
    let daemon = world.start();
    wait_until("the changes", || counts() == [2, 1, 1]);
    drop(daemon);
    let _daemon = world.start();
    world.sh("rm docs/new");
    wait_until("a last change", || counts()[2] == 2);
    assert_eq!(counts(), [2, 1, 2]);
}

#[test]
fn three_odd_points_in_a_row_open_an_incident_and_one_does_not() {
    let mut world = World::new();
    world.set_now("2027-03-01T04:00:00Z");
    for (subject, spike) in [("blip", 200..201), ("surge", 200..203)] {
        world.emit_points(subject, 0..210, |minute| if spike.contains(&minute) { 500 } else { 10 + minute % 3 });
    }
    assert_eq!(world.count("metric.anomaly"), 4);
    assert_eq!((text(&world.item("incident")["subject"]), world.notices().len()), ("surge".into(), 1));
}

#[test]
fn a_slow_series_counts_its_odd_points_at_its_own_pace() {
    for days in [1, 7] {
        let mut world = World::new();
        let start: jiff::Timestamp = "2027-03-01T03:00:00Z".parse().unwrap();
        let time = |point: i64| start + jiff::SignedDuration::from_hours(24 * days * point);
        let send = |points: std::ops::Range<i64>| {
            world.set_now(&time(points.end - 1).to_string());
            let lines = points.flat_map(|point| {
                [("blip", 40..41), ("surge", 40..43)].map(|(subject, odd)| {
                    let (value, time) = (if odd.contains(&point) { 500 } else { 10 + point % 3 }, time(point));
                    serde_json::json!({"kind": "metric.sample", "subject": subject, "value": value, "time": time})
                })
            });
            world.emit(&Vec::from_iter(lines.map(|line| line.to_string())));
            let mut odd = world.inbox("incident");
            odd.retain(|incident| !text(&incident["title"]).contains("overdue"));
            column(&odd.into(), "subject").concat()
        };
        assert_eq!([0..41, 41..42, 42..43, 43..44].map(send), ["", "", "surge", "surge"], "every {days} days");
        let said = column(&world.signals("metric.anomaly").into(), "text");
        assert!(
            said.iter().all(|text| ["about 10", "about 11", "about 12"].iter().any(|usual| text.ends_with(usual))),
            "{said:?}"
        );
    }
}

#[test]
fn a_spike_that_comes_back_is_an_incident_again_until_one_is_dismissed() {
    let mut world = World::new();
    let mut spike_on = |day: i64| {
        world.set_now(&format!("2027-03-{:02}T12:00:00Z", day + 1));
        let start = day * 1440 + day * 40;
        let spiky = |minute| steady(minute) + if minute >= start + 200 && minute < start + 205 { 150 } else { 0 };
        world.emit_points("latency", start..start + 300, spiky);
        let mut spikes = world.inbox("incident");
        spikes.retain(|incident| !text(&incident["title"]).contains("overdue"));
        let opened = column(&spikes.into(), "id");
        opened.iter().filter(|id| *id == "i2").for_each(|id| _ = world.ok(&["dismiss", id]));
        opened
    };
    assert_eq!([spike_on(0), spike_on(3), spike_on(6)].concat(), ["i1", "i2"]);
}

#[test]
fn a_captured_loss_is_a_series_and_nan_is_an_incident() {
    let world = World::new();
    world.write("train.log", "");
    world.configure("[[log]]\npath = '~/train.log'\nmetrics = ['loss=(?<loss>\\S+)']");
    let _daemon = world.start();
    world.append("train.log", "step 1 loss=2.5\nstep 2 loss=2.25\nstep 3 loss=nan\n");
    wait_until("the divergence", || !world.inbox("incident").is_empty());
    assert_eq!(
        (world.count("metric.sample"), text(&world.item("incident")["subject"]).starts_with("loss in ")),
        (2, true)
    );
}

#[test]
fn daylily_notices_its_own_decay_without_a_notice_for_what_does_not_fail() {
    let mut world = World::new();
    world.set_now("2027-03-01T04:00:00Z");
    world.install("forgotten", "true", "");
    world.append("daylily/preferences.md", "\n- Put scans in ~/My Scans.\n- Reports go to ~/reports, as PDF.\n");
    world.write("My Scans/a", "");
    world.set_now("2027-06-15T04:00:00Z");
    world.ok(&["status"]);
    world.emit(&vec![r#"{"kind":"door.open","subject":"shed"}"#.to_owned(); 3]);
    world.ok(&["consolidate"]);
    let subjects = |world: &World| BTreeSet::from_iter(column(&world.inbox("incident").into(), "subject"));
    assert_eq!(
        (subjects(&world), world.notices().len()),
        (["forgotten", "~/reports", "door.open"].map(String::from).into(), 0)
    );

    world.ok(&["dismiss", "i1"]);
    world.write("reports/a", "");
    world.configure("[[rule]]\nkind = 'door.open'\ncount = 0\n[[log]]\npath = '~/gone.log'");
    world.ok(&["consolidate"]);
    assert!(subjects(&world).is_empty());

    let daemon = world.start();
    wait_until("the missing log", || world.count("sensor.failed") == 1);
    drop(daemon);
    world.set_now("2027-06-15T06:00:00Z");
    let _daemon = world.start();
    wait_until("the dead sensor", || subjects(&world) == [world.shown("gone.log")].into());
    world.write("gone.log", "");
    wait_until("its recovery", || subjects(&world).is_empty());
}

#[test]
fn an_outage_in_one_log_is_one_notice_that_says_what_was_thrown() {
    let world = World::new();
    world.write("app.log", "");
    world.configure("[[log]]\npath = '~/app.log'");
    let _daemon = world.start();
    let trace = "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\nValueError: bad\n";
    world.append("app.log", &(trace.repeat(3) + &"ERROR the pool is closed\n".repeat(3)));
    wait_until("both", || world.inbox("incident").len() == 2);
    assert_eq!(world.notices(), ["incident i1 opened: ValueError: bad"]);
}

#[test]
fn what_the_user_undoes_and_rejects_is_a_signal() {
    let world = World::new();
    world.install("job", "echo one > ~/out", "[grants]\nwrite = ['~/out']");
    world.run("done", &["job"]);
    world.ok(&["undo", "t1"]);
    world.draft("job", "true", "");
    world.ok(&["reject", &text(&world.json(&["propose", "job"])["id"])]);
    assert_eq!([world.count("user.undid"), world.count("user.rejected")], [1, 1]);
}
