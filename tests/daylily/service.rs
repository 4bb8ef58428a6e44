//! Installing: the release packages, the systemd unit, and `init`.

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::{doctor::assert_finds, support::*, terminal::on_terminal};

const UNIT: &str = ".config/systemd/user/daylily.service";

/// It notes its calls, and keeps its state in files that a test can write. It starts nothing.
const SYSTEMCTL: &str = r#"#!/bin/sh
cd ~/systemd || exit
test -e down && { echo "Failed to connect to bus: No medium found" >&2; exit 1; }
case $2 in
show-environment) cat environment ;;
show) echo "MainPID=$(cat pid)"; echo "UnitFileState=$(cat enabled)" ;;
*) echo "$*" >> calls ;;
esac
case $2 in
enable) echo enabled > enabled ;;
restart) test -e crashes || test "$(cat pid)" != 0 || echo 1 > pid ;;
esac
"#;

fn with_systemd() -> World {
    let mut world = World::new();
    world.write("bin/systemctl", SYSTEMCTL);
    world.write("bin/loginctl", "#!/bin/sh\ncat ~/systemd/linger\n");
    for (file, content) in [("environment", ""), ("pid", "0"), ("enabled", "disabled"), ("linger", "yes")] {
        world.write(format!("systemd/{file}"), content);
    }
    world.put_bin_on_path();
    world
}

#[test]
fn install_starts_the_service_and_uninstall_lists_what_stops() {
    let world = with_systemd();
    world.install("nightly", "true", "[on]\ncron = '0 3 * * *'");
    world.install("import", "true", "[on]\nfile = '~/bin/*.csv'");
    world.install("manual", "true", "");
    assert_eq!(world.json(&["service", "status"])["installed"], false);

    let install = world.command(&["service", "install"]).stdout(Stdio::piped()).spawn().unwrap();
    wait_until("the restart", || world.read("systemd/pid") == "1\n");
    let daemon = world.start();
    assert!(install.wait_with_output().unwrap().status.success());
    world.write("systemd/pid", &daemon.id().to_string());
    let calls = "--user daemon-reload\n--user enable daylily.service\n--user restart daylily.service\n";
    assert_eq!(world.read("systemd/calls"), calls);
    let status = world.json(&["service", "status"]);
    assert_eq!((&status["running"], &status["pid"]), (&json!(true), &json!(daemon.id())));
    assert_eq!(column(&status["checks"], "severity"), ["ok"]);
    assert_mentions(world.ok(&["service", "install"]), "and enabled and started it");
    daemon.stop();

    let left = world.ok(&["service", "uninstall"]);
    assert_mentions(
        &left,
        "These jobs stop\n  import   on ~/bin/*.csv\n  nightly  at 0 3 * * *\n\n`daylily export crontab`",
    );
    assert!(world.read("systemd/calls").ends_with("disable --now daylily.service\n--user daemon-reload\n"));
    assert!(!world.has(UNIT));
    world.run("done", &["nightly"]);
    assert_eq!(world.json(&["service", "uninstall"])["removed"], false);
}

#[test]
fn install_says_what_keeps_the_service_from_running() {
    let world = with_systemd();
    world.write("systemd/down", "");
    let said = world.ok(&["service", "install"]);
    assert_mentions(&said, "neither enabled nor running");
    assert_mentions(&said, "systemctl --user enable --now daylily.service");
    assert!(world.has(UNIT) && !world.has("systemd/calls"));

    world.sh("mv systemd/down systemd/crashes");
    let daemon = world.start();
    let held = world.json(&["service", "install"]);
    assert_eq!((&held["enabled"], &held["foreground_pid"]), (&json!(true), &json!(daemon.id())));
    assert!(!world.read("systemd/calls").contains("restart"));
    daemon.stop();

    world.fails(1, &["service", "install"]);
    assert_finds(&world.json(&["service", "status"])["checks"], "problem", "is not running", "journalctl");
}

#[test]
fn a_unit_that_is_not_this_homes_is_left_alone() {
    let mut world = with_systemd();
    world.write("systemd/down", "");
    world.write(UNIT, "[Service]\nExecStart=/bin/true\n");
    assert_mentions(world.fails(1, &["service", "install"]), "was not written by Daylily; add --replace");
    world.ok(&["service", "install", "--replace"]);
    world.set_env("DAYLILY_HOME", "other");
    assert_mentions(world.fails(1, &["service", "uninstall"]), &world.shown("daylily/state"));
    world.ok(&["service", "install", "--replace"]);
    assert_mentions(world.read(UNIT), &format!("Environment=\"DAYLILY_HOME={}\"", world.shown("other")));
}

#[test]
fn systemd_reads_the_unit_as_it_was_meant_whatever_is_in_the_paths() {
    if lacks(&["systemd-analyze"]) {
        return;
    }
    for odd in ["plain", "a b 100%h é", r#"it's "$HOME" \n [x]"#] {
        let mut world = with_systemd();
        let (folder, path) = (world.shown(odd), format!("{}:{}:{PATH}", world.shown(odd), world.shown("bin")));
        world.write("systemd/down", "");
        world.set_env("PATH", &path);
        world.set_env("ODD", &folder);
        world.set_env("DAYLILY_HOME", format!("{folder}/home"));
        world.set_env("XDG_CONFIG_HOME", world.shown("xdg"));
        world.sh(r#"mkdir "$ODD" run; ln "$DAYLILY" "$ODD" || cp "$DAYLILY" "$ODD"; daylily service install"#);

        let verify = "XDG_RUNTIME_DIR=~/run systemd-analyze --user verify xdg/systemd/user/daylily.service 2>&1";
        let complaints = world.sh(verify);
        assert!(!complaints.contains("daylily"), "{complaints}");
        let as_read = world.sh(&format!("SYSTEMD_LOG_LEVEL=debug {verify}"));
        assert_mentions(&as_read, &format!("Environment: PATH={path}\n"));
        assert_mentions(&as_read, &format!("Environment: DAYLILY_HOME={folder}/home\n"));
        let glob = folder.replace('\\', r"\\").replace('[', r"\[");
        assert_mentions(&as_read, &format!("EnvironmentFile: -{glob}/home/state/service.env\n"));
        assert_eq!(
            column(
                &serde_json::from_str::<Value>(&world.sh("daylily service status --json")).unwrap()["checks"],
                "severity"
            ),
            ["gap"]
        );
    }
}

#[test]
fn doctor_names_what_the_service_lacks() {
    let mut world = with_systemd();
    world.configure(
        "[[notify]]\nby = 'desktop'\n[[notify]]\nby = 'ntfy'\nurl = 'http://127.0.0.1/t'\nsecret_env = 'TOKEN'",
    );
    world.set_env("TOKEN", "hunter2");
    world.set_env("SSH_AUTH_SOCK", world.shown("systemd/pid"));
    world.write("systemd/down", "");
    let said = world.sh("mkdir old; ln $DAYLILY old || cp $DAYLILY old; old/daylily service install");
    assert_mentions(said, "lacks these secret variables: TOKEN");
    assert!(!(world.read(UNIT) + &world.read("daylily/state/service.env")).contains("hunter2"));
    assert_eq!(world.permissions("daylily/state/service.env"), 0o600);

    world.sh("rm -r old systemd/down; mkdir new; echo no > systemd/linger; chmod 644 daylily/state/service.env");
    world.set_env("PATH", format!("{}:{}:{PATH}", world.shown("new"), world.shown("bin")));
    let checks = world.json(&["doctor"]);
    assert_finds(&checks, "problem", "runs ~/old/daylily, which is gone", "service install");
    assert_finds(&checks, "gap", "PATH lacks ~/new", "service install");
    assert_finds(&checks, "gap", "only while you are logged in", "loginctl enable-linger");
    assert_finds(&checks, "gap", "SSH agent", "import-environment SSH_AUTH_SOCK");
    assert_finds(&checks, "gap", "lacks the session bus", "dbus-user-session");
    assert_finds(&checks, "gap", "not for its owner alone", "chmod 600");
    assert_finds(&checks, "gap", "secret variables: TOKEN", "~/daylily/state/service.env");

    world.edit("daylily/state/service.env", "#TOKEN=", "TOKEN=hunter2");
    world.sh("chmod 600 daylily/state/service.env; echo yes > systemd/linger; touch systemd/crashes");
    world.sh("echo SSH_AUTH_SOCK=$SSH_AUTH_SOCK > systemd/environment; echo DBUS_SESSION_BUS_ADDRESS=x >> systemd/environment");
    assert_eq!(column(&world.json(&["service", "install"])["checks"], "finding"), ["the service is not running"]);
}

#[test]
fn init_adopts_a_cron_job_and_hands_it_over_only_once_daylily_runs() {
    if lacks(&["script"]) {
        return;
    }
    let world = with_systemd();
    world.write("bin/crontab", "#!/bin/sh\ncase $1 in -l) cat ~/crontab ;; -e) sed -i /report/d ~/crontab ;; esac\n");
    world.write("crontab", "0 9 * * 1-5 ~/bin/report\n0 3 * * * true\n");
    world.write("bin/report", "#!/bin/sh\necho sold > ~/out/report\n");
    world.write("out/.keep", "");
    assert_eq!(column(&world.json(&["init"])["jobs"], "name"), ["report", "true"]);
    assert!(!world.has("daylily/procedures/report"));

    world.write("systemd/down", "");
    let screen = on_terminal(&world, "NO_COLOR=1 $DAYLILY init", "reprot\nreport\ny\n\n\n\n");
    for words in
        ["at 09:00 on weekdays", "give names from the list", "Version 1 of report is live", "stay where they are"]
    {
        assert_mentions(&screen, words);
    }
    assert!(world.has(UNIT) && world.read("crontab").contains("report") && !world.has("out/report"));

    let _daemon = world.start();
    world.sh("rm systemd/down; echo no > systemd/linger");
    assert_mentions(on_terminal(&world, "$DAYLILY init", "none\n\nn\n"), "stops with its terminal");
    world.write("systemd/enabled", "enabled");
    assert_mentions(on_terminal(&world, "$DAYLILY init", "none\n\nn\n"), "would stop when you log out");
    assert_mentions(on_terminal(&world, "$DAYLILY init", "none\n\n\n\n"), "loginctl enable-linger");
    assert_eq!(world.read("crontab"), "0 3 * * * true\n");
    let report = &world.json(&["status"])["procedures"][0];
    assert!(report["next_run"].is_string() && report["protection"][0]["holds"] == "yes", "{report}");
}

#[test]
fn the_release_archive_is_made_only_if_it_works() {
    if lacks(&["bash", "tar", "gzip", "dpkg-deb"]) {
        return;
    }
    let mut world = World::new();
    world.set_env("RELEASE", concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/release"));
    // A debug binary is large, and how well it is packed does not matter here.
    world.write("bin/gzip", &format!("#!/bin/sh\nPATH={PATH} exec gzip -1 \"$@\"\n"));
    world.write("bin/dpkg-deb", &format!("#!/bin/sh\nPATH={PATH} exec dpkg-deb -Znone \"$@\"\n"));
    world.put_bin_on_path();
    world.write("broken", "#!/bin/sh\necho daylily 0.0.0; test $1 != demo\n");
    assert_mentions(world.sh("! DAYLILY_BINARY=broken \"$RELEASE\" out 2>&1"), "the demo failed");
    assert!(!world.has("out"));

    let archive = world.sh("DAYLILY_BINARY=$DAYLILY \"$RELEASE\" out");
    assert_mentions(&archive, &world.shown(concat!("out/daylily-", env!("CARGO_PKG_VERSION"), "-")));
    assert_eq!(fs::read_dir(world.path("out")).unwrap().count(), 4);
    let files = world.sh("cd out; sha256sum --check *.sha256; tar -tzf *.tar.gz");
    for file in ["daylily", "README.md", "LICENSE", "docs/service.md", "completions/_daylily", "man/man1/daylily.1"] {
        assert_mentions(&files, &format!("/{file}\n"));
    }
    world.sh(&format!("PATH={PATH} dpkg-deb --extract out/*.deb root; test -x root/usr/bin/daylily"));
    assert_mentions(world.read("root/usr/share/daylily/apparmor"), "/usr/bin/daylily");
    assert!(world.has("root/usr/share/bash-completion/completions/daylily"));
    let page = world.sh("zcat root/usr/share/man/man1/daylily-task-fork.1.gz");
    assert_mentions(page, ".SH EXAMPLES\n.nf\ndaylily task fork t7");
}
