//! Changing, pausing and ending work that has begun.

use std::process::Child;

use super::*;

fn ask_in_background(world: &World) -> Child {
    world.command(&["ask", "do it"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

#[test]
fn the_same_instruction_or_a_follow_up_is_the_same_task_and_a_changed_one_supersedes() {
    let world = World::new();
    world.write("work/old", "");
    let _model = Model::planning(&world, Wire::OpenAi, |words| match words {
        "no, b" => json!({"replaces": "t1", "steps": [shell("b", "touch ~/work/b", json!({}))]}),
        "and c" => json!({"continues": "t2", "steps": [shell("c", "cp ~/work/b ~/work/c", json!({"after": ["b"]}))]}),
        _ => json!([shell("a", "touch ~/work/a", json!({}))]),
    });
    let tasks = |arguments: &[&str]| text(&world.json(&[&["ask"], arguments].concat())["tasks"][0]);
    assert_eq!(
        [tasks(&["make a"]), tasks(&["Make  A."]), tasks(&["--write", "work", "no, b"]), tasks(&["and c"])],
        ["t1", "t1", "t2", "t2"]
    );
    // The grant ended with the work that it was for.
    let shown = world.approve(&world.item("approval"));
    assert!(shown.contains("~/work/c") && !shown.contains("~/work/b"), "{shown}");
    assert_eq!(
        (world.sh("ls work"), state_of(&world, "t1"), world.inbox("approval").len()),
        ("b\nc\nold\n".into(), "cancelled".into(), 0)
    );
}

#[test]
fn a_task_is_paused_forked_resumed_and_rewound_with_its_staged_files_across_days() {
    let mut world = World::new();
    world.set_now("2027-03-01T09:00:00Z");
    world.write("work/log", "");
    world.configure("[ask]\nwrite = ['~/work']");
    let gate = Gate::default();
    let plan = json!({"steps": [shell("a", "echo a >> ~/work/log", json!({})), shell("b", "echo b >> ~/work/log", json!({"after": ["a"]}))]});
    let held = gate.clone();
    let _model =
        Model::start(&world, Wire::OpenAi, "", move |asked| match (asked.is_coordinator, asked.results.is_empty()) {
            (true, true) => call("delegate", plan.clone()),
            _ => (held.pass(), obey(asked)).1,
        });
    let daemon = world.start();
    let mut ask = ask_in_background(&world);
    gate.wait_until_reached();
    world.ok(&["task", "pause", "t1"]);
    gate.open();
    ask.wait().unwrap();
    drop(daemon);
    assert_eq!((state_of(&world, "t1"), world.read("work/log")), ("paused".into(), String::new()));

    world.set_now("2027-03-07T09:00:00Z");
    world.ok(&["task", "fork", "t1"]);
    assert_mentions(world.ok(&["task", "resume", "t2"]), "t2: done");
    assert_eq!(world.read("work/log"), "a\nb\n");
    world.ok(&["task", "rewind", "t2", "--before", "b"]);
    assert_eq!((state_of(&world, "t2"), world.read("work/log")), ("paused".into(), "a\n".into()));
    world.ok(&["task", "rewind", "t2"]);
    world.ok(&["task", "cancel", "t2"]);
    assert_eq!(world.read("work/log"), "");
    world.ok(&["task", "resume", "t1"]);
    assert_eq!(world.read("work/log"), "a\nb\n");
    world.ok(&["audit", "verify"]);
}

#[test]
fn a_running_procedure_is_paused_and_cancelled_with_nothing_landed() {
    let world = World::new();
    let sleep = unique_sleep();
    world.write("out/a", "");
    world.install("slow", &format!("touch ~/out/b; sleep {sleep}"), "[grants]\nwrite = ['~/out']");
    let _daemon = world.start();
    let mut run = world.command(&["run", "slow"]).stderr(Stdio::null()).spawn().unwrap();
    for (verb, state, can_resume) in [("pause", "paused", true), ("cancel", "cancelled", false)] {
        wait_until("the run", || sleeper(&sleep).is_some());
        world.ok(&["task", verb, "t1"]);
        wait_until("it to end", || sleeper(&sleep).is_none());
        assert_eq!(state_of(&world, "t1"), state);
        assert_eq!(world.command(&["task", "resume", "t1"]).output().unwrap().status.success(), can_resume);
    }
    assert!(!run.wait().unwrap().success() && !world.has("out/b"));
}

#[test]
fn halt_ends_every_specialist_and_holds_with_a_daily_reminder() {
    let mut world = World::new();
    world.set_now("2027-03-01T09:00:00Z");
    let (one, other) = (unique_sleep(), unique_sleep());
    world.install("slow", &format!("setsid sleep {one} & sleep 300"), "[on]\nsignal = 'go'");
    let model = working(&world, Wire::OpenAi, json!([shell("a", &format!("sleep {other}"), json!({}))]));
    let are_alive = || [&one, &other].map(|sleep| sleeper(sleep).is_some());
    let daemon = world.start();
    world.emit_one("go", "x");
    let mut ask = ask_in_background(&world);
    wait_until("both", || are_alive() == [true; 2]);

    world.configure("a mistake");
    world.ok(&["halt"]);
    assert_eq!(are_alive(), [false; 2]);
    assert!(!ask.wait().unwrap().success());
    world.edit("daylily/config.toml", "a mistake", "");
    drop(daemon);

    let calls = model.asked().len();
    for day in [2, 3] {
        world.set_now(&format!("2027-03-0{day}T1{day}:00:00Z"));
        let _daemon = world.start();
        assert_mentions(world.fails(1, &["run", "slow"]), "halted");
        assert_eq!(
            (world.notices().len(), column(&world.json(&["tasks"]), "state")),
            (day - 1, vec!["queued".to_owned(); 2])
        );
    }
    assert_eq!(model.asked().len(), calls);
    let _daemon = world.start();
    world.ok(&["resume"]);
    wait_until("both to start again", || are_alive() == [true; 2]);
}

#[test]
fn killing_ask_cancels_the_task_and_what_it_had_sent_stays_on_record() {
    let world = World::new();
    let gate = Gate::default();
    let held = gate.clone();
    let site = Server::start(move |_| (held.pass(), http(200, "", "late")).1);
    let plan = json!([step("a", "web", json!([["fetch", {"url": site.url()}]]), json!({}))]);
    let _model =
        Model::planning(&world, Wire::OpenAi, move |words| if words == "hello" { Value::Null } else { plan.clone() });
    let _daemon = world.start();
    let mut ask = world.command(&["ask", &site.url()]).spawn().unwrap();
    gate.wait_until_reached();
    ask.kill().and_then(|()| ask.wait()).unwrap();
    wait_until("the task to be called off", || state_of(&world, "t1") == "cancelled");
    assert_eq!(world.json(&["trace", "t1"])["run"]["requests"], json!([format!("fetch {}", site.url())]));
    world.ok(&["ask", "hello"]);
    gate.open();
}
