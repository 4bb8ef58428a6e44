//! The wire format of OpenAI's chat completions, which Ollama, llama.cpp and OpenRouter speak too.

use daylily_core::{
    chat::{Message, Prompt, Tool, ToolCall},
    config::Model,
    secret::Secret,
};
use reqwest::{Client, RequestBuilder};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::draft::{Draft, DraftCall, Stop, arguments_text, items, raise, text};

pub fn request(
    client: &Client,
    model: &Model,
    key: Option<&Secret>,
    prompt: &Prompt,
    schema: Option<Value>,
) -> RequestBuilder {
    let request = client.post(format!("{}/chat/completions", model.url)).body(body(model, prompt, schema).to_string());
    match key {
        Some(key) => request.bearer_auth(key.expose()),
        None => request,
    }
}

pub(super) fn body(model: &Model, prompt: &Prompt, schema: Option<Value>) -> Value {
    let mut body = json!({
        "model": model.name,
        "messages": messages(prompt),
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    // OpenAI's reasoning models refuse the older name, and Ollama knows no other.
    let host = model.url.url().host_str().unwrap_or_default();
    let is_openai = host.ends_with(".openai.com") || host.ends_with(".openai.azure.com");
    body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = model.max_output.into();
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    if let Some(schema) = schema {
        body["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
    }
    body
}

fn tool(Tool { name, description, parameters }: &Tool) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}

fn call(ToolCall { id, name, arguments }: &ToolCall) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}})
}

fn messages(prompt: &Prompt) -> Vec<Value> {
    let mut messages = Vec::new();
    say(&mut messages, "system", &prompt.system);
    for message in &prompt.messages {
        match message {
            Message::User(text) => say(&mut messages, "user", text),
            Message::Assistant { text, calls } if calls.is_empty() => say(&mut messages, "assistant", text),
            Message::Assistant { text, calls } => {
                let calls: Value = calls.iter().map(call).collect();
                messages.push(json!({"role": "assistant", "content": text, "tool_calls": calls}));
            }
            Message::Result { call, text, is_error } => {
                let content = format!("{}{text}", if *is_error { "Error: " } else { "" });
                messages.push(json!({"role": "tool", "tool_call_id": call, "content": content}));
            }
        }
    }
    messages
}

/// Joins messages of one role, since many chat templates insist that roles take turns.
fn say(messages: &mut Vec<Value>, role: &str, words: &str) {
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
    draft.thought_bytes += text(&message["reasoning"]).len().max(text(&message["reasoning_content"]).len());
    for piece in items(&message["tool_calls"]) {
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
    }
    draft.stop = match text(&choice["finish_reason"]) {
        "" if !is_whole => draft.stop,
        "length" => Some(Stop::OutputLimit),
        "content_filter" => Some(Stop::Refused),
        _ => Some(Stop::Finished),
    };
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
