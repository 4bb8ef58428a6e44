//! What model servers send.

use std::sync::LazyLock;

use daylily_connectors::model::{
    absorb,
    draft::{Draft, Stop},
    events::Events,
    failure::ServerError,
    progress::Progress,
    verdict,
};
use daylily_control::briefing::tools_of;
use daylily_core::{
    chat::Prompt,
    config::{Config, Model, ModelApi, ToolSet},
};

static MODELS: LazyLock<[Model; 2]> = LazyLock::new(|| {
    ["native", "json"].map(|tools| {
        let text = format!("[model]\napi = 'openai'\nurl = 'http://localhost'\nname = 'm'\ntools = '{tools}'");
        Config::parse("config.toml", text.as_bytes()).unwrap().model.unwrap()
    })
});
static PROMPT: LazyLock<Prompt> = LazyLock::new(|| Prompt { tools: tools_of(&[ToolSet::Shell]), ..Prompt::default() });

fn judge(draft: Draft, model: &Model) {
    for call in verdict::judge(draft, model, &PROMPT).unwrap_or_default().calls {
        assert!(call.arguments.is_object() && !call.id.is_empty());
    }
}

pub fn stream(bytes: &[u8]) {
    let (events, mut in_pieces) = (Events::default().feed(bytes), Events::default());
    assert!(bytes.chunks(3).flat_map(|piece| in_pieces.feed(piece)).eq(events.clone()));
    for api in [ModelApi::OpenAi, ModelApi::Responses, ModelApi::Anthropic, ModelApi::Ollama] {
        let mut draft = Draft::default();
        for event in events.iter().filter_map(|data| serde_json::from_slice(data).ok()) {
            match ServerError::in_event(&event) {
                Some(error) => drop(error.into_error(&MODELS[0], None, None)),
                None => absorb(api, &event, &mut draft),
            }
        }
        judge(draft, &MODELS[0]);
    }
}

/// Thinking and tool calls inside the text.
pub fn answer(text: &str) {
    for model in &*MODELS {
        let draft = |end| Draft { text: text[..end].to_owned(), stop: Some(Stop::Finished), ..Draft::default() };
        let mut ignore = |_: &str| {};
        let mut progress = Progress::new(model, &PROMPT, &mut ignore);
        progress.arrived(&draft(text.floor_char_boundary(text.len() / 2)));
        progress.arrived(&draft(text.len()));
        judge(draft(text.len()), model);
    }
}
