mod answers;
mod failures;
mod requests;
mod rounds;

use daylily_core::{
    chat::{Message, Tool, ToolCall, Usage},
    config::Config,
    machine::Machine,
};
use serde_json::{Value, json};

use super::*;
use crate::mock::{self, Server, response};

const KEY: &str = "k3y-of-the-test";

fn model_at(url: &str, api: &str, more: &str) -> Model {
    let config = format!("[model]\napi = '{api}'\nurl = '{url}'\nname = 'tiny'\nkey_env = 'KEY'\n{more}");
    Config::parse("config.toml", config.as_bytes()).unwrap().model.unwrap()
}

fn model(server: &Server, api: &str, more: &str) -> Model {
    model_at(&format!("{}v1", server.url), api, more)
}

fn prompt() -> Prompt {
    let parameters = json!({"type": "object", "properties": {"path": {"type": "string", "minLength": 1}}});
    Prompt {
        system: "Be brief.".into(),
        messages: vec![Message::User("hello".into())],
        tools: vec![Tool { name: "read".into(), description: "Reads.".into(), parameters }],
    }
}

fn read(id: &str, arguments: Value) -> ToolCall {
    ToolCall { id: id.into(), name: "read".into(), arguments }
}

/// Also returns what was shown on the way.
fn ask(model: &Model, prompt: &Prompt) -> (Result<Completion, ModelError>, String) {
    let (machine, cancel) = (mock::machine("/".as_ref(), "", &[("KEY", KEY)]), CancelToken::default());
    let key = machine.fetch_secret(&model.key().unwrap(), &cancel).unwrap();
    let mut shown = String::new();
    (complete(model, Some(&key), prompt, &mut |text| shown.push_str(text), &cancel), shown)
}

fn outcome(api: &str, answer: Vec<u8>) -> Result<Completion, ModelError> {
    ask(&model(&Server::answering([answer]), api, ""), &prompt()).0
}

fn stream(events: &[Value]) -> Vec<u8> {
    response("200 OK", String::from_iter(events.iter().map(|event| format!(": alive\n\ndata: {event}\n\n"))))
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": null}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn whole(message: Value, reason: &str) -> Vec<u8> {
    response("200 OK", json!({"choices": [{"message": message, "finish_reason": reason}]}).to_string())
}
