//! A staged run gives the result that the same script gives without Daylily.

mod locks;
mod others;
mod random;
mod tree;

use crate::support::*;

const WRITES_OUT: &str = "[grants]\nwrite = ['~/out']";

#[test]
fn snapshots_by_hard_link_share_their_files() {
    if lacks(&["rsync"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        world.sh(
            "mkdir docs; echo same > docs/same; echo old > docs/edited; cp -a docs out/0; echo newer > docs/edited",
        );
        let script = "cp -al ~/out/0 ~/out/1; rsync -a --link-dest ~/out/0 ~/docs/ ~/out/2";
        world.install("job", script, &format!("{WRITES_OUT}\nread = ['~/docs']"));
        world.run("done", &["job"]);
        let names_of = |file| world.sh(&format!("cd out; find [012] -samefile {file} | sort | xargs"));
        assert_eq!([names_of("0/same"), names_of("0/edited")], ["0/same 1/same 2/same\n", "0/edited 1/edited\n"]);
        assert_eq!(world.read("out/2/edited"), "newer\n");
    });
}

#[test]
fn a_moved_file_keeps_its_inode_and_attributes_and_so_does_undo() {
    if lacks(&["setfattr", "setfacl"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        world.sh(
            "mkdir filed; echo x > out/bill; setfattr -n user.xdg.tags -v paid out/bill; setfacl -m u:1234:r out/bill",
        );
        let describe = |file| world.sh(&format!("stat -c %i {file}; getfattr -d -m - {file} | tail -n +2"));
        let first = describe("out/bill");
        assert_mentions(&first, "user.xdg.tags=\"paid\"");
        world.install("job", "mv ~/out/bill ~/filed/", "[grants]\nwrite = ['~/out', '~/filed']");
        world.run("done", &["job"]);
        assert_eq!(describe("filed/bill"), first);
        world.ok(&["undo", "t1"]);
        assert_eq!(describe("out/bill"), first);
    });
}

#[test]
fn only_what_the_script_reads_counts_as_read() {
    with_grants_of_each_size(|world| {
        world.sh("for name in unused used; do echo x > out/$name; done; touch -d '90 days ago' out/*used");
        world.install("reads", "cat ~/out/used", WRITES_OUT);
        world.install("tries", "cat ~/out/unused", WRITES_OUT);
        world.install("cleans", "find ~/out -type f -atime +30 -delete", WRITES_OUT);
        world.run("done", &["reads"]);
        world.run("done", &["tries", "--dry-run"]);
        world.run("done", &["cleans"]);
        assert!(world.has("out/used") && !world.has("out/unused"));
    });
}

#[test]
fn a_script_sees_the_real_inodes_change_times_and_modes() {
    with_grants_of_each_size(|world| {
        world.sh("mkdir -p out/folder docs; touch out/folder/file docs/file single; ln out/folder/file out/twin
            chmod 751 . out; chmod 510 out/folder docs");
        let look =
            "cd; stat -c '%n %d %i %h %a %u %g %y %z' out out/folder out/folder/file out/twin docs docs/file single
            find out/folder out/twin docs -printf '%p %i\\n'";
        world.install("job", look, &format!("{WRITES_OUT}\nread = ['~/docs', '~/single']"));
        assert_eq!(text(&world.run("done", &["job"])["stdout"]), world.sh(look));
    });
}

#[test]
fn a_removed_name_no_longer_counts_for_the_others() {
    with_grants_of_each_size(|world| {
        world.sh("mkdir out/pool out/0; touch out/pool/old out/pool/used; ln out/pool/* out/0; ln out/pool/used out/1");
        world.install("job", "rm ~/out/0/*; find ~/out/pool -type f -links 1 -delete", WRITES_OUT);
        world.run("done", &["job"]);
        assert_eq!(world.sh("ls out/pool"), "used\n");
    });
}

#[test]
fn an_incremental_backup_holds_only_what_has_changed() {
    with_grants_of_each_size(|world| {
        world.sh("mkdir docs; touch docs/old docs/edited; tar cf out/full.tar -g out/state docs");
        world.install("job", "cd; tar cf out/next.tar -g out/state docs", &format!("{WRITES_OUT}\nread = ['~/docs']"));
        // File times move in ticks, so an edit right after the first backup could seem older than it.
        world.sh("echo x > docs/edited");
        world.run("done", &["job"]);
        assert_eq!(world.sh("tar tf out/next.tar"), "docs/\ndocs/edited\n");
    });
}

#[test]
fn a_file_of_another_group_keeps_it() {
    if !rustix::process::geteuid().is_root() {
        return;
    }
    with_grants_of_each_size(|world| {
        world.write("out/shared", "first\n");
        std::os::unix::fs::chown(world.path("out/shared"), None, Some(1234)).unwrap();
        world.install("job", "echo more >> ~/out/shared; stat -c %g ~/out/shared", WRITES_OUT);
        assert_eq!(world.run("done", &["job"])["stdout"], "1234\n");
        assert_eq!(world.sh("stat -c %g out/shared; cat out/shared"), "1234\nfirst\nmore\n");
    });
}

#[test]
fn a_hard_link_to_what_may_only_be_read_is_held_with_the_reason() {
    in_every_mode(|world| {
        world.write("docs/file", "x");
        let script = "mkdir ~/out; ln ~/docs/file ~/out/ || cp ~/docs/file ~/out/";
        world.install("job", script, &format!("{WRITES_OUT}\nread = ['~/docs']"));
        assert_mentions(&world.run("waiting", &["job"])["reasons"], "~/docs/file could not be hard-linked");
        assert!(!world.has("out"));
    });
}

#[test]
fn a_change_that_an_overlay_refuses_is_held_with_the_reason() {
    let Some(world) = World::in_mode(Mode::NAMESPACES).filter(|_| rustix::process::geteuid().is_root()) else { return };
    world.sh("mkdir out; cd out; seq 20001 | xargs touch; chgrp 1234 [1-9]*");
    world.install("job", "rm -f ~/out/1 || true; touch ~/out/new", WRITES_OUT);
    assert_mentions(&world.run("waiting", &["job"])["reasons"], "~/out/1 has another owner or group");
    assert!(world.has("out/1") && !world.has("out/new"));
}

#[test]
fn mirrors_edits_and_renames_leave_what_they_would_outside() {
    if lacks(&["rsync", "setfacl", "perl"]) {
        return;
    }
    let first = "mkdir -p docs/d out/0/locked out/v; echo a > docs/d/a; echo a > out/shared; touch out/0/locked/file
        ln -s /etc/hostname docs/link; ln -s ../../elsewhere out/v/link; chmod 555 out/0/locked; chmod 600 out/shared
        setfacl -m u:1234:rw out/shared docs/d/a; touch -d @1000000000 docs/d; rsync -aA docs/d out/; echo more >> docs/d/a";
    let script = "rsync -aA docs/ out/; sed -i s/a/b/ out/shared; mv out/0 out/1; mv out/v out/w
        draft=$(mktemp); echo new > $draft; perl -e 'rename shift, shift or die $!' $draft out/new";
    let listing =
        "stat -c '%n %a' out/[1w]/* out/link out/shared; stat -c %Y out/d; getfacl -n out/shared out/d/a; cat out/new";
    with_grants_of_each_size(|world| {
        let expected =
            world.sh(&format!("mkdir plain; cd plain; export TMPDIR=.; {first}; {script}; {listing}; chmod -R u+w ."));
        world.sh(first);
        world.install("job", &format!("cd; {script}"), &format!("{WRITES_OUT}\nread = ['~/docs']"));
        world.run("done", &["job"]);
        assert_eq!(world.sh(&format!("{listing}; chmod -R u+w out")), expected);
    });
}

#[test]
fn a_kept_log_that_a_failed_run_has_rotated_is_not_lost() {
    let world = World::new();
    world.sh("mkdir out; echo 0 > out/log; echo 1 > out/log.1");
    let script = "cd ~/out; mv log.1 log.2; mv log log.1; echo new > log; touch result; false";
    world.install("job", script, &format!("keep = ['~/out/log']\n{WRITES_OUT}"));
    world.run("failed", &["job"]);
    assert_eq!(world.sh("cat out/*; ls out | wc -l"), "new\n0\n1\n3\n");
}

#[test]
fn a_log_that_is_open_in_another_program_can_be_rotated() {
    let world = World::new();
    world.write("out/log", "1\n");
    let mut log = std::fs::File::options().append(true).open(world.path("out/log")).unwrap();
    world.install("job", "mv ~/out/log ~/out/log.1", WRITES_OUT);
    world.run("done", &["job"]);
    std::io::Write::write_all(&mut log, b"2\n").unwrap();
    assert_eq!(world.read("out/log.1"), "1\n2\n");
}

#[test]
fn an_archive_that_names_the_stage_is_held() {
    let Some(world) = World::in_mode(Mode::PLAIN) else { return };
    world.write("docs/file", "");
    for (name, script) in [("plain", "tar cPf ~/out ~/docs"), ("packed", "tar czf ~/out ~/docs")] {
        world.install(name, script, &format!("{WRITES_OUT}\nread = ['~/docs']"));
        assert_mentions(&world.run("waiting", &[name])["reasons"], "names files by the stage's own path");
        world.ok(&["reject", &text(&world.item("approval")["id"])]);
    }
}

#[test]
fn a_locked_folder_can_be_renamed_but_not_given_another_parent() {
    with_grants_of_each_size(|world| {
        if world.sh("id -u") == "0\n" {
            return;
        }
        world.sh("mkdir out/locked out/other; chmod 555 out/locked");
        world.install("job", "cd ~/out; mv locked other/ || mv locked renamed", WRITES_OUT);
        world.run("done", &["job"]);
        assert!(world.has("out/renamed") && !world.has("out/other/locked"));
    });
}

#[test]
fn a_text_that_names_the_stage_is_held_only_if_the_run_has_read_it() {
    let Some(world) = World::in_mode(Mode::PLAIN) else { return };
    world.sh("mkdir out");
    world.install("lists", "echo ~/out > ~/out/list", WRITES_OUT);
    world.run("done", &["lists"]);
    assert_eq!(world.read("out/list"), world.sh("echo ~/out"));
    for (name, script) in [
        ("sums", "cd ~/out; echo ~/a > new; cksum new > sum"),
        ("drafts", "draft=$(mktemp); echo ~/a > $draft; cksum < $draft > ~/out/sum; mv $draft ~/out/new"),
        ("searches", "grep -qx ~/out ~/out/list || echo ~/out >> ~/out/list"),
    ] {
        world.install(name, script, WRITES_OUT);
        assert_mentions(&world.run("waiting", &[name])["reasons"], "the run read it in another form");
        world.ok(&["reject", &text(&world.item("approval")["id"])]);
    }
}

#[test]
fn a_renamed_folder_keeps_its_inode_and_so_does_undo() {
    with_grants_of_each_size(|world| {
        world.sh("mkdir -p out/old/sub out/old/empty out/bare; echo x > out/old/sub/file");
        // The time of birth tells it from a new folder that got the same number.
        let describe = |[full, bare]: [&str; 2]| {
            world.sh(&format!("cd out; stat -c '%i %w' {full} {full}/sub {full}/empty {bare}"))
        };
        let first = describe(["old", "bare"]);
        world.install("job", "cd ~/out; mkdir in; mv old in/new; mv bare still-bare; touch in/new/added", WRITES_OUT);
        world.run("done", &["job"]);
        assert_eq!(describe(["in/new", "still-bare"]), first);
        world.ok(&["undo", "t1"]);
        assert_eq!(describe(["old", "bare"]), first);
        assert_eq!(world.sh("ls -A out"), "bare\nmany\nold\n");
    });
}

#[test]
fn moving_and_linking_do_not_count_as_writing() {
    with_grants_of_each_size(|world| {
        world.sh("mkdir out/0; head -c 3M /dev/urandom > out/0/big");
        let limited = format!("staged = '1MiB'\n{WRITES_OUT}");
        world.install("rotates", "cd ~/out; mv 0 1; cp -al 1 0", &limited);
        world.run("done", &["rotates"]);
        assert_eq!(world.sh("cd out; find [01] -samefile 0/big | sort | xargs"), "0/big 1/big\n");
        world.install("copies", "cd ~/out; mv 1 2; cp -r 2 1", &limited);
        assert_mentions(world.run("failed", &["copies"]), "1MiB");
    });
}
