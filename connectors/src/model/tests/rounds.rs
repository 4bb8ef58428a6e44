//! What a server attached to a call comes back with the call's result.

use super::*;

/// The body of the request that follows `answer`, once `change` has been made.
fn second_request(api: &str, answer: Vec<u8>, change: fn(&mut Prompt, &mut Model)) -> Value {
    let server = Server::answering([answer, response("500 Oops", "")]);
    let (mut model, mut prompt) = (model(&server, api, ""), prompt());
    let completion = ask(&model, &prompt).0.unwrap();
    let result = Message::Result { call: completion.calls[0].id.clone(), text: "four".into(), is_error: false };
    prompt.messages.extend([completion.into(), result]);
    change(&mut prompt, &mut model);
    ask(&model, &prompt).0.unwrap_err();
    serde_json::from_str(&server.requests.try_iter().last().unwrap().body).unwrap()
}

fn next_turn(prompt: &mut Prompt, _: &mut Model) {
    prompt.messages.push(Message::User("and?".into()));
}

#[test]
fn chat_completions_get_back_each_kind_of_reasoning() {
    let detail = |fields: Value| delta(json!({"reasoning": "x", "reasoning_details": [fields]}));
    let signature = json!({"google": {"thought_signature": "c2ln"}});
    let answer = stream(&[
        delta(json!({"reasoning_content": "Let "})),
        delta(json!({"reasoning_content": "me."})),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "h", "signature": null})),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "m"})),
        detail(json!({"type": "reasoning.text", "index": 0, "signature": "s"})),
        detail(json!({"type": "reasoning.encrypted", "index": 0, "data": "e"})),
        delta(json!({"tool_calls": [{"id": "a", "function": {"name": "read"}, "extra_content": signature}]})),
        finish("tool_calls"),
    ]);
    let said = |change| second_request("openai", answer.clone(), change)["messages"][2].clone();
    let mut call = json!({"id": "a", "type": "function", "function": {"name": "read", "arguments": "{}"}});
    let mut expected = json!({"role": "assistant", "content": "", "tool_calls": [call]});
    assert_eq!(said(|_, model| model.name = "other".into()), expected);
    expected["reasoning_content"] = "Let me.".into();
    assert_eq!(said(next_turn), expected);
    call["extra_content"] = signature;
    expected["tool_calls"] = json!([call]);
    expected["reasoning_details"] = json!([
        {"type": "reasoning.text", "index": 0, "text": "hm", "signature": "s"},
        {"type": "reasoning.encrypted", "index": 0, "data": "e"},
    ]);
    assert_eq!(said(|_, _| ()), expected);
}

#[test]
fn claude_gets_its_blocks_back_in_order_unless_what_came_before_them_changed() {
    let start = |index, block: &Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let more = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let call = json!({"type": "tool_use", "id": "a", "name": "read", "input": {}});
    let hidden = json!({"type": "redacted_thinking", "data": "e"});
    let answer = stream(&[
        start(0, &json!({"type": "thinking", "thinking": "", "signature": ""})),
        more(0, json!({"type": "thinking_delta", "thinking": "hm"})),
        more(0, json!({"type": "signature_delta", "signature": "s"})),
        start(1, &json!({"type": "text", "text": ""})),
        more(1, json!({"type": "text_delta", "text": "Looking."})),
        start(2, &hidden),
        start(3, &call),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
        json!({"type": "message_stop"}),
    ]);
    let said = |change| second_request("anthropic", answer.clone(), change)["messages"][1]["content"].clone();
    let words = json!({"type": "text", "text": "Looking."});
    assert_eq!(said(|_, _| ()), json!([{"type": "thinking", "thinking": "hm", "signature": "s"}, words, hidden, call]));
    assert_eq!(said(|prompt, _| prompt.system.push('!')), json!([words, call]));
    assert_eq!(said(next_turn), json!([words, call]));
}

#[test]
fn the_responses_api_gets_its_items_back_and_stores_nothing() {
    let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "e"});
    let call = json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "read", "arguments": "{}"});
    let answer = stream(&[
        json!({"type": "response.created", "response": {"status": "in_progress", "output": [], "error": null}}),
        json!({"type": "response.output_item.done", "item": reasoning}),
        json!({"type": "response.function_call_arguments.delta", "delta": "{}"}),
        json!({"type": "response.output_item.done", "item": call}),
        json!({"type": "response.completed", "response": {"status": "completed", "output": [reasoning, call]}}),
    ]);
    let body = second_request("responses", answer.clone(), |_, _| ());
    let result = json!({"type": "function_call_output", "call_id": "a", "output": "four"});
    assert_eq!(
        body["input"],
        json!([{"type": "message", "role": "user", "content": "hello"}, reasoning, call, result])
    );
    assert_eq!((&body["store"], &body["tools"][0]["name"]), (&json!(false), &json!("read")));
    // A call that keeps its item's id is refused without its reasoning.
    assert_eq!(second_request("responses", answer, next_turn)["input"][1].get("id"), None);
}

#[test]
fn ollama_gets_its_thinking_back_and_may_not_cut_the_prompt() {
    let call = json!({"id": "a", "function": {"name": "read", "arguments": {"path": "x"}}});
    let lines = [
        json!({"message": {"thinking": "h"}, "done": false}),
        json!({"message": {"thinking": "m", "tool_calls": [call]}, "done": false}),
        json!({"message": {"content": ""}, "done": true, "done_reason": "stop"}),
    ];
    let body = second_request("ollama", response("200 OK", lines.map(|it| format!("{it}\n")).concat()), |_, _| ());
    assert_eq!(
        body["messages"][2],
        json!({"role": "assistant", "content": "", "thinking": "hm", "tool_calls": [call]})
    );
    assert_eq!(body["messages"][3]["tool_name"], "read");
    assert_eq!((&body["truncate"], &body["options"]["num_ctx"]), (&json!(false), &json!(32_000)));
}
