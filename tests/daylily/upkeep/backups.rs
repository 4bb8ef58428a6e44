use std::os::unix::fs::FileExt;

use super::*;

fn with_backup() -> World {
    let world = with_copier("");
    world.run_on("done", "copy", "a", "the first");
    world.ok(&["backup", "saved"]);
    world
}

fn set_aside(world: &World, name: &str) -> Vec<Vec<u8>> {
    let files = files_under(world.path("daylily/state/set-aside"));
    files.iter().filter(|path| path.ends_with(name)).map(|path| fs::read(path).unwrap()).collect()
}

#[test]
fn a_backup_of_a_running_daemon_brings_everything_back() {
    let world = with_copier("");
    let daemon = world.start();
    world.run_on("done", "copy", "a", "the first");
    world.append("daylily/preferences.md", "- Reports are short\n");
    world.ok(&["backup", "saved"]);
    assert_eq!(world.sh("find saved -perm /077"), "");
    assert_eq!(world.permissions("saved/state/daylily.db"), 0o600);
    assert_mentions(world.fails(1, &["backup", "saved"]), "is there already");
    assert_mentions(world.fails(1, &["backup", "daylily/procedures/x"]), "inside what is backed up");
    assert_mentions(world.fails(1, &["restore", "saved"]), "stop it first");
    world.run_on("done", "copy", "b", "the second");
    drop(daemon);

    world.write("daylily/config.toml", "broken");
    world.write("daylily/preferences.md", "- Newer words\n");
    world.sh("rm -r daylily/procedures/copy");
    world.ok(&["restore", "saved"]);
    assert_eq!(world.runs("copy"), ["done"]);
    assert_mentions(world.read("daylily/preferences.md"), "Reports are short");
    assert_eq!(set_aside(&world, "preferences.md"), [b"- Newer words\n"]);
    assert_eq!(set_aside(&world, "daylily.db-wal").len(), 1);
    world.ok(&["undo", "t1"]);
    world.ok(&["resume"]);
    world.run_on("done", "copy", "c", "the third");
    assert_sound(&world);

    world.sh("rm -r daylily");
    world.ok(&["restore", "saved"]);
    world.ok(&["resume"]);
    world.ok(&["try", "copy"]);
}

#[test]
fn a_restored_store_is_halted_and_shows_what_it_would_run() {
    let mut world = with_copier("[on]\nfile = '~/in/*'\nsettle = '0s'");
    world.install("daily", "echo ran >> ~/log", "on.cron = '0 0 * * *'\ngrants.write = ['~/log']");
    world.ok(&["backup", "saved"]);
    world.set_now(&(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24)).to_string());
    world.write("in/old", "copied before the restore");
    let daemon = world.start();
    world.wait_for_runs("copy", &["done"]);
    world.wait_for_runs("daily", &["done"]);
    daemon.stop();
    world.sh("rm out/old; echo never copied > in/new");

    let said = world.ok(&["restore", "saved"]);
    let status = world.ok(&["status"]);
    for words in ["halted", "Would run", "t1  queued  Run copy: ~/in/old", "~/in/new", "Run daily: scheduled"] {
        assert_mentions(&said, words);
        assert_mentions(&status, words);
    }
    assert_mentions(&status, "1 thing needs you");
    assert_mentions(world.fails(1, &["run", "daily"]), "daylily resume");
    let _daemon = world.start();
    assert_eq!(column(&world.json(&["tasks"]), "state"), ["queued"; 3]);
    world.ok(&["task", "cancel", "t1"]);
    world.ok(&["task", "cancel", "t3"]);
    world.ok(&["resume"]);
    world.wait_for_runs("copy", &["cancelled", "done"]);
    assert_eq!((world.sh("ls out"), world.read("log")), ("new\n".into(), "ran\n".into()));
}

#[test]
fn a_bad_backup_changes_nothing() {
    let world = with_backup();
    world.run_on("done", "copy", "b", "the second");
    for (harm, complaint) in [
        ("truncate -s 8192 bad/state/daylily.db", "state/daylily.db is damaged"),
        ("rm bad/state/blobs/*", "is missing"),
        ("echo x >> bad/preferences.md", "preferences.md is damaged"),
        ("echo x > bad/backup.json", "backup.json is damaged"),
        ("rm -r bad", "not a folder that `daylily backup` made"),
    ] {
        world.sh(&format!("rm -rf bad; cp -r saved bad; {harm}"));
        assert_mentions(world.fails(1, &["restore", "bad"]), complaint);
    }
    assert_eq!(world.runs("copy").len(), 2);
    assert!(!world.has("daylily/state/set-aside") && !world.has("daylily/state/restoring"));
}

#[test]
fn a_damaged_store_is_set_aside_and_every_command_says_how_to_get_back() {
    let world = with_backup();
    for harm in ["echo garbage | dd conv=notrunc of=", "truncate -s 20480 ", "truncate -s 0 "] {
        world.sh(&format!("{harm}{DATABASE}"));
        let damaged = fs::read(world.path(DATABASE)).unwrap();
        for command in ["status", "start", "tasks"] {
            assert_mentions(world.fails(1, &[command]), "daylily restore BACKUP");
        }
        assert!(set_aside(&world, "daylily.db").contains(&damaged));
        world.ok(&["restore", "saved"]);
        assert_eq!(world.runs("copy"), ["done"]);
    }

    drop(world.start());
    let log = fs::read(world.path(format!("{DATABASE}-wal"))).unwrap();
    world.sh(&format!("rm {DATABASE}"));
    assert_mentions(world.fails(1, &["status"]), "empty or missing");
    assert!(set_aside(&world, "daylily.db-wal").contains(&log));
    world.ok(&["restore", "--fresh"]);
    assert_mentions(world.ok(&["status"]), "daylily propose copy");
}

#[test]
fn a_bad_page_that_is_met_later_ends_the_engine() {
    let world = with_backup();
    for has_daemon in [false, true] {
        let page = world.number("SELECT rootpage FROM sqlite_schema WHERE name = 'turns'");
        let file = fs::File::options().write(true).open(world.path(DATABASE)).unwrap();
        file.write_all_at(&[0xa5; 4096], (page as u64 - 1) * 4096).unwrap();
        let daemon = has_daemon.then(|| world.start());
        assert_mentions(world.fails(1, &["today", "--search", "words"]), "daylily restore BACKUP");
        if let Some(daemon) = daemon {
            assert_eq!(daemon.stop().code(), Some(1));
            assert_mentions(world.log(), "daylily restore BACKUP");
        }
        assert_mentions(world.fails(1, &["status"]), "daylily restore BACKUP");
        world.ok(&["restore", "saved"]);
    }
    assert_eq!(set_aside(&world, "daylily.db").len(), 2);
}

#[test]
fn a_store_from_a_newer_version_keeps_every_byte() {
    let world = with_backup();
    let store = world.store();
    store.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    store.pragma_update(None, "user_version", 999).unwrap();
    drop(store);
    let bytes = || [DATABASE.to_owned(), format!("{DATABASE}-wal")].map(|file| fs::read(world.path(file)).unwrap());
    let before = bytes();
    for command in ["status", "start"] {
        let said = world.fails(1, &[command]);
        assert!(said.contains("from a newer Daylily") && said.contains("Upgrade Daylily"), "{said}");
    }
    assert!(bytes() == before && !world.has("daylily/state/set-aside"));
}
