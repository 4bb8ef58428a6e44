//! Models, and what they may cost.

use serde::{Deserialize, Serialize};

use super::{SecretSource, ServiceUrl};
use crate::{chat::Usage, files::UserPath, procedure::Limits, units::Period};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub api: ModelApi,
    pub url: ServiceUrl,
    pub name: String,
    key_env: Option<String>,
    key_file: Option<UserPath>,
    key_command: Option<String>,
    #[serde(default)]
    pub tools: ToolStyle,
    pub price: Option<Price>,
    /// In tokens. A longer day is shortened to fit.
    #[serde(default = "default_context")]
    pub context: u64,
    max_output: Option<u64>,
    /// Whether a budget, and not the user, has set `max_output`.
    #[serde(skip)]
    pub is_output_reduced: bool,
    /// How long the server may stay silent.
    #[serde(default = "default_timeout")]
    pub timeout: Period,
    /// How long a specialist that uses this model may work. Its waits for the model are not counted.
    #[serde(default = "default_lifetime")]
    pub lifetime: Period,
    /// The most requests in a minute.
    #[serde(default = "default_per_minute")]
    pub per_minute: u32,
    /// Takes over while this one is out of reach.
    pub fallback: Option<Box<Model>>,
    /// Used by specialists in place of this one.
    pub specialists: Option<Box<Model>>,
}

fn default_context() -> u64 {
    32_000
}

/// Some models think without sending a byte, and a local one must first be loaded.
fn default_timeout() -> Period {
    Period::seconds(180)
}

fn default_lifetime() -> Period {
    Limits::DEFAULT.timeout
}

fn default_per_minute() -> u32 {
    60
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ModelApi {
    /// Chat Completions, which most servers speak.
    OpenAi,
    /// OpenAI's Responses API.
    Responses,
    Anthropic,
    Ollama,
}

/// How a model is offered its tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolStyle {
    #[default]
    Native,
    /// As a JSON Schema that its answer is held to, for servers without tool calls.
    Json,
}

/// For a million tokens, in whatever currency the budget is in.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

impl Model {
    pub fn key(&self) -> Option<SecretSource> {
        self.keys().next()
    }

    fn keys(&self) -> impl Iterator<Item = SecretSource> {
        SecretSource::among(&self.key_env, &self.key_file, &self.key_command)
    }

    /// In tokens, thinking included.
    pub fn max_output(&self) -> u64 {
        const ROOM_TO_THINK: u64 = 16_000;
        self.max_output.unwrap_or(ROOM_TO_THINK.min(self.context / 2))
    }

    /// The same model with half the output, for when a budget has no room for more. A limit that the user set stands.
    pub fn with_less_output(&self) -> Option<Self> {
        const LEAST: u64 = 4_000;
        let half = self.max_output() / 2;
        (half >= LEAST && self.max_output.is_none_or(|_| self.is_output_reduced)).then(|| Self {
            max_output: Some(half),
            is_output_reduced: true,
            ..self.clone()
        })
    }

    pub fn for_specialists(&self) -> &Self {
        self.specialists.as_deref().unwrap_or(self)
    }

    pub fn with_alternatives(&self) -> impl Iterator<Item = &Self> {
        [Some(self), self.specialists.as_deref(), self.fallback.as_deref()].into_iter().flatten()
    }

    /// Nothing where no price is set.
    pub fn cost_of(&self, usage: Usage) -> f64 {
        self.price.map_or(0.0, |price| (usage.input as f64 * price.input + usage.output as f64 * price.output) / 1e6)
    }

    pub(super) fn problem(&self) -> Option<&'static str> {
        let is_nested = self.with_alternatives().skip(1).any(|other| other.with_alternatives().count() > 1);
        let nested = is_nested.then_some("only [model] itself can have a fallback, or a model for specialists");
        nested.or(self.with_alternatives().find_map(Self::own_problem))
    }

    fn own_problem(&self) -> Option<&'static str> {
        let checks = [
            (self.keys().count() > 1, "keep only one of key_env, key_file and key_command"),
            (self.price.is_some_and(|it| !is_amount(it.input) || !is_amount(it.output)), "a price is 0 or more"),
            (!(1..self.context).contains(&self.max_output()), "max_output must be above 0 and below context"),
            (self.per_minute == 0, "per_minute must be 1 or more"),
            (self.timeout.0.is_zero() || self.lifetime.0.is_zero(), "write timeout and lifetime like \"30s\""),
        ];
        checks.into_iter().find_map(|(is_wrong, problem)| is_wrong.then_some(problem))
    }
}

/// Hard limits. A call that could pass one is not made.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub day_tokens: u64,
    pub task_tokens: u64,
    pub day_money: Option<f64>,
    pub task_money: Option<f64>,
    /// A plan that is likely to take more tokens is shown first.
    pub ask_above: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { day_tokens: 1_000_000, task_tokens: 150_000, day_money: None, task_money: None, ask_above: 50_000 }
    }
}

impl Budget {
    pub(super) fn problem(&self, model: Option<&Model>) -> Option<&'static str> {
        let mut limits = self.day_money.into_iter().chain(self.task_money).peekable();
        let lacks_price = model.is_some_and(|model| model.with_alternatives().all(|model| model.price.is_none()));
        if limits.peek().is_some() && lacks_price {
            return Some("a budget in money needs the model's price, like price = { input = 3.0, output = 15.0 }");
        }
        limits.any(|limit| !is_amount(limit)).then_some("a budget is 0 or more")
    }
}

fn is_amount(money: f64) -> bool {
    money.is_finite() && money >= 0.0
}
