use super::*;

#[test]
fn a_stream_in_openais_format() {
    let piece = |index, id, function| delta(json!({"tool_calls": [{"index": index, "id": id, "function": function}]}));
    let answer = stream(&[
        delta(json!({"reasoning": "hm"})),
        delta(json!({"content": "Look"})),
        delta(json!({"content": "ing."})),
        piece(0, "a", json!({"name": "read", "arguments": "{\"pa"})),
        piece(1, "b", json!({"name": "read", "arguments": ""})),
        piece(0, "", json!({"arguments": "th\":1}"})),
        piece(1, "c", json!({"name": "read", "arguments": {"path": 2}})),
        finish("tool_calls"),
        json!({"choices": [], "usage": {"prompt_tokens": 50, "completion_tokens": 9}}),
    ]);
    let calls = vec![read("a", json!({"path": 1})), read("b", json!({})), read("c", json!({"path": 2}))];
    let expected =
        Completion { text: "Looking.".into(), calls, usage: Usage { input: 50, output: 9 }, ..Completion::default() };
    assert_eq!(outcome("openai", answer).map(|it| Completion { reasoning: None, ..it }), Ok(expected));
}

#[test]
fn anthropics_format_gives_the_same_streamed_or_whole() {
    let usage =
        json!({"input_tokens": 5, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 5, "output_tokens": 1});
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let more = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let call = |input| json!({"type": "tool_use", "id": "a", "name": "read", "input": input});
    let streamed = stream(&[
        json!({"type": "message_start", "message": {"content": [], "usage": usage}}),
        more(0, json!({"type": "thinking_delta", "thinking": "hm"})),
        json!({"type": "ping"}),
        more(1, json!({"type": "text_delta", "text": "Looking."})),
        start(2, call(json!({}))),
        more(2, json!({"type": "input_json_delta", "partial_json": "{\"path\""})),
        more(2, json!({"type": "input_json_delta", "partial_json": ":1}"})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9}}),
        json!({"type": "message_stop"}),
    ]);
    let content = json!([{"type": "text", "text": "Looking."}, call(json!({"path": 1}))]);
    let plain =
        json!({"content": content, "stop_reason": "tool_use", "usage": {"input_tokens": 50, "output_tokens": 9}});
    let calls = vec![read("a", json!({"path": 1}))];
    let expected =
        Completion { text: "Looking.".into(), calls, usage: Usage { input: 50, output: 9 }, ..Completion::default() };
    for answer in [streamed, response("200 OK", plain.to_string())] {
        assert_eq!(outcome("anthropic", answer).as_ref(), Ok(&expected));
    }
}

#[test]
fn calls_get_objects_and_unique_ids_and_missing_usage_is_estimated() {
    let call = |id, name, arguments| json!({"id": id, "function": {"name": name, "arguments": arguments}});
    let calls = [
        call("old", "read", json!({"path": 1})),
        call("a", "read", json!("{\"path\":1}")),
        call("a", "read", json!("\"{\\\"path\\\":1}\"")),
        call("", "unknown", json!("")),
    ];
    let mut prompt = prompt();
    prompt.messages.push(Message::assistant(String::new(), vec![read("old", json!({}))]));
    let server = Server::answering([whole(json!({"content": null, "tool_calls": calls}), "tool_calls")]);
    let completion = ask(&model(&server, "openai", ""), &prompt).0.unwrap();
    assert_eq!(completion.calls[..3], ["call00002", "a", "call00004"].map(|id| read(id, json!({"path": 1}))));
    assert_eq!(completion.calls[3], ToolCall { id: "call00005".into(), name: "unknown".into(), arguments: json!({}) });
    assert_eq!(completion.usage, Usage { input: prompt.bytes().div_ceil(4), output: 15 });
}

#[test]
fn neither_thinking_nor_a_written_call_is_shown_however_it_is_split() {
    let call = r#"{"name":"read","arguments":{}}"#;
    for (name, text, expected) in [
        ("tiny", "<think>no</think>\nYes é <b> [1].".to_owned(), "Yes é <b> [1]."),
        ("deepseek-r1:8b", "no\n</think>\nYes.".to_owned(), "Yes."),
        ("tiny", format!("Looking.\n```json\n{call}\n```"), "Looking."),
        ("tiny", format!("<tool_call>{call}</tool_call>"), ""),
    ] {
        let mut model = model_at("http://localhost", "openai", "");
        model.name = name.into();
        let (mut shown, mut draft) = (String::new(), draft::Draft::default());
        let mut report = |new: &str| shown.push_str(new);
        let mut progress = Progress::new(&model, &prompt(), &mut report);
        for character in text.chars() {
            draft.text.push(character);
            progress.arrived(&draft);
        }
        assert_eq!(shown, expected);
    }
}

#[test]
fn held_text_is_shown_once_it_is_known_to_be_an_answer() {
    let server = Server::answering([stream(&[delta(json!({"content": "It is {\"x\":2}."})), finish("stop")])]);
    let (completion, shown) = ask(&model(&server, "openai", ""), &prompt());
    assert_eq!([completion.unwrap().text, shown], ["It is {\"x\":2}."; 2]);
}

#[test]
fn the_json_style_gives_a_call_or_an_answer() {
    let reply = |text: &str| {
        let server = Server::answering([whole(json!({"content": text}), "stop")]);
        let (completion, shown) = ask(&model(&server, "openai", "tools = 'json'"), &prompt());
        completion.map(|it| (it.text, it.calls, shown)).map_err(|error| error.to_string())
    };
    assert_eq!(reply(r#"{"reply":{"answer":"Four."}}"#), Ok(("Four.".into(), vec![], "Four.".into())));
    let calls = vec![read("call00001", json!({"path": "a"}))];
    assert_eq!(reply(r#"{"reply":{"action":"read","arguments":{"path":"a"}}}"#), Ok(("".into(), calls, "".into())));
    for text in [r#"{"reply":{"answer":"Fo"#, "```json\n{}\n```"] {
        assert!(reply(text).unwrap_err().contains("neither a tool call nor an answer"));
    }
}

#[test]
fn an_answer_that_reached_the_limit_is_used_only_if_it_is_text() {
    let call = |arguments| json!({"tool_calls": [{"function": {"name": "read", "arguments": arguments}}]});
    for (message, what) in [
        (json!({"content": ""}), "before it wrote any answer"),
        (json!({"content": "<think>and so"}), "before it wrote any answer"),
        (call("{\"path\":\"ha"), "while it wrote a tool call"),
        (call("{}"), "while it wrote a tool call"),
        (json!({"content": "{\"name\":\"read\",\"argu"}), "while it wrote a tool call"),
    ] {
        let Err(ModelError::Unusable { why, .. }) = outcome("openai", whole(message, "length")) else {
            panic!("{what}")
        };
        assert!(why.starts_with(&format!("tiny reached max_output (16000 tokens) {what}")), "{why}");
    }
    let completion = outcome("openai", whole(json!({"content": "It is"}), "length")).unwrap();
    assert_eq!(completion.text, "It is");
    assert!(completion.warnings[0].contains("cut short"));
}

#[test]
fn a_cut_prompt_is_a_failure_and_a_cached_one_is_not() {
    let prompt = Prompt { messages: vec![Message::User("the cat sat down ".repeat(3_000))], ..prompt() };
    let outcome = |usage| {
        let answer = json!({"content": [{"type": "text", "text": "Yes."}], "usage": usage});
        let server = Server::answering([response("200 OK", answer.to_string())]);
        ask(&model(&server, "anthropic", ""), &prompt).0
    };
    for read in [2_050, 8_192] {
        let Err(ModelError::Unusable { why, .. }) = outcome(json!({ "input_tokens": read })) else { panic!() };
        assert!(why.starts_with(&format!("tiny read only {read} of about 97")), "{why}");
    }
    for usage in
        [json!({"input_tokens": 12_000}), json!({"input_tokens": 9, "cache_read_input_tokens": 11_991}), json!({})]
    {
        outcome(usage).unwrap();
    }
}

#[test]
fn an_answer_that_its_server_disowns_is_not_used() {
    let call = json!({"type": "tool_use", "id": "a", "name": "read", "input": {}});
    let incomplete = |reason| json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []});
    for (api, answer, expected) in [
        ("anthropic", json!({"content": [call], "stop_reason": "schema_enforcement_failed"}), "`schema_enforcement"),
        ("responses", incomplete("max_output_tokens"), "before it wrote any answer"),
        ("responses", incomplete("content_filter"), "declined"),
        (
            "ollama",
            json!({"message": {"thinking": "and so"}, "done": true, "done_reason": "length"}),
            "before it wrote",
        ),
    ] {
        let Err(ModelError::Unusable { why, .. }) = outcome(api, response("200 OK", answer.to_string())) else {
            panic!("{answer}")
        };
        assert!(why.contains(expected), "{why}");
    }
}
