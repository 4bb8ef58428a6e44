//! Edits to a bundle's manifest, which keep its comments and layout.

use std::path::Path;

use daylily_core::{
    procedure::{Bundle, MANIFEST_FILE, adapter::Adapter},
    run::{Access, Limit, Obstacle},
    units::{Period, Size},
};
use serde::Serialize;
use toml_edit::{Array, DocumentMut, Value, array, ser::ValueSerializer, table, value};

use crate::{Host, bundle};

pub fn with_grants_for(host: &Host, bundle: &Bundle, obstacles: &[Obstacle]) -> Bundle {
    edit(host, bundle, |document| {
        for obstacle in obstacles {
            if let Obstacle::Trigger { .. } = obstacle {
                document["grants"].or_insert(table())["move_trigger"] = value(true);
            } else if let Obstacle::Denied { access, grant, .. } = obstacle {
                let (grants, grant) = (document["grants"].or_insert(table()), host.short(grant));
                if let (Access::Write, Some(reads)) =
                    (access, grants.get_mut("read").and_then(|reads| reads.as_array_mut()))
                {
                    reads.retain(|read| !read.as_str().is_some_and(|read| Path::new(read).starts_with(&grant)));
                }
                add_once(&mut grants[access.to_string()], grant);
            }
        }
    })
}

pub fn add_once(list: &mut toml_edit::Item, text: String) {
    if let Some(list) = list.or_insert(value(Array::new())).as_array_mut()
        && !list.iter().any(|item| item.as_str() == Some(&text))
    {
        list.push(text);
    }
}

pub fn with_more(host: &Host, bundle: &Bundle, limit: Limit, factor: u32) -> Bundle {
    let (key, raised) = match limit {
        Limit::Time(period) => ("timeout", Period(period.0 * factor).to_string()),
        Limit::Memory(size) => ("memory", Size(size.0.saturating_mul(factor.into())).to_string()),
        _ => return bundle.clone(),
    };
    edit(host, bundle, |document| {
        let comments = document.get(key).and_then(|item| item.as_value()).map(|old| old.decor().clone());
        let mut new = toml_edit::Value::from(raised.as_str());
        *new.decor_mut() = comments.unwrap_or_default();
        document[key] = value(new);
    })
}

/// `None` if its grants would not serve then, since a direct run makes and replaces files only in granted folders.
pub fn with_direct_writes(host: &Host, bundle: &Bundle) -> Option<Bundle> {
    let (grants, logs) = (&bundle.manifest().grants.write, &bundle.manifest().keep);
    let serves = grants.iter().all(|it| it.resolve(&host.home).is_dir())
        && logs.iter().all(|it| it.resolve(&host.home).exists());
    serves.then(|| edit(host, bundle, |document| document["writes"] = value("direct")))
}

/// The reason stands beside the line, for whoever reads the file later.
pub fn without_sandbox(host: &Host, bundle: &Bundle, why: &str) -> Bundle {
    let line = Value::from(false).decorated(" ", format!("  # {}", why.replace(char::is_control, " ")));
    edit(host, bundle, |document| document["sandbox"] = value(line.clone()))
}

/// Each field gets a line of its own.
pub fn with_adapter(host: &Host, bundle: &Bundle, adapter: &Adapter) -> Bundle {
    edit(host, bundle, |document| {
        let Ok(Value::InlineTable(written)) = adapter.serialize(ValueSerializer::new()) else { return };
        let mut written = written.into_table();
        if let Some(fields) = written.get_mut("fields").and_then(|fields| fields.as_array_mut()) {
            fields.iter_mut().for_each(|field| field.decor_mut().set_prefix("\n  "));
            fields.set_trailing("\n");
            fields.set_trailing_comma(true);
        }
        if let Some(adapters) = document["adapter"].or_insert(array()).as_array_of_tables_mut() {
            adapters.push(written);
        }
    })
}

/// An edit that gives an invalid manifest is no edit.
pub fn edit(host: &Host, bundle: &Bundle, edit: impl Fn(&mut DocumentMut)) -> Bundle {
    let edited = bundle::edited(bundle, &*host.blobs, |path, text| match text.parse() {
        Ok(mut document) if path == Path::new(MANIFEST_FILE) => {
            edit(&mut document);
            let edited = document.to_string();
            if text.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited }
        }
        _ => text.to_owned(),
    });
    edited.unwrap_or_else(|_| bundle.clone())
}
