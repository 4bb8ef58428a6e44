//! Jobs that were not written for Daylily get their grants by trial. `bench/adoption.py` plays many more.

use std::{net::TcpListener, process::Stdio};

use serde_json::{Value, json};

use crate::support::*;

fn grants(added: &Value, key: &str) -> Value {
    added["trial"]["grants"][key].clone()
}

#[test]
fn adopting_a_whole_crontab_changes_nothing_and_ends_in_one_table() {
    in_every_mode(|world| {
        let server = Server::answering("pong");
        world.write("notes/a", "a\n");
        world.write("bin/save.sh", "#!/bin/sh\ncp ~/notes/a ~/saved/a-$(date +%F); echo \"$API_TOKEN\" | wc -c\n");
        world.sh("chmod +x bin/save.sh; mkdir saved logs");
        let (home, url) = (world.sh("pwd"), server.url());
        let lines = [
            "API_TOKEN=tok-3f9a1c77d2e4b8a0".to_owned(),
            format!("0 3 * * * ~/bin/save.sh >> {0}/logs/save.log 2>&1", home.trim()),
            format!("@hourly curl -fsS {url}/ping"),
            "@daily df /".to_owned(),
            "@reboot tunnel".to_owned(),
        ];
        world.write("table", &lines.join("\n"));
        let shown = world.ok(&["import", "crontab", "table", "--adopt-all"]);
        let rows: Vec<_> =
            shown.lines().rev().take(4).map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect();
        for (row, start) in rows.iter().rev().zip([
            "save p1 protected",
            "curl p2 protected tried only up to its first request",
            "df p3 watched only denied: the machine's own processes and disks",
            "tunnel watched only not adopted: it runs when the machine starts",
        ]) {
            assert!(row.starts_with(start), "{shown}");
        }
        assert!(server.received().is_empty() && world.sh("find saved logs -type f").is_empty());
        let manifest = world.read("daylily/procedures/save/procedure.toml");
        assert!(manifest.contains("keep = [\"~/logs/save.log\"]") && !manifest.contains("tok-3f9a"), "{manifest}");
        assert_eq!(world.json(&["review", "p1"])["unversioned"], json!([]));

        world.sh("$DAYLILY approve p1; $DAYLILY approve p2; rm bin/save.sh");
        assert_eq!(world.run("done", &["curl"])["stdout"], "pong");
        let run = world.run("done", &["save"]);
        assert_eq!(world.sh("cat saved/* logs/save.log"), "a\n21\n");
        world.ok(&["undo", &text(&run["task"])]);
        assert_eq!(world.sh("ls saved"), "");
    });
}

#[test]
fn a_trial_finds_what_the_job_needs_on_other_days() {
    let world = World::new();
    world.sh("mkdir -p Downloads Photos/$(date +%Y/%m) weekly old; touch Downloads/a.jpg old/recent");
    for (name, script) in [
        ("shell.sh", "to=~/Photos/$(date +%Y/%m); mkdir -p $to; mv \"$1\" $to/"),
        (
            "python.py",
            "import os, shutil, sys, time\nto = os.path.expanduser(time.strftime('~/Photos/%Y/%m'))\n\
             os.makedirs(to, exist_ok=True)\nshutil.move(sys.argv[1], to)",
        ),
    ] {
        world.write(name, script);
        let added = world.json(&["add", &name.replace('.', "-"), name, "--on-file", "~/Downloads/*.jpg"]);
        let found = ["read", "write", "move_trigger"].map(|key| grants(&added, key));
        assert_eq!(found, [json!([]), json!(["~/Photos"]), json!(true)], "{added:#}");
        assert_eq!(added["trial"]["run"]["state"], "done");
    }
    // These hide their paths from a reader of the text, so only a run on another day shows them.
    let weekly = "[ $(date +%u) != $(cat ~/day) ] || perl -e 'open F, \">$ENV{HOME}/weekly/sum\" or die'";
    world.sh("date -d '3 days' +%u > day");
    assert_eq!(grants(&world.json(&["add", "weekly", "--run", weekly]), "write"), json!(["~/weekly"]));
    let ageing = "perl -e '-M > 30 and unlink for glob \"$ENV{HOME}/old/*\"'";
    assert_eq!(grants(&world.json(&["add", "ageing", "--run", ageing]), "write"), json!(["~/old"]));
    world.write(".backuprc", "MONTHLY=~/monthly\n");
    world.write("list", "~/old\n~/not-yet\n");
    let steered = ". ~/.backuprc; cat ~/list; [ -z \"$NEVER\" ] || cp ~/day \"$MONTHLY/\"";
    let added = world.json(&["add", "steered", "--run", steered]);
    assert_eq!(grants(&added, "write"), json!(["~/monthly"]));
    assert_mentions(grants(&added, "read"), "~/not-yet");
    assert!(world.has("Downloads/a.jpg") && world.has("old/recent"));
}

#[test]
fn a_push_that_today_does_not_reach_is_granted_its_remotes() {
    if lacks(&["git"]) {
        return;
    }
    let world = World::new();
    world.write(".ssh/id_ed25519", "key");
    world.sh("git init -q wiki; git init -q --bare mirrors/wiki.git; cd wiki; git remote add a ~/mirrors/wiki.git");
    world.sh("cd wiki; git remote add b git@example.com:wiki.git; git remote add c https://example.org/wiki.git");
    world.write("table", "@daily cd ~/wiki && git commit -qam save && git push a\n");
    let job = &world.json(&["import", "crontab", "table", "--adopt-all"])[0];
    let found = ["write", "sockets", "hosts", "secret_files"].map(|key| grants(job, key));
    let expected = [
        json!(["~/mirrors/wiki.git", "~/wiki"]),
        json!(["example.com:22"]),
        json!(["example.org"]),
        json!(["~/.ssh/id_ed25519"]),
    ];
    assert_eq!(found, expected, "{job:#}");
}

#[test]
fn only_a_real_run_that_was_asked_for_sends_and_it_shows_what_comes_after() {
    in_every_mode(|world| {
        let server = Server::answering("inbox");
        world.sh("mkdir inbox");
        let script = format!("set -e; to=$(curl -fsS {}/where); echo mail > ~/$to/new", server.url());
        let added = world.json(&["add", "fetch", "--run", &script]);
        assert_eq!(added["trial"]["unsent"], grants(&added, "hosts"));
        assert!(server.received().is_empty() && !world.has("inbox/new"));

        world.ok(&["halt"]);
        assert_mentions(world.fails(1, &["trial", "fetch", "--for-real"]), "halted");
        world.ok(&["resume"]);
        let tried = world.json(&["trial", "fetch", "--for-real"]);
        assert_eq!((server.received().len(), world.read("inbox/new")), (1, "mail\n".to_owned()), "{tried:#}");
        assert_eq!(grants(&tried, "write"), json!(["~/inbox"]));
        world.approve(&tried["proposal"]);
        world.run("done", &["fetch"]);
    });
}

#[test]
fn a_job_whose_every_result_would_be_held_writes_directly() {
    let Some(world) = World::in_mode(Mode::PLAIN) else { return };
    world.sh("mkdir notes saved; touch notes/a; echo '@daily tar cf ~/saved/notes.tar ~/notes' > table");
    let job = &world.json(&["import", "crontab", "table", "--adopt-all"])[0];
    assert_eq!(job["protection"], "confined_only", "{job:#}");
    world.approve(&job["proposal"]);
    world.run("done", &["tar"]);
    world.write("rare.sh", &format!("test ! -e ~/never || cp ~/notes/a {}/\n", world.shown("saved")));
    world.write("table", "@daily sh ~/rare.sh\n");
    assert_eq!(world.json(&["import", "crontab", "table", "--adopt-all"])[0]["protection"], "watched_only");
    assert_eq!(world.sh("tar tf saved/notes.tar | tail -n 1"), format!("{}\n", &world.shown("notes/a")[1..]));
}

#[test]
fn an_adopted_job_sees_the_machines_mounts_links_and_processes_as_they_are() {
    if lacks(&["mountpoint"]) {
        return;
    }
    in_every_mode(|world| {
        world.sh("mkdir nas mirror docs music; touch mirror/photo music/song; ln -s ../music docs/music; echo $PPID > app.pid");
        world.write(".rp", "hunter2hunter2\n");
        let lines = [
            "if mountpoint -q ~/nas; then rm ~/mirror/photo; fi; mountpoint -q /proc",
            "ls -L ~/docs/music; wc -c < ~/.rp",
            "find ~/docs -type l",
            "kill -0 $(cat ~/app.pid)",
        ];
        world.write("table", &lines.map(|line| format!("@daily {line}\n")).concat());
        let jobs = world.json(&["import", "crontab", "table", "--adopt-all"]);
        assert_eq!(column(&jobs, "protection"), ["protected", "protected", "protected", "watched_only"], "{jobs:#}");
        assert_eq!([grants(&jobs[1], "secret_files"), grants(&jobs[2], "read")], [json!(["~/.rp"]), json!(["~/docs"])]);
        assert_eq!(jobs[2]["why"], Value::Null);
        let run = |job: &Value| (world.approve(&job["proposal"]), world.run("done", &[&text(&job["name"])])).1;
        run(&jobs[0]);
        assert!(world.has("mirror/photo"));
        assert_eq!(run(&jobs[1])["stdout"], "song\n15\n");
    });
}

#[test]
fn a_trial_confines_a_procedure_that_was_outside_the_sandbox() {
    let world = World::new();
    world.sh("mkdir out");
    world.install("job", "date > ~/out/now", "sandbox = false");
    assert_mentions(world.ok(&["status", "--all"]), "daylily trial job");
    world.approve(&world.json(&["trial", "job"])["proposal"]);
    world.ok(&["undo", &text(&world.run("done", &["job"])["task"])]);
    assert!(!world.has("out/now"));
    assert_mentions(world.ok(&["trial", "job"]), "It has all the grants");
}

#[test]
fn a_job_that_fails_to_move_its_trigger_file_is_offered_that_grant() {
    let world = World::new();
    world.sh("mkdir Photos in");
    world.install("file", "mv \"$DAYLILY_FILE\" ~/Photos/", "on.file = '~/in/*'\ngrants.write = ['~/Photos']");
    let _daemon = world.start();
    world.write("in/a.jpg", "photo");
    let repair = wait_for("a repair", || world.inbox("procedure").pop());
    assert_mentions(&world.json(&["review", &text(&repair["id"])])["diff"], "move_trigger = true");
    world.approve(&repair);
    wait_until("the photo is filed", || world.has("Photos/a.jpg"));
}

#[test]
fn a_job_copies_over_ssh_with_the_users_own_key() {
    if lacks(&["ssh", "ssh-keygen", "/usr/sbin/sshd", "rsync"]) {
        return;
    }
    let world = World::new();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    world.sh("mkdir -m 700 .ssh; mkdir notes got; echo a > notes/a; for key in host .ssh/id_ed25519; do ssh-keygen -qt ed25519 -N '' -f $key; done");
    world.sh(&format!("echo \"[localhost]:{port} $(cat host.pub)\" > .ssh/known_hosts"));
    let home = world.sh("pwd").trim().to_owned();
    world.write(
        "sshd.conf",
        &format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {home}/host\nAuthorizedKeysFile {home}/.ssh/id_ed25519.pub\n\
             StrictModes no\nUsePAM no\nPidFile none\n"
        ),
    );
    world.sh("[ $(id -u) != 0 ] || mkdir -p /run/sshd");
    let mut server = world.program("/usr/sbin/sshd");
    let mut server = server.args(["-D", "-f", &format!("{home}/sshd.conf")]).stdin(Stdio::null()).spawn().unwrap();
    wait_until("sshd listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let ssh = format!("ssh -p {port} -i $HOME/.ssh/id_ed25519 -o UserKnownHostsFile=$HOME/.ssh/known_hosts");
    world.write("table", &format!("@daily rsync -a -e \"{ssh}\" localhost:{home}/notes/ ~/got/\n"));
    let job = &world.json(&["import", "crontab", "table", "--adopt-all"])[0];
    world.approve(&job["proposal"]);
    let output = world.command(&["run", "rsync"]).output().unwrap();
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(grants(job, "sockets"), json!([format!("localhost:{port}")]));
    assert!(output.status.success() && world.read("got/a") == "a\n", "{output:?} {job:#}");
}

const UNITS: &str = ".config/systemd/user";

fn enable(world: &World, name: &str, timer: &str, service: &str) {
    world.write(format!("{UNITS}/{name}.timer"), &format!("[Timer]\n{timer}\n"));
    world.write(format!("{UNITS}/{name}.service"), &format!("[Service]\n{service}\n"));
    world.sh(&format!("cd {UNITS}; mkdir -p timers.target.wants; ln -s ../{name}.timer timers.target.wants"));
}

#[test]
fn a_systemd_timer_is_adopted_and_stays_off_while_it_is_enabled() {
    let world = World::new();
    world.sh("mkdir work");
    let service =
        "Environment=\"WHO=the world\"\nWorkingDirectory=%h/work\nExecStart=/bin/sh -c 'echo hello $$WHO > out'";
    enable(&world, "greet", "OnCalendar=Mon..Fri 09:30\nPersistent=true", service);
    enable(&world, "once", "OnBootSec=5min", "ExecStart=/bin/true");
    world.install("once", "true", "");
    let jobs = world.json(&["import", "systemd", "--adopt-all"]);
    assert_eq!(column(&jobs, "name"), ["greet", "once-timer"]);
    assert_eq!(column(&jobs, "protection"), ["protected", "watched_only"], "{jobs:#}");
    assert_mentions(&jobs[1]["why"], "does not repeat");
    world.approve(&jobs[0]["proposal"]);
    assert_mentions(world.ok(&["status"]), "off while greet.timer is still enabled");
    world.sh(&format!("rm {UNITS}/timers.target.wants/greet.timer"));
    assert!(!world.ok(&["status"]).contains("off while"));
    world.run("done", &["greet"]);
    assert_eq!(world.read("work/out"), "hello the world\n");
}

#[test]
fn calendar_events_mean_what_they_mean_to_systemd() {
    if lacks(&["systemd-analyze"]) {
        return;
    }
    let mut world = World::new();
    world.set_env("TZ", "UTC");
    world.set_now("2027-03-12T09:00:30Z");
    let events = [
        "weekly",
        "quarterly",
        "*:0/20",
        "Mon..Fri 9,17:30",
        "Sat *-*-1..7 18:00",
        "*-*~01 23:59",
        "*-02-29",
        "*-*-1/10 3:00:15",
        "Sat,Sun 8..20/4:00",
        "daily Asia/Tokyo",
    ];
    for (place, event) in events.iter().enumerate() {
        enable(&world, &format!("job{place}"), &format!("OnCalendar={event}"), "ExecStart=/bin/true");
    }
    world.ok(&["import", "systemd"]);
    for (place, event) in events.iter().enumerate() {
        let times = world.json(&["schedule", &format!("job{place}"), "--next", "6"]);
        let in_utc = |time: &Value| text(time).parse::<jiff::Timestamp>().unwrap().strftime("%F %T UTC\n").to_string();
        let expected = world.sh(&format!(
            "systemd-analyze calendar --base-time='2027-03-12 09:00:30' --iterations=6 '{event}' \
             | grep -E 'elapse|Iter' | grep -o '20..-.*'"
        ));
        assert_eq!(String::from_iter(times.as_array().unwrap().iter().map(in_utc)), expected, "{event}");
    }
}
