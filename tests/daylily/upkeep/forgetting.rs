use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::json;

use super::*;

#[test]
fn a_task_leaves_no_byte_behind_and_its_id_is_not_used_again() {
    let world = with_copier("");
    let _daemon = world.start();
    world.run_on("done", "copy", "a", "harmless words");
    let task = text(&world.run_on("done", "copy", "b", "xylophone-7431")["task"]);
    world.ok(&["cases", "copy", "--pin", &task]);
    world.draft("copy", &format!("true\n{COPY}"), "[grants]\nwrite = ['~/out']");
    let proposal = text(&world.json(&["propose", "copy"])["id"]);

    assert_mentions(world.ok(&["forget", &task, "--dry-run"]), "pinned cases");
    assert!(holders_of(&world, "xylophone").len() >= 2, "the database and a blob");
    let forgotten = world.json(&["forget", &task]);
    assert_eq!((&forgotten["tasks"][0], &forgotten["pinned_cases"][0]), (&task.clone().into(), &task.clone().into()));
    assert_gone(&world, "xylophone");
    assert_eq!(column(&world.json(&["review", &proposal])["cases"], "task"), ["t1"]);
    assert_eq!(world.read("out/b"), "xylophone-7431", "the user's own files are not Daylily's to erase");

    assert_mentions(world.fails(1, &["trace", &task]), "no longer kept");
    assert_mentions(world.fails(1, &["forget", "t99"]), "there is no t99");
    assert_eq!(world.run_on("done", "copy", "c", "more")["task"], "t3");
    world.ok(&["undo", "t1"]);
    assert_sound(&world);
}

#[test]
fn a_failure_leaves_its_incident_and_the_other_missed_runs_stay() {
    let world = with_copier("[on]\nfile = '~/in/*'\nsettle = '0s'");
    let _daemon = world.start();
    let mut states = Vec::new();
    for (file, content) in [("a", "bad marzipan"), ("b", "bad weather"), ("c", "bad weather"), ("d", "bad weather")] {
        world.write(format!("in/{file}"), content);
        states.push("failed");
        world.wait_for_runs("copy", &states);
    }
    world.wait_until_idle();
    assert_eq!(world.item("incident")["missed"].as_array().unwrap().len(), 4);

    world.ok(&["forget", "t1"]);
    assert_gone(&world, "marzipan");
    assert_eq!(world.item("incident")["missed"].as_array().unwrap().len(), 3);
    assert_sound(&world);

    world.ok(&["forget", "in"]);
    assert_gone(&world, "weather");
    assert_eq!(world.json(&["review"]), json!([]));
    assert_sound(&world);
}

#[test]
fn a_path_goes_with_its_content_and_its_neighbours_stay() {
    let world = with_copier("[on]\nfile = '~/in/*'\nsettle = '0s'");
    world.configure("[[watch]]\npath = '~/in'");
    let _daemon = world.start();
    world.write("in/diagnosis", "oboe-5512-private");
    world.wait_for_runs("copy", &["done"]);
    // Its case has the first file's copy, which is in the granted folder.
    world.write("in/other", "a later file");
    world.wait_for_runs("copy", &["done", "done"]);
    world.ok(&["tell", "I looked at ~/in/diagnosis"]);
    world.sh("rm in/diagnosis out/diagnosis");
    world.write("in/third", "the last file");
    world.wait_for_runs("copy", &["done", "done", "done"]);

    let forgotten = world.json(&["forget", "~/in/diagnosis"]);
    assert_eq!((&forgotten["tasks"], &forgotten["remains"]), (&json!(["t1"]), &json!([])));
    assert_gone(&world, "oboe-5512");
    assert_gone(&world, "iagnosis");
    assert_eq!(column(&world.json(&["cases", "copy"]), "task"), ["t3"]);
    assert_mentions(world.json(&["signals"]), "in/other");
    assert_mentions(world.ok(&["forget", "~/in/diagnosis"]), "No record holds it");
    assert_mentions(world.fails(1, &["forget", "~"]), "to start from nothing");
    assert_sound(&world);
}

#[test]
fn a_forgotten_file_that_is_still_there_does_not_run_again() {
    let world = with_copier("[on]\nfile = '~/in/*'\nsettle = '0s'");
    let daemon = world.start();
    world.write("in/payslip", "some content");
    world.wait_for_runs("copy", &["done"]);
    daemon.stop();
    world.sh("rm out/payslip");
    world.ok(&["forget", "in/payslip"]);
    let _daemon = world.start();
    world.write("in/next", "other content");
    world.wait_for_runs("copy", &["done"]);
    world.ok(&["run", "copy", "--existing"]);
    assert!(world.has("out/next") && !world.has("out/payslip"));
    assert_gone(&world, "payslip");
}

#[test]
fn a_run_that_only_printed_a_granted_file_goes_too() {
    let world = World::new();
    world.write("notes/a", "heading\nthe combination is 9917\n");
    world.install("show", "cat ~/notes/*", "[grants]\nread = ['~/notes']");
    world.install("count", "ls ~/notes | wc -l", "[grants]\nread = ['~/notes']");
    world.run("done", &["show"]);
    world.run("done", &["count"]);
    assert_eq!(world.json(&["forget", "notes/a"])["tasks"], json!(["t1"]));
    assert_gone(&world, "combination");
    assert_mentions(world.ok(&["forget", "notes"]), "A version of a procedure holds it");
}

/// Has a delegated task run `copy` on a new file, for words that name it.
fn with_delegated() -> World {
    let world = with_copier("");
    let run = step("go", "procedure", json!("copy it"), json!({"procedure": "copy", "file": "~/in/letter"}));
    Model::planning(&world, Wire::OpenAi, move |_| json!([run]));
    world.write("in/letter", "dear harpsichord");
    world.json(&["ask", "copy ~/in/letter for aunt Wilhelmina"]);
    while let Some(approval) = world.inbox("approval").first() {
        world.json(&["approve", &text(&approval["id"])]);
    }
    assert_eq!(column(&world.json(&["tasks"]), "state"), ["done", "done"]);
    world
}

#[test]
fn a_delegated_task_outlives_its_run_and_takes_its_words_with_it() {
    let world = with_delegated();
    world.ok(&["forget", "t2"]);
    assert_gone(&world, "harpsichord");
    assert_mentions(world.ok(&["trace", "t1"]), "Wilhelmina");
    assert_sound(&world);
    world.ok(&["forget", "t1"]);
    assert_gone(&world, "ilhelmina");
    assert_sound(&world);

    for what in ["t1", "in/letter"] {
        let world = with_delegated();
        assert_eq!(world.json(&["forget", what])["tasks"], json!(["t1", "t2"]));
        ["harpsichord", "ilhelmina", "in/letter"].iter().for_each(|marker| assert_gone(&world, marker));
        world.ok(&["today"]);
    }
}

#[test]
fn open_work_is_refused_with_the_way_out() {
    let world = World::new();
    world.install("later", "true", "[requires]\ncommands = ['no-such-program']");
    world.run_on("waiting", "later", "a", "");
    for what in ["t1", "in/a"] {
        assert_mentions(world.fails(1, &["forget", what]), "daylily task cancel t1");
    }
    world.ok(&["task", "cancel", "t1"]);
    assert_eq!(world.json(&["forget", "in/a"])["tasks"][0], "t1");
}

fn sockets_of(daemon: &Daemon) -> BTreeSet<PathBuf> {
    let open = fs::read_dir(format!("/proc/{}/fd", daemon.id())).unwrap().flatten();
    open.filter_map(|it| fs::read_link(it.path()).ok())
        .filter(|it| it.to_string_lossy().starts_with("socket:"))
        .collect()
}

#[test]
fn a_forget_that_is_interrupted_while_it_waits_is_not_carried_out() {
    let (world, seconds) = (with_copier(""), unique_sleep());
    world.install("slow", &format!("sleep {seconds} || true"), "timeout = '5m'\n[on]\nsignal = 'go'");
    world.run_on("done", "copy", "a", "kept");
    world.run_on("done", "copy", "b", "forgotten");
    let daemon = world.start();
    world.emit_one("go", "now");
    let sleeper = wait_for("the run", || sleeper(&seconds));

    let before = sockets_of(&daemon);
    let mut forget = world.command(&["forget", "t1"]).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(forget.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert_mentions(said, "waiting for the work that is running");
    forget.kill().and_then(|()| forget.wait()).unwrap();
    wait_until("the daemon to hang up too", || sockets_of(&daemon).is_subset(&before));

    wake(sleeper);
    // They are taken in order, so the first has had its turn when this one is through.
    world.ok(&["forget", "t2"]);
    assert_eq!(column(&world.json(&["tasks"]), "id"), ["t1", "t3"]);
}

#[test]
fn forgetting_hides_no_tampering() {
    const EMPTIED: &str = "(SELECT min(seq) FROM journal WHERE event = '')";
    const OF_SECOND: &str = "(SELECT min(seq) FROM journal WHERE subject = 't2')";
    let world = with_copier("");
    world.run_on("done", "copy", "a", "one");
    world.run_on("done", "copy", "b", "two");
    world.ok(&["forget", "t1"]);
    world.ok(&["audit", "verify"]);
    let sound = fs::read(world.path(DATABASE)).unwrap();
    for tampering in [
        format!("UPDATE journal SET event = '' WHERE seq = {OF_SECOND}"),
        format!("UPDATE journal SET event = 'x' WHERE seq = {EMPTIED}"),
        format!("UPDATE journal SET subject = 't9' WHERE seq = {EMPTIED}"),
        format!("UPDATE journal SET time = '2001-01-01T00:00:00Z' WHERE seq = {EMPTIED}"),
        format!("DELETE FROM journal WHERE seq = {EMPTIED}"),
        "UPDATE journal SET event = '' WHERE subject = '(forgetting)'".to_owned(),
        format!("UPDATE journal SET event = '{{}}' WHERE seq = {OF_SECOND}"),
    ] {
        fs::write(world.path(DATABASE), &sound).unwrap();
        assert_eq!(world.store().execute(&tampering, []).unwrap(), 1);
        world.fails(1, &["audit", "verify"]);
    }
    world.ok(&["forget", "t2"]);
    world.fails(1, &["audit", "verify"]);
}

#[test]
fn words_that_only_look_like_the_task_are_not_forgotten_with_it() {
    let world = World::new();
    world.install("say", "cat \"$DAYLILY_FILE\" > $DAYLILY_NOTICE", "");
    let others = ["total\t1", "the t1 line is down", "t1", "t01", "Finishing up took long"];
    world.run_on("done", "say", "first", "Finishing up\nshort");
    world.run_on("done", "say", "second", &others.join("\n"));
    world.sh("$DAYLILY exec --name t1 -- false || true; $DAYLILY exec --name say -- sh -c 'exit 2' || true");
    world.emit(&[json!({"kind": "note.taken", "subject": "say", "text": "Finishing up"}).to_string()]);
    let (inbox, signals, notices) = (world.json(&["review"]), world.json(&["signals"]), world.notices());
    assert_eq!(column(&inbox, "subject"), ["t1", "say"]);
    assert_eq!(notices[..2], ["Finishing up", "short"]);

    world.ok(&["forget", "t1"]);
    assert_eq!(world.notices(), notices[2..]);
    assert_eq!((world.json(&["review"]), world.json(&["signals"])), (inbox, signals));
    assert_sound(&world);
}

#[test]
fn a_delegated_tasks_words_take_no_signal_that_happens_to_hold_them() {
    let world = with_delegated();
    let line = json!({"kind": "note.taken", "subject": "log", "text": "copy ~/in/letter for aunt Wilhelmina failed"});
    world.emit(&[line.to_string()]);
    world.ok(&["forget", "t1"]);
    assert_eq!(world.count("note.taken"), 1);
}

#[test]
fn a_notice_that_was_stored_without_its_task_goes_by_its_words() {
    let world = World::new();
    world.install("say", "printf 't1 ended\\nsum\\t1\\n' > $DAYLILY_NOTICE", "");
    world.run("done", &["say"]);
    world.store().execute("UPDATE notices SET body = json_remove(body, '$.tasks')", []).unwrap();
    world.ok(&["forget", "t1"]);
    assert_eq!(world.notices(), ["sum\t1"]);
}
