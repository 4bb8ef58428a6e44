//! One call to a model.
//!
//! A prompt is put into the server's wire format (`openai`, `anthropic`) and sent (`exchange`). What comes back, as a
//! stream or in one piece, is gathered in a draft, which becomes a completion only if it is whole and usable (`verdict`).

#[doc(hidden)]
pub mod anthropic;
#[doc(hidden)]
pub mod draft;
#[doc(hidden)]
pub mod events;
mod exchange;
#[doc(hidden)]
pub mod failure;
mod json_style;
mod names;
#[doc(hidden)]
pub mod openai;
#[doc(hidden)]
pub mod progress;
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

use self::{exchange::Exchange, progress::Progress};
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
        ToolStyle::Native => (names::made_plain(prompt), None),
        ToolStyle::Json => (json_style::prompt(prompt), Some(json_style::schema(&prompt.tools, model.api))),
    };
    let client = http::client([model.url.url()]).map_err(not_started)?;
    let request = match model.api {
        ModelApi::OpenAi => openai::request(&client, model, key, &sent, schema),
        ModelApi::Anthropic => anthropic::request(&client, model, key, &sent, schema),
    };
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
