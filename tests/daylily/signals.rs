//! Sensors, and how signals become incidents.

use crate::support::*;

#[test]
fn exec_passes_everything_through() {
    let world = World::new();
    let output = world.command(&["exec", "--", "sh", "-c", "echo out; echo err >&2; exit 7"]).output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout, &*output.stderr), (Some(7), &b"out\n"[..], &b"err\n"[..]));
    assert_eq!(world.sh("echo in | $DAYLILY exec -- cat"), "in\n");
    assert_mentions(world.fails(127, &["exec", "--", "no-such-program"]), "no-such-program");
    world.fails(128 + 9, &["exec", "--", "sh", "-c", "kill -9 $$"]);
    assert_eq!(column(&world.json(&["signals"]), "kind"), ["tool.failed"; 3]);
}

#[test]
fn exec_harms_no_job_whatever_state_daylily_is_in() {
    let mut world = World::new();
    world.sh("$DAYLILY exec -- sh -c '(while [ ! -e go ]; do sleep 0.02; done; echo late >&2; touch survived) >/dev/null &' 2>log");
    world.write("go", "");
    wait_until("what it left running to finish", || world.has("survived") && world.read("log") == "late\n");

    let daemon = world.start();
    daemon.signal(rustix::process::Signal::STOP);
    world.fails(1, &["exec", "--", "false"]);
    daemon.signal(rustix::process::Signal::CONT);
    assert_eq!(world.count("tool.failed"), 1);

    world.set_env("DAYLILY_HOME", "/dev/null/home");
    assert_eq!(world.ok(&["exec", "--", "echo", "ran"]), "ran\n");
}

#[test]
fn three_alike_become_one_incident_with_a_whole_package() {
    let world = World::new();
    let build = |error: &str| {
        world.write("build", &format!("#!/bin/sh\n{error}\n"));
        world.command(&["exec", "--", "sh", "build"]).output().unwrap()
    };
    build("echo 'error: cannot open /tmp/a1/x.o' >&2; exit 1");
    build("echo 'error: the linker is missing' >&2; exit 1");
    build("echo 'error: cannot open /tmp/b2/y.o' >&2; exit 1");
    assert!(world.inbox("incident").is_empty());
    build("echo 'error: cannot open /tmp/c3/z.o' >&2; exit 1");
    build("echo 'error: cannot open /tmp/d4/z.o' >&2; exit 1");
    assert_mentions(&world.item("incident")["reasons"], "4 times since");

    let tasks = world.json(&["tasks"]);
    assert_eq!((column(&tasks, "kind"), column(&tasks, "state")), (vec!["lifecycle".into()], vec!["done".into()]));
    let package = &world.json(&["trace", "t1"])["package"];
    for part in
        ["objective", "completion/0", "context/0", "contract/limits/timeout", "contract/fallback", "recovery", "review"]
    {
        assert!(
            package.pointer(&format!("/{part}")).and_then(|part| part.as_str()).is_some_and(|text| !text.is_empty()),
            "{part}"
        );
    }
    build("true");
    assert!(world.inbox("incident").is_empty());
}

#[test]
fn each_kind_that_keeps_coming_and_is_not_handled_is_reported() {
    let world = World::new();
    world.configure("[[rule]]\nkind = 'fan.loud'\ncount = 0");
    let kinds = [("alarm.rang", 3), ("door.open", 2), ("fan.loud", 3), ("window.open", 4)];
    let lines = kinds.map(|(kind, times)| vec![format!(r#"{{"kind": "{kind}", "subject": "home"}}"#); times]);
    world.emit(&lines.concat());
    let _daemon = world.start();
    assert_eq!(column(&world.signals("signal.unhandled").into(), "subject"), ["alarm.rang", "window.open"]);
}

#[test]
fn a_named_job_opens_an_incident_at_once_and_rules_can_differ() {
    let world = World::new();
    world.fails(1, &["exec", "--name", "backup", "--", "false"]);
    assert_eq!(world.item("incident")["subject"], "backup");
    world.ok(&["dismiss", "i1"]);
    world.configure("[[rule]]\nkind = 'door.open'\ncount = 2");
    world.sh(r#"for n in 1 2; do echo '{"kind":"door.open","subject":"shed"}' | $DAYLILY emit; done"#);
    assert_eq!(world.item("incident")["subject"], "shed");
}

#[test]
fn an_incident_names_the_file_that_changed_just_before() {
    let world = World::new();
    world.write("project/src/lib.rs", "");
    world.configure("[[watch]]\npath = '~/project'");
    let _daemon = world.start();
    world.write("project/src/lib.rs", "oops");
    wait_until("the change", || world.count("file.modified") > 0);
    for _ in 0..3 {
        world.fails(1, &["exec", "--", "sh", "-c", "echo 'error: oops\n --> src/lib.rs:1:1' >&2; exit 1"]);
    }
    world.wait_until_idle();
    assert_mentions(&world.item("incident")["reasons"], "named in the error: ~/project/src/lib.rs");
}

#[test]
fn emit_stores_good_lines_and_names_bad_ones() {
    let world = World::new();
    world.write("lines", "\u{feff}{\"kind\":\"a.b\",\"subject\":\"x\",\"text\":\"token=hunter2 \\u001b[2J\"}\r\n\r\n{\"kind\":\"a.b\"}\n");
    assert_mentions(world.sh("! $DAYLILY emit < lines 2>&1"), "line 3: missing field `subject`");
    assert_eq!(column(&world.json(&["signals"]), "text"), ["token=[redacted] \u{1b}[2J"]);
    assert!(!world.ok(&["signals"]).contains('\u{1b}'));
}

#[test]
fn an_emitted_series_is_learned_across_commands() {
    let mut world = World::new();
    world.set_now("2027-03-01T04:00:00Z");
    world.emit_points("queue", 0..200, |minute| 10 + minute % 3);
    assert_eq!(world.count("metric.anomaly"), 0);
    world.emit_points("queue", 200..201, |_| 500);
    assert_eq!((world.count("metric.sample"), world.count("metric.anomaly")), (201, 1));
}

#[test]
fn the_failures_of_common_programs_are_signals_and_each_unit_has_its_own() {
    let world = World::new();
    world.write("app.log", "");
    world.configure("[[log]]\npath = '~/app.log'");
    let _daemon = world.start();
    let failures = [
        "2027/03/10 09:00:01 [alert] 12#12: worker process 40 exited on signal 9",
        "Mar 10 09:00:00 attic systemd[1]: backup.service: Failed with result 'exit-code'.",
        "Mar 10 09:00:00 attic systemd[1]: mail.service: Failed with result 'exit-code'.",
        "curl: (6) Could not resolve host: example.com",
        "E: Unable to locate package restic",
        "Segmentation fault",
        "backup.sh: line 3: restic: command not found",
    ];
    world.append("app.log", &format!("alert sent\n{}\n", failures.join("\n")));
    world.append(
        "app.log",
        "{\"PRIORITY\":\"6\",\"MESSAGE\":\"fine\"}\n{\"PRIORITY\":\"3\",\"MESSAGE\":\"no route\"}\n",
    );
    let texts = || column(&world.signals("tool.failed").into(), "text");
    wait_until("the last failure", || texts().contains(&"no route".to_owned()));
    assert_eq!(texts(), [&failures[..], &["no route"]].concat());
}

#[test]
fn a_log_is_followed_from_its_end_and_then_from_where_it_was_left() {
    let world = World::new();
    world.write("app.log", "ERROR from before\n");
    world.configure("[[log]]\npath = '~/app.log'");
    let daemon = world.start();
    world.append("app.log", "INFO fine\nERROR db 1 timed out\n");
    wait_until("the first error", || world.count("tool.failed") == 1);
    drop(daemon);
    world.append("app.log", &(2..=3000).map(|number| format!("ERROR db {number} timed out\n")).collect::<String>());
    let _daemon = world.start();
    wait_until("the rest", || world.count("tool.failed") == 3000);
    assert_mentions(&world.item("incident")["reasons"], "3000 times");
    assert_eq!(world.notices().len(), 1);
}

#[test]
fn changes_in_a_watched_folder_are_signals() {
    let world = World::new();
    world.write("docs/old", "");
    world.configure("[[watch]]\npath = '~/docs'");
    let _daemon = world.start();
    for (action, kind) in [
        ("echo 1 > docs/a", "created"),
        ("echo 2 >> docs/a", "modified"),
        ("mv docs/a docs/b", "moved"),
        ("rm docs/b", "removed"),
    ] {
        world.sh(action);
        wait_until(kind, || world.count(&format!("file.{kind}")) > 0);
    }
    assert!(column(&world.json(&["signals"]), "subject").contains(&world.shown("docs/b")));
}

#[test]
fn scan_prints_a_row_for_each_line() {
    let world = World::new();
    let rows = |what: &str, content: &str, field: &str| {
        world.write("input", content);
        world
            .ok(&["scan", what, "input", "--json"])
            .lines()
            .map(|row| text(&serde_json::from_str::<serde_json::Value>(row).unwrap()[field]))
            .collect::<Vec<_>>()
    };
    let groups = rows("log", "job 12 took 3 s\n\ndisk is full\r\njob 97 took 41 s", "fingerprint");
    assert!(groups.len() == 4 && groups[0] == groups[3] && groups[0] != groups[2], "{groups:?}");
    assert_eq!(
        rows("metric", "timestamp,value\n2027-01-01 00:00,1\n2027-01-01 00:05,n/a\n", "alert"),
        ["false", "false"]
    );
    assert_eq!(rows("notes", "I prefer tea\nthanks\nNo alerts this week\n", "kind"), ["lasting", "none", "temporary"]);
}

#[test]
fn ctrl_c_and_a_closed_pipe_pass_through_and_are_no_failures() {
    use std::os::unix::process::ExitStatusExt;
    let world = World::new();
    let interrupted =
        world.command(&["exec", "--", "perl", "-e", "$SIG{INT} = 'DEFAULT'; kill INT => $$"]).status().unwrap();
    assert_eq!(interrupted.signal(), Some(2));
    world.sh("$DAYLILY exec -- yes | head -1");
    assert_eq!(world.count("tool.failed"), 0);
}

#[test]
fn a_variable_that_becomes_a_secret_leaves_a_running_stream() {
    let mut world = World::new();
    world.set_env("FIRST", "one");
    world.set_env("SECOND", "two");
    let command = format!("echo ${{FIRST-none}} ${{SECOND-none}} > ~/seen; sleep {}", unique_sleep());
    world.configure(&format!("[[stream]]\ncommand = '{command}'"));
    let _daemon = world.start();
    let sees = |values: &str| wait_until(values, || world.read("seen").trim() == values);
    sees("one two");
    world.configure("[services.shop]\nurl = 'http://127.0.0.1:9'\nheader = 'Key: {secret}'\nsecret_env = 'FIRST'");
    sees("none two");
    world.install("upload", "true", "sandbox = false\n[secrets]\nKEY = { env = 'SECOND' }");
    sees("none none");
}
