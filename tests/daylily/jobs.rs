//! Jobs that run elsewhere, and what fails to happen.

use std::process::Stdio;

use crate::support::*;

fn night(world: &mut World, day: u32, script: &str) {
    world.set_now(&format!("2027-03-{day:02}T04:00:00Z"));
    world.write("backup.sh", script);
    world.command(&["exec", "--name", "backup", "--", "sh", "backup.sh"]).output().unwrap();
}

#[test]
fn a_job_that_silently_stops_is_missed_once_and_welcomed_back() {
    let mut world = World::new();
    (1..=8).for_each(|day| night(&mut world, day, "true"));
    world.set_now("2027-03-09T09:00:00Z");
    assert!(world.inbox("incident").is_empty());

    world.set_now("2027-03-09T11:00:00Z");
    assert_mentions(
        &world.item("incident")["title"],
        "overdue: it usually comes after 1 day, and last came 31 hours ago, on Monday",
    );
    world.set_now("2027-03-12T11:00:00Z");
    assert_eq!(world.notices().len(), 1);
    night(&mut world, 13, "true");
    assert!(world.inbox("incident").is_empty());
}

#[test]
fn a_job_that_runs_on_weekdays_is_missed_on_monday_and_not_at_the_weekend() {
    let mut world = World::new();
    // The first of March 2027 is a Monday.
    (1..=5).for_each(|day| night(&mut world, day, "true"));
    for time in ["2027-03-06T12:00:00Z", "2027-03-07T23:00:00Z", "2027-03-08T04:05:00Z"] {
        world.set_now(time);
        assert!(world.inbox("incident").is_empty(), "{time}");
    }
    world.set_now("2027-03-08T11:00:00Z");
    assert_mentions(&world.item("incident")["title"], "overdue");
}

#[test]
fn a_job_that_keeps_office_hours_is_not_missed_at_night() {
    let mut world = World::new();
    for hour in 12..=17 {
        world.set_now(&format!("2027-03-02T{hour}:20:00Z"));
        world.ok(&["exec", "--name", "poll", "--", "true"]);
    }
    world.set_now("2027-03-03T08:00:00Z");
    assert!(world.inbox("incident").is_empty());
    world.set_now("2027-03-03T13:00:00Z");
    assert_mentions(&world.item("incident")["title"], "overdue: it usually comes after 1 hour");
}

#[test]
fn a_crontab_says_when_its_job_is_due_from_the_first_run() {
    let mut world = World::new();
    night(&mut world, 1, "true");
    world.write("crontab", "0 4 * * 1 daylily exec --name backup -- sh backup.sh\n");
    world.ok(&["import", "crontab", "crontab"]);
    world.set_now("2027-03-08T04:10:00Z");
    assert!(world.inbox("incident").is_empty());
    world.set_now("2027-03-08T04:20:00Z");
    assert_mentions(&world.item("incident")["title"], "cron should start it at 0 4 * * 1");
}

#[test]
fn a_regular_signal_and_a_regular_file_are_missed_too() {
    let mut world = World::new();
    world.write("dumps/.keep", "");
    world.configure("[[watch]]\npath = '~/dumps'");
    for day in 1..=5 {
        world.set_now(&format!("2027-03-{:02}T04:00:00Z", day + 1));
        let _daemon = world.start();
        world.emit(&[r#"{"kind":"metric.sample","subject":"meter","value":1}"#.into()]);
        world.sh(&format!("mv dumps/.keep dumps/db-2027-03-0{day}.sql; touch dumps/.keep"));
        wait_until("the file", || world.json(&["signals"]).to_string().contains(&format!("db-2027-03-0{day}.sql")));
    }
    world.set_now("2027-03-08T04:00:00Z");
    let _daemon = world.start();
    let missed = || column(&world.inbox("incident").into(), "subject");
    wait_until("both", || missed().contains(&world.shown("dumps/db-*.sql")) && missed().contains(&"meter".into()));
}

#[test]
fn a_job_that_ends_well_with_next_to_no_output_is_noticed() {
    let mut world = World::new();
    (1..=3).for_each(|day| night(&mut world, day, "seq 20000 > dump"));
    night(&mut world, 4, "echo > dump");
    night(&mut world, 5, ": > dump");
    assert_mentions(
        &world.item("incident")["title"],
        "it ended well, but wrote only 0B; each of its last 3 runs wrote 106.3KiB or more",
    );
    assert_eq!(world.notices().len(), 1);
    night(&mut world, 6, "seq 20000");
    assert!(world.inbox("incident").is_empty());
}

#[test]
fn a_procedure_with_next_to_no_output_is_noticed_until_the_user_says_that_it_is_all_right() {
    let world = World::new();
    world.write("source", &"row\n".repeat(500));
    world.install(
        "export",
        "cat ~/source > ~/out/copy",
        "[on]\nsignal = 'go'\n[grants]\nread = ['~/source']\nwrite = ['~/out']",
    );
    world.write("out/copy", "");
    let run = || world.emit_one("go", "x");
    (0..3).for_each(|_| run());
    // After so few runs, this is not little enough for the result to be held.
    world.write("source", &"row\n".repeat(40));
    run();
    assert_eq!(world.item("incident")["subject"], "export");
    world.ok(&["dismiss", "i1"]);
    run();
    assert_eq!((world.runs("export").len(), world.inbox("incident").len()), (5, 0));
}

#[test]
fn a_stall_is_reported_while_it_lasts_and_the_job_is_left_alone() {
    let world = World::new();
    let script = "read word; while [ ! -e enough ]; do echo $word >&2; sleep 0.02; done";
    let mut command = world.command(&["exec", "--name", "train", "--stall", "1s", "--", "sh", "-c", script]);
    let mut job = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the stall", || !world.inbox("incident").is_empty());
    assert_mentions(&world.item("incident")["title"], "it has done nothing for");
    assert_mentions(world.ok(&["status"]), "train  running since");

    std::io::Write::write_all(&mut job.stdin.take().unwrap(), b"epoch\n").unwrap();
    wait_until("it to go on", || world.inbox("incident").is_empty());
    world.write("enough", "");
    assert!(job.wait().unwrap().success());
    assert_mentions(world.ok(&["status"]), "finished in");
}

#[test]
fn a_run_that_takes_far_too_long_is_noted_and_one_that_vanishes_has_failed() {
    let mut world = World::new();
    (1..=3).for_each(|day| night(&mut world, day, "true"));
    world.set_now("2027-03-04T04:00:00Z");
    world.write("backup.sh", "read word");
    let mut job =
        world.command(&["exec", "--name", "backup", "--", "sh", "backup.sh"]).stdin(Stdio::piped()).spawn().unwrap();
    wait_until("its start", || world.ok(&["status"]).contains("running since"));
    world.set_now("2027-03-04T07:00:00Z");
    assert_mentions(&world.item("incident")["title"], "running for 3 hours");
    assert_mentions(world.ok(&["trace", "t1"]), "response: prepare in the background. Confidence is medium");
    assert!(world.notices().is_empty());

    job.kill().unwrap();
    job.wait().unwrap();
    assert_mentions(&world.item("incident")["title"], "gone without a report");
    assert_eq!(world.notices().len(), 1);
}

#[test]
fn a_kill_is_put_down_to_memory_only_if_the_kernel_counted_one() {
    let Some(world) = World::with_unshare() else { return };
    // Running the machine out of memory is no test's business, so the kernel's counter is stood in for.
    world.write("vmstat", "oom_kill 4\n");
    let run = |name: &str, script: &str| {
        world.write(
            "job.sh",
            &format!("mount --bind vmstat /proc/vmstat; $DAYLILY exec --name {name} -- sh -c '{script}' || true"),
        );
        world.sh("unshare -Urm sh job.sh");
    };
    run("stopped", "kill -9 $$");
    run("hungry", "echo oom_kill 5 > vmstat; kill -9 $$");
    assert_eq!(
        column(&world.inbox("incident").into(), "title"),
        ["was ended by signal 9", "was killed by the kernel for lack of memory"]
    );
}

#[test]
fn a_declared_job_that_never_starts_is_missed() {
    let mut world = World::new();
    world.configure("[jobs.hourly]\nevery = '1h'");
    world.set_now("2027-03-01T04:00:00Z");
    assert!(world.inbox("incident").is_empty());
    world.set_now("2027-03-01T07:00:00Z");
    assert_mentions(&world.item("incident")["title"], "has not come at all in 3 hours");
}

#[test]
fn an_error_that_a_job_prints_to_its_log_file_is_quoted() {
    let world = World::new();
    world.write("job.log", "ERROR from last week\n");
    world.sh("$DAYLILY exec --name job -- sh -c 'echo ERROR: db is down; exit 1' >> job.log || true");
    assert_eq!(world.item("incident")["title"], "exited with status 1: ERROR: db is down");
}
