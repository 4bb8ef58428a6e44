//! From a tool call to a request of the engine.

use anyhow::{Context, Result};
use daylily_core::id::IncidentId;
use daylily_daemon::{
    Client, Home,
    api::{Claim, Preference, Request, request},
};
use daylily_signal_schema::redact;
use rmcp::model::JsonObject;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::tools::Tool;

const MAX_NAME_CHARACTERS: usize = 40;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    incident: IncidentId,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suggestion {
    text: String,
}

/// `client` is the name that the agent gives itself.
pub fn answer(tool: Tool, mut arguments: JsonObject, client: Option<&str>) -> Result<Value> {
    match tool {
        Tool::GetPreferences => {
            let preferences = ask(request::Preferences)?;
            let shown =
                |it: &Preference| json!({"text": redact(it.in_full()), "until": it.until, "enforced": it.enforced});
            Ok(json!({"preferences": preferences.iter().map(shown).collect::<Vec<_>>()}))
        }
        Tool::ListIncidents => Ok(json!({"incidents": ask(request::IncidentsForAgent)?})),
        Tool::GetTask => Ok(json!(ask(request::TaskForAgent { incident: parse::<Wanted>(arguments)?.incident })?)),
        Tool::TryPatch => Ok(json!(ask(request::TryPatch { patch: parse(arguments)? })?)),
        Tool::RerunCase => {
            let case = serde_json::from_value(arguments.remove("case").into()).context("the arguments are wrong")?;
            Ok(json!(ask(request::RerunCase { patch: parse(arguments)?, case })?))
        }
        Tool::SubmitPatch => {
            let claim = take_claim(&mut arguments, client)?;
            Ok(json!(ask(request::SubmitPatch { patch: parse(arguments)?, claim })?))
        }
        Tool::ProposeProcedure => {
            let claim = take_claim(&mut arguments, client)?;
            Ok(json!(ask(request::ProposeProcedure { new: parse(arguments)?, claim })?))
        }
        Tool::SuggestPreference => {
            let text = redact(&parse::<Suggestion>(arguments)?.text).into_owned();
            let done = ask(request::Suggest { source: describe(client), text })?;
            Ok(json!({"message": done.messages.join(" ")}))
        }
    }
}

fn take_claim(arguments: &mut JsonObject, client: Option<&str>) -> Result<Claim> {
    let Some(Value::String(reason)) = arguments.remove("reason") else {
        anyhow::bail!("the arguments are wrong: `reason` must be a string");
    };
    Ok(Claim { agent: describe(client), reason })
}

/// The client lasts for one request, so that the home is never held between calls.
fn ask<R: Request>(request: R) -> Result<R::Answer> {
    Ok(Client::new(Home::open()?).call(request)?)
}

fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    serde_json::from_value(arguments.into()).context("the arguments are wrong")
}

/// Nothing vouches for the name, so it cannot stand alone, where it could pass for the user or for Daylily.
fn describe(client: Option<&str>) -> String {
    let is_plain = |character: &char| character.is_alphanumeric() || " -_.".contains(*character);
    let name: String = client.unwrap_or_default().chars().filter(is_plain).take(MAX_NAME_CHARACTERS).collect();
    if name.is_empty() { "another agent".to_owned() } else { format!("an agent that calls itself \"{name}\"") }
}
