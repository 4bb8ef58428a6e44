//! A server's complaint, and whether trying later can help.

use std::time::Duration;

use daylily_core::{
    chat::ModelError,
    config::{Model, ModelApi},
    secret::Secret,
    words::{shorten, visible},
};
use daylily_signal_schema::redact;
use serde_json::Value;

use super::draft::text;

pub struct ServerError {
    status: u16,
    is_out_of_credit: bool,
    pub message: String,
}

impl ServerError {
    pub fn in_response(status: u16, body: &[u8]) -> Self {
        match serde_json::from_slice::<Value>(body) {
            Ok(json) => {
                // Gemini puts its error in a list.
                let json = json.get(0).unwrap_or(&json);
                Self::new(status, json.get("error").unwrap_or(json))
            }
            Err(_) => Self::new(status, &String::from_utf8_lossy(body).into()),
        }
    }

    /// An error that comes after a status of success, with the status that it would have had.
    pub fn in_event(event: &Value) -> Option<Self> {
        let choice = &event["choices"][0];
        let mut places = [&event["error"], &choice["error"], &event["response"]["error"]].into_iter();
        let Some(error) = places.find(|error| !error.is_null()).or((event["type"] == "error").then_some(event)) else {
            return (choice["finish_reason"] == "error").then(|| Self::new(500, &"an error with no reason".into()));
        };
        let status = match (error["code"].as_u64(), text(&error["type"])) {
            (Some(code @ 400..600), _) => code as u16,
            _ if error["code"] == "rate_limit_exceeded" => 429,
            _ if error["code"] == "context_length_exceeded" || text(&error["code"]).starts_with("invalid_") => 400,
            (_, "invalid_request_error") => 400,
            (_, "authentication_error") => 401,
            (_, "permission_error") => 403,
            (_, "not_found_error") => 404,
            (_, "rate_limit_error") => 429,
            (_, "overloaded_error") => 529,
            _ => 500,
        };
        Some(Self::new(status, error))
    }

    fn new(status: u16, error: &Value) -> Self {
        // OpenAI gives this the status of a rate limit, but waiting does not mend it.
        let is_out_of_credit = status == 402 || ["code", "type"].iter().any(|key| error[key] == "insufficient_quota");
        let mut message = message_of(error);
        // OpenRouter's own message says only that the provider behind it failed.
        if let Some(raw) = error["metadata"].get("raw") {
            message = format!("{message}: {}", message_of(raw));
        }
        Self { status, is_out_of_credit, message }
    }

    pub fn into_error(self, model: &Model, key: Option<&Secret>, retry_after: Option<Duration>) -> ModelError {
        let message = quote(&self.message, key);
        let colon = if message.is_empty() { "" } else { ": " };
        let why = format!("{} answered {}{colon}{}", model.url, self.status, message.trim_end_matches('.'));
        let mentions = |words: &[&str]| words.iter().any(|word| self.message.contains(word));
        let fix = match self.status {
            _ if self.is_out_of_credit => "add credit to the account",
            408 | 409 | 425 | 429 | 500 | 502.. => return ModelError::Unavailable { why, retry_after },
            300..=399 => "redirects are not followed, so set url to the final address",
            401 | 403 if key.is_none() => "set key_env, key_file or key_command",
            401 | 403 => "check the key",
            _ if model.api == ModelApi::OpenAi && mentions(&["v1/responses"]) => "set api = \"responses\"",
            _ if mentions(&["not support tool", "support tool use", "--jinja"]) => "set tools = \"json\"",
            404 if model.api == ModelApi::Ollama => "check url, and fetch the model with `ollama pull`",
            404 | 405 => "check the model's name and url, which often ends in /v1",
            _ if model.api == ModelApi::Ollama && mentions(&["context"]) => "raise context, if the model has more",
            _ if mentions(&["context", "too long"]) => "set context to what the model really has",
            _ if mentions(&["max_tokens", "max_output_tokens", "max_completion_tokens"]) => "lower max_output",
            _ => return ModelError::Rejected(why),
        };
        ModelError::Rejected(format!("{why}; {fix}"))
    }
}

/// A server that stands in front of another may pass that one's error on as JSON in a string.
fn message_of(error: &Value) -> String {
    match error.get("message").or(error.get("error")).unwrap_or(error) {
        Value::String(words) => match serde_json::from_str(words) {
            Ok(inner @ Value::Object(_)) => message_of(&inner),
            _ => words.clone(),
        },
        inner if inner != error => message_of(inner),
        other => other.to_string(),
    }
}

/// Words from outside as one short line. Secrets go first, since half of one would not be found.
pub fn quote(words: &str, key: Option<&Secret>) -> String {
    let words = key.map_or_else(|| words.to_owned(), |key| key.scrub_text(words));
    visible(&shorten(&redact(&words).split_whitespace().collect::<Vec<_>>().join(" "), 400))
}
