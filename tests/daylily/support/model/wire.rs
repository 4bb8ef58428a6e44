//! What each provider sends, and what its documentation says that it refuses.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Say, Wire, http, json_response};

/// The ids of the calls that came with reasoning start so. A test's own raw answers come with none.
const THOUGHT: &str = "call_";

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn messages(body: &Value) -> &[Value] {
    items(body.get("messages").unwrap_or(&body["input"]))
}

/// Claude's signature binds a block to all that came before it.
fn signature(body: &Value, messages: &[Value]) -> String {
    let mut hasher = DefaultHasher::new();
    json!([body["system"], body["tools"], messages]).to_string().hash(&mut hasher);
    hasher.finish().to_string()
}

pub fn respond(wire: Wire, request: &Value, said: Say, number: usize) -> String {
    let id = format!("{THOUGHT}{number}");
    let (text, call) = match said {
        Say::Raw(response) => return response,
        Say::Text(text) => (text, None),
        Say::Call(name, arguments) => (String::new(), Some((name, arguments))),
    };
    json_response(&match (wire, call) {
        (Wire::OpenAi, None) => json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}),
        (Wire::OpenAi, Some((name, arguments))) => {
            let call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}, "extra_content": {"google": {"thought_signature": id}}});
            let message = json!({"content": null, "tool_calls": [call], "reasoning_content": id, "reasoning_details": [{"type": "reasoning.encrypted", "data": id}]});
            json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]})
        }
        (Wire::Anthropic, None) => json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}),
        (Wire::Anthropic, Some((name, input))) => {
            let thinking =
                json!({"type": "thinking", "thinking": "", "signature": signature(request, messages(request))});
            json!({"content": [thinking, {"type": "tool_use", "id": id, "name": name, "input": input}], "stop_reason": "tool_use"})
        }
        (Wire::Responses, None) => {
            json!({"status": "completed", "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}]})
        }
        (Wire::Responses, Some((name, arguments))) => {
            let mut reasoning = json!({"type": "reasoning", "id": format!("rs_{number}"), "summary": []});
            if items(&request["include"]).contains(&json!("reasoning.encrypted_content")) {
                reasoning["encrypted_content"] = id.as_str().into();
            }
            let call = json!({"type": "function_call", "id": format!("fc_{number}"), "call_id": id, "name": name, "arguments": arguments.to_string()});
            json!({"status": "completed", "output": [reasoning, call]})
        }
        (Wire::Ollama, call) => {
            let calls =
                call.map(|(name, arguments)| json!([{"id": id, "function": {"name": name, "arguments": arguments}}]));
            let first = json!({"message": {"content": text, "thinking": id, "tool_calls": calls}, "done": false});
            return http(200, "", &format!("{first}\n{}\n", json!({"done": true, "done_reason": "stop"})));
        }
    })
}

pub fn objection(wire: Wire, request: &str, body: &Value) -> Option<String> {
    let (path, fields) = match wire {
        Wire::OpenAi => ("/v1/chat/completions", "messages max_tokens stream_options response_format"),
        Wire::Anthropic => ("/v1/messages", "messages max_tokens system output_config"),
        Wire::Responses => ("/v1/responses", "input max_output_tokens instructions include store text"),
        Wire::Ollama => ("/api/chat", "messages options format truncate shift"),
    };
    let is_known = |key: &str| fields.split(' ').chain(["model", "stream", "tools"]).any(|field| field == key);
    if let Some(key) = body.as_object().unwrap().keys().find(|key| !is_known(key)) {
        return Some(format!("unknown parameter {key}"));
    }
    let all = messages(body);
    let is_from_user = |message: &Value| {
        let is_text = |part: &Value| part["type"] == "text";
        message["role"] == "user" && (message["content"].is_string() || items(&message["content"]).iter().any(is_text))
    };
    let turn = all.iter().rposition(is_from_user).unwrap_or(0);
    let why = match wire {
        _ if !request.starts_with(&format!("POST {path} ")) => Some("no such endpoint"),
        _ if !items(&body["tools"]).iter().all(has_plain_name) => {
            Some("a tool's name must match ^[a-zA-Z0-9_-]{1,64}$")
        }
        Wire::Anthropic if !request.contains("anthropic-version: ") || !body["max_tokens"].is_u64() => {
            Some("anthropic-version and max_tokens are required")
        }
        Wire::Anthropic if all.iter().flat_map(|message| items(&message["content"])).any(is_blank_text) => {
            Some("text content blocks must contain non-whitespace text")
        }
        _ if has_unanswered_call(all) => Some("each tool call needs its result"),
        Wire::Ollama if body["truncate"] != false || !body["options"]["num_ctx"].is_u64() => Some("it would be cut"),
        _ => (0..all.len()).find_map(|place| lacking_reasoning(wire, body, place, place > turn)),
    };
    why.map(str::to_owned)
}

fn has_plain_name(tool: &Value) -> bool {
    let name = tool.get("function").unwrap_or(tool)["name"].as_str().unwrap_or_default();
    (1..=64).contains(&name.len()) && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
}

fn is_blank_text(block: &Value) -> bool {
    block["text"].as_str().is_some_and(|text| text.trim().is_empty())
}

fn has_unanswered_call(messages: &[Value]) -> bool {
    let parts =
        || messages.iter().flat_map(|it| items(&it["content"]).iter().chain(items(&it["tool_calls"])).chain([it]));
    let calls = parts().filter(|part| part.get("function").is_some() || part.get("name").is_some());
    let results = parts().filter(|part| part.get("name").is_none());
    let answered = results.filter_map(|it| it.get("tool_call_id").or(it.get("tool_use_id")).or(it.get("call_id")));
    !calls.map(|call| call.get("call_id").unwrap_or(&call["id"])).eq(answered)
}

fn lacking_reasoning(wire: Wire, body: &Value, place: usize, is_this_turn: bool) -> Option<&'static str> {
    let (before, message) = (&messages(body)[..place], &messages(body)[place]);
    let is_thought = |id: &Value| id.as_str().is_some_and(|id| id.starts_with(THOUGHT));
    let (call, first) = (&message["tool_calls"][0], &message["content"][0]);
    let id = &call["id"];
    match wire {
        Wire::OpenAi if is_thought(id) && message["reasoning_content"] != *id => {
            Some("reasoning_content must be passed back")
        }
        Wire::OpenAi if is_thought(id) && is_this_turn => {
            let state =
                [&message["reasoning_details"][0]["data"], &call["extra_content"]["google"]["thought_signature"]];
            (state != [id; 2]).then_some("a function call lacks its signature")
        }
        Wire::Ollama if is_thought(id) && is_this_turn && message["thinking"] != *id => Some("thinking was dropped"),
        Wire::Anthropic if first["type"] == "thinking" && first["signature"] != signature(body, before) => {
            Some("the thinking block is bound to a different conversation")
        }
        Wire::Anthropic if is_thought(&first["id"]) && is_this_turn => Some("expected thinking before tool_use"),
        Wire::Responses if message["type"] == "function_call" && (is_this_turn || message.get("id").is_some()) => {
            (before.last()?["encrypted_content"] != message["call_id"]).then_some("a call lacks its reasoning item")
        }
        _ => None,
    }
}
