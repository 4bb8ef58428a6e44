//! One call to a model.
//!
//! A prompt is put into the server's wire format (`openai`, `responses`, `anthropic`, `ollama`) and sent (`exchange`).
//! What comes back, as a stream or in one piece, is gathered in a draft, which becomes a completion only if it is whole
//! and usable (`verdict`). What the server attached to it goes back with the next request (`reasoning`).

mod anthropic;
#[doc(hidden)]
pub mod draft;
#[doc(hidden)]
pub mod events;
mod exchange;
#[doc(hidden)]
pub mod failure;
mod json_style;
mod names;
mod ollama;
mod openai;
#[doc(hidden)]
pub mod progress;
mod reasoning;
mod responses;
#[cfg(test)]
mod tests;
mod thinking;
#[doc(hidden)]
pub mod verdict;
mod written;

use daylily_core::{
    cancel::CancelToken,
    chat::{Completion, ModelError, Prompt},
    config::{Model, ModelApi, ToolStyle},
    secret::Secret,
};
use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use self::{draft::Draft, exchange::Exchange, progress::Progress};
use crate::{ConnectorError, http};

/// Makes one attempt. `on_progress` is called whenever bytes arrive, with the text that has become safe to show.
pub fn complete(
    model: &Model,
    key: Option<&Secret>,
    prompt: &Prompt,
    on_progress: &mut dyn FnMut(&str),
    cancel: &CancelToken,
) -> Result<Completion, ModelError> {
    let not_started = |error: ConnectorError| ModelError::Unavailable { why: error.to_string(), retry_after: None };
    let (sent, schema) = match model.tools {
        // Servers refuse earlier calls in a request that offers no tools.
        _ if prompt.tools.is_empty() => (json_style::prompt(prompt), None),
        ToolStyle::Native => (names::made_plain(reasoning::kept(prompt, model)), None),
        ToolStyle::Json => (json_style::prompt(prompt), Some(json_style::schema(&prompt.tools, model.api))),
    };
    let client = http::proxied_client(model.url.url()).map_err(not_started)?;
    let request = request(&client, model, key, &sent, schema);
    let mut progress = Progress::new(model, prompt, on_progress);
    let exchange = Exchange { model, key }.run(request, &mut progress);
    let draft = http::wait_for(cancel, exchange).map_err(not_started)?.ok_or(ModelError::Interrupted)??;
    let completion = verdict::judge(draft, model, prompt).map_err(|(why, usage)| ModelError::Unusable {
        why: format!("{} {}", model.name, failure::quote(&why, key)),
        usage,
    })?;
    progress.finish(&completion.text);
    Ok(completion)
}

fn request(
    client: &Client,
    model: &Model,
    key: Option<&Secret>,
    prompt: &Prompt,
    schema: Option<Value>,
) -> RequestBuilder {
    let url = model.url.to_string();
    let root = url.trim_end_matches("/v1");
    let (url, body) = match model.api {
        ModelApi::OpenAi => (format!("{url}/chat/completions"), openai::body(model, prompt, schema)),
        ModelApi::Responses => (format!("{url}/responses"), responses::body(model, prompt, schema)),
        ModelApi::Anthropic => (format!("{root}/v1/messages"), anthropic::body(model, prompt, schema)),
        ModelApi::Ollama => (format!("{root}/api/chat"), ollama::body(model, prompt, schema)),
    };
    let mut request = client.post(url).body(body.to_string());
    if model.api == ModelApi::Anthropic {
        request = request.header("anthropic-version", "2023-06-01");
    }
    match key {
        Some(key) if model.api == ModelApi::Anthropic => request.header("x-api-key", key.expose()),
        Some(key) => request.bearer_auth(key.expose()),
        None => request,
    }
}

/// Takes in one event of a stream, or a whole answer.
#[doc(hidden)]
pub fn absorb(api: ModelApi, event: &Value, draft: &mut Draft) {
    match api {
        ModelApi::OpenAi => openai::absorb(event, draft),
        ModelApi::Responses => responses::absorb(event, draft),
        ModelApi::Anthropic => anthropic::absorb(event, draft),
        ModelApi::Ollama => ollama::absorb(event, draft),
    }
}
