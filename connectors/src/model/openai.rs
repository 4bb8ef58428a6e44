//! The wire format of OpenAI's Chat Completions, which llama.cpp, OpenRouter, DeepSeek and Gemini speak too.

use daylily_core::{
    chat::{Message, Prompt, Tool, ToolCall},
    config::Model,
};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::draft::{Draft, DraftCall, Stop, append, arguments_text, items, raise, result_text, text};

/// Gemini's documented stand-in for the signature of a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub fn body(model: &Model, prompt: &Prompt, schema: Option<Value>) -> Value {
    let mut body = json!({
        "model": model.name,
        "messages": messages(model, prompt),
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    // OpenAI's reasoning models refuse the older name, and some servers know no other.
    let host = model.url.url().host_str().unwrap_or_default();
    let is_openai = host.ends_with(".openai.com") || host.ends_with(".openai.azure.com");
    body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = model.max_output().into();
    // OpenRouter would otherwise cut the middle out of a prompt that is too long for a small model.
    if host == "openrouter.ai" {
        body["plugins"] = json!([{"id": "context-compression", "enabled": false}]);
    }
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    if let Some(schema) = schema {
        body["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
    }
    body
}

pub(super) fn tool(Tool { name, description, parameters }: &Tool) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}

fn call(ToolCall { id, name, arguments }: &ToolCall) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}})
}

fn messages(model: &Model, prompt: &Prompt) -> Vec<Value> {
    let mut messages = Vec::new();
    say(&mut messages, "system", &prompt.system);
    for message in &prompt.messages {
        match message {
            Message::User(text) => say(&mut messages, "user", text),
            Message::Assistant { text, calls, reasoning } => {
                let state = reasoning.as_ref().map_or(&Value::Null, |reasoning| &reasoning.state);
                if calls.is_empty() {
                    say(&mut messages, "assistant", text);
                } else {
                    let calls: Value = calls.iter().map(call).collect();
                    messages.push(json!({"role": "assistant", "content": text, "tool_calls": calls}));
                }
                if let Some(said) = messages.last_mut().filter(|last| last["role"] == "assistant") {
                    attach(said, state, model);
                }
            }
            Message::Result { call, text, is_error } => {
                let content = result_text(text, *is_error);
                messages.push(json!({"role": "tool", "tool_call_id": call, "content": content}));
            }
        }
    }
    messages
}

/// Puts reasoning back where the server had it. Two servers insist on it even for what another model said.
fn attach(message: &mut Value, state: &Value, model: &Model) {
    let host = model.url.url().host_str().unwrap_or_default();
    if host.ends_with(".deepseek.com") {
        message["reasoning_content"] = "".into();
    }
    // Where there are details, `reasoning` only repeats their text.
    let whole = if state.get("reasoning_details").is_some() { "reasoning_details" } else { "reasoning" };
    for field in [whole, "reasoning_content"] {
        if let Some(value) = state.get(field) {
            message[field] = value.clone();
        }
    }
    let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
    for (place, call) in calls.into_iter().flatten().enumerate() {
        if let Some(signature) = state["calls"].get(place.to_string()) {
            call["extra_content"] = signature.clone();
        } else if place == 0 && host.ends_with(".googleapis.com") {
            call["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
        }
    }
}

/// Joins messages of one role, since many chat templates insist that roles take turns.
pub(super) fn say(messages: &mut Vec<Value>, role: &str, words: &str) {
    match messages.last_mut() {
        _ if words.trim().is_empty() => {}
        Some(last) if last["role"] == role => last["content"] = format!("{}\n\n{words}", text(&last["content"])).into(),
        _ => messages.push(json!({"role": role, "content": words})),
    }
}

/// Takes in one event of a stream, or a whole answer.
pub fn absorb(event: &Value, draft: &mut Draft) {
    raise(&mut draft.input_tokens, &event["usage"]["prompt_tokens"]);
    raise(&mut draft.output_tokens, &event["usage"]["completion_tokens"]);
    let choice = &event["choices"][0];
    let is_whole = !choice["delta"].is_object() && choice["message"].is_object();
    let message = &choice[if is_whole { "message" } else { "delta" }];
    let parts = items(&message["content"]).iter().filter(|part| part["type"] == "text").map(|part| &part["text"]);
    draft.text.extend(parts.chain([&message["content"], &message["refusal"]]).map(text));
    absorb_reasoning(message, draft);
    for piece in items(&message["tool_calls"]) {
        let signature = piece.get("extra_content");
        let piece = DraftCall {
            index: piece["index"].as_u64(),
            id: text(&piece["id"]).to_owned(),
            name: text(&piece["function"]["name"]).to_owned(),
            arguments: arguments_text(&piece["function"]["arguments"]),
        };
        match draft.call_at(piece.index) {
            Some(call) if !is_whole && !begins_another(call, &piece) => extend(call, piece),
            _ => draft.calls.push(piece),
        }
        if let Some(signature) = signature {
            draft.reasoning["calls"][(draft.calls.len() - 1).to_string()] = signature.clone();
        }
    }
    draft.stop = match text(&choice["finish_reason"]) {
        "" if !is_whole => draft.stop.take(),
        "length" => Some(Stop::OutputLimit),
        "content_filter" => Some(Stop::Refused),
        reason if reason == "insufficient_system_resource" || reason.to_lowercase().contains("malformed") => {
            Some(Stop::Other(reason.to_owned()))
        }
        _ => Some(Stop::Finished),
    };
}

fn absorb_reasoning(message: &Value, draft: &mut Draft) {
    draft.thought_bytes += text(&message["reasoning"]).len().max(text(&message["reasoning_content"]).len());
    for field in ["reasoning", "reasoning_content"] {
        if let Some(more) = message[field].as_str() {
            append(&mut draft.reasoning[field], more);
        }
    }
    for piece in items(&message["reasoning_details"]).iter().filter(|piece| piece.is_object()) {
        match &mut draft.reasoning["reasoning_details"] {
            Value::Array(details) => add_detail(details, piece),
            none => *none = json!([piece]),
        }
    }
}

/// OpenRouter streams one block's text in many pieces, and its signature holds only for the whole.
fn add_detail(details: &mut Vec<Value>, piece: &Value) {
    let goes_on = |last: &&mut Value| {
        (&last["type"], &last["index"]) == (&piece["type"], &piece["index"])
            && piece["type"] != "reasoning.encrypted"
            && text(&last["signature"]).is_empty()
    };
    let Some(last) = details.last_mut().filter(goes_on) else { return details.push(piece.clone()) };
    for (field, value) in piece.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        match field.as_str() {
            "text" | "summary" => append(&mut last[field], text(value)),
            _ => last[field] = value.clone(),
        }
    }
}

/// Some servers give every call the same index, and some repeat the name in every piece.
fn begins_another(call: &DraftCall, piece: &DraftCall) -> bool {
    let has_other_id = !piece.id.is_empty() && piece.id != call.id;
    let is_complete = || serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
    let both_are_named = !piece.name.is_empty() && !call.name.is_empty();
    both_are_named && (has_other_id || piece.name != call.name || (!piece.arguments.is_empty() && is_complete()))
}

fn extend(call: &mut DraftCall, piece: DraftCall) {
    call.arguments.push_str(&piece.arguments);
    for (known, given) in [(&mut call.id, piece.id), (&mut call.name, piece.name)] {
        if known.is_empty() {
            *known = given;
        }
    }
}
