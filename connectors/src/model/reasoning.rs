//! Which reasoning state goes back to a server.
//!
//! Within a turn, servers refuse a tool's result unless what they attached to the call comes back with it. Claude also
//! refuses a thinking block once anything before it has changed, as the system prompt does between turns. DeepSeek
//! wants its plain `reasoning_content` in all later turns too.

use daylily_core::{
    chat::{Message, Prompt, Reasoning},
    config::{Model, ModelApi},
};
use serde_json::{Value, json};

use super::draft::{items, text};

/// What the server attached to its answer to `prompt`, if anything.
pub fn attached(state: Value, model: &Model, prompt: &Prompt) -> Option<Reasoning> {
    (!state.is_null()).then(|| Reasoning {
        origin: origin(model),
        prefix: prefix(prompt, prompt.messages.len()),
        state,
    })
}

/// The prompt with only the state that this model will accept.
pub fn kept(prompt: &Prompt, model: &Model) -> Prompt {
    let turn = prompt.messages.iter().rposition(|message| matches!(message, Message::User(_))).unwrap_or(0);
    let mut kept = prompt.clone();
    for (place, message) in kept.messages.iter_mut().enumerate() {
        let Message::Assistant { reasoning, .. } = message else { continue };
        *reasoning = reasoning.take().filter(|it| it.origin == origin(model)).and_then(|it| {
            if place < turn || (is_claudes(&it.state, model) && it.prefix != prefix(prompt, place)) {
                let plain = it.state.get("reasoning_content")?;
                return Some(Reasoning { state: json!({ "reasoning_content": plain }), ..it });
            }
            Some(it)
        });
    }
    kept
}

fn is_claudes(state: &Value, model: &Model) -> bool {
    let is_passed_on = |detail: &Value| text(&detail["format"]).starts_with("anthropic");
    model.api == ModelApi::Anthropic || items(&state["reasoning_details"]).iter().any(is_passed_on)
}

fn origin(model: &Model) -> String {
    format!("{} at {} ({:?})", model.name, model.url, model.api)
}

fn prefix(prompt: &Prompt, messages: usize) -> String {
    let before = json!([prompt.system, prompt.tools, prompt.messages[..messages]]);
    blake3::hash(before.to_string().as_bytes()).to_hex()[..16].to_owned()
}

/// An answer's own parts in their order, with each one of the type `kind` replaced by the call that it became.
pub fn with_calls(parts: &Value, kind: &str, mut calls: impl Iterator<Item = Value>) -> Vec<Value> {
    let replace = |part: &Value| match part["type"] == kind {
        true => calls.next().map(|mut call| {
            // An item's own id ties it to the reasoning before it.
            if call.get("id").is_none() && part.get("id").is_some() {
                call["id"] = part["id"].clone();
            }
            call
        }),
        false => Some(part.clone()),
    };
    let mut parts: Vec<_> = items(parts).iter().filter_map(replace).collect();
    parts.extend(calls);
    parts
}
