//! JSON that keeps the order of its keys and the digits of its numbers, which a script may depend on.

use std::{iter::Peekable, sync::LazyLock};

use daylily_core::{
    procedure::adapter::{Form, JsonStyle, JsonType, Step},
    units::Size,
};
use regex::Regex;
use serde::de::IgnoredAny;

/// A document takes many times its size in memory.
pub const MAX_SIZE: Size = Size::mebibytes(4);
const MAX_DEPTH: usize = 64;

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[\[\]{}]|[-+.0-9A-Za-z]+"#).expect("the pattern is a constant"));

#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    Null,
    Scalar(JsonType, String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    /// Several documents, one a line, are read as a list.
    pub fn read(text: &str) -> Option<(Self, JsonStyle)> {
        let text = text.trim();
        let stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        if text.len() as u64 > MAX_SIZE.0 || !text.starts_with(['{', '[']) || { stream }.any(|it| it.is_err()) {
            return None;
        }
        // The text is now known to be valid, so its tokens need no grammar.
        let (mut tokens, mut documents) = (TOKEN.find_iter(text).map(|token| token.as_str()).peekable(), Vec::new());
        while tokens.peek().is_some() {
            documents.push(Self::take(&mut tokens, 0)?);
        }
        let is_spaced = TOKEN.split(text).any(|between| between.contains(' '));
        let style = match (documents.len(), text.lines().nth(1)) {
            (2.., _) if is_spaced => return Some((Self::List(documents), JsonStyle::Lines)),
            (2.., _) => return Some((Self::List(documents), JsonStyle::CompactLines)),
            (_, Some(line)) if line.starts_with("    ") => JsonStyle::IndentedWide,
            (_, Some(_)) => JsonStyle::Indented,
            _ if is_spaced => JsonStyle::Spaced,
            _ => JsonStyle::Compact,
        };
        Some((documents.pop()?, style))
    }

    fn take<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Option<Self> {
        Some(match tokens.next().filter(|_| depth < MAX_DEPTH)? {
            "[" => {
                let mut items = Vec::new();
                while tokens.next_if_eq(&"]").is_none() {
                    items.push(Self::take(tokens, depth + 1)?);
                }
                Self::List(items)
            }
            "{" => {
                let mut entries = Vec::new();
                while let Some(key) = tokens.next().filter(|token| *token != "}") {
                    entries.push((serde_json::from_str(key).ok()?, Self::take(tokens, depth + 1)?));
                }
                Self::Object(entries)
            }
            "null" => Self::Null,
            word @ ("true" | "false") => Self::Scalar(JsonType::Boolean, word.to_owned()),
            text if text.starts_with('"') => Self::Scalar(JsonType::Text, serde_json::from_str(text).ok()?),
            number => Self::Scalar(JsonType::Number, number.to_owned()),
        })
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(entries) = self else { return None };
        entries.iter().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Whether anything is at the path, or would be if a list on the way were not empty.
    pub fn has(&self, path: &[Step]) -> bool {
        match (path.split_first(), self) {
            (None, _) => true,
            (Some((Step::Key(key), rest)), _) => self.get(key).is_some_and(|value| value.has(rest)),
            (Some((Step::Items, rest)), Self::List(items)) => items.is_empty() || items.iter().any(|it| it.has(rest)),
            (Some((Step::Values, rest)), Self::Object(all)) => all.is_empty() || all.iter().any(|(_, it)| it.has(rest)),
            _ => false,
        }
    }

    /// All that is at the path.
    pub fn at(&mut self, path: &[Step]) -> Vec<&mut Self> {
        match (path.split_first(), self) {
            (None, this) => vec![this],
            (Some((Step::Items, rest)), Self::List(items)) => items.iter_mut().flat_map(|item| item.at(rest)).collect(),
            (Some((step, rest)), Self::Object(entries)) => (entries.iter_mut())
                .filter(|(name, _)| *step == Step::Values || matches!(step, Step::Key(key) if key == name))
                .flat_map(|(_, value)| value.at(rest))
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn write(&self, form: &Form) -> String {
        let (style, mut text) = (form.json.unwrap_or_default(), String::new());
        let documents = match (self, style) {
            (Self::List(items), JsonStyle::Lines | JsonStyle::CompactLines) => items,
            _ => std::slice::from_ref(self),
        };
        for document in documents {
            document.write_to(&mut text, style, 0);
            text.push('\n');
        }
        text.truncate(text.len().saturating_sub(form.open_end.into()));
        text.replace('\n', form.line_end.as_str())
    }

    fn write_to(&self, text: &mut String, style: JsonStyle, depth: usize) {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let (brackets, children): (_, Vec<_>) = match self {
            Self::Null => return text.push_str("null"),
            Self::Scalar(JsonType::Text, value) => return text.push_str(&quoted(value)),
            Self::Scalar(_, value) => return text.push_str(value),
            Self::List(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
            Self::Object(entries) => (['{', '}'], entries.iter().map(|(key, value)| (Some(key), value)).collect()),
        };
        let space = if matches!(style, JsonStyle::Compact | JsonStyle::CompactLines) { "" } else { " " };
        let new_line = |depth: usize| match style {
            JsonStyle::Indented => Some(format!("\n{}", "  ".repeat(depth))),
            JsonStyle::IndentedWide => Some(format!("\n{}", "    ".repeat(depth))),
            _ => None,
        };
        text.push(brackets[0]);
        for (place, (key, child)) in children.iter().enumerate() {
            text.extend((place > 0).then_some(','));
            text.push_str(new_line(depth + 1).as_deref().unwrap_or(if place > 0 { space } else { "" }));
            text.extend(key.map(|key| format!("{}:{space}", quoted(key))));
            child.write_to(text, style, depth + 1);
        }
        text.extend(new_line(depth).filter(|_| !children.is_empty()));
        text.push(brackets[1]);
    }
}
