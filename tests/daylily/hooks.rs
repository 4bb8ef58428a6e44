//! The hooks of the real shells, on a terminal, and Claude Code's.

use std::{fs::File, process::Output};

use serde_json::{Value, json};

use crate::support::*;

struct Shell {
    name: &'static str,
    startup_file: &'static str,
    load: &'static str,
    /// Settings that a hook could trip over.
    awkward: &'static str,
    /// Another hook, which adds `NAME STATUS` to `~/seen` after each command.
    neighbour: &'static str,
}

const BASH: Shell = Shell {
    name: "bash",
    startup_file: ".bashrc",
    load: r#"eval "$("$DAYLILY" hook bash)""#,
    awkward: "set -uC; HISTCONTROL=ignoreboth:erasedups; HISTTIMEFORMAT='%F '; alias printf=false; trap : DEBUG",
    neighbour: r#"NAME() { local s=$?; echo "NAME $s" >>~/seen; return $s; }; PROMPT_COMMAND="NAME;$PROMPT_COMMAND""#,
};

const ZSH: Shell = Shell {
    name: "zsh",
    startup_file: ".zshrc",
    load: r#"eval "$("$DAYLILY" hook zsh)""#,
    awkward: "setopt nounset noclobber ksharrays shglob histignorealldups interactivecomments; alias printf=false",
    neighbour: r#"NAME() { echo "NAME $?" >>~/seen; }; precmd_functions+=(NAME)"#,
};

const FISH: Shell = Shell {
    name: "fish",
    startup_file: ".config/fish/config.fish",
    load: "$DAYLILY hook fish | source",
    awkward: "alias printf false",
    neighbour: r#"function NAME --on-event fish_postexec; echo "NAME $status" >>~/seen; end"#,
};

impl Shell {
    /// Types the lines into a new shell, and checks that the hook shows nothing.
    #[track_caller]
    fn session(&self, world: &World, startup: &[&str], lines: &[&str]) {
        world.write(self.startup_file, &format!("{}\n", startup.join("\n")));
        // Without this folder, fish leaves a process behind that reads every manual page.
        world.write(".local/share/fish/generated_completions/none", "");
        world.write("typed", &format!("{}\nexit 0\n", lines.join("\n")));
        let output = world
            .program("script")
            .args(["-qec", &format!("{} -i", self.name), "/dev/null"])
            .env("TERM", "dumb")
            .stdin(File::open(world.path("typed")).unwrap())
            .output()
            .unwrap();
        let screen = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && !screen.contains("daylily"), "{screen}");
    }
}

fn in_every_shell(test: impl Fn(&Shell, World)) {
    for shell in [BASH, ZSH, FISH] {
        if !lacks(&["script", shell.name]) {
            eprintln!("in {}", shell.name);
            test(&shell, World::new());
        }
    }
}

/// Sorted, and once for each time that it failed.
fn failed_commands(world: &World) -> Vec<String> {
    let repeated = |row: &Value| vec![text(&row["subject"]); row["count"].as_u64().unwrap() as usize];
    let mut commands: Vec<String> = world.signals("tool.failed").iter().flat_map(repeated).collect();
    commands.sort();
    commands
}

#[test]
fn a_failure_is_recorded_once_with_its_status_and_folder() {
    in_every_shell(|shell, world| {
        world.write("src/build", "exit 2\n");
        shell.session(&world, &[shell.load, shell.load], &["cd src", "true | sh  'build'", "", "", "true"]);
        assert_eq!(failed_commands(&world), ["true | sh  'build'"]);
        let failure = &world.signals("tool.failed")[0];
        assert_eq!(failure["source"], "shell");
        assert_mentions(&failure["text"], "status 2 in ~/src");
    });
}

#[test]
fn repeats_all_count_and_tell_nobody() {
    in_every_shell(|shell, world| {
        shell.session(&world, &[shell.awkward, shell.load], &["false"; 6]);
        assert_eq!(failed_commands(&world), ["false"; 6]);
        assert!(world.inbox("incident").is_empty());
        assert_eq!(world.number("SELECT count(*) FROM notices"), 0);
    });
}

#[test]
fn interruptions_and_hidden_commands_are_not_recorded() {
    let lines = [
        "false",
        " sh -c 'exit 3'",
        " sh -c 'exit 3'",
        "",
        "sh -c 'exit 130'",
        "sh -c 'exit 141'",
        "sh -c 'exit 146'",
        "sh -c 'exit 150'",
        "true",
        " false",
    ];
    in_every_shell(|shell, world| {
        shell.session(&world, &[shell.load], &lines);
        assert_eq!(failed_commands(&world), ["false"]);
        shell.session(&world, &[shell.awkward, shell.load], &lines);
        assert_eq!(failed_commands(&world), ["false"; 2]);
    });
}

#[test]
fn other_hooks_still_see_the_status() {
    in_every_shell(|shell, world| {
        let [before, after] = ["before", "after"].map(|name| shell.neighbour.replace("NAME", name));
        shell.session(&world, &[&before, shell.load, &after], &["sh -c 'exit 7'", "true"]);
        let seen = world.read("seen");
        let mut failed: Vec<&str> = seen.lines().filter(|line| !line.ends_with(" 0")).collect();
        failed.sort();
        assert_eq!(failed, ["after 7", "before 7"]);
        assert_eq!(failed_commands(&world), ["sh -c 'exit 7'"]);
    });
}

#[test]
fn a_later_bash_hook_that_loses_the_status_hides_nothing() {
    if lacks(&["script", "bash"]) {
        return;
    }
    let world = World::new();
    BASH.session(&world, &[BASH.load, r#"PROMPT_COMMAND="history -a;$PROMPT_COMMAND""#], &["false"]);
    assert_eq!(failed_commands(&world), ["false"]);
}

#[test]
fn a_secret_never_reaches_the_disk() {
    in_every_shell(|shell, world| {
        world.write("token=hunter2/keep", "");
        shell.session(&world, &[shell.load], &["cd token=*", "false token=hunter2"]);
        assert_mentions(world.sh("cat daylily/state/spool/*"), "false token=[redacted]");
        assert_eq!(world.sh("grep -rl hunter2 daylily || true"), "");
        assert_eq!(failed_commands(&world), ["false token=[redacted]"]);
    });
}

#[test]
fn a_secret_at_the_end_of_what_is_kept_is_redacted_before_the_cut() {
    let world = World::new();
    world.ok(&["status"]);
    let command = format!("{} postgres://me:hunter2-and-more@db", "x".repeat(4070));
    let mut failure = world.command(&["hook", "failure"]);
    failure.env("DAYLILY_SPOOL", world.path("daylily/state/spool")).env("DAYLILY_COMMAND", command);
    assert!(failure.envs([("DAYLILY_STATUS", "1"), ("DAYLILY_FOLDER", "/")]).status().unwrap().success());
    assert_mentions(world.sh("cat daylily/state/spool/*"), "me:[redacted]");
}

#[test]
fn only_a_failure_starts_the_program_and_its_absence_is_silent() {
    in_every_shell(|shell, world| {
        world.write("counter", "#!/bin/sh\necho \"$DAYLILY_COMMAND\" >> ~/started\n");
        let replace =
            if shell.name == "fish" { "set __daylily_program ~/counter" } else { "__daylily_program=~/counter" };
        shell.session(&world, &[shell.load, replace], &["true", "false", "rm ~/counter", "false again"]);
        assert_eq!(world.read("started"), "false\n");
    });
}

#[test]
fn a_missing_spool_is_passed_over_in_silence() {
    in_every_shell(|shell, world| {
        shell.session(&world, &[shell.load, r#"rm -r "$__daylily_spool""#], &["false"]);
        assert!(world.signals("tool.failed").is_empty());
    });
}

#[test]
fn a_locked_database_holds_up_no_prompt_and_loses_no_failure() {
    in_every_shell(|shell, world| {
        let _daemon = world.start();
        let store = world.store();
        store.execute_batch("BEGIN IMMEDIATE").unwrap();
        shell.session(&world, &[shell.load], &["false"]);
        store.execute_batch("ROLLBACK").unwrap();
        wait_until("the signal", || !world.signals("tool.failed").is_empty());
        assert_eq!(failed_commands(&world), ["false"]);
    });
}

fn claude_code(world: &World, payload: &str) -> Output {
    world.write("payload", payload);
    world.command(&["hook", "claude-code"]).stdin(File::open(world.path("payload")).unwrap()).output().unwrap()
}

/// Sends the fields as part of a whole payload, and checks that the hook takes it in silence.
#[track_caller]
fn tool_ended(world: &World, event: &str, mut fields: Value) {
    fields["hook_event_name"] = json!(event);
    fields["session_id"] = json!("a1");
    fields["tool_use_id"] = json!("toolu_01");
    fields["transcript_path"] = json!(world.shown("transcript.jsonl"));
    fields["cwd"] = json!(world.shown("src"));
    let output = claude_code(world, &fields.to_string());
    assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn claude_code_reports_its_failed_tools() {
    let world = World::new();
    let make = json!({
        "tool_name": "Bash",
        "tool_input": {"command": "make token=hunter2", "description": "Build"},
        "error": "Exit code 2\nmake: no makefile found",
        "is_interrupt": false,
    });
    tool_ended(&world, "PostToolUseFailure", make);
    let failure = &world.signals("tool.failed")[0];
    assert_eq!(failure["source"], "agent");
    assert_mentions(&failure["text"], "no makefile found");

    let read = json!({"tool_name": "Read", "tool_input": {"file_path": "/srv/a.txt"}, "error": "File does not exist."});
    tool_ended(&world, "PostToolUseFailure", read);
    assert_eq!(failed_commands(&world), ["Read /srv/a.txt", "make token=[redacted]"]);
}

#[test]
fn an_interrupted_or_successful_tool_is_no_failure() {
    let world = World::new();
    let input = json!({"command": "make"});
    let interrupted = json!({"tool_name": "Bash", "tool_input": input, "error": "Interrupted", "is_interrupt": true});
    tool_ended(&world, "PostToolUseFailure", interrupted);
    let succeeded = json!({"tool_name": "Bash", "tool_input": input, "tool_response": {"stdout": "", "stderr": ""}});
    tool_ended(&world, "PostToolUse", succeeded);
    assert!(world.signals("tool.failed").is_empty());
}

#[test]
fn a_bad_payload_is_refused_without_blocking_claude_code() {
    let output = claude_code(&World::new(), "{\"tool_name\":");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert_mentions(String::from_utf8_lossy(&output.stderr), "JSON");
}
