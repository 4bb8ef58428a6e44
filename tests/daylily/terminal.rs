//! How Daylily reads and behaves on a terminal, and in a pipe.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    process::Stdio,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::*;

/// A morning on which a run has failed and an edit waits.
fn lived_in() -> World {
    let mut world = World::new();
    let mut minute = 0;
    let mut later = |world: &mut World| {
        minute += 10;
        world.set_now(&format!("2027-03-10T09:{minute}:00Z"));
    };
    later(&mut world);
    world.write("out/.keep", "");
    world.install("report", "echo 3 sold > ~/out/report", "on.cron = '0 8 * * 1-5'\ngrants.write = ['~/out']");
    world.install("sync", "echo 'the drive is gone' >&2; exit 3", "");
    world.ok(&["tell", "I prefer 30-minute meetings"]);
    world.ok(&["tell", "Don't notify me between 10pm and 7am"]);
    later(&mut world);
    world.run("done", &["report"]);
    later(&mut world);
    world.run("failed", &["sync"]);
    later(&mut world);
    world.edit("daylily/procedures/report/main.sh", "3 sold", "4 sold");
    world.ok(&["propose", "report"]);
    world
}

/// Without what depends on the machine: seconds, durations and the temporary folder.
fn steady(world: &World, output: &str) -> String {
    let mask_word = |word: &str| match word.split(':').collect::<Vec<_>>()[..] {
        [hour, minute, _] if word.len() == 8 => format!("{hour}:{minute}:SS"),
        _ => word.to_owned(),
    };
    let mask_line = |line: &str| {
        let line = line.split(' ').map(mask_word).collect::<Vec<_>>().join(" ");
        line.split_once("succeeded in ").map_or(line.clone(), |(start, _)| format!("{start}succeeded in TIME"))
    };
    output.replace(&world.home.display().to_string(), "~").lines().map(mask_line).collect::<Vec<_>>().join("\n")
}

/// What a shell command shows on a terminal of 80 by 24.
pub fn on_terminal(world: &World, command: &str, typed: &str) -> String {
    world.write("typed", typed);
    let mut script = world.program("script");
    script.args(["-qec", &format!("stty cols 80 rows 24; {command}"), "/dev/null"]).env("TERM", "xterm");
    let output = script.stdin(File::open(world.path("typed")).unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().replace("\r\n", "\n")
}

#[test]
fn the_main_views_read_as_they_did() {
    let world = lived_in();
    for view in ["status", "review", "review p3", "tasks", "trace t1", "prefs", "today", "--help"] {
        let output = world.ok(&view.split(' ').collect::<Vec<_>>());
        insta::assert_snapshot!(view.replace("--", "").replace(' ', "_"), steady(&world, &output));
    }
}

#[test]
fn status_fits_one_screen_however_much_there_is() {
    if lacks(&["script"]) {
        return;
    }
    let mut world = World::new();
    world.set_now("2027-03-10T09:00:00Z");
    world.configure("[[watch]]\npath = '~/missing'\n[[rule]]\nkind = 'door.open'\ncount = 1");
    let _daemon = world.start();
    for number in 10..65 {
        world.install(&format!("job-{number}"), &format!("test {number} != 63"), "on.cron = '0 8 * * *'");
    }
    world.install("last", "true", "sandbox = false");
    assert_mentions(world.ok(&["status"]), "last: watched only");
    world.run("failed", &["job-63"]);
    world.ok(&["disable", "job-11"]);
    world.sh("$DAYLILY exec --name backup -- true");
    let letter = |number: u8| char::from(b'g' + number);
    let door = |n: u8| json!({"kind": "door.open", "subject": format!("{}{}", letter(n / 20), letter(n % 20)), "text": "wide ".repeat(40)});
    world.emit(&(0..100).map(|number| door(number).to_string()).collect::<Vec<_>>());
    world.ok(&["halt"]);
    assert!(world.json(&["status"])["waiting"].as_array().unwrap().len() >= 100);

    let screen = on_terminal(&world, "NO_COLOR=1 $DAYLILY status", "");
    assert!(screen.lines().count() == 23 && screen.lines().all(|line| line.chars().count() <= 80), "{screen}");
    for words in [
        "things need you",
        "halted",
        "~/missing",
        "more in `daylily review`",
        "(1 of 56 failed",
        "job-63  v1  failed",
        "more in `daylily status --all`",
    ] {
        assert_mentions(&screen, words);
    }
    let whole = world.ok(&["status", "--all"]);
    assert!(whole.contains("job-64") && whole.lines().count() > 140, "{whole}");
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    if lacks(&["script"]) {
        return;
    }
    let world = lived_in();
    let views = "for view in status tasks doctor 'review p3' 'trace 99'; do $DAYLILY $view; done; $DAYLILY --help";
    assert_mentions(on_terminal(&world, views, ""), "\x1b[31mfailed");
    assert!(!on_terminal(&world, &format!("export NO_COLOR=1; {views}"), "").contains('\x1b'));
    assert!(!world.sh(&format!("set +e; exec 2>&1; {views}")).contains('\x1b'));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let world = lived_in();
    let listings = "status,doctor,review,review p3,tasks,trace t1,signals,signals --follow,notices,prefs,prefs history,\
        prefs print,today,cases report,schedule report,export crontab,export failures,service status,audit verify,schema,\
        scan notes daylily/preferences.md,scan log daylily/config.toml,completions zsh,hook bash,--help";
    for (listing, json) in listings.split(',').flat_map(|listing| [(listing, None), (listing, Some("--json"))]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            world.command(&listing.split(' ').chain(json).collect::<Vec<_>>()).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{listing}: {output:?}");
    }
}

#[test]
fn completions_work_in_the_real_shells() {
    let world = World::new();
    let bash = ". <($DAYLILY completions bash); COMP_WORDS=(daylily service un); COMP_CWORD=2; _daylily daylily un service; echo $COMPREPLY";
    let zsh = "autoload compinit; compinit -uD; . <($DAYLILY completions zsh); _describe() { print -l ${(P)4} }; ${_comps[daylily]}_commands";
    let fish = "$DAYLILY completions fish | source; complete -C 'daylily service un'";
    for (shell, script, expected) in [("bash", bash, "uninstall"), ("zsh", zsh, "doctor:"), ("fish", fish, "uninstall")]
    {
        if !lacks(&[shell]) {
            let output = world.program(shell).args(["-c", script]).output().unwrap();
            assert!(output.stderr.is_empty(), "{shell}: {output:?}");
            assert_mentions(String::from_utf8_lossy(&output.stdout), expected);
        }
    }
}

#[test]
fn review_on_a_terminal_steps_through_the_inbox() {
    if lacks(&["script"]) {
        return;
    }
    let world = World::new();
    for name in ["a", "b", "c", "d", "e"] {
        world.draft(name, &format!("echo {name}"), "");
        world.ok(&["propose", name]);
    }
    let screen = on_terminal(&world, "NO_COLOR=1 $DAYLILY review", "?\ny\nr\ntoo loud\ns\nq\n");
    for words in ["+echo a", "(1/5) Approve [y,n,r,s,q,?]?", "s - leave it for later", "Why?", "(4/5)"] {
        assert_mentions(&screen, words);
    }
    assert!(!screen.contains("(5/5)"), "{screen}");
    let states = ["p1", "p2", "p3", "p4"].map(|id| text(&world.json(&["review", id])["state"]));
    assert_eq!(states, ["approved", "rejected", "pending", "pending"]);
}

#[test]
fn ids_are_taken_as_people_type_them() {
    let world = lived_in();
    for typed in ["T2", "2", "#2", "#t2"] {
        assert_eq!(world.ok(&["trace", typed]), world.ok(&["trace", "t2"]));
    }
    assert_eq!(world.json(&["review", "#P3"])["id"], "p3");
    assert_mentions(world.fails(2, &["approve", "3"]), "with its letter, like p3 or i3");
    assert_mentions(world.fails(2, &["undo", "p1"]), "a task's id is like t3");
}

#[test]
fn a_path_may_climb_out_of_the_working_folder_to_what_does_not_exist() {
    let world = World::new();
    world.write("elsewhere/note", "");
    world.sh("cd elsewhere; $DAYLILY add tidy --run true --no-trial --on-file '../in/*.csv' --write ../out");
    let manifest = world.read("daylily/procedures/tidy/procedure.toml");
    assert_mentions(&manifest, r#"file = "~/in/*.csv""#);
    assert_mentions(&manifest, r#"write = ["~/out"]"#);

    world.install("job", "echo private > ~/diary", "[grants]\nwrite = ['~/diary']");
    world.run("done", &["job"]);
    assert_mentions(world.sh("rm diary; cd elsewhere; $DAYLILY forget --dry-run ../diary"), "This would forget");
    assert_mentions(world.fails(2, &["forget", "gone/../diary"]), "could not follow gone/../diary");
}

#[test]
fn slow_work_shows_its_time_on_a_terminal_and_wipes_it() {
    if lacks(&["script"]) {
        return;
    }
    let world = World::new();
    world.install("slow", "sleep 2.5; echo finished", "");
    let screen = on_terminal(&world, "NO_COLOR=1 $DAYLILY run slow", "");
    let (before, after) = screen.rsplit_once(" \r").unwrap();
    assert!(
        before.starts_with("\rworking, ") && after.contains("finished") && !after.contains("working"),
        "{screen:?}"
    );
    assert!(!world.sh("$DAYLILY run slow 2>&1").contains("working"));

    world.append("daylily/procedures/slow/main.sh", "exit 1\n");
    world.ok(&["cases", "slow", "--drop", "t1"]);
    assert_mentions(
        on_terminal(&world, "$DAYLILY propose slow", ""),
        "replaying past runs [                    ] 0/1, ",
    );
}

#[test]
fn follow_prints_what_comes_with_or_without_a_daemon() {
    let world = World::new();
    let door = |subject: &str| json!({"kind": "door.open", "subject": subject}).to_string();
    world.emit(&[door("shed")]);
    let mut command = world.command(&["signals", "--follow", "--json"]);
    let mut follower = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let rows = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut rows = rows.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut next = |kind: &str| rows.find(|row| row["kind"] == kind).unwrap();
    assert_eq!(next("door.open")["count"], 1);
    world.emit(&[door("shed")]);
    assert_eq!(next("door.open")["count"], 2);

    let daemon = world.start();
    world.emit(&[door("gate")]);
    assert_eq!(next("door.open")["subject"], "gate");
    daemon.stop();
    for burst in [0..700, 700..1400] {
        let point = |value| json!({"kind": "metric.sample", "subject": "loss", "value": value}).to_string();
        world.emit(&burst.clone().map(point).collect::<Vec<_>>());
        let mut values: Vec<_> =
            burst.clone().map(|_| next("metric.sample")["value"].as_f64().unwrap() as u32).collect();
        values.sort();
        assert_eq!(values, burst.collect::<Vec<_>>());
    }

    kill_process(Pid::from_child(&follower), Signal::INT).unwrap();
    let ended = follower.wait_with_output().unwrap();
    assert_eq!((ended.status.into_raw(), &*String::from_utf8_lossy(&ended.stderr)), (0, ""));
}

/// The keys that `review` offers for the first item, and whether `approve` then takes it.
fn offer_and_answer(world: &World) -> (String, bool) {
    let screen = on_terminal(world, "NO_COLOR=1 $DAYLILY review", "q\n");
    let keys = screen.rsplit_once(" [").and_then(|(_, rest)| rest.split_once(",s,q,?]")).unwrap().0.to_owned();
    let id = text(&world.json(&["review"])[0]["id"]);
    (keys, world.command(&["approve", &id]).output().unwrap().status.success())
}

#[test]
fn review_offers_approval_exactly_where_it_is_accepted() {
    if lacks(&["script"]) {
        return;
    }
    let world = World::new();
    world.draft("job", "true", "");
    world.ok(&["propose", "job"]);
    world.draft("job", "echo edited since", "");
    assert_mentions(world.ok(&["review", "p1"]), "cannot be approved now: the folder of job changed");
    assert_eq!(offer_and_answer(&world), ("n,r".into(), false));

    world.sh("$DAYLILY exec --name backup -- false || true");
    assert_eq!(offer_and_answer(&world), ("y,n".into(), true));

    let world = World::new();
    world.write("data/a", "");
    world.install("job", "cat ~/data/a", "on.signal = 'go'\ngrants.read = ['~/data']");
    world.emit_one("go", "first");
    world.sh("mv data moved");
    world.emit_one("go", "second");
    assert_eq!(column(&world.json(&["review"]), "kind"), ["incident", "procedure"]);
    assert_eq!(offer_and_answer(&world), ("n".into(), false));
}
