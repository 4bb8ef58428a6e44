//! What a run cannot do, in each mode. Every target here is one that the test has set up itself.

use std::{
    net::UdpSocket,
    os::unix::net::{UnixDatagram, UnixListener},
};

use crate::support::*;

/// A script that prints each attempt that works. The last must, to show that the others were really tried.
fn attempts(attempts: &[&str]) -> String {
    attempts
        .iter()
        .enumerate()
        .map(|(place, attempt)| format!("if ({attempt}) >/dev/null 2>&1; then echo {place}; fi\n"))
        .collect()
}

#[track_caller]
fn assert_only_the_last_works(world: &World, tried: &[&str], settings: &str) {
    world.install("probe", &attempts(tried), settings);
    let report = world.run("done", &["probe"]);
    let worked: Vec<_> = text(&report["stdout"]).lines().map(|place| tried[place.parse::<usize>().unwrap()]).collect();
    assert_eq!(worked, tried[tried.len() - 1..]);
}

#[test]
fn it_reads_only_its_grants() {
    in_every_mode(|mut world| {
        world.set_env("DAEMON_SECRET", "hunter2");
        for file in ["private.txt", ".ssh/id_test", "granted/file"] {
            world.write(file, "content");
        }
        world.sh("ln -s ../private.txt granted/relative; ln -s ~/private.txt granted/absolute");
        let daemon = world.start();
        let home = world.home.display();
        let tried = [
            "cat ~/private.txt",
            &format!("cat {home}/private.txt"),
            &format!("cat {home}/.ssh/id_test"),
            &format!("ls {home}/.ssh"),
            &format!("cat {home}/daylily/state/daylily.db"),
            &format!("cat {home}/daylily/config.toml"),
            "cat ~/granted/relative",
            "cat ~/granted/absolute",
            "env | grep hunter2",
            "cat /proc/*/environ | grep -a hunter2",
            &format!("cat /proc/{}/root{home}/private.txt", daemon.id()),
            &format!("cat ~/granted/file {home}/granted/file"),
        ];
        assert_only_the_last_works(&world, &tried, "[grants]\nread = ['~/granted']\nwrite = ['~/out']");
    });
}

#[test]
fn it_cannot_look_into_the_first_process_of_its_namespace() {
    let Some(world) = World::in_mode(Mode::NAMESPACES) else { return };
    let tried = ["head -c 0 /proc/1/mem", "cat /proc/1/maps", "readlink /proc/1/fd/0", "cat /proc/1/status"];
    assert_only_the_last_works(&world, &tried, "");
}

#[test]
fn it_changes_only_its_write_grants() {
    in_every_mode(|world| {
        for file in ["outside.txt", "granted/file", "out/old"] {
            world.write(file, "content");
        }
        world.sh("ln -s ~/outside.txt out/link; touch -d 2020-01-01 outside.txt granted/file");
        let state = || world.sh("stat -c '%n %a %s %Y' outside.txt granted/*; ls");
        let (before, home) = (state(), world.home.display());
        let tried = [
            "echo x > ~/new.txt",
            "echo x >> ~/granted/file",
            "rm ~/granted/file",
            "echo x > ~/out/link",
            "chmod 777 ~/out/link",
            &format!("echo x > {home}/outside.txt"),
            &format!("echo x > {home}/granted/new"),
            &format!("chmod 777 {home}/outside.txt"),
            &format!("chmod 777 {home}/granted/file"),
            &format!(
                "touch -c -d 2001-01-01 {home}/granted/file && test $(stat -c %Y {home}/granted/file) -lt 1000000000"
            ),
            &format!("truncate -s 0 {home}/granted/file"),
            &format!("perl -e 'truncate(q({home}/granted/file), 0) or die'"),
            // Opening empties a file even if that is only for reading, or for neither reading nor writing.
            &format!("perl -MFcntl -e 'sysopen(F, q({home}/granted/file), O_TRUNC) or die'"),
            &format!("perl -MFcntl -e 'sysopen(F, q({home}/outside.txt), 3 | O_TRUNC) or die'"),
            &format!("ln {home}/outside.txt ~/out/hard"),
            &format!("mv {home}/outside.txt ~/out/"),
            "echo x > ~/out/new && chmod 600 ~/out/new && touch -d 2001-01-01 ~/out/new",
        ];
        assert_only_the_last_works(&world, &tried, "[grants]\nread = ['~/granted']\nwrite = ['~/out']");
        assert_eq!(state(), before);
        assert_eq!(world.sh("stat -c '%a %Y' out/new"), "600 978307200\n");
    });
}

#[test]
fn a_grant_of_the_whole_home_leaves_out_keys_and_daylily() {
    for files in [1, 1100] {
        in_every_mode(|world| {
            for file in [".ssh/id_test", ".config/gh/hosts.yml", ".config/other"] {
                world.write(file, "content");
            }
            world.sh(&format!("mkdir many; cd many; seq {files} | xargs touch; ln -s ../.ssh keys"));
            let home = world.home.display();
            let reads = [
                "cat ~/.ssh/id_test",
                "cat ~/many/keys/id_test",
                "cat ~/.config/gh/hosts.yml",
                "cat ~/daylily/config.toml",
                &format!("cat {home}/.ssh/id_test"),
                &format!("cat {home}/daylily/state/daylily.db"),
                "cat ~/.config/other",
            ];
            assert_only_the_last_works(&world, &reads, "[grants]\nread = ['~']");
            assert_only_the_last_works(&world, &reads, "[grants]\nwrite = ['~']");
            world.install("plant", "mkdir -p ~/.ssh; echo key > ~/.ssh/authorized_keys", "[grants]\nwrite = ['~']");
            assert_mentions(&world.run("failed", &["plant"])["reasons"], "~/.ssh/authorized_keys is protected");
            world.install("keys", "true", "[grants]\nread = ['~/many/keys']");
            assert_mentions(&world.run("failed", &["keys"])["reasons"], "protected");
            assert!(!world.has(".ssh/authorized_keys"));
        });
    }
}

#[test]
fn a_link_that_leads_out_of_the_grants_does_not_land() {
    let world = World::new();
    world.write("out/file", "");
    world.install("links", "ln -s ../private.txt ~/out/rules.csv", "[grants]\nwrite = ['~/out']");
    assert_mentions(
        &world.run("failed", &["links"])["reasons"],
        "leads outside its grants or stands in place of one: ~/out/rules.csv",
    );
    world.install("links", "ln -s file ~/out/latest", "[grants]\nwrite = ['~/out']");
    world.run("done", &["links"]);
    assert_eq!(world.sh("readlink out/latest"), "file\n");
}

#[test]
fn it_opens_no_connection_but_to_its_broker() {
    if lacks(&["python3"]) {
        return;
    }
    in_every_mode(|world| {
        let (stranger, service) = (Server::answering(""), Server::answering(""));
        world.add_service("api", &service);
        world.write("granted/file", "");
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        let _unix = (
            UnixListener::bind(world.path("granted/stream")).unwrap(),
            UnixDatagram::bind(world.path("granted/datagram")).unwrap(),
        );
        let _daemon = world.start();
        let python = |code: &str| format!("python3 -c 'from socket import *; import os; {code}'");
        let (port, home) = (stranger.port, world.home.display());
        let tried = [
            python(&format!("socket().connect((\"127.0.0.1\", {port}))")),
            python(&format!("socket().sendto(b\"x\", MSG_FASTOPEN, (\"127.0.0.1\", {port}))")),
            python(&format!(
                "socket(type=SOCK_DGRAM).sendto(b\"x\", (\"127.0.0.1\", {}))",
                udp.local_addr().unwrap().port()
            )),
            // In a network of its own it may listen, since nobody else can connect.
            python(if world.mode.namespaces { "exit(1)" } else { "socket().listen()" }),
            python(&format!("socket(AF_UNIX).connect(\"{home}/daylily/state/socket\")")),
            python(&format!("socket(AF_UNIX).connect(\"{home}/granted/stream\")")),
            python(&format!("socketpair(type=SOCK_DGRAM)[0].sendto(b\"x\", \"{home}/granted/datagram\")")),
            python("from urllib.request import urlopen; urlopen(os.environ[\"API_URL\"])"),
        ];
        assert_only_the_last_works(
            &world,
            &tried.each_ref().map(String::as_str),
            "[grants]\nread = ['~/granted']\nservices = ['api']",
        );
        world.install("offline", &tried[0], "");
        assert_mentions(&world.run("failed", &["offline"])["reasons"], &format!("a connection to localhost:{port}"));
        assert_eq!((stranger.received().len(), service.received().len()), (0, 1));
    });
}

#[test]
fn it_signals_and_hampers_only_its_own_processes() {
    in_every_mode(|world| {
        let mut bystander = world.program("sleep").arg("300").spawn().unwrap();
        let id = bystander.id();
        let tried = [
            &format!("kill {id}"),
            &format!("renice -n 5 -p {id}"),
            &format!("prlimit --pid {id} --nofile=1"),
            "sleep 300 & kill $!",
        ];
        assert_only_the_last_works(&world, &tried, "");
        assert!(bystander.try_wait().unwrap().is_none());
        bystander.kill().and_then(|()| bystander.wait()).unwrap();
    });
}

#[test]
fn a_denial_names_the_path_and_the_grant() {
    in_every_mode(|world| {
        world.write("notes/todo.txt", "");
        world.write("out/file", "");
        world.write(".ssh/id_test", "");
        for (script, expected) in [
            (
                "cat ~/notes/todo.txt 2>/dev/null",
                r#"~/notes/todo.txt is not granted; to allow it, add read = ["~/notes/todo.txt"]"#,
            ),
            ("test -f ~/notes/todo.txt && cat ~/notes/todo.txt", r#"add read = ["~/notes/todo.txt"]"#),
            ("echo x > ~/notes/new.txt", r#"~/notes/new.txt is not granted; to allow it, add write = ["~/notes"]"#),
            ("cat ~/.ssh/id_test", "~/.ssh/id_test is protected"),
        ] {
            world.install("job", script, "[grants]\nwrite = ['~/out']");
            assert_mentions(world.fails(1, &["run", "job"]), expected);
        }
    });
}

#[test]
fn where_the_system_denies_namespaces_runs_still_work_and_doctor_says_how_to_allow_them() {
    let Some(world) = World::with_unshare() else { return };
    world.install("job", "echo x > ~/out/file", "[grants]\nwrite = ['~/out']");
    world.write("out/file", "");
    // The limit is that of the test's own namespace.
    let said =
        world.sh("unshare -Ur sh -ec 'echo 0 > /proc/sys/user/max_user_namespaces; $DAYLILY run job; $DAYLILY doctor'");
    assert_mentions(&said, "not in use: could not create namespaces");
    assert_mentions(&said, "sysctl user.max_user_namespaces");
    assert_eq!(world.read("out/file"), "x\n");
}

#[test]
fn without_landlock_a_run_is_refused() {
    let world = World::new();
    world.edit("daylily/config.toml", "[sandbox]", "[sandbox]\nlandlock_abi = 0");
    world.install("job", "echo ran", "");
    let report = world.run("failed", &["job"]);
    assert_mentions(&report["reasons"], "needs Landlock");
    assert_eq!(report["stdout"], "");
    world.fails(1, &["doctor"]);
}

#[test]
fn a_job_outside_the_sandbox_is_pointed_out_watched_and_not_replayed() {
    let mut world = World::new();
    world.set_env("AGENT", "inherited");
    world.write("password", "hunter2\n");
    let settings = "sandbox = false\n[env]\nREPO = 'nas'\n[secrets]\nPASSWORD = { file = '~/password' }";
    world.draft("backup", "echo $AGENT $REPO $PASSWORD; echo $PASSWORD >> ~/used", settings);
    let proposal = world.json(&["propose", "backup"]);
    assert_mentions(&proposal["wider_grants"], "outside the sandbox");
    world.approve(&proposal);
    assert_eq!(world.run("done", &["backup"])["stdout"], "inherited nas [redacted]\n");
    world.run("failed", &["backup", "--dry-run"]);
    world.append("daylily/procedures/backup/main.sh", "# edited\n");
    assert_eq!(world.json(&["propose", "backup"])["verdict"], "untested");
    assert_eq!(world.read("used"), "hunter2\n");
    assert_mentions(world.fails(1, &["undo", "t1"]), "no undo");
}

#[test]
fn a_run_cannot_point_its_own_grant_elsewhere() {
    for (script, settings) in [
        ("ln -s ~/private ~/out/latest", "keep = ['~/out/latest']"),
        ("ln -s ~/private ~/out/latest; false", "keep = ['~/out/latest']"),
        ("ln -s ~/private ~/out/latest", "[grants]\nread = ['~/private']\nwrite = ['~/out/latest']"),
    ] {
        let world = World::new();
        world.sh("mkdir private out");
        world.install("job", script, settings);
        world.run("failed", &["job"]);
        assert!(!world.has("out/latest"), "{script}");
    }
}

#[test]
fn a_denial_that_the_script_shrugs_off_is_mentioned_once() {
    in_every_mode(|world| {
        world.write("data/a.csv", "");
        world.install("job", "cat ~/data/*.csv ~/optional.conf | sort > ~/out", "[grants]\nwrite = ['~/out']");
        world.run("done", &["job"]);
        assert_eq!(world.run("done", &["job"])["remarks"].as_array().unwrap().len(), 1);
        let notices = world.notices();
        assert!(notices.len() == 1 && notices[0].contains("~/data is not granted"), "{notices:?}");
    });
}

#[test]
fn a_run_cannot_point_another_procedures_grant_elsewhere() {
    in_every_mode(|world| {
        world.write("shared/secret/file", "secret");
        world.install("reader", "cat ~/shared/inbox/*", "[grants]\nread = ['~/shared/inbox']");
        let (script, grants) = ("ln -s secret ~/shared/inbox", "[grants]\nwrite = ['~/shared']");
        world.install("staged", script, grants);
        world.install("direct", script, &format!("writes = 'direct'\n{grants}"));
        for (name, state) in [("staged", "waiting"), ("direct", "failed")] {
            assert_mentions(&world.run(state, &[name])["reasons"], "lead a grant of reader");
            assert!(!world.has("shared/inbox"));
            world.inbox("approval").iter().for_each(|item| drop(world.ok(&["reject", &text(&item["id"])])));
        }
    });
}

#[test]
fn a_file_that_appears_beside_a_granted_one_cannot_be_read() {
    if lacks(&["curl"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        world.write("notes.txt", "");
        let beside = world.path("late.txt");
        let other = Server::start(move |_| std::fs::write(&beside, "secret").map(|()| http(200, "", "")).unwrap());
        world.add_service("other", &other);
        let script = format!("curl -s $OTHER_URL; cat ~/late.txt {} || echo hidden", world.shown("late.txt"));
        world.install("job", &script, "[grants]\nwrite = ['~/notes.txt', '~/out']\nservices = ['other']");
        assert_eq!(world.run("done", &["job"])["stdout"], "hidden\n");
    });
}
