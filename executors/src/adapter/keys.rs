//! Building the JSON that a script knows from the keys of a new form.

use daylily_core::{
    procedure::adapter::{Adapter, Field, JsonStyle, JsonType, KeyPath, Step},
    words::excerpt,
};

use super::{Converted, Mismatch, json::Json, spelling, text::Text};

pub(super) fn convert(adapter: &Adapter, text: &Text) -> Converted {
    let Some((mut given, mut style)) = Json::read(&text.content) else { return Ok(None) };
    if let Some(lines @ (JsonStyle::Lines | JsonStyle::CompactLines)) = adapter.from.json
        && matches!(given, Json::Object(_))
        && text.content.trim().lines().count() == 1
    {
        (given, style) = (Json::List(vec![given]), lines);
    }
    let paths = |field: &Field| (KeyPath::new(field.source()).0, KeyPath::new(&field.name).0);
    let lacking = adapter.fields.iter().find(|field| !field.optional && !given.has(&paths(field).0));
    let is_wrapped = |from: &[Step], to: &[Step]| from.len() > to.len() && from.ends_with(to);
    let is_moved = adapter
        .fields
        .iter()
        .map(paths)
        .any(|(from, to)| given.has(&from) && (!given.has(&to) || is_wrapped(&from, &to)));
    let is_restyled = adapter.from.json != adapter.to.json && Some(style) == adapter.from.json;
    let mut shows_new_values = |field: &Field| {
        given.at(&paths(field).0).iter().any(|value| match value {
            Json::Scalar(sort, value) => {
                field.json_type.is_some_and(|old| old != *sort) || spelling::is_new(field, value)
            }
            _ => false,
        })
    };
    let is_new = is_moved
        || lacking.is_none()
            && (is_restyled || text.is_packed_anew(adapter) || adapter.fields.iter().any(&mut shows_new_values));
    if !is_new {
        return Ok(None);
    }
    if let Some(field) = lacking {
        return Err(Mismatch::Unknown(format!("it lacks the key {:?}", field.source())));
    }
    let mut made = Json::Null;
    for field in &adapter.fields {
        let (from, to) = paths(field);
        copy(&given, &from, &mut made, &to);
        respell(field, made.at(&to))?;
    }
    Ok(Some(made.write(&adapter.to)))
}

/// Both paths go through their lists side by side.
pub fn copy(source: &Json, from: &[Step], target: &mut Json, to: &[Step]) {
    if let Some((Step::Key(key), rest)) = from.split_first() {
        return match source.get(key) {
            Some(value) => copy(value, rest, target, to),
            // What was to hold the value is null, so the value is too.
            None if *source == Json::Null && to.iter().all(|step| matches!(step, Step::Key(_))) => {
                copy(source, &[], target, &to[..to.len().saturating_sub(from.len())])
            }
            None => {}
        };
    }
    match (to.split_first(), source) {
        (None, Json::Null) => {}
        (None, _) => *target = source.clone(),
        (Some((Step::Key(key), rest)), _) => copy(source, from, entry(target, key, None), rest),
        (Some((Step::Items, rest)), Json::List(items)) => {
            let mut made = if let Json::List(made) = target { std::mem::take(made) } else { Vec::new() };
            made.resize(made.len().max(items.len()), Json::Null);
            items.iter().zip(&mut made).for_each(|(item, place)| copy(item, &from[1..], place, rest));
            *target = Json::List(made);
        }
        (Some((Step::Values, rest)), Json::Object(entries)) => {
            if *target == Json::Null {
                *target = Json::Object(entries.iter().map(|(key, _)| (key.clone(), Json::Null)).collect());
            }
            for (place, (key, value)) in entries.iter().enumerate() {
                copy(value, &from[1..], entry(target, key, Some(place)), rest);
            }
        }
        _ => {}
    }
}

/// The value under a key, which is added if it is not there. `likely` saves searching a large object.
fn entry<'a>(object: &'a mut Json, key: &str, likely: Option<usize>) -> &'a mut Json {
    let Json::Object(entries) = object else {
        *object = Json::Object(Vec::new());
        return entry(object, key, likely);
    };
    let is_it = |place: &usize| entries.get(*place).is_some_and(|(name, _)| name == key);
    let place = likely.into_iter().chain(0..entries.len()).find(is_it).unwrap_or(entries.len());
    entries.extend((place == entries.len()).then(|| (key.to_owned(), Json::Null)));
    &mut entries[place].1
}

fn respell(field: &Field, mut values: Vec<&mut Json>) -> Result<(), Mismatch> {
    let cells = values.iter_mut().filter_map(|value| if let Json::Scalar(_, cell) = value { Some(cell) } else { None });
    spelling::respell(field, cells.collect())?;
    let Some(wanted) = field.json_type else { return Ok(()) };
    for value in values {
        let Json::Scalar(sort, cell) = value else { continue };
        match wanted {
            JsonType::Text => *sort = wanted,
            _ if cell.is_empty() => *value = Json::Null,
            JsonType::Number if cell.parse::<serde_json::Number>().is_ok() => *sort = wanted,
            JsonType::Boolean if cell.parse::<bool>().is_ok() => *sort = wanted,
            _ => {
                let what = if wanted == JsonType::Number { "a number" } else { "true or false" };
                return Err(Mismatch::Broken(format!("{:?} in {:?} is not {what}", excerpt(cell, 40), field.source())));
            }
        }
    }
    Ok(())
}
