use super::*;

fn conversation() -> Prompt {
    let mut prompt = prompt();
    prompt.messages.extend([
        Message::assistant(" ".into(), Vec::new()),
        Message::User("again".into()),
        Message::assistant(String::new(), vec![read("a", json!({"path": "x"})), read("b", json!({}))]),
        Message::Result { call: "a".into(), text: "four".into(), is_error: false },
        Message::Result { call: "b".into(), text: String::new(), is_error: true },
        Message::User("and?".into()),
    ]);
    prompt
}

fn sent(api: &str, more: &str, prompt: &Prompt) -> (mock::Request, Value) {
    let server = Server::answering([response("500 Oops", "")]);
    ask(&model(&server, api, more), prompt).0.unwrap_err();
    let request = server.request();
    let body = serde_json::from_str(&request.body).unwrap();
    (request, body)
}

#[test]
fn a_request_in_openais_format() {
    let (request, body) = sent("openai", "", &conversation());
    assert_eq!(request.line, "POST /v1/chat/completions");
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!((&body["max_tokens"], &body["stream_options"]), (&json!(16000), &json!({"include_usage": true})));
    assert_eq!(body["tools"][0]["function"]["name"], "read");
    let call =
        |id, arguments| json!({"id": id, "type": "function", "function": {"name": "read", "arguments": arguments}});
    let expected = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "hello\n\nagain"},
        {"role": "assistant", "content": "", "tool_calls": [call("a", r#"{"path":"x"}"#), call("b", "{}")]},
        {"role": "tool", "tool_call_id": "a", "content": "four"},
        {"role": "tool", "tool_call_id": "b", "content": "Error: "},
        {"role": "user", "content": "and?"},
    ]);
    assert_eq!(body["messages"], expected);
}

#[test]
fn openai_itself_gets_the_newer_name_for_the_limit() {
    let body = openai::body(&model_at("https://api.openai.com/v1", "openai", ""), &prompt(), None);
    assert_eq!((body.get("max_tokens"), &body["max_completion_tokens"]), (None, &json!(16000)));
}

#[test]
fn openrouter_may_not_shorten_the_prompt() {
    let body = openai::body(&model_at("https://openrouter.ai/api/v1", "openai", ""), &prompt(), None);
    assert_eq!(body["plugins"], json!([{"id": "context-compression", "enabled": false}]));
}

#[test]
fn a_request_in_anthropics_format() {
    let (request, body) = sent("anthropic", "", &conversation());
    assert_eq!(request.line, "POST /v1/messages");
    assert_eq!([&request.headers["x-api-key"], &request.headers["anthropic-version"]], [KEY, "2023-06-01"]);
    assert_eq!(
        (&body["system"], &body["tools"][0]["input_schema"]),
        (&json!("Be brief."), &prompt().tools[0].parameters)
    );
    let expected = json!([
        {"role": "user", "content": [{"type": "text", "text": "hello"}, {"type": "text", "text": "again"}]},
        {"role": "assistant", "content": [
            {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "x"}},
            {"type": "tool_use", "id": "b", "name": "read", "input": {}},
        ]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "a", "content": "four"},
            {"type": "tool_result", "tool_use_id": "b", "content": "(nothing)", "is_error": true},
            {"type": "text", "text": "and?"},
        ]},
    ]);
    assert_eq!(body["messages"], expected);
}

#[test]
fn names_and_ids_that_servers_refuse_are_changed_and_changed_back() {
    let mut prompt = prompt();
    prompt.tools[0].name = "mail.read".into();
    prompt.messages.push(Message::assistant(String::new(), vec![read("functions.read:0", json!({}))]));
    prompt.messages.push(Message::Result { call: "functions.read:0".into(), text: "x".into(), is_error: false });
    let (_, body) = sent("anthropic", "", &prompt);
    let (name, id) = (&body["tools"][0]["name"], &body["messages"][1]["content"][0]["id"]);
    assert!(name.as_str().unwrap().starts_with("mail_read_") && id.as_str().unwrap().starts_with("functions_read_0_"));
    assert_eq!(&body["messages"][2]["content"][0]["tool_use_id"], id);

    let server = Server::answering([whole(json!({"tool_calls": [{"function": {"name": name}}]}), "stop")]);
    assert_eq!(ask(&model(&server, "openai", ""), &prompt).0.unwrap().calls[0].name, "mail.read");
}

#[test]
fn the_json_style_sends_a_schema_and_plain_messages() {
    let (_, body) = sent("openai", "tools = 'json'", &conversation());
    assert_eq!(body.get("tools"), None);
    assert!(body["messages"][0]["content"].as_str().unwrap().contains("\n- read: Reads. {"));
    assert!(body["messages"][4]["content"].as_str().unwrap().starts_with(r#"{"reply":{"action":"read","arguments":{"#));
    assert_eq!(body["messages"][5]["content"], "Result from read:\nfour\n\nError from read:\n\n\nand?");
    let replies = &body["response_format"]["json_schema"]["schema"]["properties"]["reply"]["anyOf"];
    assert_eq!(
        replies[0]["properties"]["arguments"],
        json!({"type": "object", "properties": {"path": {"type": "string"}}})
    );
    assert_eq!(replies[1]["required"], json!(["answer"]));

    let (_, body) = sent("anthropic", "tools = 'json'", &conversation());
    assert_eq!((body.get("tools"), &body["output_config"]["format"]["type"]), (None, &json!("json_schema")));
}
