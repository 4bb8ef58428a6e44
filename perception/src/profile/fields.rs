//! Summing up the values of each field, be it a column, a JSON key or a place in a line.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use daylily_core::{
    expectation::{Measure, Part, Sort},
    words::shorten,
};
use daylily_signal_schema::redact;

use super::{share, values::Cell};

pub const MAX_FIELDS: usize = 40;
/// How many rows are looked into, spread over all that were read.
pub const ROWS_SAMPLED: usize = 400;
const MAX_CATEGORIES: usize = 12;

#[derive(Default)]
pub struct Fields<'a>(BTreeMap<String, Vec<Cell<'a>>>);

impl<'a> Fields<'a> {
    pub fn add(&mut self, name: &str, cell: Cell<'a>) {
        let has_room = self.0.len() < MAX_FIELDS;
        match self.0.get_mut(name) {
            Some(cells) => cells.push(cell),
            None if has_room => drop(self.0.insert(name.to_owned(), vec![cell])),
            None => {}
        }
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.0.keys().map(|name| shown(name)).collect()
    }

    pub fn describe(&self, part: &mut Part) {
        let cells = || self.0.values().flatten();
        let largest = cells().filter_map(number).max_by(|one, other| one.abs().total_cmp(&other.abs()));
        let dates = cells().filter_map(|cell| if let Cell::Date(date) = cell { Some(*date) } else { None });
        // Only dates that start with the year are in order as text.
        let latest = dates.filter(|date| date.bytes().take(4).all(|byte| byte.is_ascii_digit())).max();
        part.values.extend(largest.map(|number| (Measure::Largest, number.into())));
        part.values.extend(latest.map(|date| (Measure::LatestDate, date.into())));
        part.values.extend(share(cells().map(|cell| *cell == Cell::Blank)).map(|it| (Measure::Blanks, it.into())));
        for (name, cells) in &self.0 {
            describe(&shown(name), cells, part);
        }
    }
}

fn shown(text: &str) -> String {
    shorten(&redact(text), 60)
}

fn number(cell: &Cell<'_>) -> Option<f64> {
    if let Cell::Number(number, _) = cell { Some(*number) } else { None }
}

fn describe(name: &str, cells: &[Cell<'_>], part: &mut Part) {
    part.values.extend(
        share(cells.iter().map(|cell| *cell == Cell::Blank)).map(|it| (Measure::Missing(name.into()), it.into())),
    );
    let is_most = |sort: &Sort| share(cells.iter().filter_map(Cell::sort).map(|found| found == *sort)) >= Some(0.8);
    let Some(sort) = [Sort::Numbers, Sort::Dates, Sort::Text].into_iter().find(is_most) else { return };
    part.set(Measure::Sort(name.into()), sort);
    let spelling = |cell: &Cell<'_>| match cell {
        Cell::Number(_, signs) if sort == Sort::Numbers => {
            Some(if signs.is_empty() { "1.5" } else { signs }.to_owned())
        }
        Cell::Date(date) if sort == Sort::Dates => Some(date_spelling(date)),
        _ => None,
    };
    let spellings: BTreeSet<_> = cells.iter().filter_map(spelling).collect();
    if !spellings.is_empty() {
        part.set(Measure::Spelling(name.into()), spellings.into_iter().take(MAX_CATEGORIES).collect::<BTreeSet<_>>());
    }
    let mut numbers: Vec<_> = cells.iter().filter_map(number).filter(|number| *number != 0.0).collect();
    numbers.sort_by(f64::total_cmp);
    let median = numbers.get(numbers.len() / 2).copied().unwrap_or(0.0);
    let words: BTreeSet<_> =
        cells.iter().filter_map(|cell| if let Cell::Text(text) = cell { Some(*text) } else { None }).collect();
    match sort {
        Sort::Numbers => part.set(Measure::Typical(name.into()), median),
        Sort::Text if words.len() <= MAX_CATEGORIES => {
            part.set(Measure::Categories(name.into()), words.into_iter().map(shown).collect::<BTreeSet<_>>());
        }
        _ => {}
    }
}

/// An example date with the same marks, and the year in the same place.
fn date_spelling(date: &str) -> String {
    let mark = date.chars().find(|c| !c.is_ascii_digit()).unwrap_or('-');
    match (date.find(mark), date.rsplit(mark).next().map(str::len)) {
        (Some(4), _) => format!("2001{mark}01{mark}01"),
        (_, Some(4)) => format!("01{mark}01{mark}2001"),
        _ => format!("01{mark}01{mark}01"),
    }
}

/// The share of lines that repeat an earlier one, where there are enough to tell.
pub fn repeats<'l>(lines: impl Iterator<Item = &'l str>) -> Option<f64> {
    let lines: Vec<_> = lines.collect();
    let distinct = HashSet::<_>::from_iter(&lines).len();
    (distinct >= 3).then(|| 1.0 - distinct as f64 / lines.len() as f64)
}
