//! The wire format of Anthropic's Messages API.

use daylily_core::{
    chat::{Message, Prompt, Tool, ToolCall},
    config::Model,
};
use serde_json::{Value, json};

use super::{
    draft::{Draft, DraftCall, Stop, append, arguments_text, items, raise, text},
    reasoning::with_calls,
};

pub fn body(model: &Model, prompt: &Prompt, schema: Option<Value>) -> Value {
    let mut body =
        json!({"model": model.name, "max_tokens": model.max_output(), "messages": messages(prompt), "stream": true});
    if !prompt.system.trim().is_empty() {
        body["system"] = prompt.system.as_str().into();
    }
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    if let Some(schema) = schema {
        body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
    }
    body
}

fn tool(Tool { name, description, parameters }: &Tool) -> Value {
    json!({"name": name, "description": description, "input_schema": parameters})
}

/// Neighbours of one role share a message, as the results of one turn's calls must.
fn messages(prompt: &Prompt) -> Vec<Value> {
    let blocks: Vec<_> = prompt.messages.iter().flat_map(blocks).collect();
    let turns = blocks.chunk_by(|(one, _), (other, _)| one == other);
    turns.map(|turn| json!({"role": turn[0].0, "content": Vec::from_iter(turn.iter().map(|it| &it.1))})).collect()
}

/// Each with its role. Blank text is left out, since the API refuses it.
fn blocks(message: &Message) -> Vec<(&'static str, Value)> {
    let words = |text: &str| (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
    let call = |ToolCall { id, name, arguments }: &ToolCall| json!({"type": "tool_use", "id": id, "name": name, "input": arguments});
    match message {
        Message::User(text) => Vec::from_iter(words(text).map(|block| ("user", block))),
        Message::Assistant { calls, reasoning: Some(reasoning), .. } => {
            let is_blank = |block: &Value| block["type"] == "text" && text(&block["text"]).trim().is_empty();
            let blocks = with_calls(&reasoning.state, "tool_use", calls.iter().map(call));
            blocks.into_iter().filter(|block| !is_blank(block)).map(|block| ("assistant", block)).collect()
        }
        Message::Assistant { text, calls, .. } => {
            words(text).into_iter().chain(calls.iter().map(call)).map(|block| ("assistant", block)).collect()
        }
        Message::Result { call, text, is_error } => {
            let content = if text.trim().is_empty() { "(nothing)" } else { text };
            let mut block = json!({"type": "tool_result", "tool_use_id": call, "content": content});
            if *is_error {
                block["is_error"] = true.into();
            }
            vec![("user", block)]
        }
    }
}

/// Takes in one event of a stream, or a whole answer.
pub fn absorb(event: &Value, draft: &mut Draft) {
    let (index, delta) = (event["index"].as_u64(), &event["delta"]);
    count(&event["usage"], draft);
    match text(&event["type"]) {
        "message_start" => count(&event["message"]["usage"], draft),
        "content_block_start" => begin_block(index, &event["content_block"], draft),
        "content_block_delta" => {
            draft.text.push_str(text(&delta["text"]));
            draft.thought_bytes += text(&delta["thinking"]).len();
            for field in ["text", "thinking", "signature"] {
                if let (Some(more), Some(block)) = (delta[field].as_str(), draft.parts.last_mut()) {
                    append(&mut block[field], more);
                }
            }
            if let Some(call) = draft.call_at(index) {
                call.arguments.push_str(text(&delta["partial_json"]));
            }
        }
        "message_delta" if delta["stop_reason"].is_string() => finish(text(&delta["stop_reason"]), draft),
        "message_stop" => {
            draft.has_ended = true;
            draft.stop.get_or_insert(Stop::Finished);
        }
        _ if event["content"].is_array() => {
            items(&event["content"]).iter().for_each(|block| begin_block(None, block, draft));
            finish(text(&event["stop_reason"]), draft);
        }
        _ => {}
    }
}

fn begin_block(index: Option<u64>, block: &Value, draft: &mut Draft) {
    draft.parts.extend(block.is_object().then(|| block.clone()));
    match text(&block["type"]) {
        "text" => draft.text.push_str(text(&block["text"])),
        "thinking" => draft.thought_bytes += text(&block["thinking"]).len(),
        "tool_use" => draft.calls.push(DraftCall {
            index,
            id: text(&block["id"]).to_owned(),
            name: text(&block["name"]).to_owned(),
            // In a stream, an empty object stands in for the pieces that follow.
            arguments: if block["input"] == json!({}) { String::new() } else { arguments_text(&block["input"]) },
        }),
        _ => {}
    }
}

fn count(usage: &Value, draft: &mut Draft) {
    raise(&mut draft.input_tokens, &usage["input_tokens"]);
    raise(&mut draft.cache_tokens[0], &usage["cache_read_input_tokens"]);
    raise(&mut draft.cache_tokens[1], &usage["cache_creation_input_tokens"]);
    raise(&mut draft.output_tokens, &usage["output_tokens"]);
}

fn finish(reason: &str, draft: &mut Draft) {
    draft.stop = Some(match reason {
        "end_turn" | "tool_use" | "stop_sequence" | "" => Stop::Finished,
        "max_tokens" => Stop::OutputLimit,
        "model_context_window_exceeded" => Stop::ContextLimit,
        "refusal" => Stop::Refused,
        other => Stop::Other(other.to_owned()),
    });
    if draft.parts.iter().any(|block| text(&block["type"]).ends_with("thinking")) {
        draft.reasoning = std::mem::take(&mut draft.parts).into();
    }
}
