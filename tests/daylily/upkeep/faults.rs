use std::{io, os::unix::net::UnixStream, process::Stdio};

use super::*;

const NOTE: &str = r#"{"kind":"note.taken","subject":"a"}"#;

#[test]
fn a_daemon_whose_home_is_deleted_ends_and_says_why() {
    let world = with_copier("");
    let daemon = world.start();
    world.sh("until rm -rf daylily; do :; done");
    wait_until("the end", || world.log().contains("was deleted or replaced, so Daylily has stopped"));
    assert_eq!(daemon.stop().code(), Some(1));
    let _daemon = world.start();
    assert_sound(&world);
}

#[test]
fn a_write_lock_of_another_process_only_delays() {
    let world = with_copier("[on]\nfile = '~/in/*'\nsettle = '0s'");
    let daemon = world.start();
    let other = world.store();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    world.write("note", NOTE);
    world.write("in/a", "content");
    let mut emit = world.command(&["emit"]).stdin(fs::File::open(world.path("note")).unwrap()).spawn().unwrap();
    // SQLite waits for a lock by sleeping, which the engine does for nothing else.
    wait_until("the engine to wait for the lock", || {
        let threads = fs::read_dir(format!("/proc/{}/task", daemon.id())).unwrap().flatten();
        let waits: Vec<_> = threads.filter_map(|it| fs::read_to_string(it.path().join("wchan")).ok()).collect();
        // A thread that is running shows 0, and so do all where the kernel does not tell.
        waits.iter().any(|it| it.contains("nanosleep")) || waits.iter().all(|it| it == "0")
    });
    assert!(emit.try_wait().unwrap().is_none(), "nothing is acknowledged before it is stored");
    other.execute_batch("COMMIT").unwrap();
    assert!(emit.wait().unwrap().success());
    world.wait_for_runs("copy", &["done"]);
    assert_eq!(world.count("note.taken"), 1);
    assert_sound(&world);
}

#[test]
fn a_full_disk_is_outlived_and_the_preferences_stay_whole() {
    let Some(world) = World::with_unshare() else { return };
    world.write("note", NOTE);
    let script = r#"
        cp daylily/config.toml .; mount -t tmpfs -o size=8m none daylily; cp config.toml daylily
        await() { n=0; until eval "$1"; do n=$((n + 1)); test $n -lt 900; sleep 0.1; done; }
        $DAYLILY start > ready 2> ../daemon.log & daemon=$!
        trap 'kill $daemon' EXIT
        await 'grep -q ready ready'
        $DAYLILY tell --lasting "I prefer short reports"; $DAYLILY consolidate
        $DAYLILY tell --lasting "Always write dates with the year first"
        cp daylily/preferences.md before

        cat /dev/zero > daylily/filler || :
        await '! $DAYLILY emit < note 2> refusal'
        if $DAYLILY consolidate; then exit 1; fi
        cmp before daylily/preferences.md

        rm daylily/filler
        await '$DAYLILY status --json | grep -q "\"problems\":\[\]" || { $DAYLILY consolidate; false; }'
        $DAYLILY emit < note; $DAYLILY consolidate; $DAYLILY audit verify
        kill -0 $daemon; cp daylily/preferences.md after"#;
    let output = world.program("unshare").args(["-Urm", "sh", "-ec", script]).stdout(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_mentions(world.read("refusal"), "the disk that holds the store is full");
    assert_mentions(world.read("after"), "short reports");
    assert_mentions(world.read("after"), "year first");
}

#[test]
fn a_run_that_cannot_be_queued_holds_up_no_other_procedure() {
    let world = with_copier("[on]\nfile = '~/in/*'\nsettle = '0s'");
    world.install("bad", "true", "[on]\nfile = '~/in/*'\nsettle = '0s'\ncron = '* * * * * *'");
    world.install("tick", "true", "on.cron = '* * * * * *'");
    let fault = "BEFORE INSERT ON tasks WHEN NEW.subject = 'bad' BEGIN SELECT RAISE(ABORT, 'no room'); END";
    world.store().execute_batch(&format!("CREATE TRIGGER fault {fault}")).unwrap();
    let _daemon = world.start();
    world.write("in/a", "content");
    wait_until("the other runs", || world.has("out/a") && world.runs("tick").len() > 2);
    assert_mentions(&world.json(&["status"])["problems"], "no room");
}

#[test]
fn a_task_that_cannot_start_or_end_holds_up_no_other_work() {
    for refused in
        ["tasks WHEN NEW.subject = 'bad' AND NEW.body ->> 'state' = 'running'", "cases WHEN NEW.procedure = 'bad'"]
    {
        let (world, seconds) = (with_copier("[on]\nfile = '~/in/*'\nsettle = '0s'"), unique_sleep());
        let slow = format!("echo kept >> ~/result; sleep {seconds} || true");
        world.install("slow", &slow, "timeout = '5m'\non.signal = 'go'\ngrants.write = ['~/result']");
        world.install("bad", "true", "on.signal = 'try'");
        world.write("app.log", "");
        world.configure("[[log]]\npath = '~/app.log'");
        let trigger =
            format!("CREATE TRIGGER fault BEFORE INSERT ON {refused} BEGIN SELECT RAISE(ABORT, 'no room'); END");
        world.store().execute_batch(&trigger).unwrap();
        let _daemon = world.start();
        world.emit_one("go", "now");
        let sleeper = wait_for("the long run", || sleeper(&seconds));
        world.emit_one("try", "now");
        wait_until("the failure", || world.json(&["status"])["problems"].to_string().contains("no room"));

        world.write("in/a", "content");
        world.append("app.log", "ERROR db\n");
        world.wait_for_runs("copy", &["done"]);
        world.run_on("done", "copy", "../by-hand", "content");
        wait_until("the log's line", || world.count("tool.failed") == 1);

        world.store().execute_batch("DROP TRIGGER fault").unwrap();
        world.wait_for_runs("bad", &["done"]);
        wake(sleeper);
        world.wait_for_runs("slow", &["done"]);
        assert_eq!(world.read("result"), "kept\n");
        assert_sound(&world);
    }
}

#[test]
fn a_run_whose_start_cannot_be_stored_sends_and_lands_nothing() {
    let (world, server) = (World::new(), Server::answering("ok"));
    world.add_service("api", &server);
    let script = "curl -fsS -d sent \"$API_URL\" >> ~/result";
    world.install("job", script, "on.signal = 'go'\n[grants]\nservices = ['api']\nwrite = ['~/result']");
    let fault =
        "BEFORE INSERT ON tasks WHEN NEW.body ->> 'state' = 'running' BEGIN SELECT RAISE(ABORT, 'no room'); END";
    world.store().execute_batch(&format!("CREATE TRIGGER fault {fault}")).unwrap();
    let _daemon = world.start();
    world.emit_one("go", "now");
    wait_until("the recovery", || world.log().contains("recovered"));
    assert!(server.received().is_empty() && !world.has("result"));

    world.store().execute_batch("DROP TRIGGER fault").unwrap();
    world.wait_for_runs("job", &["done"]);
    assert_eq!((server.received().len(), world.read("result").as_str()), (1, "ok"));
}

#[test]
fn a_daemon_outlasts_a_time_when_its_user_may_start_no_process() {
    for restarts_sensors in [false, true] {
        let mode = Mode { unprivileged: true, ..Mode::PLAIN };
        let Some(world) = World::in_mode(mode).filter(|_| !lacks(&["prlimit"])) else { return };
        world.write("in/old", "");
        world.write("app.log", "");
        world.configure("[[log]]\npath = '~/app.log'");
        world.install(
            "job",
            "cat \"$DAYLILY_FILE\" > ~/out",
            "grants.write = ['~/out']\non = { file = '~/in/*', settle = '0s' }",
        );
        let daemon = world.start();
        world.wait_until_idle();
        let limit = format!("prlimit --pid {} --nproc", daemon.id());
        let usual = world.sh(&format!("{limit} --noheadings --raw --output SOFT"));
        world.sh(&format!("{limit}=1:"));
        let wait_for_failure = || wait_until("the failure", || world.log().contains("could not start a thread"));
        if restarts_sensors {
            world.configure("[[log]]\npath = '~/other.log'");
            wait_for_failure();
            // No sensor sees this edit.
            world.configure("[[stream]]\ncommand = 'touch ~/streaming; exec sleep 600'");
        }
        world.write("in/new", "content");
        world.append("app.log", "ERROR db\n");
        wait_for_failure();
        let greeting = UnixStream::connect(world.path("daylily/state/socket")).and_then(io::read_to_string);
        assert_eq!(greeting.unwrap(), "");

        world.sh(&format!("{limit}={}:", usual.trim()));
        wait_until("the settings to be followed", || world.has("streaming") == restarts_sensors);
        world.wait_for_runs("job", &["done"]);
        assert_eq!(world.read("out"), "content");
        wait_until("the log's line", || world.count("tool.failed") == 1);
    }
}
