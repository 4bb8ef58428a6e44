//! The form of some input, apart from its values.

use std::collections::BTreeMap;

use daylily_core::table::{Dialect, reader};
use serde_json::Value;

const MAX_ROWS: usize = 200;
const MAX_KEYS: usize = 500;

#[derive(Debug, PartialEq)]
pub struct Shape {
    form: Form,
    has_bom: bool,
    has_crlf: bool,
}

#[derive(Debug, PartialEq)]
enum Form {
    Empty,
    NotUtf8,
    Text,
    /// Each key's path, and the type of its value.
    Json(BTreeMap<String, &'static str>),
    /// Each column's name, and the look of its values where they all share one.
    Table {
        separator: u8,
        columns: Vec<(String, Option<&'static str>)>,
    },
}

impl Shape {
    pub fn of(bytes: &[u8]) -> Self {
        let body = bytes.strip_prefix("\u{feff}".as_bytes());
        let form = match str::from_utf8(body.unwrap_or(bytes)).map(str::trim) {
            Err(_) => Form::NotUtf8,
            Ok("") => Form::Empty,
            Ok(text) => json(text).or_else(|| table(text)).unwrap_or(Form::Text),
        };
        Self { form, has_bom: body.is_some(), has_crlf: bytes.windows(2).any(|pair| pair == b"\r\n") }
    }

    /// How it differs from the nearest of the shapes that worked.
    pub fn differences(&self, worked: &[Self]) -> Vec<String> {
        worked.iter().map(|good| self.differences_from(good)).min_by_key(Vec::len).unwrap_or_default()
    }

    fn differences_from(&self, good: &Self) -> Vec<String> {
        let mut found = match (&good.form, &self.form) {
            (Form::Json(was), Form::Json(is)) => {
                let fields = |keys: &BTreeMap<String, &'static str>| {
                    keys.iter().map(|(key, sort)| (key.clone(), Some(*sort))).collect::<Vec<_>>()
                };
                field_changes("key", &fields(was), &fields(is))
            }
            (Form::Table { separator: old, columns: was }, Form::Table { separator: new, columns: is }) => {
                let separator = (old != new)
                    .then(|| format!("the separator is {:?}, not {:?}", char::from(*new), char::from(*old)));
                separator.into_iter().chain(field_changes("column", was, is)).collect()
            }
            (was, is) if was == is => Vec::new(),
            (was, is) => vec![format!("it is {}, not {}", is.name(), was.name())],
        };
        found.extend((self.has_bom && !good.has_bom).then(|| "it starts with a byte order mark".to_owned()));
        found.extend((self.has_crlf && !good.has_crlf).then(|| "its lines end in CRLF".to_owned()));
        found.truncate(6);
        found
    }
}

impl Form {
    fn name(&self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::NotUtf8 => "binary or in another encoding than UTF-8",
            Self::Text => "plain text",
            Self::Json(_) => "JSON",
            Self::Table { .. } => "a table",
        }
    }
}

type Field = (String, Option<&'static str>);

fn field_changes(noun: &str, was: &[Field], is: &[Field]) -> Vec<String> {
    let only_in = |these: &'_ [Field], those: &[Field]| {
        these
            .iter()
            .map(|(name, _)| name.clone())
            .filter(|name| those.iter().all(|(other, _)| other != name))
            .collect::<Vec<_>>()
    };
    let (gone, new) = (only_in(was, is), only_in(is, was));
    let mut changes: Vec<_> = match gone.len() == new.len() {
        true => gone.iter().zip(&new).map(|(old, new)| format!("the {noun} {old:?} is now {new:?}")).collect(),
        false => {
            let gone = gone.iter().map(|name| format!("the {noun} {name:?} is gone"));
            gone.chain(new.iter().map(|name| format!("the {noun} {name:?} is new"))).collect()
        }
    };
    if changes.is_empty() && !was.iter().map(|(name, _)| name).eq(is.iter().map(|(name, _)| name)) {
        changes.push(format!("the {noun}s are in another order"));
    }
    // A name may come twice, with other values.
    for (name, new) in is.iter().filter(|field| !was.contains(field)) {
        if let Some((_, Some(old))) = was.iter().find(|(other, old)| other == name && old != new) {
            changes.push(format!("the {noun} {name:?} holds {}, not {old}", new.unwrap_or("mixed values")));
        }
    }
    changes
}

fn json(text: &str) -> Option<Form> {
    let value = serde_json::from_str::<Value>(text).ok().filter(|value| value.is_object() || value.is_array())?;
    let (mut keys, mut unvisited) = (BTreeMap::new(), vec![(String::new(), &value)]);
    while let Some((path, value)) = unvisited.pop().filter(|_| keys.len() < MAX_KEYS) {
        let sort = match value {
            Value::Object(fields) => {
                unvisited.extend(fields.iter().map(|(key, value)| (format!("{path}.{key}"), value)));
                continue;
            }
            Value::Array(items) => {
                unvisited.extend(items.iter().take(MAX_ROWS).map(|item| (format!("{path}[]"), item)));
                continue;
            }
            Value::Null => "null",
            Value::Bool(_) => "true or false",
            Value::Number(_) => "a number",
            Value::String(_) => "text",
        };
        keys.insert(path.trim_start_matches('.').to_owned(), sort);
    }
    Some(Form::Json(keys))
}

fn table(text: &str) -> Option<Form> {
    let separator = Dialect::of(text)?.separator;
    let mut rows = reader(text, separator).into_records().flatten();
    let names = rows.next().filter(|first| first.len() > 1)?;
    let rows: Vec<_> = rows.take(MAX_ROWS).collect();
    let columns = names.iter().enumerate().map(|(place, name)| {
        let mut looks = rows.iter().map(|row| look(row.get(place).unwrap_or_default().trim()));
        let name = if look(name) == "text" { name.to_owned() } else { format!("number {}", place + 1) };
        (name, looks.next().filter(|first| looks.all(|look| look == *first)))
    });
    Some(Form::Table { separator, columns: columns.collect() })
}

fn look(cell: &str) -> &'static str {
    let is_date_with = |mark| cell.split(mark).count() == 3 && cell.split(mark).all(|part| part.parse::<u16>().is_ok());
    match cell {
        "" => "nothing",
        _ if cell.parse::<f64>().is_ok() => "numbers",
        _ if cell.replace(',', ".").parse::<f64>().is_ok() => "numbers with a decimal comma",
        _ if is_date_with('-') => "dates with dashes",
        _ if is_date_with('.') => "dates with dots",
        _ if is_date_with('/') => "dates with slashes",
        _ => "text",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differences_are_named_as_a_person_would() {
        for (good, bad, expected) in [
            ("date,amount\n2027-01-01,3", "date,value\n2027-01-02,4", vec!["the column \"amount\" is now \"value\""]),
            ("a,a\n1,x", "a,a\n2,y", vec![]),
            ("a,b\nx,1", "a;b\nx;1", vec!["the separator is ';', not ','"]),
            ("a;b\nx;1.5", "a;b\nx;1,5", vec!["the column \"b\" holds numbers with a decimal comma, not numbers"]),
            (r#"{"rate":1}"#, r#"{"data":{"rate":1}}"#, vec!["the key \"rate\" is now \"data.rate\""]),
            (r#"[{"n":1}]"#, r#"[{"n":"1"}]"#, vec!["the key \"[].n\" holds text, not a number"]),
            ("a,b\nx,1", "", vec!["it is empty, not a table"]),
            ("a,b\nx,1", "a,b\ny,2\nz,3", vec![]),
        ] {
            assert_eq!(Shape::of(bad.as_bytes()).differences(&[Shape::of(good.as_bytes())]), expected);
        }
    }
}
