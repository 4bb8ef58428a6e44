//! What other programs do while a run is on its stage.

use super::WRITES_OUT;
use crate::support::*;

/// Installs `job`, in whose script `meanwhile` has the other program run.
fn install(world: &World, script: &str, other_program: &'static str) {
    let home = world.home.clone();
    let other = Server::start(move |_| {
        let mut command = std::process::Command::new("sh");
        assert!(command.args(["-ec", other_program]).current_dir(&home).status().unwrap().success());
        http(200, "", "")
    });
    world.add_service("other", &other);
    let script = format!("cd; meanwhile() {{ curl -sf $OTHER_URL; }}; {script}");
    world.install("job", &script, &format!("{WRITES_OUT}\nservices = ['other']"));
}

#[test]
fn a_folder_that_is_swapped_loses_no_file() {
    if lacks(&["curl"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        world.sh("mkdir out/now out/next; echo old > out/now/file; echo new > out/next/file");
        install(&world, "rm out/now/file; meanwhile", "mv out/now out/before; mv out/next out/now");
        assert_mentions(&world.run("waiting", &["job"])["reasons"], "~/out/now/file");
        assert_eq!(world.read("out/now/file"), "new\n");
    });
}

#[test]
fn a_file_that_arrives_is_not_booked_and_left() {
    if lacks(&["curl"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        world.sh("mkdir out/in; echo a > out/in/a");
        install(
            &world,
            "meanwhile; cat out/in/* >> out/ledger; rm out/in/*",
            "echo b > out/in/b; chown --reference=out out/in/b",
        );
        world.json(&["run", "job"]);
        world.inbox("approval").iter().for_each(|item| drop(world.approve(item)));
        assert_eq!(world.sh("find out/ledger out/in -type f -exec cat {} +"), "a\nb\n");
    });
}

#[test]
fn a_lock_folder_that_another_program_makes_holds_the_result() {
    if lacks(&["curl"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        install(&world, "mkdir out/lock; touch out/new; rmdir out/lock; meanwhile", "mkdir out/lock");
        assert_mentions(&world.run("waiting", &["job"])["reasons"], "~/out/lock was made by another program");
    });
}

const STAMPED: &str = "touch out/new; find out/in -type f -newer out/stamp >> out/seen; mv out/new out/stamp";

#[test]
fn a_stamp_does_not_hide_a_file_that_the_run_could_not_see() {
    if lacks(&["curl"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        world.sh("mkdir out/in; touch -d yesterday out/stamp");
        install(&world, &format!("meanwhile; {STAMPED}"), "touch out/in/late; chown --reference=out out/in/late");
        match world.json(&["run", "job"]) {
            held if held["state"] == "waiting" => assert_mentions(&held["reasons"], "~/out/in/late came or changed"),
            _ => assert_eq!(world.read("out/seen"), "out/in/late\n"),
        }
    });
}

#[test]
fn a_busy_folder_holds_no_run_that_would_have_missed_the_file_anyway_or_leaves_no_stamp() {
    if lacks(&["curl"]) {
        return;
    }
    for (script, other_program) in [
        (format!("{STAMPED}; sleep 0.02; meanwhile"), "touch out/in/late"),
        (format!("meanwhile; {STAMPED}"), "touch out/in/film.part"),
        ("meanwhile; mv out/in/* out/".to_owned(), "touch out/in/late"),
    ] {
        let Some(world) = World::in_mode(Mode::PLAIN) else { return };
        world.sh("mkdir -p out/in; touch -d yesterday out/stamp out/in/old");
        install(&world, &script, other_program);
        world.run("done", &["job"]);
    }
}

#[test]
fn a_run_that_sent_nothing_starts_over_to_see_a_late_file() {
    let Some(world) = World::in_mode(Mode::PLAIN) else { return };
    world.sh("mkdir -p out/in; touch -d yesterday out/stamp");
    let real = world.path("out/in/late");
    let script = format!("cd; touch $TMPDIR/begun; until cat {}; do sleep 0.01; done; {STAMPED}", real.display());
    world.install("job", &script, WRITES_OUT);
    let report = std::thread::scope(|scope| {
        let run = scope.spawn(|| world.run("done", &["job"]));
        world.sh("until find . -name begun 2>/dev/null | grep -q .; do sleep 0.01; done; touch out/in/late");
        run.join().unwrap()
    });
    assert_eq!(world.read("out/seen"), "out/in/late\n");
    assert_mentions(&report, "it started over");
}
