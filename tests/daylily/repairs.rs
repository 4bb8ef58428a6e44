//! Each built-in repair mends a real break with one approval, and is not misled by evidence that only looks like it.

use serde_json::Value;

use crate::support::*;

/// One failure is enough for an incident here, as it is for a triggered run.
pub fn impatient(mut world: World) -> World {
    world.configure("[[rule]]\nkind = 'tool.failed'\ncount = 1");
    world.write("bin/.keep", "");
    world.put_bin_on_path();
    world
}

/// Approves the one repair, and checks that the missed run is made up for and that the next works.
#[track_caller]
fn assert_repaired(world: &World, title: &str) -> Value {
    let repair = world.item("procedure");
    assert_mentions(&repair["title"], title);
    assert_eq!(repair["verdict"], "passed", "{repair:#}");
    world.approve(&repair);
    assert_eq!(world.runs("job").last().unwrap(), "done");
    assert_eq!(world.json(&["review"]), serde_json::json!([]));
    repair
}

#[track_caller]
pub fn assert_not_repaired(world: &World, finding: &str) {
    assert_eq!(world.inbox("procedure"), [] as [Value; 0]);
    assert_mentions(world.ok(&["review", &text(&world.item("incident")["id"])]), finding);
}

fn reading_rules(world: World, script: &str, grant: &str) -> World {
    let world = impatient(world);
    world.write("finance/rules/rates", "1.5\n");
    world.install("job", script, &format!("# My comment.\n[grants]\nread = ['{grant}']"));
    world.run("done", &["job"]);
    world
}

#[test]
fn a_moved_folder_or_file_is_followed() {
    for (script, grant, breakage, title) in [
        (
            "cat \"$HOME\"/finance/rules/rates",
            "~/finance/rules/rates",
            "mv finance money",
            "~/finance has moved to ~/money",
        ),
        (
            "cat ~/finance/rules/rates",
            "~/finance",
            "mv finance/rules/rates finance/rates.txt",
            "has moved to ~/finance/rates.txt",
        ),
        ("cat ~/finance/rules/rates", "~/finance/rules", "mv finance/rules 'My Rules'", "has moved to ~/My Rules"),
        (
            r#"perl -e 'open F, join "/", $ENV{HOME}, "finance", "rules", "rates" or die $!; print <F>'"#,
            "~/finance/rules",
            "mv finance/rules rules",
            "has moved to ~/rules",
        ),
        (
            "cd ~/finance; cat ./rules/rates",
            "~/finance/rules",
            "mv finance/rules finance/rules-2",
            "has moved to ~/finance/rules-2",
        ),
        (
            "cat ~/finance/rules/rates",
            "~/finance/rules",
            "cp -r finance/rules kept; rm -r finance/rules",
            "has moved to ~/kept",
        ),
    ] {
        let world = reading_rules(World::new(), script, grant);
        world.sh(breakage);
        world.run("failed", &["job"]);
        assert_repaired(&world, title);
    }
}

#[test]
fn a_moved_output_folder_is_followed() {
    in_every_mode(|world| {
        let world = impatient(world);
        world.write("out/log", "");
        world.install("job", "echo ran >> ~/out/log; echo wrote ~/out/log", "[grants]\nwrite = ['~/out']");
        world.run("done", &["job"]);
        world.sh("mv out archive");
        world.run("failed", &["job"]);
        assert_repaired(&world, "~/out has moved to ~/archive");
        assert_eq!(world.read("archive/log"), "ran\nran\n");
    });
}

#[test]
fn a_moved_trigger_folder_is_followed_and_only_its_new_files_run() {
    let world = World::new();
    world.write("inbox/before", "before\n");
    world.install(
        "job",
        "cat \"$DAYLILY_FILE\" >> ~/seen",
        "[on]\nfile = '~/inbox/*'\nsettle = '0s'\n[grants]\nwrite = ['~/seen']",
    );
    let _daemon = world.start();
    world.write("inbox/a", "a\n");
    world.wait_for_runs("job", &["done"]);
    world.sh("mv inbox post; echo b > post/b");
    wait_until("the repair", || !world.inbox("procedure").is_empty());
    assert_mentions(&world.item("procedure")["title"], "~/inbox has moved to ~/post");
    world.approve(&world.item("procedure"));
    world.wait_for_runs("job", &["done"; 2]);
    assert_eq!(world.read("seen"), "a\nb\n");
}

#[test]
fn a_repair_is_withdrawn_when_the_original_comes_back() {
    let world = reading_rules(World::new(), "cat ~/finance/rules/rates", "~/finance/rules");
    world.sh("mv finance/rules finance/rules.bak");
    world.run("failed", &["job"]);
    let repair = world.item("procedure");
    assert_mentions(world.fails(1, &["approve", "i1"]), "a repair for i1 waits as p2");
    world.write("finance/rules/rates", "2.0\n");
    assert_mentions(world.fails(1, &["approve", &text(&repair["id"])]), "~/finance/rules is back");
}

#[test]
fn a_look_alike_a_backup_or_the_bin_is_not_a_move() {
    for (before, breakage, finding) in [
        (
            "true",
            "mkdir -p other/rules; echo 9.9 > other/rules/rates; rm -r finance/rules",
            "was not found anywhere else",
        ),
        ("cp -a finance backup", "rm -r finance/rules", "was not found anywhere else"),
        (
            "mkdir -p .local/share/Trash/files",
            "mv finance/rules .local/share/Trash/files/",
            "was not found anywhere else",
        ),
        ("true", "cp -r finance/rules a; cp -r finance/rules b; rm -r finance/rules", "Any of these could be it"),
        ("true", "mv finance/rules 'finance/$(id)'", "not safe to put into a script"),
    ] {
        let world = reading_rules(World::new(), "cat ~/finance/rules/rates", "~/finance/rules");
        world.sh(before);
        world.run("done", &["job"]);
        world.sh(breakage);
        world.run("failed", &["job"]);
        assert_not_repaired(&world, finding);
    }
}

#[test]
fn an_absent_mount_is_not_a_move() {
    let Some(world) = World::with_unshare().map(impatient) else { return };
    world.install("job", "cat ~/disk/rules/rates", "[grants]\nread = ['~/disk/rules']");
    world.sh("mkdir disk; unshare -Urm sh -ec 'mount -t tmpfs disk disk; mkdir disk/rules; echo 1 > disk/rules/rates; $DAYLILY run job; cp -r disk/rules copy'");
    world.run("failed", &["job"]);
    assert_not_repaired(&world, "has not moved: nothing is mounted at");
}

#[test]
fn a_repair_is_written_back_around_a_hand_edit_and_a_rejected_one_stays_away() {
    let script = "# Prints the rates.\n\necho rates:\ncat ~/finance/rules/rates";
    for is_approved in [true, false] {
        let world = reading_rules(World::new(), script, "~/finance/rules");
        world.sh("mv finance/rules rules");
        world.run("failed", &["job"]);
        world.edit("daylily/procedures/job/main.sh", "Prints", "Shows");
        let repair = world.item("procedure");
        if is_approved {
            world.approve(&repair);
            assert_eq!(
                world.read("daylily/procedures/job/main.sh"),
                "# Shows the rates.\n\necho rates:\ncat ~/rules/rates\n"
            );
            assert_mentions(
                world.read("daylily/procedures/job/procedure.toml"),
                "# My comment.\n[grants]\nread = ['~/rules']",
            );
        } else {
            world.ok(&["reject", &text(&repair["id"])]);
            world.ok(&["dismiss", "i1"]);
            world.run("failed", &["job"]);
            assert_not_repaired(&world, "has moved to ~/rules");
        }
    }
}

fn calling_helper(name: &str) -> World {
    let world = impatient(World::new());
    world.write(format!("bin/{name}"), "#!/bin/sh\necho helped\n");
    world.install("job", &format!("echo $(date '+%F %T') took $(date +%N); {name}; echo {name} finished"), "");
    world.run("done", &["job"]);
    world
}

#[test]
fn a_renamed_command_is_found() {
    for (old, new) in [("snake3.11", "snake3.12"), ("helper", "assistant")] {
        let world = calling_helper(old);
        world.sh(&format!("mv bin/{old} bin/{new}"));
        world.run("failed", &["job"]);
        assert_repaired(&world, &format!("{old} seems to be called {new} now"));
    }
}

#[test]
fn a_command_that_left_the_path_is_found() {
    let mut world = calling_helper("helper");
    world.set_env("PATH", "/usr/bin:/bin");
    world.run("failed", &["job"]);
    assert_mentions(&world.item("incident")["reasons"], "helper is not on the PATH, which is /usr/bin:/bin");
    assert_repaired(&world, "helper is in ~/bin");
}

#[test]
fn a_similar_name_that_does_something_else_is_not_the_command() {
    let world = calling_helper("helper");
    world.sh("rm bin/helper");
    world.write("bin/helper2", "#!/bin/sh\necho something else\n");
    world.run("failed", &["job"]);
    assert_not_repaired(&world, "helper is not on the PATH");
}

#[test]
fn a_helper_that_is_missing_for_one_run_changes_nothing_lasting() {
    let world = calling_helper("helper");
    world.sh("mv bin/helper bin/helper.off");
    world.run("failed", &["job"]);
    world.sh("mv bin/helper.off bin/helper");
    world.run("done", &["job"]);
    assert_eq!(
        (world.json(&["review"]), &world.json(&["status"])["procedures"][0]["version"]),
        (serde_json::json!([]), &1.into())
    );
}

#[test]
fn limits_are_raised_for_input_that_has_outgrown_them() {
    for (script, limit, title) in [
        ("sleep $(wc -l < \"$DAYLILY_FILE\")", "timeout = '1500ms'", "time limit"),
        (
            "(head -c $(wc -l < \"$DAYLILY_FILE\")0M /dev/zero; sleep 0.5) | tail -c 100M | wc -c",
            "memory = '16MiB'",
            "memory limit",
        ),
    ] {
        let world = impatient(World::new());
        world.install("job", script, limit);
        world.run_on("done", "job", "small", "");
        world.run_on("failed", "job", "large", "row\nrow\n");
        assert_mentions(&assert_repaired(&world, title)["wider_grants"], "up from");
    }
}

#[test]
fn a_hang_is_not_growth() {
    for (input, finding) in
        [("stop\n", "no larger than one that worked"), ("stop, and much more\n", "the most that worked was")]
    {
        let world = impatient(World::new());
        world.install("job", "if grep -q stop \"$DAYLILY_FILE\"; then sleep 300; fi", "timeout = '700ms'");
        world.run_on("done", "job", "good", "go on then\n");
        world.run_on("failed", "job", "bad", input);
        assert_not_repaired(&world, finding);
    }
}

#[test]
fn a_missing_grant_is_asked_for() {
    in_every_mode(|world| {
        let world = impatient(world);
        world.write("rates/usd", "1.1\n");
        world.write("out/log", "");
        world.install("job", "if grep -q usd \"$DAYLILY_FILE\"; then cat ~/rates/usd >> ~/out/log; fi", "");
        world.run_on("done", "job", "a", "eur\n");
        world.run_on("failed", "job", "b", "usd\n");
        let repair = assert_repaired(&world, "which is not granted");
        assert_eq!(
            (&repair["wider_grants"], world.read("out/log")),
            (&serde_json::json!(["reads ~/rates/usd", "writes ~/out"]), "1.1\n".into())
        );
    });
}

#[test]
fn a_denial_that_is_not_the_cause_or_is_of_a_key_earns_no_grant() {
    for (script, finding) in
        [("cat ~/diary || true; exit 3", "exited with status 3"), ("cat ~/.ssh/id_test", "is protected")]
    {
        let world = impatient(World::new());
        world.write("diary", "");
        world.write(".ssh/id_test", "");
        world.install("job", script, "");
        world.run("failed", &["job"]);
        assert_not_repaired(&world, finding);
    }
}

#[test]
fn a_regression_after_probation_is_offered_the_earlier_version() {
    for (input, is_regression) in [("123\n", true), ("\n", false)] {
        let world = impatient(World::new());
        world.install("job", "grep . \"$DAYLILY_FILE\"", "");
        world.install("job", "grep '[a-z]' \"$DAYLILY_FILE\"", "");
        (0..3).for_each(|_| drop(world.run_on("done", "job", "letters", "abc\n")));
        world.run_on("failed", "job", "odd", input);
        if is_regression {
            assert_repaired(&world, "Go back to version 1");
            assert_mentions(world.read("daylily/procedures/job/main.sh"), "grep . ");
        } else {
            assert_not_repaired(&world, "it is empty, not plain text");
        }
    }
}

#[test]
fn when_no_repair_fits_the_incident_says_how_the_input_differs() {
    for (good, bad, finding) in [
        ("date,amount\n2027-01-01,3\n", "date,value\n2027-01-02,4\n", r#"the column "amount" is now "value""#),
        ("date,amount\n2027-01-01,3\n", "date;amount\n2027-01-02;4\n", "the separator is ';', not ','"),
        (r#"{"a":"x,amount"}"#, r#"{"data":{"a":"x"}}"#, r#"the key "a" is now "data.a""#),
    ] {
        let world = impatient(World::new());
        // It also refuses the new day, so that no adapter mends it.
        world.install("job", "grep -q ,amount $DAYLILY_FILE && ! grep -q 01-02 $DAYLILY_FILE || { echo 'no amount column' >&2; exit 1; }", "");
        world.run_on("done", "job", "good", good);
        world.run_on("failed", "job", "bad", bad);
        for said in [finding, "no amount column", "1 time since"] {
            assert_not_repaired(&world, said);
        }
        world.append("daylily/procedures/job/main.sh", "# no cure\n");
        assert_eq!(world.json(&["propose", "job"])["verdict"], "unproven");
    }
}

#[test]
fn a_cancelled_investigation_ends_its_specialists_and_stays_cancelled() {
    let (world, seconds) = (impatient(World::new()), unique_sleep());
    world.write("rates/usd", "1.1\n");
    // Only the replay with the missing grant gets as far as the sleep.
    world.install("job", &format!("cat ~/rates/usd; sleep {seconds}"), "timeout = '5m'");
    let _daemon = world.start();
    world.run("failed", &["job"]);
    wait_until("the repair's replay", || is_alive(&seconds));
    world.ok(&["task", "cancel", "t2"]);
    wait_until("the replay to end", || !is_alive(&seconds));
    assert_eq!(column(&world.json(&["tasks"]), "state"), ["failed", "cancelled"]);
}
