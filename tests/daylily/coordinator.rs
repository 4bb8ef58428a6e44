//! The day's conversation.

use std::{io::BufRead, process::Stdio};

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn hello_is_a_small_request_on_any_day_and_an_idle_day_makes_none() {
    in_both_formats(|mut world, wire| {
        let model = Model::planning(&world, wire, |_| Value::Null);
        let sizes = ["03-03", "03-04", "06-16"].map(|day| {
            world.set_now(&format!("2027-{day}T09:00:00Z"));
            let answer = world.json(&["ask", "hello"]);
            assert_eq!(
                (&answer["answer"], &answer["tasks"], &answer["effects"]),
                (&json!("Hello."), &json!([]), &json!([]))
            );
            model.asked().last().unwrap().body.to_string().len()
        });
        assert!(sizes[0] < 4_000 && sizes[2] == sizes[0], "{sizes:?}");

        world.set_now("2027-06-18T09:00:00Z");
        let _daemon = world.start();
        world.ok(&["consolidate"]);
        assert_eq!(model.asked().len(), 3);
    });
}

#[test]
fn it_starts_from_preferences_notes_open_tasks_and_the_calendar() {
    let mut world = World::new();
    world.set_now("2027-03-10T08:00:00Z");
    world.append("daylily/preferences.md", "\n- Call me Captain.\n");
    world.ok(&["tell", "Keep reports short this week"]);
    let event = "BEGIN:VEVENT\nUID:1\nDTSTART:20200101T090000Z\nDTEND:20200101T093000Z\nRRULE:FREQ=WEEKLY\nSUMMARY:Stand-up\nEND:VEVENT";
    world.write("work.ics", &format!("BEGIN:VCALENDAR\nVERSION:2.0\n{event}\nEND:VCALENDAR\n"));
    world.configure("[[calendar]]\npath = '~/work.ics'");
    world.install("later", "true", "[requires]\ncommands = ['not-here']");
    world.run("waiting", &["later"]);
    let events = json!([["list_events", {"first": "2027-03-11", "last": "2027-03-20"}]]);
    let model =
        Model::planning(&world, Wire::OpenAi, move |_| json!([step("a", "calendar", events.clone(), json!({}))]));
    assert_mentions(&world.json(&["ask", "what is next week like?"])["reports"][0]["stdout"], "2027-03-17 09:00");
    for brief in [model.asked()[0].system.clone(), world.ok(&["today"])] {
        ["Call me Captain.", "Keep reports short this week", "Run later", "09:00–09:30 Stand-up"]
            .iter()
            .for_each(|part| assert_mentions(&brief, part));
    }
}

#[test]
fn of_very_many_procedures_it_is_told_those_that_fit_the_words() {
    let world = World::new();
    let model = Model::planning(&world, Wire::OpenAi, |_| Value::Null);
    let _daemon = world.start();
    (0..41).for_each(|number| world.install(&format!("chore-{number}"), "true", ""));
    world.install("zip-photos", "true", "");
    world.ok(&["ask", "what packs my photos?"]);
    assert_mentions(&model.asked()[0].system, "zip-photos");
    assert_mentions(&model.asked()[0].system, "41 more");
    assert!(model.asked()[0].body.to_string().len() < 4_096);
}

#[test]
fn rules_are_in_every_request_however_long_the_day_or_the_file() {
    let world = World::new();
    world.append("daylily/preferences.md", "\n- Call me Captain.\n");
    let model =
        Model::start(&world, Wire::Anthropic, "context = 4000\nmax_output = 500", |_| say(&"chatter ".repeat(200)));
    world.sh("seq 8 | sed 's/^/question /' | $DAYLILY chat");
    let last = model.asked().pop().unwrap();
    assert!(!last.body.to_string().contains("question 1") && last.body.to_string().contains("question 7"));
    assert!(model.asked().iter().all(|asked| asked.system.contains("- Call me Captain.")));

    world.append(
        "daylily/preferences.md",
        &((0..1_200).map(|n| format!("- Filler number {n} about nothing at all.\n")).collect::<String>()
            + "- The key rule.\n"),
    );
    assert_mentions(&world.json(&["ask", "hello"])["warnings"], "more than fits in the model's context");
    assert_mentions(&model.asked().pop().unwrap().system, "- The key rule.");
}

#[test]
fn an_answer_is_streamed_and_stays_text() {
    let world = World::new();
    let (listener, gate) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), Gate::default());
    world.configure(&format!(
        "[model]\napi = 'openai'\nurl = 'http://{}/v1'\nname = 'm'",
        listener.local_addr().unwrap()
    ));
    let held = gate.clone();
    std::thread::spawn(move || {
        use std::io::Write;
        let (mut stream, _) = listener.accept().unwrap();
        read_request(&stream);
        let chunk = |text: &str, reason: Value| {
            format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}, "finish_reason": reason}]}))
        };
        write!(
            stream,
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n{}",
            chunk("First line.\nSe", Value::Null)
        )
        .unwrap();
        held.pass();
        write!(stream, "{}data: [DONE]\n\n", chunk("cond \u{1b}[2J.", json!("stop"))).unwrap();
    });
    let mut ask = world.command(&["ask", "hello"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufReader::new(ask.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "First line.");
    gate.open();
    assert_eq!(lines.collect::<Vec<_>>(), [r"Second \u{1b}[2J.", "Nothing changed."]);
    assert!(ask.wait().unwrap().success());
}

#[test]
fn midnight_cuts_off_no_answer_and_earlier_days_can_be_searched() {
    let mut world = World::new();
    let gate = Gate::default();
    let held = gate.clone();
    let model = Model::start(&world, Wire::OpenAi, "", move |asked| match &*asked.said {
        "which plumber?" => (held.pass(), say("The one on Elm Street.")).1,
        "what did you say?" if asked.results.is_empty() => call("search_days", json!({"words": "Plumber"})),
        _ => say(&format!("Found: {}", asked.results.concat())),
    });
    world.set_now("2027-03-01T23:59:57Z");
    let daemon = world.start();
    let ask = world.command(&["ask", "--json", "which plumber?"]).stdout(Stdio::piped()).spawn().unwrap();
    gate.wait_until_reached();
    wait_until("the new day", || world.json(&["status"])["day"]["date"] == "2027-03-02");
    gate.open();
    assert_mentions(String::from_utf8(ask.wait_with_output().unwrap().stdout).unwrap(), "Elm Street");
    drop(daemon);

    world.set_now("2027-03-02T00:05:00Z");
    assert_eq!(world.json(&["today"])["carried_over"], "which plumber?");
    world.set_now("2027-03-05T09:00:00Z");
    assert_mentions(&world.json(&["ask", "what did you say?"])["answer"], "Elm Street");
    assert!(
        !model.asked().iter().find(|asked| asked.said == "what did you say?").unwrap().body.to_string().contains("Elm")
    );
    assert_mentions(world.ok(&["today", "--search", "elm"]), "which plumber?");
}

#[test]
fn a_kill_during_a_tool_call_leaves_every_call_with_its_result() {
    in_both_formats(|world, wire| {
        let sleep = unique_sleep();
        let plan = json!([step("a", "shell", json!([["shell", {"command": format!("sleep {sleep}")}]]), json!({}))]);
        let model =
            Model::planning(&world, wire, move |words| if words == "wait" { plan.clone() } else { Value::Null });
        let daemon = world.start();
        let mut ask = world.command(&["ask", "wait"]).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the command", || sleeper(&sleep).is_some());
        drop(daemon);
        assert!(!ask.wait().unwrap().success());
        wait_until("the specialist to end", || sleeper(&sleep).is_none());

        world.ok(&["ask", "hello"]);
        let messages = model.asked().pop().unwrap().body["messages"].to_string();
        assert!(messages.contains("interrupted during this call"), "{messages}");
    });
}

#[test]
fn one_call_for_ever_is_stopped_and_done_once() {
    in_both_formats(|world, wire| {
        let plan = json!({"steps": [step("a", "shell", json!("loop"), json!({}))]});
        let model = Model::start(&world, wire, "", move |asked| match asked.is_coordinator {
            true => call("delegate", plan.clone()),
            false => call("shell", json!({"command": "true"})),
        });
        let answer = world.json(&["ask", "go"]);
        assert_mentions(&answer["failure"], "repeated the same call of delegate 3 times");
        assert_mentions(&answer["reports"][0]["reasons"], "repeated the same call of shell 3 times");
        assert_eq!((model.asked().len(), column(&world.json(&["tasks"]), "state")), (6, vec!["failed".into()]));
    });
}

/// A coordinator whose every task overwrites both files in `~/work` that it can reach.
fn overwriting(world: &World) -> Model {
    ["work/pre.txt", "work/other.txt"].iter().for_each(|file| world.write(file, "old\n"));
    world.configure("[ask]\nwrite = ['~/work']");
    Model::planning(world, Wire::OpenAi, |words| {
        let command = "for file in ~/work/*.txt; do echo more >> $file; done; true";
        let shell =
            step("a", "shell", json!([["shell", {"command": command}]]), json!({"grants": {"write": ["~/work"]}}));
        match words {
            _ if words.starts_with("Tidy") => json!([shell]),
            _ if words.starts_with("Run") => json!([step("a", "procedure", json!([]), json!({"procedure": "add"}))]),
            _ => Value::Null,
        }
    })
}

fn lines_in_work(world: &World) -> [usize; 2] {
    ["work/pre.txt", "work/other.txt"].map(|file| world.read(file).lines().count())
}

#[test]
fn a_condition_binds_its_own_task_and_no_other() {
    in_every_mode(|world| {
        let _model = overwriting(&world);
        world.install("add", "for file in ~/work/*.txt; do echo more >> $file; done", "[grants]\nwrite = ['~/work']");
        world.ok(&["ask", "Tidy ~/work, but don't touch ~/work/pre.txt"]);
        assert_eq!(lines_in_work(&world), [1, 2]);
        world.ok(&["ask", "Run add, but don't touch ~/work/pre.txt"]);
        assert_eq!(lines_in_work(&world), [1, 3]);
        world.ok(&["ask", "Tidy ~/work. Do not delete anything."]);
        world.ok(&["ask", "Tidy ~/work; don't ask me first"]);
        assert_eq!(lines_in_work(&world), [3, 5]);
        world.ok(&["consolidate"]);
        assert_eq!((world.json(&["prefs"]), world.json(&["review"])), (json!([]), json!([])));
    });
}

#[test]
fn a_condition_waits_for_its_task_and_outlasts_a_plan_that_is_sent_back() {
    let world = World::new();
    let _model = overwriting(&world);
    world.sh("printf '%s\\n' 'Leave ~/work/pre.txt alone.' 'Tidy up' | $DAYLILY chat");
    assert_eq!(lines_in_work(&world), [1, 2]);

    world.ok(&["ask", "Tidy up; ask me before changing any files"]);
    assert_mentions(&world.item("approval")["reasons"], "Your request says to ask before changing files");
    assert_eq!(lines_in_work(&world), [1, 2]);

    let world = World::new();
    world.write("work/pre.txt", "secret");
    let read = json!([["shell", {"command": "cat ~/work/*; true"}]]);
    let plan = json!([step("a", "shell", read, json!({"grants": {"write": ["~/work"]}}))]);
    let model = Model::planning(&world, Wire::OpenAi, move |_| plan.clone());
    world.ok(&["ask", &format!("Tidy up. {}Don't touch ~/work/pre.txt.", "It is a mess. ".repeat(30))]);
    world.ok(&["reject", &text(&world.item("approval")["id"]), "--reason", "be quicker"]);
    assert_mentions(world.approve(&world.item("approval")), "done");
    assert!(!model.server.received().concat().contains("secret"));
}

#[test]
fn a_request_leaves_a_preference_only_when_it_says_so_and_a_doubt_is_a_question() {
    let world = World::new();
    let _model = overwriting(&world);
    world.ok(&["ask", "Tidy ~/work. From now on, always use metric units."]);
    assert_mentions(world.ok(&["ask", "Tidy ~/work. I prefer short reports."]), "q1 waits in review");
    world.ok(&["consolidate"]);
    assert_eq!(column(&world.json(&["prefs"]), "text"), ["From now on, always use metric units."]);
    assert_eq!(world.item("preference")["subject"], "I prefer short reports.");
}

#[test]
fn a_plan_that_needs_the_exception_to_a_ban_is_shown_first() {
    let world = World::new();
    let _model = overwriting(&world);
    world.append("daylily/preferences.md", "- Never touch ~/work except ~/work/other.txt\n");
    for lines in [1, 2] {
        world.ok(&["ask", "Tidy up"]);
        let plan = world.item("approval");
        assert_mentions(&plan["reasons"], "needs ~/work/other.txt, which you allow only as an exception");
        assert_eq!(lines_in_work(&world), [1, lines]);
        world.approve(&plan);
    }
    assert_eq!(lines_in_work(&world), [1, 3]);
}

/// A coordinator that takes the user's words for a call, and answers with its result.
fn calling(world: &World) -> Model {
    Model::start(world, Wire::OpenAi, "", |asked| {
        asked.results.first().map_or_else(|| obey(asked), |result| say(result))
    })
}

fn have_it_call(world: &World, tool: &str, arguments: Value) -> Value {
    world.json(&["ask", &json!([[tool, arguments]]).to_string()])
}

#[test]
fn what_broke_and_what_waits_is_read_from_the_records_but_not_what_is_off_limits() {
    let mut world = World::new();
    world.set_now("2027-02-01T09:00:00Z");
    world.install("old", "false", "");
    world.run("failed", &["old"]);
    world.set_now("2027-03-01T09:00:00Z");
    world.write("pictures/state", "the drive is gone");
    world.install("photos", "cat ~/pictures/state >&2; exit 3", "grants.read = ['~/pictures']");
    world.install("ledger", "true", "[requires]\ncommands = ['hledger-x']");
    (0..3).for_each(|_| _ = world.run("failed", &["photos"]));
    world.run("waiting", &["ledger"]);
    let _model = calling(&world);
    let look_up = |arguments| text(&have_it_call(&world, "look_up", arguments)["answer"]);

    let week = look_up(json!({}));
    assert_mentions(&week, "i1 about photos");
    assert_mentions(&week, "photos: 3 of its latest 3 runs");
    assert!(!week.contains("old: 1 of") && look_up(json!({"days": 30})).contains("old: 1 of"), "{week}");
    assert_mentions(look_up(json!({"days": 30})), "Run old: by hand. It exited with status 1");
    assert_mentions(look_up(json!({"about": "ledger"})), "hledger-x");
    assert_mentions(look_up(json!({"about": "nothing"})), "ledger, old");
    let subjects = ["", "photos", "i1", "t2"];
    subjects.iter().for_each(|about| assert_mentions(look_up(json!({ "about": about })), "the drive is gone"));
    world.append("daylily/preferences.md", "\n- Never touch ~/pictures.\n");
    subjects.iter().for_each(|about| assert!(!look_up(json!({ "about": about })).contains("drive"), "{about}"));
}

#[test]
fn a_reminder_survives_a_restart_and_comes_once_on_the_users_clock() {
    let mut world = World::new();
    world.edit("daylily/config.toml", "UTC", "Asia/Tokyo");
    world.set_now("2027-03-01T00:30:00Z");
    let _model = calling(&world);
    let remind = |text: &str, when: &str| have_it_call(&world, "remind", json!({"text": text, "when": when}));
    assert_eq!(remind("Pay the rent", "2027-03-05 09:00")["reminders"][0]["due"], "2027-03-05T00:00:00Z");
    remind("Water the fern", "0 8 * * *");
    remind("Never mind", "2027-03-02T10:00");
    assert_mentions(&remind("Too late", "2027-03-01 09:00")["failure"], "has passed");
    assert_mentions(&remind("Vague", "2027-03-05")["failure"], "neither a time");
    assert_mentions(world.ok(&["reminders", "--cancel", "3"]), "Never mind");

    world.set_now("2027-03-04T23:59:59Z");
    let daemon = world.start();
    wait_until("the reminder", || world.notices().len() == 2);
    drop(daemon);
    world.set_now("2027-03-05T01:00:00Z");
    assert_eq!(world.notices(), ["Water the fern (due on Tuesday 2027-03-02 at 08:00)", "Pay the rent"]);
    assert_eq!(column(&world.json(&["reminders"]), "due"), ["2027-03-05T23:00:00Z"]);
    assert_eq!(have_it_call(&world, "remind", json!({"cancel": "2"}))["cancelled_reminders"][0]["number"], 2);
}
