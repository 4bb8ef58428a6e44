//! Tools for servers that have none: described in the prompt, and called by an answer that is held to a schema.

use std::collections::BTreeMap;

use daylily_core::{
    chat::{Message, Prompt, Tool},
    config::ModelApi,
};
use serde_json::{Map, Value, json};

use super::draft::items;

// The keys are in alphabetical order, as they are in the schema, so that the model names a tool before its arguments.
const INSTRUCTIONS: &str = r#"Reply with one JSON object and nothing else.
To use a tool: {"reply":{"action":"TOOL","arguments":{...}}}
To give your final answer: {"reply":{"answer":"TEXT"}}
Tools:"#;

/// The same conversation in plain messages.
pub fn prompt(prompt: &Prompt) -> Prompt {
    let mut system = prompt.system.clone();
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|it| format!("\n- {}: {} {}", it.name, it.description, it.parameters));
        system = format!("{system}\n\n{INSTRUCTIONS}{}", String::from_iter(tools));
    }
    let mut names = BTreeMap::new();
    let said = |text| Message::assistant(text, Vec::new());
    let messages = prompt.messages.iter().map(|message| match message {
        Message::Assistant { calls, .. } if !calls.is_empty() => {
            names.extend(calls.iter().map(|call| (&call.id, call.name.as_str())));
            let replies = calls.iter().map(|call| json!({"reply": {"action": call.name, "arguments": call.arguments}}));
            said(replies.map(|reply| reply.to_string()).collect::<Vec<_>>().join("\n"))
        }
        Message::Assistant { text, .. } if !prompt.tools.is_empty() => {
            said(json!({"reply": {"answer": text}}).to_string())
        }
        Message::Result { call, text, is_error } => {
            let (kind, name) = (if *is_error { "Error" } else { "Result" }, names.get(call).unwrap_or(&"a tool"));
            Message::User(format!("{kind} from {name}:\n{text}"))
        }
        Message::Assistant { text, .. } => said(text.clone()),
        Message::User(_) => message.clone(),
    });
    Prompt { system, messages: messages.collect(), tools: Vec::new() }
}

/// The choice is one level down, since servers want a plain object at the top.
pub fn schema(tools: &[Tool], api: ModelApi) -> Value {
    let call =
        |names: Value, arguments| object(json!({"action": {"type": "string", "enum": names}, "arguments": arguments}));
    let mut replies: Vec<_> = match api {
        // It refuses any object that is open to further keys, which a tool's arguments may be.
        ModelApi::Anthropic => {
            let names = tools.iter().map(|tool| tool.name.as_str()).collect();
            vec![call(names, json!({"type": "string", "description": "The arguments, as a JSON object."}))]
        }
        _ => tools.iter().map(|tool| call(json!([tool.name]), outline(&tool.parameters))).collect(),
    };
    replies.push(object(json!({"answer": {"type": "string"}})));
    object(json!({"reply": {"anyOf": replies}}))
}

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(Map::keys).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// The part of a schema that every server can turn into a grammar. The prompt has the rest.
fn outline(schema: &Value) -> Value {
    let kept = schema.as_object().into_iter().flatten().filter_map(|(key, value)| {
        let value = match key.as_str() {
            "type" | "required" | "enum" => value.clone(),
            "items" => outline(value),
            "anyOf" => items(value).iter().map(outline).collect(),
            "properties" => value.as_object()?.iter().map(|(name, it)| (name.clone(), outline(it))).collect(),
            _ => return None,
        };
        Some((key.clone(), value))
    });
    kept.collect()
}

/// The final answer in a reply, if that is what it is.
pub fn answer(text: &str) -> Option<String> {
    let reply: Value = serde_json::from_str(text.trim_start_matches("```json").trim_matches('`')).ok()?;
    reply.get("reply").unwrap_or(&reply)["answer"].as_str().map(|answer| answer.trim().to_owned())
}
