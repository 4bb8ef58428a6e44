//! Whatever a script does, the run ends, and nothing of it is left.

use crate::support::*;

#[test]
fn the_time_limit_leaves_no_survivor() {
    in_every_mode(|world| {
        let time = unique_sleep();
        world.install(
            "job",
            &format!("trap '' TERM; echo x > ~/out; setsid sleep {time} & sleep {time}"),
            "timeout = '500ms'\n[grants]\nwrite = ['~/out']",
        );
        assert_mentions(&world.run("failed", &["job"])["reasons"], "time limit");
        assert!(!is_alive(&time) && !world.has("out"));
    });
}

#[test]
fn the_default_lifetime_is_thirty_seconds() {
    let world = World::new();
    world.install("job", "true", "");
    world.run("done", &["job"]);
    assert_eq!(world.json(&["trace", "t1"])["package"]["contract"]["limits"]["timeout"], "30s");
}

#[test]
fn what_a_script_leaves_running_neither_holds_the_run_nor_survives_it() {
    in_every_mode(|world| {
        let time = unique_sleep();
        world.install("job", &format!("(setsid sleep {time} &); echo finished"), "");
        let report = world.run("done", &["job"]);
        assert_mentions(&report["remarks"], "left a process running");
        assert!(report["stdout"] == "finished\n" && !is_alive(&time));
    });
}

#[test]
fn memory_processes_and_staged_size_are_limited() {
    in_every_mode(|world| {
        for (script, limit, expected) in [
            ("(head -c 200M /dev/zero; sleep 20) | tail -c 200M", "memory = '32MiB'", "memory limit"),
            ("for n in $(seq 40); do sleep 20 & done; wait", "processes = 20", "process limit"),
            ("head -c 20M /dev/zero > ~/out", "staged = '1MiB'", "size limit"),
            ("for n in $(seq 30); do head -c 100K /dev/zero 1<> /dev/shm/$n; done", "staged = '1MiB'", "size limit"),
            ("for n in $(seq 30); do head -c 100K /dev/zero > $TMPDIR/$n; done", "staged = '1MiB'", "size limit"),
        ] {
            world.install("job", script, &format!("{limit}\n[grants]\nwrite = ['~/out']"));
            assert_mentions(&world.run("failed", &["job"])["reasons"], expected);
            world.ok(&["remove", "job"]);
        }
        assert!(!world.has("out"));
        assert_eq!(world.sh("ls daylily/state/stages"), "");
    });
}

#[test]
fn endless_or_binary_output_is_bounded() {
    let world = World::new();
    world.install("loud", "echo first; head -c 20M /dev/urandom; echo last", "");
    let output = text(&world.run("done", &["loud"])["stdout"]);
    assert!(
        output.starts_with("first")
            && output.ends_with("last\n")
            && output.contains("bytes left out")
            && output.len() < 1 << 20
    );
    world.install("endless", "yes", "timeout = '300ms'");
    assert_mentions(&world.run("failed", &["endless"])["reasons"], "time limit");
}

#[test]
fn a_killed_daemon_takes_its_specialists_along_and_the_run_starts_again() {
    in_every_mode(|world| {
        let time = unique_sleep();
        world.write("in/slow", "");
        let script = format!("echo ran >> ~/out; if [ -e ~/in/slow ]; then setsid sleep {time} & sleep {time}; fi");
        world.install(
            "job",
            &script,
            "[on]\nfile = '~/in/*.txt'\nsettle = '0s'\n[grants]\nread = ['~/in']\nwrite = ['~/out']",
        );
        let daemon = world.start();
        world.write("in/a.txt", "a");
        wait_until("the script to start", || is_alive(&time));
        drop(daemon);
        wait_until("the script to be gone", || !is_alive(&time));

        world.sh("rm in/slow");
        let _daemon = world.start();
        world.wait_for_runs("job", &["done"]);
        assert_eq!(world.read("out"), "ran\n");
    });
}

#[test]
fn a_checkpoint_goes_on_in_a_fresh_specialist() {
    in_every_mode(|world| {
        let script = r#"step=$(($(cat "$DAYLILY_CHECKPOINT" 2>/dev/null || echo 0) + 1))
echo $step >> ~/out
echo $step > "$DAYLILY_CHECKPOINT"
[ $step = 3 ] || exit 75"#;
        world.install("short", script, "steps = 2\n[grants]\nwrite = ['~/out']");
        assert_mentions(&world.run("failed", &["short"])["reasons"], "steps = 2");
        world.install("long", script, "[grants]\nwrite = ['~/out']");
        world.run("done", &["long"]);
        assert_eq!(world.read("out"), "1\n2\n3\n");
    });
}

#[test]
fn a_logger_that_is_still_writing_when_the_script_ends_may_finish() {
    in_every_mode(|world| {
        world.install("job", "echo last words | (sleep 0.05; tee ~/log) &", "[grants]\nwrite = ['~/log']");
        assert_eq!(world.run("done", &["job"])["stdout"], "last words\n");
        assert_eq!(world.read("log"), "last words\n");
    });
}
