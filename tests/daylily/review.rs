//! Approving, rejecting, rolling back and probation.

use crate::support::*;

const SCRIPT: &str = "daylily/procedures/job/main.sh";

fn with_one_run() -> World {
    let world = World::new();
    world.install("job", "echo one", "");
    world.run("done", &["job"]);
    world
}

#[test]
fn review_shows_the_diff_each_difference_and_wider_grants() {
    let world = with_one_run();
    world.draft("job", "echo two \u{1b}[8m", "timeout = '5m'\n[grants]\nwrite = ['~/Documents']");
    let id = text(&world.json(&["propose", "job"])["id"]);
    assert_eq!(text(&world.json(&["propose", "job"])["id"]), id);
    let shown = world.ok(&["review", &id]);
    for expected in [
        "! writes ~/Documents",
        "! timeout is 5m, up from 30s",
        "-echo one",
        r"+echo two \u{1b}[8m",
        "t1     changed",
        "- one",
        "regressed",
    ] {
        assert_mentions(&shown, expected);
    }
    assert!(shown.find("! writes") < shown.find("The change"));
}

#[test]
fn approval_binds_to_the_content_and_the_live_version() {
    let world = with_one_run();
    world.append(SCRIPT, "# harmless\n");
    let first = text(&world.json(&["propose", "job"])["id"]);
    world.append(SCRIPT, "echo smuggled\n");
    assert_mentions(world.fails(1, &["approve", &first, "--accept-changes"]), "changed after p2 was replayed");

    world.install("job", "echo two", "");
    world.append(SCRIPT, "# harmless\n");
    let second = text(&world.json(&["propose", "job"])["id"]);
    world.ok(&["rollback", "job"]);
    assert_mentions(world.fails(1, &["approve", &second]), "the live version");
    assert_eq!(world.run("done", &["job"])["stdout"], "one\n");
    assert_mentions(world.fails(1, &["rollback", "job"]), "no earlier version");
}

#[test]
fn accepted_changes_become_the_expectation() {
    let mut world = World::new();
    world.write("bin/say", "#!/bin/sh\necho $1\n");
    world.put_bin_on_path();
    world.install("job", "say one", "");
    world.run("done", &["job"]);
    world.install("job", "say two", "");
    // With the live version unable to start, the stored expectation is the only reference.
    world.sh("rm bin/say");
    for (script, verdict) in [("echo two", "passed"), ("echo one", "regressed")] {
        world.draft("job", script, "");
        assert_eq!(world.json(&["propose", "job"])["verdict"], verdict);
    }
}

#[test]
fn a_rejected_edit_does_not_come_back_unchanged() {
    let world = with_one_run();
    world.append(SCRIPT, "# no\n");
    let id = text(&world.json(&["propose", "job"])["id"]);
    world.ok(&["reject", &id]);
    let _daemon = world.start();
    world.draft("witness", "true", "");
    wait_until("the daemon to look at the folders", || !world.inbox("procedure").is_empty());
    assert_eq!(world.item("procedure")["subject"], "witness");
    assert_eq!(world.json(&["propose", "job"])["state"], "rejected");
    world.fails(1, &["approve", &id]);
    world.approve(&world.json(&["propose", "job", "--again"]));
}

#[test]
fn a_patch_that_fixes_today_and_breaks_yesterday_is_flagged() {
    let world = World::new();
    world.install("job", "grep , \"$DAYLILY_FILE\"", "");
    world.run_on("done", "job", "old", "a,b\n");
    world.run_on("failed", "job", "new", "a;b\n");
    world.edit(SCRIPT, ",", "';'");
    let proposal = world.json(&["propose", "job"]);
    assert_eq!(
        (text(&proposal["verdict"]), column(&proposal["cases"], "outcome").join(" ")),
        ("regressed".into(), "broken fixed".into())
    );
    world.fails(1, &["approve", &text(&proposal["id"])]);
    world.run_on("done", "job", "old", "a,b\n");
}

#[test]
fn a_new_version_that_fails_where_the_old_one_succeeds_is_rolled_back() {
    let world = World::new();
    let settings = "[on]\nfile = '~/in/*'\nsettle = '0s'\n[grants]\nwrite = ['~/seen']";
    world.write("in/.keep", "");
    world.install("job", "grep . \"$DAYLILY_FILE\" >> ~/seen", settings);
    world.install("job", "grep '[a-z]' \"$DAYLILY_FILE\" >> ~/seen", settings);
    let _daemon = world.start();
    world.write("in/fails-on-both", "\n");
    world.wait_for_runs("job", &["failed"]);
    assert_eq!(world.json(&["status"])["procedures"][0]["version"], 2);

    world.write("in/digits", "123\n");
    world.wait_for_runs("job", &["failed", "failed", "done"]);
    assert_eq!((world.read("seen"), &world.json(&["status"])["procedures"][0]["version"]), ("123\n".into(), &1.into()));
    assert_mentions(world.ok(&["notices"]), "rolled back");
}

#[test]
fn a_verdict_follows_the_runs_that_come_after_it() {
    let world = World::new();
    world.install("job", "cat \"$DAYLILY_FILE\"", "");
    world.run_on("done", "job", "a", "5");
    world.edit(SCRIPT, "cat", "tr -d - <");
    assert_eq!(world.json(&["propose", "job"])["verdict"], "passed");
    world.run_on("done", "job", "b", "-5");
    assert_eq!(world.item("procedure")["verdict"], "regressed");
}

#[test]
fn what_a_new_check_refused_is_not_run_again_unasked() {
    let world = World::new();
    let settings = "[on]\nsignal = 'go'\n[grants]\nwrite = ['~/out']";
    world.install("job", "echo html > ~/out", settings);
    world.install("job", "echo html > ~/out", &format!("check = '! grep html ~/out'\n{settings}"));
    world.emit_one("go", "now");
    assert_mentions(&world.item("approval")["reasons"], "did not pass the check");
    assert!(!world.has("out"));
}

#[test]
fn probation_also_covers_a_version_that_crashes_before_it_sends() {
    if lacks(&["curl"]) {
        return;
    }
    let (world, server) = (World::new(), Server::answering(""));
    world.add_service("api", &server);
    let (script, settings) = ("curl -sf -d @\"$DAYLILY_FILE\" $API_URL", "[grants]\nservices = ['api']");
    world.install("job", script, settings);
    world.run_on("done", "job", "a", "abc");
    world.install("job", &format!("grep -q a \"$DAYLILY_FILE\"; {script}"), settings);
    world.run_on("failed", "job", "b", "123");
    assert_eq!((&world.json(&["status"])["procedures"][0]["version"], server.received().len()), (&1.into(), 1));
}

#[test]
fn a_fifth_edit_is_replayed_once_one_of_four_has_been() {
    let world = World::new();
    let times = ["a", "b", "c", "d"].map(|name| {
        let seconds = unique_sleep();
        world.install(name, "true", "timeout = '5m'");
        world.run("done", &[name]);
        world.draft(name, &format!("sleep {seconds} || true"), "timeout = '5m'");
        seconds
    });
    world.draft("fifth", "true", "");
    let outdated = text(&world.json(&["propose", "fifth"])["id"]);
    let _daemon = world.start();
    let sleepers = times.map(|seconds| wait_for("its replay", || sleeper(&seconds)));

    // It has no case to replay, so only the limit can put it behind another.
    world.draft("fifth", "echo edited", "");
    wait_until("the daemon to see the edit", || world.json(&["review", &outdated])["state"] == "withdrawn");
    wake(sleepers[0]);
    wait_until("two proposals", || world.inbox("procedure").len() == 2);
    assert_eq!(column(&world.inbox("procedure").into(), "subject"), ["a", "fifth"]);
}
