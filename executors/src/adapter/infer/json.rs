//! The adapter between JSON documents.

use std::collections::HashMap;

use daylily_core::procedure::adapter::{Adapter, Field, Form, JsonType, KeyPath, Step};

use super::{
    Draft, Extent, commonest,
    matching::{Given, Match, matches, mentioned},
    names::{Likeness, of_keys},
    values::Known,
};
use crate::adapter::{json::Json, text::Text};

/// An object with more keys than this, or with numbers for keys, is a table of values and not a record.
const MAX_RECORD_KEYS: usize = 200;
const MAX_PATHS: usize = 1_000;

/// The values of a document by their paths, in the document's order.
#[derive(Default)]
struct Leaves<'a> {
    paths: Vec<KeyPath>,
    values: HashMap<KeyPath, Vec<&'a Json>>,
    longest_list: &'a [Json],
}

impl<'a> Leaves<'a> {
    fn of(document: &'a Json) -> Self {
        let mut leaves = Self::default();
        leaves.add(document, &[]);
        leaves
    }

    fn add(&mut self, value: &'a Json, path: &[Step]) {
        let below = |step| [path, &[step]].concat();
        match value {
            Json::List(items) if !items.is_empty() => {
                if items.len() > self.longest_list.len() && matches!(items[0], Json::Object(_)) {
                    self.longest_list = items;
                }
                items.iter().for_each(|item| self.add(item, &below(Step::Items)));
            }
            Json::Object(entries) if !entries.is_empty() => {
                let is_number =
                    |key: &str| key.starts_with(|c: char| c.is_ascii_digit()) && !key.contains(char::is_lowercase);
                let is_open = entries.len() > MAX_RECORD_KEYS || entries.iter().all(|(key, _)| is_number(key));
                for (key, value) in entries {
                    self.add(value, &below(if is_open { Step::Values } else { Step::Key(key.clone()) }));
                }
            }
            _ => {
                let values = self.values.entry(KeyPath(path.to_vec())).or_default();
                self.paths.extend(values.is_empty().then(|| KeyPath(path.to_vec())));
                values.push(value);
            }
        }
    }

    fn cells(&self, path: &KeyPath) -> Vec<&'a str> {
        let cell = |value: &&'a Json| if let Json::Scalar(_, cell) = value { cell.as_str() } else { "" };
        self.values.get(path).into_iter().flatten().map(cell).collect()
    }

    fn types(&self, path: &KeyPath) -> impl Iterator<Item = JsonType> {
        self.values
            .get(path)
            .into_iter()
            .flatten()
            .filter_map(|it| if let Json::Scalar(sort, _) = it { Some(*sort) } else { None })
    }

    fn extent(&self) -> Extent {
        Extent::of(self.longest_list.iter().map(|item| item.write(&Form::default())))
    }
}

pub(super) fn draft(old: &[Text], new: &Text, earlier: &[Adapter]) -> Option<Draft> {
    let read = |text: &Text| {
        Json::read(&text.content).map(|(json, style)| (json, Form { json: Some(style), ..text.form.clone() }))
    };
    let (document, from) = read(new)?;
    let (models, good): (Vec<_>, Vec<_>) =
        old.iter().enumerate().filter_map(|(at, text)| Some((at, read(text)?))).unzip();
    let forms: Vec<_> = good.iter().map(|(_, form)| form).collect();
    let to = if forms.contains(&&from) { from.clone() } else { (*commonest(&forms)?).clone() };
    let (old, new) = (good.iter().map(|(json, _)| Leaves::of(json)).collect::<Vec<_>>(), Leaves::of(&document));
    if old.iter().chain([&new]).any(|leaves| leaves.paths.len() > MAX_PATHS) {
        return None;
    }
    let mut paths: Vec<&KeyPath> = Vec::new();
    for path in old.iter().flat_map(|leaves| &leaves.paths) {
        // What is null or empty in one document is described by another that has it.
        paths.retain(|other| other.0.len() >= path.0.len() || !path.0.starts_with(&other.0));
        paths.extend((!paths.iter().any(|other| other.0.starts_with(&path.0))).then_some(path));
    }
    let known: Vec<_> =
        paths.iter().map(|path| Known::new(path.to_string(), old.iter().map(|it| it.cells(path)))).collect();
    let given: Vec<_> = new.paths.iter().map(|path| Given { name: path.to_string(), cells: new.cells(path) }).collect();
    let mentioned = mentioned(&known);
    let mut found = matches("key", &known, &given, earlier, |was, is| {
        let (was, is) = (paths[was], &new.paths[is]);
        match was != is && old.iter().any(|it| it.values.contains_key(was) && it.values.contains_key(is)) {
            true => Likeness::Distinct,
            false => of_keys(was, is, &|unit| mentioned.contains(unit)),
        }
    });
    for (found, path) in found.iter_mut().zip(&paths) {
        let had: Vec<_> = old.iter().flat_map(|leaves| leaves.types(path)).collect();
        let is_retyped = found.given.is_some_and(|at| new.types(&new.paths[at]).any(|sort| !had.contains(&sort)));
        found.field.json_type = had.first().copied().filter(|_| is_retyped && found.gap.is_none());
        found.field.optional = old.iter().filter(|it| !it.values.contains_key(path)).count() * 10 > old.len();
    }
    let (fields, gaps): (Vec<_>, Vec<_>) =
        (0..found.len()).map(|place| (placed(&found, place), place)).partition(|(field, _)| field.is_some());
    let unplaced: Vec<_> = gaps.iter().map(|(_, place)| paths[*place]).collect();
    let fields = joined(fields.into_iter().filter_map(|(field, _)| field).collect(), &unplaced, &new.paths);
    let is_gap = |(place, found): &(usize, Match)| found.given.is_some() || unplaced.contains(&paths[*place]);
    let matched = found.iter().filter(|found| found.given.is_some()).count();
    let gaps = found.into_iter().enumerate().filter(is_gap).filter_map(|(_, found)| found.gap).collect();
    let flaw = new.extent().flaw(&old.iter().map(Leaves::extent).collect::<Vec<_>>());
    (matched > 0).then_some(Draft { from, to, fields, gaps, models, flaw })
}

/// A key that comes only at times, and has not come now, is taken to be where the keys beside it have gone.
fn placed(found: &[Match], place: usize) -> Option<Field> {
    let Match { given, field, gap } = &found[place];
    if given.is_some() {
        return Some(field.clone());
    }
    let path = KeyPath::new(&field.name);
    let (key, parent) =
        path.0.split_last().filter(|_| field.optional && gap.as_ref().is_none_or(|gap| !gap.is_ambiguous))?;
    found.iter().filter(|other| other.given.is_some()).find_map(|other| {
        let (name, source) = (KeyPath::new(&other.field.name), KeyPath::new(other.field.source()));
        let home = source.0.strip_suffix(name.0.strip_prefix(parent)?)?;
        let from = Some(KeyPath([home, std::slice::from_ref(key)].concat()).to_string());
        Some(Field { from: from.filter(|from| *from != field.name), ..field.clone() })
    })
}

/// Keys that have moved together become one field, so that others that join them later come along.
fn joined(fields: Vec<Field>, unplaced: &[&KeyPath], given: &[KeyPath]) -> Vec<Field> {
    let paths: Vec<_> =
        fields.iter().map(|field| [&*field.name, field.source()].map(|text| KeyPath::new(text).0)).collect();
    let spelling = |field: &Field| Field { name: String::new(), from: None, optional: false, ..field.clone() };
    let mut all = Vec::new();
    for (field, [name, source]) in fields.iter().zip(&paths) {
        let whole = (1..name.len()).find_map(|length| {
            let (mut to, mut from) = (name[..length].to_vec(), source.strip_suffix(&name[length..])?.to_vec());
            let members: Vec<_> = fields.iter().zip(&paths).filter(|(_, [name, _])| name.starts_with(&to)).collect();
            let is_along = |(other, [name, source]): &(&Field, &[Vec<Step>; 2])| {
                source.strip_prefix(&*from) == Some(&name[length..]) && spelling(other) == spelling(field)
            };
            let is_member = |path: &KeyPath| members.iter().any(|(_, [_, source])| *source == path.0);
            let has_strangers = given.iter().any(|path| path.0.starts_with(&from) && !is_member(path));
            let varies = members.iter().any(|(field, _)| field.optional);
            let is_complete = !unplaced.iter().any(|path| path.0.starts_with(&to));
            if from.is_empty() || !is_complete || !members.iter().all(is_along) || (has_strangers && !varies) {
                return None;
            }
            if spelling(field) != Field::default() {
                let are_keys = members.iter().all(|(_, [name, _])| matches!(name[length..], [Step::Key(_)]));
                (members.len() > 1 && are_keys).then(|| [&mut to, &mut from].map(|path| path.push(Step::Values)))?;
            }
            let [name, from] = [to, from].map(|path| KeyPath(path).to_string());
            let optional = members.iter().all(|(field, _)| field.optional);
            Some(Field { from: Some(from).filter(|from| *from != name), name, optional, ..field.clone() })
        });
        let field = whole.unwrap_or_else(|| field.clone());
        all.extend((!all.contains(&field)).then_some(field));
    }
    all
}
