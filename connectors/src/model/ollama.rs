//! The wire format of Ollama's own API. Only there can a request set the context, and forbid cutting the prompt.

use std::collections::BTreeMap;

use daylily_core::{
    chat::{Message, Prompt, ToolCall},
    config::Model,
};
use serde_json::{Value, json};

use super::{
    draft::{Draft, DraftCall, Stop, append, arguments_text, items, raise, result_text, text},
    openai::{say, tool},
};

pub fn body(model: &Model, prompt: &Prompt, schema: Option<Value>) -> Value {
    let mut body = json!({
        "model": model.name,
        "messages": messages(prompt),
        "stream": true,
        "truncate": false,
        "shift": false,
        "options": {"num_ctx": model.context, "num_predict": model.max_output()},
    });
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    if let Some(schema) = schema {
        body["format"] = schema;
    }
    body
}

fn messages(prompt: &Prompt) -> Vec<Value> {
    let call = |ToolCall { id, name, arguments }: &ToolCall| json!({"id": id, "function": {"name": name, "arguments": arguments}});
    let (mut messages, mut names) = (Vec::new(), BTreeMap::new());
    say(&mut messages, "system", &prompt.system);
    for message in &prompt.messages {
        match message {
            Message::User(text) => say(&mut messages, "user", text),
            Message::Assistant { text, calls, .. } if calls.is_empty() => say(&mut messages, "assistant", text),
            Message::Assistant { text, calls, reasoning } => {
                names.extend(calls.iter().map(|call| (&call.id, &call.name)));
                let calls: Value = calls.iter().map(call).collect();
                let mut message = json!({"role": "assistant", "content": text, "tool_calls": calls});
                if let Some(reasoning) = reasoning {
                    message["thinking"] = reasoning.state.clone();
                }
                messages.push(message);
            }
            Message::Result { call, text, is_error } => {
                let (name, content) = (names.get(call), result_text(text, *is_error));
                messages.push(json!({"role": "tool", "tool_call_id": call, "tool_name": name, "content": content}));
            }
        }
    }
    messages
}

/// Takes in one line of a stream, or a whole answer.
pub fn absorb(event: &Value, draft: &mut Draft) {
    let message = &event["message"];
    draft.text.push_str(text(&message["content"]));
    let thinking = text(&message["thinking"]);
    if !thinking.is_empty() {
        draft.thought_bytes += thinking.len();
        append(&mut draft.reasoning, thinking);
    }
    draft.calls.extend(items(&message["tool_calls"]).iter().map(|call| DraftCall {
        id: text(&call["id"]).to_owned(),
        name: text(&call["function"]["name"]).to_owned(),
        arguments: arguments_text(&call["function"]["arguments"]),
        ..DraftCall::default()
    }));
    if event["done"] == true {
        raise(&mut draft.input_tokens, &event["prompt_eval_count"]);
        raise(&mut draft.output_tokens, &event["eval_count"]);
        draft.has_ended = true;
        draft.stop = Some(match text(&event["done_reason"]) {
            "stop" | "" => Stop::Finished,
            "length" => Stop::OutputLimit,
            other => Stop::Other(other.to_owned()),
        });
    }
}
