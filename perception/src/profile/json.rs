//! JSON, be it one value or one on each line. Each path to a plain value is a field.

use daylily_core::expectation::{Kind, Measure, Part};
use serde_json::Value;

use super::{
    content::Text,
    fields::{Fields, ROWS_SAMPLED, repeats},
    values::Cell,
};

/// `None` if it is not JSON.
pub fn read(content: Text<'_>, part: &mut Part) -> Option<Kind> {
    let text = Some(content.text.trim()).filter(|text| text.starts_with(['{', '[']))?;
    let documents = match serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>() {
        Ok(documents) => documents,
        Err(error) if error.is_eof() => return Some(if content.is_whole() { Kind::CutOff } else { Kind::Json }),
        Err(_) => return None,
    };
    let (mut fields, mut longest) = (Fields::default(), None);
    visit_all(&documents, "", &mut fields, &mut longest);
    if fields.names().is_empty() {
        return Some(Kind::Empty);
    }
    if let Some(rows) = longest.filter(|rows| !std::ptr::eq(*rows, &documents[..]) || rows.len() > 1) {
        let lines: Vec<_> =
            rows.iter().filter(|row| row.is_object()).take(5 * ROWS_SAMPLED).map(Value::to_string).collect();
        part.set(Measure::Rows, rows.len() as f64 * content.scale);
        part.values.extend(repeats(lines.iter().map(String::as_str)).map(|share| (Measure::Repeats, share.into())));
    }
    part.set(Measure::Keys, fields.names());
    fields.describe(part);
    Some(Kind::Json)
}

/// The longest list is taken for the rows.
fn visit_all<'a>(items: &'a [Value], path: &str, fields: &mut Fields<'a>, longest: &mut Option<&'a [Value]>) {
    // An empty list within the one document is what "no rows" looks like.
    if longest.is_none_or(|known| items.len() > known.len() || (known.len() == 1 && !path.is_empty())) {
        *longest = Some(items);
    }
    for item in items.iter().step_by(items.len().div_ceil(ROWS_SAMPLED).max(1)) {
        visit(item, path, fields, longest);
    }
}

fn visit<'a>(value: &'a Value, path: &str, fields: &mut Fields<'a>, longest: &mut Option<&'a [Value]>) {
    let cell = match value {
        Value::Array(items) => return visit_all(items, &format!("{path}[]"), fields, longest),
        Value::Object(members) => {
            let dot = if path.is_empty() { "" } else { "." };
            return members.iter().for_each(|(key, value)| visit(value, &format!("{path}{dot}{key}"), fields, longest));
        }
        Value::Null => Cell::Blank,
        Value::Bool(truth) => Cell::Text(if *truth { "true" } else { "false" }),
        Value::Number(number) => Cell::Number(number.as_f64().unwrap_or_default(), String::new()),
        Value::String(text) => match Cell::read(text) {
            Cell::Number(number, signs) if signs.is_empty() => Cell::Number(number, "\"1.5\"".to_owned()),
            Cell::Number(number, signs) => Cell::Number(number, format!("\"{signs}\"")),
            cell => cell,
        },
    };
    fields.add(&format!("\"{path}\""), cell);
}
