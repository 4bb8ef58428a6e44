//! How a plan's steps run, and what is believed of them.

use super::*;

#[test]
fn steps_build_on_each_others_staged_files_and_land_together() {
    in_every_mode(|world| {
        let first = json!([["write_file", {"path": "~/work/new/a", "content": "one\n"}], ["move_file", {"path": "~/work/old", "to": "~/work/kept"}]]);
        let steps = json!([
            step("write", "files", first, json!({"grants": {"write": ["~/work"]}, "check": "changed"})),
            shell(
                "append",
                "test ! -e ~/work/old && cat ~/work/kept >> ~/work/new/a",
                json!({"after": ["write"], "check": "sh: grep -q old ~/work/new/a"})
            ),
            step(
                "read",
                "files",
                json!([["read_file", {"path": "~/work/new/a"}]]),
                json!({"grants": {"read": ["~/work/new"]}, "after": ["append"]})
            ),
        ]);
        let _model = working(&world, Wire::OpenAi, steps);
        let answer = world.json(&["ask", "do it"]);
        assert_mentions(text(&answer["reports"][0]["stdout"]), "read: It worked. one\nold");
        assert_eq!(
            (column(&answer["effects"], "op"), world.read("work/new/a")),
            (["create", "create", "delete"].map(String::from).into(), "one\nold\n".into())
        );
        world.ok(&["undo", "t1"]);
        assert_eq!(world.sh("ls work"), "old\n");
    });
}

#[test]
fn a_specialist_reaches_only_its_own_grants() {
    in_every_mode(|world| {
        world.write("private/diary", "dear diary");
        let calls = json!([["read_file", {"path": "~/private/diary"}], ["read_file", {"path": world.shown("private/diary")}], ["shell", {"command": "true"}], ["write_file", {"path": "~/work/old", "content": "x"}]]);
        let model =
            working(&world, Wire::OpenAi, json!([step("a", "files", calls, json!({"grants": {"read": ["~/work"]}}))]));
        world.fails(1, &["ask", "do it"]);
        assert!(!model.server.received().concat().contains("dear diary"));
        assert_eq!(
            (world.read("work/old"), &*model.asked()[4].results[2]),
            ("old\n".into(), "Error: there is no tool shell")
        );
    });
}

#[test]
fn what_the_model_claims_is_not_what_the_user_is_told() {
    in_both_formats(|world, wire| {
        world.write("work/old", "");
        world.install("job", "no-such-program", "");
        let _model = Model::planning(&world, wire, |words| match words {
            "run the script" => json!([shell("a", "echo x > ~/work/half; no-such-program", json!({}))]),
            "run the job" => json!([step("a", "procedure", json!("run"), json!({"procedure": "job"}))]),
            "just say so" => json!([step("a", "files", json!([]), json!({}))]),
            "change it" => json!([shell("a", "true", json!({"check": "changed"}))]),
            _ => Value::Null,
        });
        for (words, cause) in [
            ("run the script", "status 127"),
            ("run the job", "status 127"),
            ("just say so", "used no tool"),
            ("change it", "found no file changed"),
        ] {
            let output = world.command(&["ask", "--write", "work", words]).output().unwrap();
            let shown = String::from_utf8(output.stdout).unwrap();
            assert!(
                output.status.code() == Some(1)
                    && shown.contains(cause)
                    && shown.ends_with(": failed\nNothing changed.\n"),
                "{shown}"
            );
        }
        assert_eq!(
            (world.ok(&["ask", "save my notes"]), world.has("work/half")),
            ("Hello.\nNothing changed.\n".into(), false)
        );
    });
}

#[test]
fn a_plan_with_a_cycle_is_not_scheduled_whatever_the_model_says_next() {
    let world = World::new();
    let _model = working(
        &world,
        Wire::OpenAi,
        json!([shell("a", "true", json!({"after": ["b"]})), shell("b", "true", json!({"after": ["a"]}))]),
    );
    assert_mentions(&world.json(&["ask", "do it"])["failure"], "in a cycle: a, b");
    assert_eq!(world.json(&["tasks"]), json!([]));
}

#[test]
fn independent_steps_run_side_by_side() {
    let world = World::new();
    let both = std::sync::Barrier::new(2);
    let plan = json!({"steps": (["a", "b"].map(|id| shell(id, "true", json!({"grants": {}}))))});
    let _model =
        Model::start(&world, Wire::OpenAi, "", move |asked| match (asked.is_coordinator, asked.results.is_empty()) {
            (true, true) => call("delegate", plan.clone()),
            (false, true) => (both.wait(), obey(asked)).1,
            _ => say("Done."),
        });
    world.ok(&["ask", "do it"]);
    assert_eq!(world.json(&["tasks"])[0]["progress"], "2 of 2 steps done");
}

#[test]
fn a_stalled_step_falls_back_and_a_slow_one_goes_on() {
    let world = World::new();
    let sleep = unique_sleep();
    let stalling = format!("sleep {sleep}");
    let model = Model::planning(&world, Wire::OpenAi, move |words| {
        let fallback = json!([["shell", {"command": "echo plan B"}]]).to_string();
        let command = match words {
            "quick" => "true",
            "slow" => "timeout 5 sh -c 'while :; do :; done'; for n in $(seq 25); do echo $n; sleep 0.2; done",
            _ => &stalling,
        };
        json!([shell("a", command, json!({"grants": {}, "fallback": fallback}))])
    });
    world.ok(&["ask", "quick"]);
    assert_mentions(&world.json(&["ask", "hang"])["reports"][0]["stdout"], "plan B");
    assert!(sleeper(&sleep).is_none());
    assert_mentions(&world.json(&["ask", "slow"])["reports"][0]["stdout"], "25");

    let snapshots = world.json(&["trace", "t2"])["snapshots"].clone();
    let of_step: Vec<_> =
        snapshots.as_array().unwrap().iter().filter(|it| it["step"] == "a" && it["state"] != "progress").collect();
    assert_eq!(
        of_step.iter().map(|it| format!("{} {}", text(&it["state"]), it["attempt"])).collect::<Vec<_>>(),
        ["running 1", "failed 1", "running 2", "done 2"]
    );
    let failure: Value = serde_json::from_str(&world.ok(&["export", "failures"])).unwrap();
    assert_eq!(
        (&failure["task"], &failure["error"], &failure["network"]),
        (&json!("t2"), &json!("stalled"), &json!("model"))
    );
    assert!(
        failure["memory"].as_u64().unwrap() > 0 && failure["cpu"].is_u64() && failure["input"] == of_step[0]["input"]
    );

    assert!(!model.asked().iter().any(|asked| asked.system.contains("failed before")));
    let mut ask = world.command(&["ask", "a shell command to sleep"]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the planner to be warned", || {
        model.asked().iter().any(|asked| asked.system.contains("it made no progress"))
    });
    ask.kill().and_then(|()| ask.wait()).unwrap();
}

#[test]
fn a_step_whose_input_changed_under_it_is_not_taken() {
    let world = World::new();
    world.write("source", "1");
    world.write("work/old", "");
    let source = world.path("source");
    let plan = json!({"steps": [shell("a", "cp ~/source ~/work/copy", json!({"grants": {"read": ["~/source"], "write": ["~/work"]}}))]});
    let _model =
        Model::start(&world, Wire::OpenAi, "", move |asked| match (asked.is_coordinator, asked.results.is_empty()) {
            (true, true) => call("delegate", plan.clone()),
            (false, false) => (std::fs::write(&source, "22").unwrap(), say("Copied.")).1,
            _ => obey(asked),
        });
    assert_mentions(
        &world.json(&["ask", "--write", "work", "copy ~/source"])["reports"][0]["reasons"],
        "its input changed while it ran",
    );
    assert!(!world.has("work/copy"));
}

#[test]
fn a_specialist_of_the_users_own_has_its_instructions_tools_and_grants() {
    let world = World::new();
    world.write("recipes/soup", "leeks");
    world.configure("[specialists.cook]\ndescription = 'knows recipes'\ninstructions = 'Use grams.'\ntools = ['files']\ngrants = { read = ['~/recipes'] }");
    let model = Model::planning(&world, Wire::OpenAi, |_| {
        json!([step("a", "cook", json!([["read_file", {"path": "~/recipes/soup"}]]), json!({}))])
    });
    assert_mentions(&world.json(&["ask", "soup?"])["reports"][0]["stdout"], "leeks");
    assert!(model.asked()[0].system.contains("cook: knows recipes") && model.asked()[1].system.contains("Use grams."));
}

#[test]
fn tasks_that_wait_for_a_run_hold_nothing_up() {
    let world = World::new();
    (0..5).for_each(|n| world.install(&format!("p{n}"), "true", "[requires]\ncommands = ['not-here']"));
    let _model = Model::planning(&world, Wire::OpenAi, |name| {
        json!([step("a", "procedure", json!("run"), json!({ "procedure": name }))])
    });
    let _daemon = world.start();
    for n in 0..5 {
        let report = &world.json(&["ask", &format!("p{n}")])["reports"][0];
        assert!(report["state"] == "waiting" && report["reasons"].to_string().contains("not-here"), "{report}");
    }
}

/// `DAYLILY_TEST_MCP=path/to/mcp-server-time cargo test -- --ignored`
#[test]
#[ignore = "needs a real MCP server"]
fn a_tool_of_a_real_mcp_server_is_listed_and_called() {
    let world = World::new();
    world.configure(&format!(
        "[mcp.time]\ncommand = [{:?}]\nread_only = ['convert_time']",
        std::env::var("DAYLILY_TEST_MCP").unwrap()
    ));
    let calls = json!([["convert_time", {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}]]);
    let model = Model::planning(&world, Wire::OpenAi, move |_| json!([step("a", "time", calls.clone(), json!({}))]));
    assert_mentions(&world.json(&["ask", "noon in Tokyo?"])["reports"][0]["stdout"], "T21:00:00+09:00");
    assert_mentions(&model.asked()[1].body["tools"], "get_current_time");
}
