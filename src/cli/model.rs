//! `daylily model`.

use anyhow::Result;
use clap::ValueEnum;
use daylily_core::config::edit::edited;
use daylily_daemon::api::request;
use toml_edit::{Item, Table, value};

use super::{
    Session,
    args::{Model, SetModel},
    eval,
    screen::{DIM, PLAIN},
    usage,
};

/// In tokens. Current hosted models have at least this much.
const HOSTED_CONTEXT: i64 = 128_000;

#[derive(Clone, Copy, ValueEnum)]
pub enum Preset {
    Ollama,
    #[value(name = "llama.cpp", alias = "llama-cpp")]
    LlamaCpp,
    Openrouter,
    Openai,
    Anthropic,
    Gemini,
    Deepseek,
}

impl Preset {
    /// Its wire format, its address, and the variable for its key. One without a key is local.
    fn settings(self) -> (&'static str, &'static str, Option<&'static str>) {
        match self {
            Self::Ollama => ("ollama", "http://127.0.0.1:11434", None),
            Self::LlamaCpp => ("openai", "http://127.0.0.1:8080/v1", None),
            Self::Openrouter => ("openai", "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
            Self::Openai => ("responses", "https://api.openai.com/v1", Some("OPENAI_API_KEY")),
            Self::Anthropic => ("anthropic", "https://api.anthropic.com/v1", Some("ANTHROPIC_API_KEY")),
            Self::Gemini => {
                ("openai", "https://generativelanguage.googleapis.com/v1beta/openai", Some("GEMINI_API_KEY"))
            }
            Self::Deepseek => ("openai", "https://api.deepseek.com", Some("DEEPSEEK_API_KEY")),
        }
    }
}

pub fn run(session: &mut Session, action: Option<Model>) -> Result<bool> {
    match action {
        Some(Model::Set(choice)) => set(session, &choice),
        Some(Model::Test) => session.examine(request::TestModels),
        Some(Model::Eval { yes }) => eval::run(session, yes),
        None => show(session),
    }
}

fn show(session: &mut Session) -> Result<bool> {
    let today = session.client.call(request::Today)?;
    let models = session.config.model.iter().flat_map(|model| {
        [("model", Some(model)), ("specialists", model.specialists.as_deref()), ("fallback", model.fallback.as_deref())]
    });
    let rows: Vec<_> = models
        .filter_map(|(role, model)| model.map(|model| [role.to_owned(), model.name.clone(), model.url.to_string()]))
        .collect();
    session.present(&serde_json::json!({ "model": today.model, "spending": today.spending }), |screen, _| {
        if rows.is_empty() {
            return screen.line("No model is set up; see `daylily model set --help`.");
        }
        screen.table(0, rows);
        screen.styled(DIM, 0, format!("Today it has used {}.", today.spending));
    })?;
    Ok(true)
}

fn set(session: &mut Session, choice: &SetModel) -> Result<bool> {
    if choice.role.is_some() && session.config.model.is_none() {
        return Err(usage("set the main model first, without --as"));
    }
    let (api, url, key) = choice.preset.settings();
    let settings = [
        ("api", Some(api.to_owned())),
        ("url", Some(choice.url.as_ref().map_or(url.to_owned(), ToString::to_string))),
        ("name", Some(choice.name.clone())),
        ("key_env", choice.key_env.clone().or(key.map(str::to_owned))),
        ("tools", choice.json_tools.then(|| "json".to_owned())),
    ];
    session.home().edit_config(|text| {
        edited(text, |document| {
            let mut table = document.entry("model").or_insert(Item::Table(Table::new())).as_table_like_mut()?;
            if let Some(role) = &choice.role {
                table = table.entry(role).or_insert(Item::Table(Table::new())).as_table_like_mut()?;
            }
            // The old model's key must not go to the new address, and its price and limits were its own.
            let own: Vec<_> = table
                .iter()
                .map(|(key, _)| key.to_owned())
                .filter(|key| key != "fallback" && key != "specialists")
                .collect();
            own.iter().for_each(|key| _ = table.remove(key));
            settings
                .iter()
                .filter_map(|(key, text)| Some((key, text.as_ref()?)))
                .for_each(|(key, text)| _ = table.insert(key, value(text)));
            if key.is_some() {
                table.insert("context", value(HOSTED_CONTEXT));
            }
            Some(())
        })
    })?;
    if !session.json {
        let mut screen = session.screen();
        screen.styled(PLAIN, 0, format!("{} is in {}.", choice.name, screen.path(session.home().config_file())));
        screen.print()?;
    }
    if choice.no_test {
        session.present(&[(); 0], |_, _| ()).map(|()| true)
    } else {
        session.examine(request::TestModels)
    }
}
