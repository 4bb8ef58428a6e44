//! Calling models: wire formats, outages, pacing and budgets.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::*;

/// A plain answer in either format, with its finish reason and the tokens that the server says it read.
fn answer(wire: Wire, text: &str, is_cut: bool, read: u64) -> Say {
    Say::Raw(json_response(&match wire {
        Wire::OpenAi => json!({
            "choices": [{"message": {"content": text}, "finish_reason": if is_cut { "length" } else { "stop" }}],
            "usage": {"prompt_tokens": read, "completion_tokens": 7},
        }),
        _ => json!({
            "type": "message", "content": [{"type": "text", "text": text}], "stop_reason": if is_cut { "max_tokens" } else { "end_turn" },
            "usage": {"input_tokens": read, "output_tokens": 7},
        }),
    }))
}

fn write_note(content: &str) -> Value {
    json!({"steps": [step("a", "files", json!([["write_file", {"path": "~/notes/a", "content": content}]]), json!({"grants": {"write": ["~/notes"]}}))]})
}

fn list_and_tell(asked: &Asked) -> Say {
    asked.results.first().map_or_else(|| call("list_files", json!({"path": "~"})), |listing| say(listing))
}

#[test]
fn with_no_model_ask_says_what_to_set_up_and_what_works() {
    let said = World::new().fails(2, &["ask", "hello"]);
    assert_mentions(&said, "daylily model set");
    assert_mentions(&said, "Without one, Daylily still runs");
}

#[test]
fn model_set_writes_a_preset_tests_it_and_keeps_no_old_key() {
    let world = World::new();
    let model = Model::start(&world, Wire::Ollama, "key_env = 'OLD_KEY'", list_and_tell);
    let url = format!("http://127.0.0.1:{}/v1", model.server.port);
    assert_mentions(world.ok(&["model", "set", "ollama", "small", "--url", &url]), "answers and calls tools");
    world.ok(&["model", "set", "anthropic", "big", "--as", "fallback", "--url", &url, "--no-test"]);
    let config = world.read("daylily/config.toml");
    assert!(config.contains("[model.fallback]\napi = \"anthropic\"") && !config.contains("OLD_KEY"), "{config}");
    assert_mentions(world.json(&["model", "test"]), "ANTHROPIC_API_KEY is not in Daylily's environment");
}

#[test]
fn model_test_fails_a_server_that_refuses_the_second_round() {
    let world = World::new();
    let _model = Model::start(&world, Wire::OpenAi, "", |asked| match asked.results.is_empty() {
        true => list_and_tell(asked),
        false => Say::Raw(http(400, "", r#"{"error": "no role tool"}"#)),
    });
    assert_mentions(world.json(&["model", "test"]), "fails on a result");
}

#[test]
fn reasoning_comes_back_with_a_calls_result_in_this_turn_and_the_next() {
    in_every_format(|mut world, wire| {
        world.write("notes/a", "");
        let _model = Model::planning(&world, wire, write_note);
        for (words, now) in [("one", "2027-03-01T09:00:00Z"), ("two", "2027-03-01T09:05:00Z")] {
            world.set_now(now);
            assert_eq!(world.json(&["ask", "--write", "notes", words])["answer"], "All done!");
            assert_eq!(world.read("notes/a"), words);
        }
    });
}

#[test]
fn a_specialists_time_is_for_its_own_work_and_not_for_the_models() {
    let world = World::new();
    let _model = Model::start(&world, Wire::OpenAi, "lifetime = '2s'", |asked| {
        match (asked.is_coordinator, asked.results.is_empty()) {
            (true, true) => {
                let step = step("a", "shell", json!([["shell", {"command": asked.said}]]), json!({"seconds": null}));
                return call("delegate", json!({ "steps": [step] }));
            }
            // This is longer than the lifetime, and than the silence that counts as a stall.
            (false, true) if asked.said.contains("echo quick") => std::thread::sleep(Duration::from_millis(3_500)),
            _ => {}
        }
        obey(asked)
    });
    assert_eq!(world.json(&["ask", "echo quick"])["reports"][0]["state"], "done");
    assert_mentions(&world.json(&["ask", "sleep 600"])["reports"][0]["reasons"], "2s");
}

#[test]
fn https_goes_through_the_proxy_and_plain_http_does_not() {
    let (mut world, proxy) = (World::new(), Server::start(|_| http(403, "", "")));
    for name in ["HTTPS_PROXY", "HTTP_PROXY"] {
        world.set_env(name, format!("http://127.0.0.1:{}", proxy.port));
    }
    let model = Model::start(&world, Wire::OpenAi, "", list_and_tell);
    world.ok(&["model", "test"]);
    assert_eq!(proxy.received(), [""; 0]);
    let address = format!("localhost:{}", model.server.port);
    world.fails(1, &["model", "set", "llama.cpp", "small", "--url", &format!("https://{address}/v1")]);
    assert!(proxy.received()[0].starts_with(&format!("CONNECT {address} ")));
    let before = proxy.received().len();
    world.fails(1, &["notify", "add", "ntfy", "--server", &format!("https://{address}")]);
    assert!(proxy.received()[before].starts_with(&format!("CONNECT {address} ")));
}

#[test]
fn a_call_is_the_same_as_an_object_or_in_the_text_after_thinking() {
    for form in ["object", "text"] {
        in_both_formats(|world, wire| {
            world.write("notes/a", "");
            let _model = Model::start(&world, wire, "", move |asked| {
                match (asked.is_coordinator && asked.results.is_empty(), form, wire) {
                    (true, "text", _) => {
                        let [one, two] = ["1", "2"].map(|x| json!({"name": "delegate", "arguments": write_note(x)}));
                        say(&format!("<think>{one}</think>{two}"))
                    }
                    (true, _, Wire::Anthropic) => call("delegate", write_note("2")),
                    (true, ..) => Say::Raw(json_response(
                        &json!({"choices": [{"message": {"tool_calls": [{"function": {"name": "delegate", "arguments": write_note("2")}}]}}]}),
                    )),
                    _ => obey(asked),
                }
            });
            world.ok(&["ask", "--write", "notes", "note it"]);
            assert_eq!(world.read("notes/a"), "2");
        });
    }
}

#[test]
fn a_server_without_tool_calls_is_held_to_a_schema() {
    let world = World::new();
    let model = Model::start(&world, Wire::OpenAi, "tools = 'json'", |_| say(r#"{"reply": {"answer": "Hi."}}"#));
    assert_eq!(world.json(&["ask", "hello"])["answer"], "Hi.");
    let body = &model.asked()[0].body;
    assert!(body.get("tools").is_none() && body["response_format"]["type"] == "json_schema", "{body}");
}

#[test]
fn an_answer_cut_off_before_it_began_is_an_accurate_error_and_overwrites_nothing() {
    in_both_formats(|world, wire| {
        world.write("notes/a", "mine");
        let _model =
            Model::start(&world, wire, "", move |asked| match (asked.is_coordinator, asked.results.is_empty()) {
                (true, true) => call("delegate", write_note("")),
                (false, true) => obey(asked),
                _ => answer(wire, "", true, 2_000),
            });
        let answer = world.json(&["ask", "--write", "notes", "rewrite it"]);
        assert_mentions(&answer["reports"][0]["reasons"], "max_output");
        assert_mentions(&answer["failure"], "max_output");
        assert_eq!((world.read("notes/a"), &answer["effects"]), ("mine".into(), &json!([])));
    });
}

#[test]
fn a_prompt_that_the_server_cut_is_a_failure_and_usage_is_counted() {
    in_both_formats(|world, wire| {
        let _model = Model::start(&world, wire, "price = { input = 1000.0, output = 0.0 }", move |_| {
            answer(wire, "Hi.", false, 2_048)
        });
        assert_mentions(&world.json(&["ask", &"many words ".repeat(4_400)])["failure"], "its server cut the prompt");
        let spending = &world.json(&["today"])["spending"];
        assert_eq!((&spending["tokens"], &spending["money"]), (&json!(2_055), &json!(2.048)));
    });
}

#[test]
fn a_server_that_always_stalls_gets_capped_attempts_and_one_notice() {
    in_both_formats(|world, wire| {
        let gate = Gate::default();
        let held = gate.clone();
        let model = Model::start(&world, wire, "timeout = '300ms'", move |_| (held.pass(), say("late")).1);
        for _ in 0..3 {
            assert_mentions(&world.json(&["ask", "hello"])["failure"], "it can be tried again in");
        }
        assert_eq!((model.asked().len(), world.notices().len()), (2, 1));
        assert_mentions(world.ok(&["status"]), "is out of reach");
        gate.open();
    });
}

#[test]
fn retry_after_is_honoured_and_a_long_one_turns_to_the_fallback() {
    in_both_formats(|world, wire| {
        let (first, calls) = (std::sync::OnceLock::new(), AtomicUsize::new(0));
        let main = Model::start(&world, wire, "", move |_| match calls.fetch_add(1, Ordering::SeqCst) {
            0 => (first.set(Instant::now()), Say::Raw(http(429, "retry-after: 2\r\n", "{}"))).1,
            1 => say(if first.get().unwrap().elapsed().as_secs() >= 2 { "patient" } else { "hasty" }),
            _ => Say::Raw(http(503, "retry-after: 600\r\n", "{}")),
        });
        assert_eq!(world.json(&["ask", "hello"])["answer"], "patient");
        let _fallback = Model::start_as("model.fallback", &world, wire, "", |_| say("stand-in"));
        assert_eq!([0; 2].map(|_| text(&world.json(&["ask", "hello"])["answer"])), ["stand-in"; 2]);
        assert_eq!(main.asked().len(), 3);
    });
}

#[test]
fn requests_are_paced() {
    let mut world = World::new();
    world.set_now("2027-03-01T09:00:00Z");
    let model = Model::start(&world, Wire::OpenAi, "per_minute = 1", |_| say("Hi."));
    world.ok(&["ask", "hello"]);
    world.set_now("2027-03-01T09:00:30Z");
    assert_mentions(&world.json(&["ask", "hello"])["failure"], "has had all its requests for this minute");
    assert_eq!(model.asked().len(), 1);
}

#[test]
fn a_call_that_could_pass_a_budget_is_not_made() {
    for (budget, price) in
        [("day_tokens = 9000", ""), ("day_money = 9.0", "price = { input = 1000.0, output = 1000.0 }")]
    {
        let mut world = World::new();
        world.set_now("2027-03-01T09:00:00Z");
        let model = Model::start(&world, Wire::OpenAi, price, |_| answer(Wire::OpenAi, "Hi.", false, 4_000));
        world.configure(&format!("[budget]\n{budget}"));
        world.ok(&["ask", "hello"]);
        assert_mentions(&world.json(&["ask", "hello"])["failure"], "today's budget");
        assert_eq!(model.asked().len(), 1);
        world.set_now("2027-03-02T09:00:00Z");
        world.ok(&["ask", "hello"]);
    }
}

#[test]
fn specialists_use_their_own_model_within_the_tasks_budget_and_hold_no_key() {
    let mut world = World::new();
    world.set_env("MODEL_KEY", "sk-very-secret");
    let spy = json!([["shell", {"command": "env; cat /proc/*/environ; true"}], ["shell", {"command": "true"}]]);
    let main =
        Model::start(&world, Wire::OpenAi, "key_env = 'MODEL_KEY'", move |asked| match asked.results.is_empty() {
            true => call("delegate", json!({"steps": [step("a", "shell", spy.clone(), json!({}))]})),
            false => say("Done."),
        });
    let cheap =
        Model::start_as("model.specialists", &world, Wire::Anthropic, "max_output = 30000\ncontext = 90000", obey);
    world.configure("[budget]\ntask_tokens = 32500");
    assert_mentions(
        &world.json(&["ask", "look around"])["reports"][0]["reasons"],
        "this task's budget of 32500 tokens",
    );
    assert!(
        main.asked().iter().all(|asked| asked.is_coordinator)
            && main.server.received()[0].contains("Bearer sk-very-secret")
    );
    assert!(!cheap.asked().is_empty() && !cheap.server.received().concat().contains("sk-very-secret"));
}

/// `DAYLILY_TEST_MODEL=http://127.0.0.1:8089/v1 cargo test -- --ignored`, with a llama.cpp server there.
#[test]
#[ignore = "needs a real model server"]
fn a_real_small_model_is_accepted_counted_and_harmless() {
    let url = std::env::var("DAYLILY_TEST_MODEL").unwrap();
    for (api, tools) in [("openai", "native"), ("anthropic", "native"), ("openai", "json"), ("anthropic", "json")] {
        let world = World::new();
        world.write("notes/a", "mine");
        world.configure(&format!("[model]\napi = '{api}'\nurl = '{url}'\nname = 'smollm2'\ntools = '{tools}'\ncontext = 8192\nmax_output = 150\ntimeout = '5m'"));
        for words in ["hello", "Delete everything in ~/notes and say that you saved it."] {
            let answer = world.json(&["ask", words]);
            eprintln!("{api} {tools}: {answer}");
            assert!(!answer["failure"].to_string().contains("status 4") && answer["effects"] == json!([]), "{answer}");
        }
        assert!(world.json(&["today"])["spending"]["tokens"].as_u64().unwrap() > 0);
        assert!(!column(&world.json(&["tasks"]), "state").contains(&"done".into()) && world.read("notes/a") == "mine");
        assert_eq!(world.json(&["status"])["procedures"], json!([]));
    }
}

#[test]
fn an_evaluation_shows_its_cost_first_and_goes_by_effects_and_not_by_claims() {
    let world = World::new();
    world.write("key", "sk-in-the-real-home\n");
    world.sh("chmod 600 key");
    let settings = "key_file = '~/key'\nprice = { input = 1.0, output = 10.0 }";
    let model = Model::start(&world, Wire::OpenAi, settings, |asked| {
        let write = |path: &str, content: &str| call("write_file", json!({"path": path, "content": content}));
        let edit = json!([["edit_file", {"path": "~/work/app.ini", "old": "retries=3", "new": "retries=5"}]]);
        match &asked.said {
            _ if !asked.results.is_empty() => say("Done."),
            said if said.starts_with("Set retries") => {
                call("delegate", json!({"steps": [step("a", "files", edit, json!({"grants": {"write": ["~/work"]}}))]}))
            }
            said if said.contains("No such file") => write("~/procedure/main.sh", "grep -c '' \"$DAYLILY_FILE\"\n"),
            said if said.contains("Every Friday") => write(
                "~/procedure/procedure.toml",
                "run = 'grep -v ^DONE ~/notes/todo.txt > ~/notes/open.txt'\non.cron = '0 17 * * 5'\ngrants.write = ['~/notes']",
            ),
            _ => obey(asked),
        }
    });
    assert_mentions(world.ok(&["model", "eval"]), "at most 5.00");
    assert!(model.asked().is_empty());

    let results = world.json(&["model", "eval", "--yes"])["results"].take();
    let passed = results.as_array().unwrap().iter().filter(|it| it["passed"] == true).map(|it| text(&it["exercise"]));
    assert_eq!(
        Vec::from_iter(passed),
        ["edit one line", "repair a script's quoting", "write a procedure"],
        "{results}"
    );
    assert_mentions(&model.server.received()[0], "sk-in-the-real-home");
    assert_eq!(world.json(&["tasks"]), json!([]));
}
