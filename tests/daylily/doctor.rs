//! What `doctor` finds wrong with a set-up.

use serde_json::Value;

use crate::support::*;

/// The one check whose finding has these words.
#[track_caller]
fn finding(checks: &Value, words: &str) -> (String, String) {
    let found: Vec<_> = checks.as_array().unwrap().iter().filter(|it| text(&it["finding"]).contains(words)).collect();
    assert_eq!(found.len(), 1, "{words}: {checks:#}");
    (text(&found[0]["severity"]), text(&found[0]["fix"]))
}

#[track_caller]
pub fn assert_finds(checks: &Value, severity: &str, words: &str, fix: &str) {
    let found = finding(checks, words);
    assert_eq!(found.0, severity, "{words}");
    assert_mentions(found.1, fix);
}

#[test]
fn a_fresh_home_passes_doctor_and_its_state_is_private() {
    in_every_mode(|world| {
        world.sh("mkdir -p daylily/state; chmod 755 daylily/state");
        let said = world.ok(&["doctor"]);
        assert_eq!(world.permissions("daylily/state"), 0o700);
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
    assert_finds(&checks, "gap", "no session bus", "desktop session");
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
    let Some(world) = World::with_unshare() else { return };
    world.sh("for n in $(seq 99); do mkdir -p work/$n work/.git/$n; done");
    world.configure("[[watch]]\npath = '~/work'");
    assert_eq!(finding(&world.json(&["doctor"]), "needs about 101 of").0, "ok");
    let daemon = world.start();
    let said = world.ok(&["doctor"]);
    let held: u32 = said.split_once("Daylily holds ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
    assert!((101..150).contains(&held), "{said}");
    daemon.stop();

    // A user namespace has a limit of its own.
    let limited =
        world.sh("unshare -Ur sh -ec 'echo 150 > /proc/sys/user/max_inotify_watches; $DAYLILY doctor --json'");
    assert_finds(&serde_json::from_str(&limited).unwrap(), "gap", "101 of your 150", "fs.inotify.max_user_watches");
}

/// Runs a script as on Ubuntu, with stand-ins for `sudo` and AppArmor, and `/etc` at `~/etc`. The setting lies on a
/// mount in a namespace of the script's own, and that mount also makes the kernel refuse the sandbox its `/proc`.
fn as_on_ubuntu(world: &mut World, script: &str) -> String {
    world.write("etc/apparmor.d/other", "");
    world.write(
        "bin/sudo",
        "#!/bin/sh\necho called >> ~/sudo.log\nexec \"$1\" \"$2\" \"$3\" \"$4\" \"$5\" \"$HOME$6\"\n",
    );
    world.write("bin/apparmor_parser", "#!/bin/sh\ntest ! -e ~/broken && cat > ~/loaded && umount /proc/sys/kernel\n");
    world.put_bin_on_path();
    let deny = "mount -t tmpfs none /proc/sys/kernel; echo 1 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns";
    world.write("script", &format!("{deny}\nexec 2>&1\n{script}"));
    world.sh("unshare -Urm sh -e script")
}

#[test]
fn fix_shows_its_one_step_and_takes_it_only_when_told_to() {
    let Some(mut world) = World::with_unshare() else { return };
    world.sh("mkdir out");
    world.install("job", &format!("touch {}", world.shown("out/new")), "[grants]\nwrite = ['~/out']");
    let said = as_on_ubuntu(&mut world, "! $DAYLILY run job; ! $DAYLILY doctor --fix");
    for words in ["`daylily doctor --fix`", "userns,", "sudo sh -c", "nothing was changed; add --yes"] {
        assert_mentions(&said, words);
    }
    assert!(!world.has("sudo.log") && !world.has("out/new"));

    let said = as_on_ubuntu(&mut world, "touch broken; ! $DAYLILY doctor --fix --yes; rm broken");
    assert_mentions(said, "the profile was not installed");
    assert!(!world.has("etc/apparmor.d/daylily-0"));

    let said = as_on_ubuntu(&mut world, "rm sudo.log; $DAYLILY doctor --fix --yes; $DAYLILY run job");
    assert_mentions(said, "absolute paths work");
    assert_mentions(world.read("loaded"), &format!("\"{}\" flags=(unconfined)", env!("CARGO_BIN_EXE_daylily")));
    assert_eq!(world.read("etc/apparmor.d/daylily-0"), world.read("loaded"));
    assert!(world.has("out/new"));
    world.ok(&["doctor", "--fix", "--yes"]);
    assert_eq!(world.read("sudo.log"), "called\n");
}

#[test]
fn fix_refuses_a_path_that_apparmor_would_read_as_a_pattern() {
    let Some(mut world) = World::with_unshare() else { return };
    let said = as_on_ubuntu(&mut world, "touch 'a*'; mount --bind $DAYLILY 'a*'; ! './a*' doctor --fix --yes");
    assert_mentions(said, "without special characters");
    assert!(!world.has("sudo.log"));
}
