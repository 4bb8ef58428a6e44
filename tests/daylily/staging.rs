//! Staged writes, landing and undo.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use crate::support::*;

const WRITES_OUT: &str = "[grants]\nwrite = ['~/out']";
const LISTING: &str = "find out other -printf '%p %y %m %l\\n' -type f -exec cat {} + | sort; find out other -type f -printf '%p %T@\\n' | sort";

#[test]
fn a_run_reads_the_file_that_its_secret_command_has_renewed() {
    let world = World::new();
    world.write(".aws/session", "old\n");
    // A log-in takes a while, in which a sandbox could have mounted the old file.
    let log_in = "sleep 0.3; echo new > ~/.aws/draft; mv ~/.aws/draft ~/.aws/session; echo abcdefghij";
    let manifest = format!("secrets.TOKEN.command = '{log_in}'\ngrants.secret_files = ['~/.aws/session']");
    world.install("job", "cat ~/.aws/session", &manifest);
    assert_eq!(world.run("done", &["job"])["stdout"], "new\n");
}

#[test]
fn every_sort_of_change_lands_and_is_undone() {
    with_grants_of_each_size(|world| {
        for file in ["edited", "deleted", "moved", "becomes-folder", "tree/deep/file", "remade/old", "script"] {
            world.write(format!("out/{file}"), &format!("{file}\n"));
        }
        world.write(OsStr::from_bytes(b"out/caf\xe9"), "latin\n");
        world.write("other/kept", "kept\n");
        let script = "cd ~/out; echo more >> edited; rm deleted caf*; mv moved ~/other/; rm becomes-folder; mkdir becomes-folder
echo new > becomes-folder/new; rm -r tree remade; mkdir remade empty; echo new > remade/new; chmod +x script; ln -s edited link";
        world.install("job", script, "[grants]\nwrite = ['~/out', '~/other']");
        let before = world.sh(LISTING);

        let dry = world.run("done", &["job", "--dry-run"]);
        assert_eq!(world.sh(LISTING), before);
        let report = world.run("done", &["job"]);
        let effects = |report: &serde_json::Value| {
            let paths = column(&report["effects"], "path").into_iter().map(|path| path.replace(&world.shown(""), ""));
            column(&report["effects"], "op")
                .into_iter()
                .zip(paths)
                .map(|(op, path)| format!("{op} {path}"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let expected = "create other/moved, modify out/becomes-folder, create out/becomes-folder/new, delete out/caf\u{fffd}, \
            delete out/deleted, modify out/edited, create out/empty, create out/link, delete out/moved, create out/remade/new, \
            delete out/remade/old, modify out/script, delete out/tree/deep/file";
        assert_eq!((effects(&report), effects(&dry)), (expected.into(), expected.into()));
        assert_eq!(
            world.sh("cat out/link other/moved out/remade/*; test -x out/script; test ! -e out/tree"),
            "edited\nmore\nmoved\nnew\n"
        );

        world.ok(&["undo", &text(&report["task"])]);
        assert_eq!(world.sh(LISTING), before);
        assert_mentions(world.fails(1, &["undo", &text(&report["task"])]), "already undone");
    });
}

#[test]
fn a_file_is_renamed_from_a_large_grant_into_a_folder_that_is_new() {
    if lacks(&["python3"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        world.write("private.txt", "");
        world.write("out/bill", "bill");
        let script = "cd; test ! -e private.txt; mkdir -p Documents/Bills; python3 -c 'import os; os.rename(\"out/bill\", \"Documents/Bills/bill\")'";
        world.install(
            "job",
            script,
            "check = 'test -f ~/Documents/Bills/bill'\n[grants]\nwrite = ['~/out', '~/Documents/Bills']",
        );
        world.run("done", &["job"]);
        assert!(world.read("Documents/Bills/bill") == "bill" && !world.has("out/bill"));
    });
}

#[test]
fn grants_work_through_links_and_on_single_files() {
    in_every_mode(|world| {
        world.write("disk/data/ledger", "1\n");
        world.write("notes.txt", "a\n");
        world.sh("ln -s disk/data data");
        let script = "echo 2 >> ~/data/ledger; sed -i s/a/b/ ~/notes.txt; echo ~/data/ledger > ~/data/where";
        world.install("job", script, "[grants]\nwrite = ['~/data', '~/notes.txt']");
        world.run("done", &["job"]);
        assert_eq!(
            world.sh("test -L data; cat disk/data/ledger notes.txt data/where"),
            format!("1\n2\nb\n{}\n", world.shown("data/ledger"))
        );

        world.install("stray", "echo x > ~/notes.txt; echo x > ~/beside.txt", "[grants]\nwrite = ['~/notes.txt']");
        assert_mentions(&world.run("failed", &["stray"])["reasons"], "~/beside.txt");
        assert!(!world.has("beside.txt") && world.read("notes.txt") == "b\n");
    });
}

#[test]
fn absolute_paths_are_staged_with_namespaces_and_explained_without() {
    in_every_mode(|world| {
        world.write("out/file", "old\n");
        world.install("job", &format!("echo new > {}", world.shown("out/file")), WRITES_OUT);
        if world.mode.namespaces {
            world.run("done", &["job", "--dry-run"]);
            assert_eq!(world.read("out/file"), "old\n");
            world.run("done", &["job"]);
            assert_eq!(world.read("out/file"), "new\n");
        } else {
            assert_mentions(&world.run("failed", &["job"])["reasons"], "cannot be written by its absolute path");
        }
    });
}

#[test]
fn a_file_in_place_of_a_link_that_led_nowhere_is_kept() {
    let world = World::new();
    world.sh("mkdir out; ln -s gone out/latest");
    world.install(
        "job",
        "rm ~/out/latest; echo new > ~/out/latest; false",
        &format!("keep = ['~/out/latest']\n{WRITES_OUT}"),
    );
    world.run("failed", &["job"]);
    assert_eq!(world.read("out/latest"), "new\n");
}

#[test]
fn nothing_lands_after_a_failure_but_what_is_kept() {
    in_every_mode(|world| {
        world.write("out/file", "old\n");
        let script = "echo new > ~/out/file; mkdir -p ~/logs; echo tried >> ~/logs/job.log";
        let settings = |check| format!("check = '{check}'\nkeep = ['~/logs/job.log']\n{WRITES_OUT}");
        world.install("crashes", &format!("{script}; exit 3"), &settings("true"));
        world.install("unsound", script, &settings("grep -q old ~/out/file"));
        assert_eq!(column(&world.run("failed", &["crashes"])["effects"], "path"), [world.shown("logs/job.log")]);
        assert_mentions(&world.run("failed", &["unsound"])["reasons"], "did not pass its check");
        assert_eq!(world.sh("cat out/file logs/job.log"), "old\ntried\ntried\n");
        assert_mentions(
            world.ok(&["trace", "t1"]),
            "Written, but not landed\n  modify  ~/out/file\n    @@ -1 +1 @@\n    -old\n    +new",
        );
    });
}

#[test]
fn a_file_that_the_user_changes_meanwhile_holds_the_whole_result_back() {
    if lacks(&["curl"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        world.write("out/file", "old\n");
        let file = world.path("out/file");
        let editor = Server::start(move |_| std::fs::write(&file, "the user's\n").map(|()| http(200, "", "")).unwrap());
        world.add_service("editor", &editor);
        world.install(
            "job",
            "echo run >> ~/out/file; touch ~/out/new; curl -sf $EDITOR_URL",
            &format!("{WRITES_OUT}\nservices = ['editor']"),
        );
        assert_mentions(&world.run("waiting", &["job"])["reasons"], "~/out/file has changed since");
        assert!(world.read("out/file") == "the user's\n" && !world.has("out/new"));

        world.approve(&world.item("approval"));
        assert!(world.read("out/file") == "old\nrun\n" && world.has("out/new") && world.runs("job") == ["done"]);
        world.ok(&["undo", "t1"]);
        assert_eq!(world.read("out/file"), "the user's\n");
    });
}

#[test]
fn a_move_does_not_replace_different_content() {
    let world = World::new();
    world.write("out/new.pdf", "new");
    world.write("out/filed.pdf", "precious");
    world.install("job", "mv ~/out/new.pdf ~/out/filed.pdf", WRITES_OUT);
    assert_mentions(&world.run("waiting", &["job"])["reasons"], "would replace a different ~/out/filed.pdf");
    world.ok(&["reject", &text(&world.item("approval")["id"])]);
    assert_eq!((world.read("out/filed.pdf"), world.runs("job")), ("precious".into(), vec!["cancelled".into()]));
    world.write("out/filed.pdf", "new");
    world.run("done", &["job"]);
}

#[test]
fn undo_refuses_where_a_file_has_changed_since() {
    let world = World::new();
    world.install("job", "mkdir ~/out; echo a > ~/out/a; echo b > ~/out/b", WRITES_OUT);
    world.run("done", &["job"]);
    world.write("out/b", "c\n");
    assert_mentions(world.fails(1, &["undo", "t1"]), "~/out/b has changed since");
    assert_eq!(world.sh("cat out/*"), "a\nc\n");
}

#[test]
fn a_landing_survives_kill_9() {
    const FILES: usize = 400;
    for sign_of_landing in [".daylily-t1-0", "new-1"] {
        let world = World::new();
        world.write("out/ledger", "1\n");
        world.install(
            "job",
            &format!("cd ~/out; echo 2 >> ledger; for n in $(seq {FILES}); do echo $n > new-$n; done"),
            WRITES_OUT,
        );
        let mut run = world.command(&["run", "job"]).stderr(std::process::Stdio::null()).spawn().unwrap();
        while !world.has(&format!("out/{sign_of_landing}")) && run.try_wait().unwrap().is_none() {}
        run.kill().and_then(|()| run.wait()).unwrap();

        assert_eq!(world.runs("job"), ["done"]);
        assert_eq!(world.sh("ls -A out | wc -l; cat out/ledger"), format!("{}\n1\n2\n", FILES + 1));
        world.ok(&["audit", "verify"]);
    }
}

#[test]
fn a_database_that_another_process_has_open_is_unharmed() {
    if lacks(&["python3"]) {
        return;
    }
    in_every_mode(|world| {
        world.write("out/.keep", "");
        let sql = |sql: &str| {
            format!(
                "python3 -c \"import os, sqlite3; sqlite3.connect(os.path.expanduser('~/out/db')).executescript('{sql}')\""
            )
        };
        world.sh(&sql("pragma journal_mode = wal; create table t (n)"));
        let other = rusqlite::Connection::open(world.path("out/db")).unwrap();
        other.execute("insert into t values (1)", []).unwrap();

        world.install("staged", &sql("insert into t values (20)"), WRITES_OUT);
        assert_mentions(&world.run("waiting", &["staged"])["reasons"], "is open in another program");
        world.install("direct", &sql("insert into t values (300)"), &format!("writes = 'direct'\n{WRITES_OUT}"));
        world.run("done", &["direct"]);
        world.append("daylily/procedures/direct/main.sh", "# edited\n");
        assert_eq!(world.json(&["propose", "direct"])["verdict"], "passed");

        other.execute("insert into t values (4000)", []).unwrap();
        assert_eq!(other.query_one("select sum(n) from t", [], |row| row.get(0)), Ok(4301));
        assert_eq!(other.query_one("pragma integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()));
    });
}

#[test]
fn a_git_pull_from_a_local_repository_is_unharmed() {
    if lacks(&["git"]) {
        return;
    }
    in_every_mode(|world| {
        let commit = "echo x >> origin/file; git -C origin add .; git -C origin -c user.name=test -c user.email=test@example.com commit -qm x";
        world.sh(&format!("git init -q origin; {commit}; git clone -q origin out"));
        // Git moves new objects between folders, which the oldest Landlock forbids outside a stage.
        for writes in ["staged", "direct"].into_iter().take(if world.mode.old_kernel { 1 } else { 2 }) {
            world.sh(commit);
            world.install(
                writes,
                "git -C ~/out pull -q --ff-only",
                &format!("writes = '{writes}'\n{WRITES_OUT}\nread = ['~/origin']"),
            );
            world.run("done", &[writes]);
            assert_eq!(
                world.sh("git -C out fsck --strict; git -C out status --porcelain; git -C out rev-parse HEAD"),
                world.sh("git -C origin rev-parse HEAD")
            );
        }
    });
}

#[test]
fn folders_can_be_remade_unlocked_and_locked() {
    with_grants_of_each_size(|world| {
        world.sh("mkdir -p out/locked out/open build; touch out/locked/file build/old; chmod 555 out/locked");
        world.install("modes", "chmod u+w ~/out/locked; rm -r ~/out/locked; chmod 700 ~/out/open", WRITES_OUT);
        world.install("remake", "rm -rf ~/build; mkdir ~/build; touch ~/build/new", "[grants]\nwrite = ['~/build']");
        world.run("done", &["modes"]);
        world.run("done", &["remake"]);
        assert_eq!(world.sh("ls build out; stat -c %a out/open"), "build:\nnew\n\nout:\nmany\nopen\n700\n");
    });
}

#[test]
fn a_backup_of_a_large_read_grant_holds_its_files() {
    in_every_mode(|world| {
        world.sh("mkdir docs; cd docs; seq 1100 | xargs touch");
        world.install("job", "tar cf ~/out -C ~ docs", &format!("{WRITES_OUT}\nread = ['~/docs']"));
        world.run("done", &["job"]);
        assert_eq!(world.sh("tar tf out | wc -l"), "1101\n");
    });
}

#[test]
fn what_others_do_during_a_run_is_kept() {
    if lacks(&["curl"]) {
        return;
    }
    let Some(world) = World::in_mode(Mode::NAMESPACES) else { return };
    world.sh("mkdir -p out/tmp project; touch project/thesis; echo first > log; cd out; seq 1100 | xargs touch");
    let home = world.home.clone();
    let other = Server::start(move |request| {
        match request.contains("/move") {
            true => std::fs::rename(home.join("project"), home.join("out/tmp/project")).unwrap(),
            false => std::fs::write(home.join("log"), "first\nother\n").unwrap(),
        }
        http(200, "", "")
    });
    world.add_service("other", &other);
    world.install(
        "logs",
        "echo own >> ~/log; curl -s $OTHER_URL; false",
        "keep = ['~/log']\n[grants]\nservices = ['other']",
    );
    world.run("failed", &["logs"]);
    assert_eq!(world.read("log"), "first\nother\nown\n");
    world.install("cleans", "rm -r ~/out/tmp; curl -s $OTHER_URL/move", &format!("{WRITES_OUT}\nservices = ['other']"));
    world.run("waiting", &["cleans"]);
    assert!(world.has("out/tmp/project/thesis"));
}

#[test]
fn a_full_disk_holds_one_result_back_and_nothing_else() {
    let Some(world) = World::with_unshare() else { return };
    world.install("job", "echo small > ~/out/a; head -c 700K /dev/urandom >> ~/out/big", WRITES_OUT);
    let said = world
        .sh("mkdir out; unshare -Urm sh -ec 'mount -t tmpfs -o size=1m small out; head -c 700K /dev/zero > out/big
        $DAYLILY run job 2>&1 || $DAYLILY review; ls -A out; wc -c < out/big'");
    assert!(said.contains("No space left") && said.contains("approval") && said.ends_with("\nbig\n716800\n"), "{said}");
}

#[test]
fn undo_refuses_to_put_a_file_where_a_folder_of_the_users_is() {
    let world = World::new();
    world.write("out/x", "file");
    world.install("job", "rm ~/out/x; mkdir ~/out/x", WRITES_OUT);
    world.run("done", &["job"]);
    world.write("out/x/mine", "");
    assert_mentions(world.fails(1, &["undo", "t1"]), "now holds other files");
    world.sh("rm out/x/mine; $DAYLILY undo t1");
    assert_eq!(world.read("out/x"), "file");
}

#[test]
fn the_night_clears_unused_content_and_keeps_what_undo_and_replay_need() {
    let world = World::new();
    world.write("out", "before\n");
    world.install(
        "job",
        "echo after > ~/out; echo $$-$(date +%N) > ~/scratch",
        "[grants]\nwrite = ['~/out', '~/scratch']",
    );
    world.run("done", &["job"]);
    let blobs = || world.sh("ls daylily/state/blobs").lines().count();
    let needed = blobs();
    world.run("done", &["job", "--dry-run"]);
    assert!(blobs() > needed);
    world.ok(&["consolidate"]);
    assert_eq!(blobs(), needed);
    world.ok(&["undo", "t1"]);
    assert_eq!(world.read("out"), "before\n");
}
