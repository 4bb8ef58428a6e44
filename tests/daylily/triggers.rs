//! Runs on files, signals and other runs, and what they wait for.

use rustix::process::Signal;

use crate::support::*;

const LOGS_FILE: &str = "cat \"$DAYLILY_FILE\" >> ~/seen";
const ON_FILES: &str = "[on]\nfile = '~/in/*'\nsettle = '50ms'\n[grants]\nwrite = ['~/seen', '~/in']";

fn watching(script: &str) -> World {
    let world = World::new();
    world.write("in/already-there", "old\n");
    world.install("job", script, ON_FILES);
    world
}

/// Sends one more file through. When it has been handled, so has all that came before it.
#[track_caller]
fn assert_seen(world: &World, expected: &str) {
    world.write("in/zz-last", "last\n");
    wait_until("the last file", || world.read("seen").ends_with("last\n"));
    world.wait_until_idle();
    assert_eq!(world.read("seen"), format!("{expected}last\n"));
}

/// Halts the daemon, and has a run queued for `in/file`.
fn halt_with_a_waiting_run(world: &World, earlier_runs: &[&str]) {
    world.ok(&["halt"]);
    world.write("in/file", "one\n");
    world.wait_for_runs("job", &[earlier_runs, &["queued"]].concat());
}

#[test]
fn a_triggered_script_has_every_core_and_a_run_that_must_wait_keeps_no_process() {
    let world = watching("nproc >> ~/seen");
    let daemon = world.start();
    world.write("in/first", "");
    world.wait_for_runs("job", &["done"]);
    world.write("in/second", "");
    world.wait_for_runs("job", &["done", "done"]);
    assert_eq!(world.read("seen"), world.sh("nproc; nproc"));

    world.wait_until_idle();
    halt_with_a_waiting_run(&world, &["done", "done"]);
    let children = format!("cat /proc/{}/task/*/children 2>/dev/null || true", daemon.id());
    wait_until("the end of its supervisor", || world.sh(&children).is_empty());
}

#[test]
fn each_save_by_rename_triggers_and_reading_does_not() {
    let world = watching(LOGS_FILE);
    let _daemon = world.start();
    for (save, word) in (1..).zip(["one", "two", "three"]) {
        world.sh(&format!("echo {word} > in/.draft; mv in/.draft in/file"));
        world.wait_for_runs("job", &vec!["done"; save]);
    }
    world.sh("cat in/*; chmod 600 in/file");
    assert_seen(&world, "one\ntwo\nthree\n");
}

#[test]
fn a_file_that_is_saved_again_before_its_run_starts_is_run_once() {
    let world = watching(LOGS_FILE);
    let _daemon = world.start();
    world.ok(&["halt"]);
    for (saves, save) in (1..).zip(["echo one > in/file", "echo two > in/file", "rm in/file; echo three > in/file"]) {
        world.sh(save);
        world.wait_for_runs("job", &vec!["queued"; saves]);
    }
    world.ok(&["task", "cancel", "t1"]);
    world.ok(&["resume"]);
    world.wait_for_runs("job", &["cancelled", "done", "cancelled"]);
    assert_seen(&world, "three\n");
}

#[test]
fn a_paused_run_gives_way_to_a_later_one_on_its_file_and_a_fork_does_not() {
    let world = watching(LOGS_FILE);
    let _daemon = world.start();
    halt_with_a_waiting_run(&world, &[]);
    world.ok(&["task", "pause", "t1"]);
    world.ok(&["task", "fork", "t1"]);
    world.ok(&["resume"]);
    world.write("in/file", "two\n");
    world.wait_for_runs("job", &["cancelled", "paused", "done"]);
    assert_eq!(world.read("seen"), "two\n");
}

#[test]
fn a_run_that_was_cut_off_does_not_double_the_run_for_a_later_save() {
    let world = watching(&format!("grep -q one \"$DAYLILY_FILE\" && sleep 20; {LOGS_FILE}"));
    let daemon = world.start();
    world.write("in/file", "one\n");
    wait_until("the run", || world.runs("job") == ["running"]);
    drop(daemon);
    world.write("in/file", "two\n");
    let _daemon = world.start();
    assert_seen(&world, "two\n");
}

#[test]
fn a_waiting_run_does_not_start_on_a_file_that_is_being_written_again() {
    let world = watching(LOGS_FILE);
    let _daemon = world.start();
    halt_with_a_waiting_run(&world, &[]);
    let mut open = std::fs::File::create(world.path("in/file")).unwrap();
    std::io::Write::write_all(&mut open, b"half ").unwrap();
    world.ok(&["resume"]);
    world.wait_for_runs("job", &["cancelled"]);

    std::io::Write::write_all(&mut open, b"whole\n").unwrap();
    drop(open);
    world.wait_for_runs("job", &["cancelled", "done"]);
    assert_seen(&world, "half whole\n");
}

#[test]
fn a_file_whose_run_gave_way_gets_another_even_if_the_procedure_writes_to_it() {
    let world = watching(&format!("{LOGS_FILE}; touch ~/in/a"));
    let _daemon = world.start();
    world.ok(&["halt"]);
    for (count, name) in (1..).zip(["a", "b"]) {
        world.write(format!("in/{name}"), &format!("{name}\n"));
        world.wait_for_runs("job", &vec!["queued"; count]);
    }
    let mut open = std::fs::File::options().append(true).open(world.path("in/a")).unwrap();
    std::io::Write::write_all(&mut open, b"more\n").unwrap();
    world.ok(&["resume"]);
    world.wait_for_runs("job", &["cancelled", "done"]);
    drop(open);
    world.wait_for_runs("job", &["cancelled", "done", "done"]);
    assert_eq!(world.read("seen"), "b\na\nmore\n");
}

#[test]
fn a_save_gets_its_run_even_if_the_procedure_writes_to_the_file_before_it_has_settled() {
    for writes in ["staged", "direct"] {
        let world = World::new();
        world.write("seen", "");
        world.write("in/a", "old\n");
        world.install("job", &format!("{LOGS_FILE}; touch ~/in/a"), &format!("writes = '{writes}'\n{ON_FILES}"));
        let _daemon = world.start();
        // While this is open, the file does not settle.
        let open = std::fs::File::options().append(true).open(world.path("in/a")).unwrap();
        world.write("in/a", "a\n");
        world.write("in/b", "b\n");
        world.wait_for_runs("job", &["done"]);
        drop(open);
        world.wait_for_runs("job", &["done", "done"]);
        assert_seen(&world, "b\na\n");
    }
}

#[test]
fn the_run_for_a_save_that_another_procedure_wrote_over_sets_that_one_off() {
    let world = World::new();
    world.write("in/a", "old\n");
    world.write("mid/all", "");
    let settings = |from, to| format!("[on]\nfile = '~/{from}/*'\nsettle = '50ms'\n[grants]\nwrite = [{to}]");
    world.install("first", "cat \"$DAYLILY_FILE\" >> ~/mid/all", &settings("in", "'~/mid'"));
    world.install("second", "cp ~/mid/all ~/seen; touch ~/in/a", &settings("mid", "'~/in', '~/seen'"));
    // One that writes in place elsewhere is no reason to doubt who saved the file.
    world.write("other/go", "");
    world.install("slow", "sleep 60", &format!("writes = 'direct'\n{}", settings("other", "'~/other'")));
    let _daemon = world.start();
    world.write("other/go", "now");
    world.wait_for_runs("slow", &["running"]);
    let open = std::fs::File::options().append(true).open(world.path("in/a")).unwrap();
    world.write("in/a", "a\n");
    world.write("in/b", "b\n");
    world.wait_for_runs("second", &["done"]);
    drop(open);
    world.wait_for_runs("second", &["done", "done"]);
    assert_eq!(world.read("seen"), "b\na\n");
}

#[test]
fn what_a_cancelled_run_wrote_in_place_does_not_start_it_again() {
    for place in ["writes = 'direct'", "sandbox = false"] {
        let world = World::new();
        world.write("seen", "");
        world.write("in/already-there", "");
        let script = format!("while grep -q one \"$DAYLILY_FILE\"; do echo more >> ~/in/a; done; {LOGS_FILE}");
        let grants = if place.contains("direct") { ON_FILES } else { "[on]\nfile = '~/in/*'\nsettle = '50ms'" };
        world.install("job", &script, &format!("{place}\n{grants}"));
        let _daemon = world.start();
        world.write("in/a", "one\n");
        wait_until("it to write", || world.read("in/a").contains("more"));
        world.ok(&["task", "cancel", "t1"]);
        assert_seen(&world, "");
        assert_eq!(world.runs("job"), ["cancelled", "done"]);
    }
}

#[test]
fn with_no_time_to_settle_the_last_of_quick_saves_is_still_read() {
    let world = World::new();
    world.write("in/file", "");
    world.install("job", "cat \"$DAYLILY_FILE\" > ~/seen", &ON_FILES.replace("50ms", "0s"));
    let _daemon = world.start();
    for round in 10..14 {
        (0..=round).for_each(|save| world.write("in/file", &format!("{round} {save:02}\n")));
        wait_until("the last save", || world.read("seen") == format!("{round} {round}\n"));
    }
}

#[test]
fn a_changed_time_to_settle_holds_at_once() {
    let world = World::new();
    world.write("in/already-there", "");
    world.install("job", LOGS_FILE, &ON_FILES.replace("50ms", "1h"));
    let _daemon = world.start();
    world.install("job", LOGS_FILE, ON_FILES);
    assert_seen(&world, "");
}

#[test]
fn a_download_runs_once_on_the_whole_file() {
    let world = watching(LOGS_FILE);
    let _daemon = world.start();
    world.sh("touch in/a.zip; echo half > in/a.zip.part");
    let mut open = std::fs::File::create(world.path("in/b.zip")).unwrap();
    std::io::Write::write_all(&mut open, b"slow ").unwrap();
    world.write("in/other", "other\n");
    world.wait_for_runs("job", &["done"]);

    world.sh("echo whole >> in/a.zip.part; mv in/a.zip.part in/a.zip");
    world.wait_for_runs("job", &["done"; 2]);
    std::io::Write::write_all(&mut open, b"writer\n").unwrap();
    drop(open);
    world.wait_for_runs("job", &["done"; 3]);
    assert_seen(&world, "other\nhalf\nwhole\nslow writer\n");
}

#[test]
fn lock_files_and_partial_downloads_trigger_nothing() {
    let world = watching(LOGS_FILE);
    world.configure("[[watch]]\npath = '~/in'");
    let _daemon = world.start();
    for name in ["~$book.xlsx", "film.mkv.!qB", "a.zip.filepart", "b.pdf.opdownload"] {
        world.write(format!("in/{name}"), "passing\n");
    }
    world.write("in/other", "other\n");
    world.wait_for_runs("job", &["done"]);
    world.sh("echo whole > in/b.pdf.opdownload; mv in/b.pdf.opdownload in/b.pdf");
    world.wait_for_runs("job", &["done"; 2]);
    assert_seen(&world, "other\nwhole\n");
    wait_until("the signals", || world.count("file.created") >= 3);
    assert_eq!((world.count("file.created"), world.count("file.moved")), (3, 0));
}

#[test]
fn a_procedure_does_not_trigger_itself_and_undo_triggers_nothing() {
    let world = watching(&format!("{LOGS_FILE}; echo stamped >> \"$DAYLILY_FILE\"; echo copy > ~/in/copy"));
    let _daemon = world.start();
    world.write("in/file", "one\n");
    world.wait_for_runs("job", &["done"]);
    world.write("in/file", "two\n");
    world.wait_for_runs("job", &["done"; 2]);
    world.ok(&["undo", "t2"]);
    assert_eq!(world.read("in/file"), "two\n");
    assert_seen(&world, "one\n");
}

#[test]
fn two_procedures_that_feed_each_other_do_not_loop() {
    let world = watching(&format!("{LOGS_FILE}; grep -q last \"$DAYLILY_FILE\" || echo from-job > ~/in/to.back"));
    world.edit("daylily/procedures/job/procedure.toml", "~/in/*", "~/in/*t");
    world.approve(&world.json(&["propose", "job"]));
    world.install(
        "back",
        "echo from-back > ~/in/next",
        "[on]\nfile = '~/in/*.back'\nsettle = '0s'\n[grants]\nwrite = ['~/in']",
    );
    let _daemon = world.start();
    world.write("in/first", "first\n");
    world.wait_for_runs("back", &["done"]);
    assert_seen(&world, "first\n");
}

#[test]
fn a_file_that_arrives_while_the_daemon_is_down_is_handled_once() {
    let world = watching(LOGS_FILE);
    world.write("in/while-down", "down\n");
    let daemon = world.start();
    world.wait_for_runs("job", &["done"]);
    drop(daemon);
    let _daemon = world.start();
    assert_seen(&world, "down\n");
}

#[test]
fn twenty_thousand_files_during_a_stop_are_each_found_once() {
    let world = World::new();
    world.write("in/old", "");
    world.configure("[[watch]]\npath = '~/in'");
    let daemon = world.start();
    daemon.signal(Signal::STOP);
    world.sh("cd in; seq 20000 | xargs touch");
    daemon.signal(Signal::CONT);
    let found = || {
        world
            .store()
            .query_one("SELECT count(*), total(count) FROM signals WHERE body LIKE '%file.%'", [], |row| {
                <(u32, f64)>::try_from(row)
            })
            .unwrap()
    };
    wait_until("all of them", || found().0 >= 20_000);
    assert_eq!(found(), (20_000, 20_000.0));
}

#[test]
fn runs_of_one_procedure_do_not_overlap() {
    let world = World::new();
    world.write("out/log", "");
    world.install(
        "job",
        "echo start >> ~/out/log; sleep 0.1; echo end >> ~/out/log",
        "writes = 'direct'\n[grants]\nwrite = ['~/out']",
    );
    let _daemon = world.start();
    world.sh("for n in 1 2 3; do $DAYLILY run job & done; wait");
    assert_eq!(world.read("out/log"), "start\nend\n".repeat(3));
}

#[test]
fn signals_and_successes_trigger_but_never_in_a_circle() {
    let world = World::new();
    let script = |name: &str| format!("echo {name} >> ~/seen");
    let settings = |on: &str| format!("[on]\n{on}\n[grants]\nwrite = ['~/seen']");
    world.install(
        "first",
        "echo \"$DAYLILY_SIGNAL\" | grep -o shed-door >> ~/seen",
        &settings("signal = 'door.open'\nsubject = 'shed'\nafter = 'second'"),
    );
    world.install("second", &script("second"), &settings("after = 'first'"));
    world.install("fails", "false", &settings("after = 'second'\nsignal = 'tool.failed'"));
    world.install("never", &script("never"), &settings("after = 'fails'"));
    world.sh(r#"printf '{"kind":"door.open","subject":"%s"}\n' front-door shed-door | $DAYLILY emit"#);
    assert_eq!((world.read("seen"), world.runs("fails")), ("shed-door\nsecond\n".into(), vec!["failed".into()]));
}

#[test]
fn a_missing_requirement_defers_a_run_until_its_deadline() {
    let mut world = World::new();
    world.write("bin/.keep", "");
    world.put_bin_on_path();
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    world.configure(&format!("[services.nas]\nurl = 'http://{closed_port}'"));
    let _daemon = world.start();
    world.install("patient", "helper", "[requires]\ncommands = ['helper']\ncheck_every = '50ms'");
    assert_mentions(&world.run("waiting", &["patient"])["reasons"], "helper is not on the PATH");
    assert_eq!(world.count("tool.failed"), 0);
    world.sh("printf '#!/bin/sh\\n' > helper; chmod +x helper; mv helper bin/");
    world.wait_for_runs("patient", &["done"]);

    for (name, requirement, cause) in [
        ("disk", "mounts = ['~/bin']", "nothing is mounted at ~/bin"),
        ("net", "services = ['nas']", "nas cannot be reached"),
    ] {
        world.install(name, "true", &format!("[requires]\n{requirement}\ncheck_every = '50ms'\ndeadline = '200ms'"));
        let task = text(&world.json(&["run", name])["task"]);
        world.wait_for_runs(name, &["failed"]);
        assert_mentions(world.ok(&["trace", &task]), &format!("{cause}, after waiting"));
    }
}

#[test]
fn retries_are_opt_in() {
    let world = World::new();
    let script = "echo x >> ~/$0.log; [ $(wc -l < ~/$0.log) = 3 ]";
    world.install("once", &script.replace("$0", "once"), "keep = ['~/once.log']\n[on]\nsignal = 'go'");
    world.install(
        "thrice",
        &script.replace("$0", "thrice"),
        "keep = ['~/thrice.log']\nretries = 2\nretry_after = '20ms'\n[on]\nsignal = 'go'",
    );
    let _daemon = world.start();
    world.emit_one("go", "now");
    world.wait_for_runs("once", &["failed"]);
    world.wait_for_runs("thrice", &["done"]);
    assert_eq!((world.read("once.log"), world.count("tool.failed")), ("x\n".into(), 1));
}

#[test]
fn files_wait_while_it_is_disabled_and_nothing_runs_once_it_is_removed() {
    let world = watching(LOGS_FILE);
    world.install("witness", "true", "[on]\nfile = '~/in/*'\nsettle = '200ms'");
    let _daemon = world.start();
    world.ok(&["disable", "job"]);
    world.write("in/a", "a\n");
    world.wait_for_runs("witness", &["done"]);
    assert!(world.runs("job").is_empty());
    world.ok(&["enable", "job"]);
    world.wait_for_runs("job", &["done"]);

    world.ok(&["remove", "job"]);
    world.write("in/b", "b\n");
    world.wait_for_runs("witness", &["done"; 2]);
    assert!(world.read("seen") == "a\n" && world.has("daylily/procedures/.removed/job-1/main.sh"));
    assert_mentions(world.fails(1, &["run", "job"]), "there is no procedure job");
}

#[test]
fn existing_files_are_previewed_and_then_run_once() {
    let world = watching(LOGS_FILE);
    assert_mentions(world.ok(&["run", "job", "--existing"]), "~/in/already-there\nNothing has run.");
    assert_eq!(column(&world.json(&["run", "job", "--existing", "--dry-run"])[0]["effects"], "op"), ["create"]);
    assert!(!world.has("seen"));
    world.ok(&["run", "job", "--existing", "--yes"]);
    world.ok(&["run", "job", "--existing", "--yes"]);
    assert_eq!(world.read("seen"), "old\n");
}

#[test]
fn a_restored_copy_of_handled_files_does_not_run_them_again() {
    let world = watching(LOGS_FILE);
    world.sh("mv in old; cp -a old in");
    let _daemon = world.start();
    assert_seen(&world, "");
}

#[test]
fn a_direct_run_takes_the_files_that_came_meanwhile_and_not_its_own() {
    let script = r#"name=${DAYLILY_FILE##*/}; cat "$DAYLILY_FILE" >> "$SEEN"; cd "${DAYLILY_FILE%/*}"; rm "$name"
        echo made > "$name.made"; ln -f "$name.made" "$name.linked"
        touch ../out/waiting; until test -e ../out/go; do sleep 0.02; done; rm ../out/go"#;
    for mode in [Mode::NAMESPACES, Mode::PLAIN] {
        let Some(world) = World::in_mode(mode) else { continue };
        world.sh("mkdir in out");
        let grants = ON_FILES.replace("~/seen", "~/out");
        world.install("job", script, &format!("writes = 'direct'\nenv.SEEN = '{}'\n{grants}", world.shown("out/seen")));
        let _daemon = world.start();
        world.write("in/scan", "0");
        // Each comes while the one before is worked on, some under the very name that the run has just removed.
        for (number, name) in (1..).zip(["scan", "b", "c", "c", "d", "e", "f", ""]) {
            wait_until("the run", || world.has("out/waiting"));
            world.sh(&format!("rm out/waiting; test -z '{name}' || printf {number} > in/{name}; touch out/go"));
        }
        world.wait_for_runs("job", &["done"; 8]);
        // What would trigger comes in order, so its own files have had their turn before this one.
        world.sh("touch out/go; printf 8 > in/last");
        world.wait_for_runs("job", &["done"; 9]);
        assert_eq!((world.read("out/seen"), world.notices()), ("012345678".into(), Vec::new()));
    }
}

#[test]
fn a_direct_run_knows_its_own_file_in_a_large_folder() {
    let world = World::new();
    world.sh("mkdir -p in/old; cd in/old; seq 1100 | xargs touch");
    let settings = format!("writes = 'direct'\n{}", ON_FILES.replace("'~/seen', ", ""));
    world.install("job", "touch \"$DAYLILY_FILE.made\"", &settings);
    let _daemon = world.start();
    for (file, runs) in [("in/a", 1), ("in/b", 2)] {
        world.write(file, "");
        world.wait_for_runs("job", &vec!["done"; runs]);
    }
    assert_eq!(world.sh("ls in"), "a\na.made\nb\nb.made\nold\n");
}

#[test]
fn a_run_outside_the_sandbox_that_may_feed_itself_ends_in_a_question() {
    let world = World::new();
    world.sh("mkdir in");
    world.install("job", "touch \"$DAYLILY_FILE.x\"", "sandbox = false\n[on]\nfile = '~/in/*'\nsettle = '0s'");
    let _daemon = world.start();
    world.write("in/a", "");
    world.wait_for_runs("job", &["done", "done", "done", "done", "done", "waiting"]);
    let question = world.item("approval");
    assert_mentions(&question["reasons"], "its own output");
    world.ok(&["reject", &text(&question["id"])]);
    assert_eq!(world.runs("job").last().unwrap(), "cancelled");
}

#[test]
fn a_run_outside_the_sandbox_that_keeps_adding_to_a_settling_file_ends_in_a_question() {
    let world = World::new();
    world.sh("mkdir in");
    let script = "cp \"$DAYLILY_FILE\" \"$DAYLILY_FILE.x\"; echo ran >> ~/in/log";
    world.install("job", script, "sandbox = false\n[on]\nfile = '~/in/*'\nsettle = '50ms'");
    let _daemon = world.start();
    // While this is open, the log does not settle.
    let open = std::fs::File::create(world.path("in/log")).unwrap();
    world.write("in/log", "begun\n");
    world.write("in/a", "");
    world.wait_for_runs("job", &["done", "done", "done", "done", "done", "waiting"]);
    drop(open);
    world.wait_for_runs("job", &["done", "done", "done", "done", "done", "waiting", "waiting"]);
}

#[test]
fn a_triggered_run_fails_at_its_deadline_and_a_waiting_one_can_be_cancelled() {
    let world = World::new();
    let requires = "[on]\nsignal = 'go'\n[requires]\ncommands = ['absent']\ncheck_every = '50ms'";
    world.install("brief", "true", &format!("{requires}\ndeadline = '100ms'"));
    let _daemon = world.start();
    world.emit_one("go", "now");
    world.wait_for_runs("brief", &["failed"]);
    assert_mentions(&world.item("incident")["title"], "absent is not on the PATH");

    world.install("patient", "true", requires);
    world.run("waiting", &["patient"]);
    let task = text(&world.run("waiting", &["patient"])["task"]);
    assert_mentions(world.ok(&["status"]), "Run patient: by hand (absent is not on the PATH");
    world.ok(&["task", "cancel", &task]);
    assert_eq!(world.runs("patient"), ["cancelled"; 2]);
}

#[test]
fn a_file_like_the_past_ones_under_another_name_gets_a_wider_pattern() {
    let world = World::new();
    let export = |amount: u32| format!("Date,Payee,Amount\n2027-03-01,Bakery,-{amount}\n2027-03-01,Cinema,-12\n");
    world.write("in/Statement_2026-01-01.csv", &export(1));
    let settings = "[on]\nfile = '~/in/bank-*.csv' # from the bank\nsettle = '0s'\n[grants]\nwrite = ['~/totals']";
    world.install("totals", "awk -F, 'NR > 1 { sum += $3 } END { print sum }' $DAYLILY_FILE >> ~/totals", settings);
    for day in [2, 3] {
        world.run_on("done", "totals", &format!("bank-{day}.csv"), &export(day));
    }
    let _daemon = world.start();
    world.write("in/guests.csv", "Name,Seats,Table\nA,1,2\nB,2,3\n");
    world.write("in/copy of an old one.csv", &export(3));
    world.write("in/Statement_2027-03-04.csv", &export(4));
    wait_until("a proposal", || !world.inbox("procedure").is_empty());

    let proposal = world.item("procedure");
    assert_eq!(proposal["verdict"], "passed");
    assert_mentions(&proposal["diff"], "~/in/{bank-*.csv,Statement_*.csv}\\\" # from the bank");
    assert_mentions(&proposal["reasons"], "-16");
    assert_eq!((world.notices().len(), world.read("totals")), (1, "-14\n-15\n".into()));
    world.approve(&proposal);
    world.wait_for_runs("totals", &["done"; 3]);
    assert_eq!(world.read("totals"), "-14\n-15\n-16\n");
}
