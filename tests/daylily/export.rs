//! Leaving: `export crontab`.

use crate::support::*;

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
    world.put_bin_on_path();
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
