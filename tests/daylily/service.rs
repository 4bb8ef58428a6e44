//! Coming and going: the release archive, the systemd unit, `doctor` and `export crontab`.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use serde_json::{Value, json};

use crate::support::*;

const UNIT: &str = ".config/systemd/user/daylily.service";
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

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
    world.set_env("PATH", format!("{}:{SYSTEM_PATH}", world.shown("bin")));
    world
}

/// The one check whose finding has these words.
#[track_caller]
fn finding(checks: &Value, words: &str) -> (String, String) {
    let found: Vec<_> = checks.as_array().unwrap().iter().filter(|it| text(&it["finding"]).contains(words)).collect();
    assert_eq!(found.len(), 1, "{words}: {checks:#}");
    (text(&found[0]["severity"]), text(&found[0]["fix"]))
}

#[track_caller]
fn assert_finds(checks: &Value, severity: &str, words: &str, fix: &str) {
    let found = finding(checks, words);
    assert_eq!(found.0, severity, "{words}");
    assert_mentions(found.1, fix);
}

fn mode(world: &World, path: &str) -> u32 {
    world.path(path).metadata().unwrap().permissions().mode() & 0o777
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
        let (folder, path) = (world.shown(odd), format!("{}:{}:{SYSTEM_PATH}", world.shown(odd), world.shown("bin")));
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
    assert_eq!(mode(&world, "daylily/state/service.env"), 0o600);

    world.sh("rm -r old systemd/down; mkdir new; echo no > systemd/linger; chmod 644 daylily/state/service.env");
    world.set_env("PATH", format!("{}:{}:{SYSTEM_PATH}", world.shown("new"), world.shown("bin")));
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
fn a_fresh_home_passes_doctor_and_its_state_is_private() {
    in_every_mode(|world| {
        world.sh("mkdir -p daylily/state; chmod 755 daylily/state");
        let said = world.ok(&["doctor"]);
        assert_eq!(mode(&world, "daylily/state"), 0o700);
        assert_mentions(&said, "only its owner can read ~/daylily/state");
        let mut from_model = said.lines().skip_while(|line| !line.starts_with("gap      model"));
        let (finding, fix) = (from_model.next().unwrap(), from_model.next().unwrap());
        assert_eq!(
            finding.find("none is set").map(|column| column + 2),
            fix.find("Choose one with `daylily model set`")
        );
    });
}

#[test]
fn doctor_finds_each_missing_secret_and_program_and_calls_nothing() {
    let (mut world, server) = (World::new(), Server::answering("{}"));
    let url = server.url();
    world.configure(&format!(
        "[model]\napi = 'openai'\nurl = '{url}'\nname = 'main'\nkey_env = 'KEY'
         [model.fallback]\napi = 'openai'\nurl = '{url}'\nname = 'spare'\nkey_file = '~/key'
         [mcp.clock]\ncommand = ['no-such-server']\nsecrets = {{ TOKEN = {{ command = 'exit 3' }} }}
         [mcp.own]\ncommand = ['bin/server']
         [[notify]]\nby = 'webhook'\nurl = '{url}'\nsecret_env = 'SIGNING'
         [[notify]]\nby = 'desktop'"
    ));
    world.write("bin/server", "#!/bin/sh\n");
    world.set_env("KEY", "hunter2");
    world.set_env("PATH", world.shown("bin"));
    let checks = world.json(&["doctor"]);
    assert_eq!(finding(&checks, "has its key; `daylily model test`").0, "ok");
    assert_finds(&checks, "problem", "spare: ", "first line of ~/key");
    assert_finds(&checks, "problem", "no-such-server was not found", "[mcp.clock]");
    assert_finds(&checks, "problem", "clock: the command for a secret", "print the secret");
    assert_eq!(finding(&checks, "own is ~/bin/server").0, "ok");
    assert_finds(&checks, "problem", "SIGNING is not in", "Export SIGNING");
    assert_finds(&checks, "problem", "notify-send is not on the PATH", "libnotify");
    world.write("bin/notify-send", "#!/bin/sh\n");
    assert_finds(&world.json(&["doctor"]), "gap", "no session bus", "desktop session");
    world.fails(1, &["doctor"]);
    assert!(server.received().is_empty() && !checks.to_string().contains("hunter2"));
}

#[test]
fn doctor_finds_a_damaged_store_and_an_altered_journal() {
    let world = World::new();
    world.install("job", "true", "");
    let harm = "UPDATE journal SET event = 'other' WHERE seq = 1;
        CREATE TABLE spare (x CHECK (x > 0)); PRAGMA ignore_check_constraints = ON; INSERT INTO spare VALUES (0)";
    world.store().execute_batch(harm).unwrap();
    let checks = world.json(&["doctor"]);
    assert_finds(&checks, "problem", "it is damaged", "restore");
    assert_finds(&checks, "problem", "altered at entry 1", "restore");
}

#[test]
fn doctor_weighs_the_watched_folders_against_the_limit() {
    let world = World::new();
    world.sh("for n in $(seq 99); do mkdir -p work/$n work/.git/$n; done");
    world.configure("[[watch]]\npath = '~/work'");
    assert_eq!(finding(&world.json(&["doctor"]), "needs about 101 of").0, "ok");
    let daemon = world.start();
    let said = world.ok(&["doctor"]);
    let held: u32 = said.split_once("Daylily holds ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
    assert!((101..150).contains(&held), "{said}");
    daemon.stop();

    // A user namespace has a limit of its own, which a container may not let anyone set.
    let limited = "unshare -Ur sh -c 'echo 150 > /proc/sys/user/max_inotify_watches && $DAYLILY doctor --json' || true";
    if let Ok(checks) = serde_json::from_str(&world.sh(limited)) {
        assert_finds(&checks, "gap", "101 of your 150", "fs.inotify.max_user_watches");
    }
}

/// Runs a line's command as cron would, with next to no environment.
#[track_caller]
fn run_as_cron(world: &World, line: &str) -> String {
    let command = line.splitn(6, ' ').last().unwrap();
    assert!(!command.replace("\\%", "").contains('%') && !command.contains(r"\\"), "{command}");
    let mut shell = world.program("/bin/sh");
    let output =
        shell.env_clear().env("HOME", &world.home).args(["-c", &command.replace("\\%", "%")]).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn an_exported_line_does_what_the_procedure_did() {
    let mut world = World::new();
    world.set_env("DAYLILY_HOME", world.shown("it's 100% home"));
    world.write("tools/greet", "#!/bin/sh\necho hello\n");
    world.write("token", "hunter2\nnotes\n");
    world.write("it's 100% home/procedures/odd/data", "beside\n");
    let manifest = r#"sandbox = false
path = ["~/tools"]
run = '''
greet; cat data; echo told > "$DAYLILY_NOTICE"
printf '%s|\\|%%\n' "$ODD" "$TZ" "${#TOKEN}" # a comment
'''
env = { ODD = "50% \\% 'a' \"$b\"" }
secrets = { TOKEN = { file = "~/token" } }
on = { cron = "0 30 8 * * mon-fri", timezone = "Asia/Tokyo" }"#;
    world.write("it's 100% home/procedures/odd/procedure.toml", manifest);
    world.approve(&world.json(&["propose", "odd"]));

    let exported = world.ok(&["export", "crontab"]);
    let active: Vec<_> = exported.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    assert_eq!((active.len(), active[0]), (2, "CRON_TZ=Asia/Tokyo"), "{exported}");
    assert!(active[1].starts_with("30 8 * * mon-fri cd ") && !exported.contains("hunter2"), "{exported}");
    let expected = "hello\nbeside\n50% \\% 'a' \"$b\"|\\|%\nAsia/Tokyo|\\|%\n7|\\|%\n";
    assert_eq!(run_as_cron(&world, active[1]), expected);
    assert_eq!(world.run("done", &["odd"])["stdout"], expected);
}

#[test]
fn export_says_what_cannot_carry_over() {
    let (mut world, server) = (World::new(), Server::answering(""));
    assert_eq!(world.ok(&["export", "crontab"]), "# No live procedure has a schedule.\n");
    world.add_service("bank", &server);
    let original = "@daily echo $GREETING \\%d%input";
    world.write("crontab", &format!("GREETING = \" hi \"\n{original}\n"));
    world.write("bin/crontab", "#!/bin/sh\ncat ~/crontab\n");
    world.set_env("PATH", format!("{}:{SYSTEM_PATH}", world.shown("bin")));
    world.approve(&world.json(&["import", "crontab", "--adopt", "echo"])[0]["proposal"]);
    world.install("fetch", "echo $BANK_URL", "check = 'true'\non.cron = '0 9 * * *'\ngrants.services = ['bank']");
    world.install("import", "true", "on.file = '~/in/*.csv'");
    world.install("last-day", "true", "on.cron = '0 9 L * *'");
    world.install("often", "true", "on.cron = '*/5 * * * * *'");
    world.install("off", "true", "on.cron = '@hourly'");
    world.install("manual", "true", "");
    world.ok(&["disable", "off"]);
    world.append("daylily/procedures/fetch/main.sh", "# edited\n");

    let exported = world.ok(&["export", "crontab"]);
    for words in [
        "Its line is in your crontab already.",
        "It calls the service bank directly.",
        "Its check is not run: true",
        "differs from the live version in main.sh; `daylily checkout fetch`",
        "cron cannot run it when a file matches ~/in/*.csv.",
        "cron cannot read the schedule `0 9 L * *`",
        "cron cannot read the schedule `*/5 * * * * *`",
        "It is disabled.\n# @hourly cd ",
    ] {
        assert_mentions(&exported, words);
    }
    let entries = world.json(&["export", "crontab"]);
    assert_eq!(column(&entries, "name"), ["echo", "fetch", "last-day", "off", "often", "import"]);
    assert_eq!(column(&entries, "active"), ["false", "true", "false", "false", "false", "false"]);
    assert_eq!(run_as_cron(&world, &text(&entries[1]["line"])), format!("{}\n", server.url()));
    world.write("crontab", "");
    assert_mentions(world.ok(&["export", "crontab"]), &format!("# echo\nGREETING=\" hi \"\n{original}\n"));
}

#[test]
fn the_release_archive_is_made_only_if_it_works() {
    if lacks(&["bash", "tar", "gzip"]) {
        return;
    }
    let mut world = World::new();
    world.set_env("RELEASE", concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/release"));
    world.write("broken", "#!/bin/sh\necho daylily 0.0.0; test $1 != demo\n");
    assert_mentions(world.sh("! DAYLILY_BINARY=broken \"$RELEASE\" out 2>&1"), "the demo failed");
    assert!(!world.has("out"));

    let archive = world.sh("DAYLILY_BINARY=$DAYLILY \"$RELEASE\" out");
    assert_mentions(&archive, &world.shown(concat!("out/daylily-", env!("CARGO_PKG_VERSION"), "-")));
    assert_eq!(fs::read_dir(world.path("out")).unwrap().count(), 2);
    let files = world.sh("cd out; sha256sum --check *.sha256; tar -tzf *.tar.gz");
    for file in ["daylily", "README.md", "LICENSE", "docs/service.md", "completions/_daylily"] {
        assert_mentions(&files, &format!("/{file}\n"));
    }
}
