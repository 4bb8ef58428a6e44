//! The wire format of OpenAI's Responses API. Nothing is stored at the server, so reasoning travels encrypted.

use daylily_core::{
    chat::{Message, Prompt, Tool, ToolCall},
    config::Model,
};
use serde_json::{Value, json};

use super::{
    draft::{Draft, DraftCall, Stop, arguments_text, items, raise, result_text, text},
    reasoning::with_calls,
};

pub fn body(model: &Model, prompt: &Prompt, schema: Option<Value>) -> Value {
    let mut body = json!({
        "model": model.name,
        "input": Vec::from_iter(prompt.messages.iter().flat_map(input)),
        "max_output_tokens": model.max_output(),
        "store": false,
        "stream": true,
    });
    // The models from before reasoning refuse to be asked for it.
    if !model.name.starts_with("gpt-4") && !model.name.starts_with("gpt-3") {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if !prompt.system.trim().is_empty() {
        body["instructions"] = prompt.system.as_str().into();
    }
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    if let Some(schema) = schema {
        body["text"] = json!({"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": false}});
    }
    body
}

/// A strict tool could have no optional argument.
fn tool(Tool { name, description, parameters }: &Tool) -> Value {
    json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
}

fn call(ToolCall { id, name, arguments }: &ToolCall) -> Value {
    json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()})
}

fn input(message: &Message) -> Vec<Value> {
    let words = |role: &str, text: &str| {
        (!text.trim().is_empty()).then(|| json!({"type": "message", "role": role, "content": text}))
    };
    match message {
        Message::User(text) => Vec::from_iter(words("user", text)),
        Message::Assistant { calls, reasoning: Some(reasoning), .. } => {
            with_calls(&reasoning.state, "function_call", calls.iter().map(call))
        }
        Message::Assistant { text, calls, .. } => {
            words("assistant", text).into_iter().chain(calls.iter().map(call)).collect()
        }
        Message::Result { call, text, is_error } => {
            vec![json!({"type": "function_call_output", "call_id": call, "output": result_text(text, *is_error)})]
        }
    }
}

/// Takes in one event of a stream, or a whole answer.
pub fn absorb(event: &Value, draft: &mut Draft) {
    match text(&event["type"]) {
        "response.output_text.delta" => draft.text.push_str(text(&event["delta"])),
        "response.output_item.done" => draft.parts.push(event["item"].clone()),
        "response.completed" | "response.incomplete" => finish(&event["response"], draft),
        _ if event["output"].is_array() => finish(event, draft),
        // Thinking and arguments come again, whole, in their item.
        _ => draft.thought_bytes += text(&event["delta"]).len(),
    }
}

fn finish(response: &Value, draft: &mut Draft) {
    raise(&mut draft.input_tokens, &response["usage"]["input_tokens"]);
    raise(&mut draft.output_tokens, &response["usage"]["output_tokens"]);
    if !items(&response["output"]).is_empty() {
        draft.parts = items(&response["output"]).to_vec();
    }
    let of_type = |kind: &'static str| draft.parts.iter().filter(move |item| item["type"] == kind);
    let content = || of_type("message").flat_map(|message| items(&message["content"]));
    if content().next().is_some() {
        draft.text = content().map(|part| text(&part["text"])).collect();
    }
    let calls = of_type("function_call").map(|item| DraftCall {
        id: text(&item["call_id"]).to_owned(),
        name: text(&item["name"]).to_owned(),
        arguments: arguments_text(&item["arguments"]),
        ..DraftCall::default()
    });
    draft.calls = calls.collect();
    draft.stop = Some(match (text(&response["status"]), text(&response["incomplete_details"]["reason"])) {
        _ if content().any(|part| part["type"] == "refusal") => Stop::Refused,
        ("completed" | "", _) => Stop::Finished,
        (_, "max_output_tokens") => Stop::OutputLimit,
        (_, "content_filter") => Stop::Refused,
        (reason, "") | (_, reason) => Stop::Other(reason.to_owned()),
    });
    draft.has_ended = true;
    if of_type("reasoning").next().is_some() {
        draft.reasoning = std::mem::take(&mut draft.parts).into();
    }
}
