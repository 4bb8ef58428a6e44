//! The rules, sensors and baselines that Daylily proposes in order to sense better.

use serde_json::json;

use crate::{
    incidents::{fail_job, steady},
    support::*,
};

fn bursty(minute: i64) -> i64 {
    steady(minute) + if minute % 6 == 0 { 40 } else { 0 }
}

#[test]
fn dismissals_lead_to_a_rule_that_still_catches_what_was_real() {
    let mut world = World::new();
    world.set_now("2027-03-01T04:00:00Z");
    fail_job(&world, "sync", "error: the vault is corrupt");
    world.set_now("2027-03-01T09:00:00Z");
    world.ok(&["exec", "--name", "sync", "--", "true"]);
    for day in [3, 8, 10] {
        world.set_now(&format!("2027-03-{day:02}T04:00:00Z"));
        fail_job(&world, "sync", &format!("error: {day} files vanished before transfer"));
        // A clock that was set back does not part an incident from its signals.
        world.set_now(&format!("2027-03-{day:02}T03:59:59Z"));
        world.ok(&["dismiss", &text(&world.item("incident")["id"])]);
    }
    assert_eq!((world.count("user.dismissed"), world.notices().len()), (3, 3));
    let rule = world.item("rule");
    assert_eq!(
        (column(&rule["cases"], "outcome"), text(&rule["verdict"])),
        (["same", "fixed", "fixed", "fixed"].map(String::from).into(), "passed".into())
    );
    assert_mentions(text(&rule["diff"]), "+text = \"files vanished before transfer\"");
    assert!(!world.read("daylily/config.toml").contains("vanished"));

    world.approve(&rule);
    world.set_now("2027-03-13T04:00:00Z");
    fail_job(&world, "sync", "error: 2 files vanished before transfer");
    assert!(world.inbox("incident").is_empty());
    fail_job(&world, "sync", "error: the vault is corrupt");
    assert_eq!(world.inbox("incident").len(), 1);
}

#[test]
fn no_rule_is_proposed_that_would_miss_a_real_incident() {
    let mut world = World::new();
    for day in [1, 3, 8, 10] {
        world.set_now(&format!("2027-03-{day:02}T04:00:00Z"));
        fail_job(&world, "sync", "error: the connection was reset");
        match day {
            1 => world.ok(&["exec", "--name", "sync", "--", "true"]),
            _ => world.ok(&["dismiss", &text(&world.item("incident")["id"])]),
        };
    }
    assert!(world.inbox("rule").is_empty());
    assert_mentions(world.ok(&["trace", "t5"]), "no change would help and still catch the incidents that were real");
}

#[test]
fn a_failure_that_points_to_a_log_proposes_following_it() {
    let world = World::new();
    world.write("logs/sync.log", "");
    let _daemon = world.start();
    fail_job(&world, "mirror", &format!("failed; see {}.", world.shown("logs/sync.log")));
    wait_until("the proposal", || !world.inbox("rule").is_empty());
    let sensor = world.item("rule");
    assert_mentions(text(&sensor["diff"]), "+path = \"~/logs/sync.log\"");
    assert_eq!(column(&sensor["cases"], "outcome"), ["same"]);
    world.approve(&sensor);
    world.append("logs/sync.log", "ERROR quota exceeded\n");
    wait_until("its error to join", || world.item("incident")["reasons"].to_string().contains("quota exceeded"));
}

#[test]
fn a_log_that_fills_a_disk_is_not_proposed_for_following() {
    let world = World::new();
    // The machine's own disks still raise nothing.
    world.edit("daylily/config.toml", "\"disk.low\"", "'disk.low'\nsource = 'metrics'");
    world.write("app.log", "");
    let words = format!("writing {}", world.shown("app.log"));
    world.emit(&[json!({"kind": "disk.low", "subject": "disk /data", "text": words}).to_string()]);
    assert_eq!((text(&world.item("incident")["subject"]), world.inbox("rule").len()), ("disk /data".into(), 0));
    assert_eq!(column(&world.json(&["tasks"]), "state"), ["done"], "its investigation is over");

    fail_job(&world, "mirror", &words);
    assert_mentions(text(&world.item("rule")["diff"]), "~/app.log");
}

#[test]
fn a_workload_that_changes_for_good_gets_a_baseline_beside_the_old_one() {
    let mut world = World::new();
    world.set_now("2027-03-02T00:00:00Z");
    world.emit_points("gpu", 0..600, steady);
    world.emit_points("gpu", 600..630, bursty);
    assert!(world.inbox("baseline").is_empty());
    world.emit_points("gpu", 630..700, bursty);
    let baseline = world.item("baseline");
    assert_mentions(
        &baseline["reasons"],
        "It used to lie between 50 and 54; its last 100 points lie between 50 and 94.",
    );
    world.approve(&baseline);

    let anomalies = world.count("metric.anomaly");
    world.emit_points("gpu", 700..800, bursty);
    world.emit_points("gpu", 800..900, steady);
    assert_eq!(world.count("metric.anomaly"), anomalies);
    world.emit_points("gpu", 900..901, |_| 5);
    assert_eq!(world.count("metric.anomaly"), anomalies + 1);
}

#[test]
fn a_job_whose_configuration_changed_gets_that_proposal_before_any_alarm() {
    let world = World::new();
    world.configure("[jobs.train]\nwatch = ['~/steps']");
    let train = |steps: &str| {
        world.write("steps", steps);
        world.ok(&["exec", "--name", "train", "--", "sh", "-c", "seq $(cat steps)"]);
    };
    ["9000"; 3].into_iter().for_each(train);
    train("3");
    let baseline = world.item("baseline");
    assert_mentions(&baseline["title"], "~/steps changed");
    assert!(world.inbox("incident").is_empty() && world.notices().is_empty());
    assert_mentions(world.ok(&["trace", "t1"]), "output.collapsed of train; response: keep watching");

    world.approve(&baseline);
    ["3", "9000"].into_iter().for_each(train);
    assert!(world.json(&["review"]).as_array().unwrap().is_empty());
}

#[test]
fn a_step_to_a_new_level_is_told_and_is_an_incident_if_it_is_no_new_workload() {
    let mut world = World::new();
    world.set_now("2027-03-02T00:00:00Z");
    world.emit_points("queue", 0..300, steady);
    world.emit_points("queue", 300..370, |minute| steady(minute) * 100);
    assert_mentions(&world.notices()[0], "r1 asks");
    world.ok(&["reject", "r1"]);
    assert_mentions(&world.item("incident")["title"], "it has left its baseline");
}

#[test]
fn one_odd_run_holds_no_alarm_back_and_a_changed_command_is_blamed() {
    let world = World::new();
    let run = |words: &[&str]| {
        world.command(&[&["exec", "--name", "job", "--", "sh", "job.sh"], words].concat()).output().unwrap()
    };
    world.write("job.sh", "[ \"$1\" != bad ] && seq 1000");
    [&[][..], &[], &[], &["odd"], &[], &[]].into_iter().for_each(|words| _ = run(words));
    assert!(world.inbox("baseline").is_empty());
    run(&["bad"]);
    assert_mentions(&world.notices()[0], "Failing since its command changed from `sh job.sh` to `sh job.sh bad`");
}

#[test]
fn approved_rules_go_below_the_settings_that_are_commented_out() {
    let world = World::new();
    world.write("daylily/config.toml", "# timezone = 'Asia/Tokyo'");
    for name in ["first", "second"] {
        world.write(format!("{name}.log"), "");
        fail_job(&world, name, &format!("see {}", world.shown(&format!("{name}.log"))));
        world.approve(&world.item("rule"));
    }
    world.edit("daylily/config.toml", "# timezone", "timezone");
    assert_eq!(world.json(&["status"])["watching"], json!(["~/first.log", "~/second.log"]));
}
