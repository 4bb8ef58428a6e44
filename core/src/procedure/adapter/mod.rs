//! Adapters: declared steps that turn a new form of an input back into the one that a script knows.

mod field;
mod form;
mod key_path;
mod number;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

pub use self::{
    field::{Field, JsonType, LetterCase},
    form::{CellKind, Compression, Encoding, Form, JsonStyle, LineEnd, Quoting},
    key_path::{KeyPath, Step},
    number::{Number, NumberStyle},
};
use super::Manifest;
use crate::files::UserPath;

/// One `[[adapter]]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Adapter {
    pub input: Input,
    /// The new form, by which an input is recognised.
    pub from: Form,
    /// The form that the script knows.
    pub to: Form,
    /// Of a table, the columns that change. Of JSON, all that the script gets, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Input {
    Trigger,
    File(UserPath),
    /// With a path, only the answers to requests for it.
    Service {
        name: String,
        path: Option<String>,
    },
}

impl Input {
    /// The answers to one sort of request. Its query is left out, and `*` stands for each number in its path.
    pub fn answers_to(service: &str, target: &str) -> Self {
        let path: Vec<_> = target.split('?').next().unwrap_or_default().trim_start_matches('/').chars().collect();
        let runs = path.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        let path = runs.map(|run| if run[0].is_ascii_digit() { '*' } else { run[0] }).collect();
        Self::Service { name: service.to_owned(), path: Some(path) }
    }

    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Service { name, path: None }, Self::Service { name: other, .. }) => name == other,
            _ => self == other,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Trigger => "the trigger file".to_owned(),
            Self::File(path) => path.to_string(),
            Self::Service { name, path: None } => format!("the answer of {name}"),
            Self::Service { name, path: Some(path) } => format!("the answer of {name}/{path}"),
        }
    }
}

impl FromStr for Input {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(service) = text.strip_prefix("service ") {
            let (name, path) = service.split_once('/').map_or((service, None), |(name, path)| (name, Some(path)));
            return Ok(Self::Service { name: name.to_owned(), path: path.map(str::to_owned) });
        }
        match text {
            "trigger" => Ok(Self::Trigger),
            path => path.parse().map(Self::File).map_err(|_| {
                format!("`{text}` is no input; write \"trigger\", a path like \"~/rates.csv\", or \"service NAME\"")
            }),
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Trigger => f.write_str("trigger"),
            Self::File(path) => path.fmt(f),
            Self::Service { name, path: None } => write!(f, "service {name}"),
            Self::Service { name, path: Some(path) } => write!(f, "service {name}/{path}"),
        }
    }
}

serde_as_text!(Input);

impl Adapter {
    /// The key that is wrong, and how to put it right.
    pub(super) fn problem(&self, manifest: &Manifest) -> Option<(&'static str, String)> {
        let is_read = |path: &UserPath| {
            manifest.grants.read.iter().any(|grant| std::path::Path::new(path.as_str()).starts_with(grant.as_str()))
        };
        let of_input = match &self.input {
            _ if !manifest.sandbox => Some("an adapter needs the sandbox; take out sandbox = false".to_owned()),
            Input::File(path) if !is_read(path) => Some(format!("{path} is not among the grants to read; add it")),
            Input::Service { name, .. } if !manifest.grants.has_service_or_host(name) => {
                Some(format!("the service {name} is not granted; add it under [grants]"))
            }
            _ => None,
        };
        let is_mixed = self.from.json.is_some() != self.to.json.is_some();
        (of_input.map(|problem| ("input", problem)))
            .or_else(|| is_mixed.then(|| ("to", "give `json` in both `from` and `to`, or in neither".to_owned())))
            .or_else(|| Some(("from", self.from.problem()?.to_owned())))
            .or_else(|| Some(("to", self.to.problem()?.to_owned())))
            .or_else(|| Some(("fields", self.fields.iter().find_map(Field::problem)?)))
            .or_else(|| {
                Some(("fields", if self.to.json.is_some() { self.key_problem() } else { self.column_problem() }?))
            })
    }

    fn key_problem(&self) -> Option<String> {
        if self.fields.is_empty() {
            return Some(
                "list the keys that the script gets, like fields = [{ name = \"a\", from = \"data.a\" }]".into(),
            );
        }
        let is_uneven = |field: &&Field| !KeyPath::new(&field.name).repeats_like(&KeyPath::new(field.source()));
        let uneven = self.fields.iter().find(is_uneven)?;
        Some(format!("`{}` and `{}` must have the same `[]` and `*`", uneven.name, uneven.source()))
    }

    fn column_problem(&self) -> Option<String> {
        let (given, wanted) = (self.from.names(), self.to.names());
        if let Some(stray) = self.fields.iter().find(|field| !wanted.contains(&field.name)) {
            return Some(format!("`{}` is no column of `to`", stray.name));
        }
        let lacking = self.columns().find(|field| !field.empty && !given.iter().any(|name| name == field.source()))?;
        Some(format!("`{}` is no column of `from`; name another, or set empty = true", lacking.source()))
    }

    /// Each column that the script gets, with the way to make it.
    pub fn columns(&self) -> impl Iterator<Item = Field> {
        self.to.names().into_iter().map(|name| {
            self.fields.iter().find(|field| field.name == name).cloned().unwrap_or_else(|| Field::named(name))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toml::TomlFile;

    #[test]
    fn a_wrong_adapter_is_refused_with_its_line_and_the_fix() {
        let table = "from = { columns = ['b'] }\nto = { columns = ['a'] }";
        let json = "from = { json = 'compact' }\nto = { json = 'compact' }";
        for (input, rest, expected) in [
            ("rates.csv", table.to_owned(), ":3: `rates.csv` is no input"),
            ("~/rates.csv", table.to_owned(), ":3: ~/rates.csv is not among the grants"),
            ("service feed", table.to_owned(), ":3: the service feed is not granted"),
            ("trigger", table.to_owned(), ":2: `a` is no column of `from`"),
            ("trigger", format!("{table}\nfields = [{{ name = 'c' }}]"), ":6: `c` is no column of `to`"),
            ("trigger", format!("{table}\nfields = [{{ name = 'a', number = ['1', '2'] }}]"), ":6: `1` is no spelling"),
            (
                "trigger",
                format!("{table}\nfields = [{{ name = 'a', date = ['%d', '%F'] }}]"),
                ":6: `%d` is no spelling",
            ),
            ("trigger", format!("{json}\nfields = [{{ name = 'a[]', from = 'b' }}]"), ":6: `a[]` and `b` must have"),
            ("trigger", "from = {}\nto = {}".to_owned(), ":4: give a table's `columns`"),
        ] {
            let text = format!("run = 'x'\n[[adapter]]\ninput = '{input}'\n{rest}");
            let error = Manifest::parse(&TomlFile::new("", text.as_bytes()).unwrap(), false).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn requests_that_differ_only_in_numbers_are_one_input() {
        let input = Input::answers_to("feed", "/rates/2027-03-06?base=EUR");
        assert_eq!(input, "service feed/rates/*-*-*".parse().unwrap());
        assert!("service feed".parse::<Input>().unwrap().covers(&input));
        assert!(!Input::answers_to("feed", "/news").covers(&input));
    }
}
