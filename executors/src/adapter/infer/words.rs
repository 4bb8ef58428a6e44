//! Reading new values as the words that a column had.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use daylily_core::procedure::adapter::{Field, LetterCase};

use super::{
    names::{abbreviates, squashed},
    share,
    values::{Fit, Known, Reading, sample},
};
use crate::adapter::spelling::respelled;

/// A column with more words than this holds names or free text.
const MAX_CATEGORIES: usize = 12;
const CASES: [LetterCase; 3] = [LetterCase::Upper, LetterCase::Lower, LetterCase::Title];
const YES_AND_NO: [[&str; 2]; 6] =
    [["true", "false"], ["yes", "no"], ["y", "n"], ["t", "f"], ["on", "off"], ["1", "0"]];

/// The cell with each run of capitals, small letters or digits as one character.
fn shape(cell: &str) -> Vec<char> {
    let class = |c: char| match c {
        _ if c.is_numeric() => '9',
        _ if c.is_uppercase() => 'A',
        _ if c.is_alphabetic() => 'a',
        _ => c,
    };
    let mut shape: Vec<_> = cell.chars().map(class).collect();
    shape.dedup();
    shape
}

/// The pair of words for yes and no that all of the cells are from.
fn yes_and_no<'a>(cells: impl Iterator<Item = &'a str>) -> Option<[String; 2]> {
    let mut pairs: Vec<_> =
        YES_AND_NO.iter().flat_map(|pair| CASES.map(|case| pair.map(|it| case.apply(it)))).collect();
    for cell in cells {
        pairs.retain(|pair| pair.iter().any(|word| word == cell));
    }
    pairs.into_iter().next()
}

/// Any two such columns look alike, so their values never suggest a match.
pub fn as_yes_or_no(known: &Known, cells: &[&str]) -> Option<Reading> {
    let (old, new) = (yes_and_no(known.all())?, yes_and_no(cells.iter().copied())?);
    let words = if old == new { BTreeMap::new() } else { new.into_iter().zip(old).collect() };
    Some(Reading::sure(Fit::Loose, Field { words, ..Field::default() }))
}

/// The signs that all of the cells start and end with, around a `*`.
fn marks<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    let around = |cell: &'a str| {
        let is_sign = |c: char| !c.is_alphanumeric();
        Some((&cell[..cell.find(|c| !is_sign(c))?], &cell[cell.trim_end_matches(is_sign).len()..]))
    };
    match Vec::from_iter(cells.map(around).collect::<HashSet<_>>())[..] {
        [Some((before, after))] if !before.contains('*') => format!("{before}*{after}"),
        _ => "*".to_owned(),
    }
}

pub fn read(known: &Known, cells: &[&str]) -> Reading {
    let (seen, shapes): (HashSet<_>, HashSet<_>) = known.all().map(|cell| (cell, shape(cell))).unzip();
    let around = [marks(cells.iter().copied()), marks(known.all())];
    let marks = (around[0] != around[1]).then_some(around);
    let case = CASES.into_iter().find(|case| seen.iter().all(|cell| case.apply(cell) == *cell));
    let (plain, some) = (Field::default(), sample(cells));
    let scores = |field: &Field| {
        let cells: Vec<_> = some.iter().filter_map(|cell| respelled(field, cell)).collect();
        (share(&cells, |cell| seen.contains(cell.as_str())), share(&cells, |cell| shapes.contains(&shape(cell))))
    };
    let unmarked = Field { marks: marks.clone(), ..plain.clone() };
    let rules = [plain.clone(), unmarked.clone(), Field { case, ..plain }, Field { case, ..unmarked.clone() }];
    let is_better = |new: (f64, f64), best: (f64, f64)| new.0 > best.0 || (new.0 == best.0 && new.1 > best.1 + 0.5);
    let scored = rules.into_iter().map(|field| (scores(&field), field));
    let Some(((shared, shaped), field)) = scored.reduce(|best, new| if is_better(new.0, best.0) { new } else { best })
    else {
        return Reading::misfit("holds other words");
    };

    let earlier: HashSet<_> = known.inputs.iter().skip(1).flatten().collect();
    let recurs = share(&known.inputs[0], |cell| earlier.contains(cell)) >= 0.8;
    if recurs && seen.len() <= MAX_CATEGORIES && shared < 1.0 {
        if let Some(words) = renamed_words(known, &seen, cells) {
            let fit = if words.len() > 1 { Fit::Close } else { Fit::Loose };
            return Reading::sure(fit, Field { words, ..Field::default() });
        }
        let now: HashSet<_> = cells.iter().filter_map(|cell| respelled(&field, cell)).collect();
        let is_regular = |word: &str| known.inputs.iter().all(|cells| cells.iter().any(|cell| cell == word));
        if let Some(gone) = seen.iter().filter(|word| is_regular(word) && !now.contains(**word)).min() {
            return Reading::misfit(format!("has new words and no {gone:?}"));
        }
    }
    let is_code = known.all().all(|cell| cell.contains(|c: char| c.is_ascii_digit()));
    match shared {
        0.5.. => Reading::sure(Fit::Close, field),
        ..0.1 if recurs && some.len() > 3 => Reading::misfit("holds other words"),
        _ if is_code && shaped < 0.1 && shapes.len() < 3 => Reading::misfit("holds codes of another pattern"),
        _ => Reading::sure(if is_code && shaped >= 0.9 { Fit::Close } else { Fit::Loose }, field),
    }
}

/// Each new word with the one old word that it respells, if every one of them is an old word or respells one.
fn renamed_words(known: &Known, seen: &HashSet<&str>, cells: &[&str]) -> Option<BTreeMap<String, String>> {
    let now: BTreeSet<_> = cells.iter().copied().collect();
    let is_regular = |word: &str| share(&known.inputs, |cells| cells.iter().any(|cell| cell == word)) >= 0.8;
    let mut words = BTreeMap::new();
    for new in &now {
        let gone = || seen.iter().filter(|old| !now.contains(**old));
        let mut fitting: Vec<_> =
            seen.get(new).into_iter().chain(gone().filter(|old| squashed(old) == squashed(new))).collect();
        if fitting.is_empty() {
            fitting = gone().filter(|old| is_regular(old) && abbreviates(&squashed(old), &squashed(new))).collect();
        }
        let [old] = fitting[..] else { return None };
        words.insert((*new).to_owned(), (*old).to_owned());
    }
    let is_one_to_one = words.values().collect::<HashSet<_>>().len() == words.len();
    // Where some words have stayed, those that did not come today are taken to have stayed too.
    if words.iter().any(|(new, old)| new == old) {
        let absent: Vec<_> = seen.iter().filter(|old| !words.values().any(|word| word == **old)).collect();
        words.extend(absent.into_iter().map(|old| ((*old).to_owned(), (*old).to_owned())));
    }
    is_one_to_one.then_some(words)
}
