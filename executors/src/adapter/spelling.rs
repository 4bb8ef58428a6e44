//! Respelling the values of one column or key.

use daylily_core::{procedure::adapter::Field, words::excerpt};

use super::{Mismatch, dates};

pub fn has_digit(cell: &str) -> bool {
    cell.bytes().any(|byte| byte.is_ascii_digit())
}

/// A blank, or a mark like `n/a` among numbers, stays as it is.
fn is_value(field: &Field, cell: &str) -> bool {
    if field.number.is_some() || field.date.is_some() { has_digit(cell) } else { field.respells() && !cell.is_empty() }
}

fn unmarked<'a>(marks: &str, cell: &'a str) -> Option<&'a str> {
    let (before, after) = marks.split_once('*')?;
    cell.strip_prefix(before)?.strip_suffix(after)
}

/// `None` if the cell is not in the new spelling.
pub fn respelled(field: &Field, cell: &str) -> Option<String> {
    if let Some([from, to]) = &field.number {
        return from.read(cell).map(|number| to.write(&number));
    }
    if let Some([from, to]) = &field.date {
        return dates::respell(from, to, cell);
    }
    let [from, to] = field.marks.as_ref().map_or(["*"; 2], |marks| marks.each_ref().map(String::as_str));
    let word = unmarked(from, cell)?;
    let word = field.case.map_or_else(|| word.to_owned(), |case| case.apply(word));
    let word = if field.words.is_empty() { &word } else { field.words.get(&word)? };
    Some(to.replacen('*', word, 1))
}

fn is_old(field: &Field, cell: &str) -> bool {
    if let Some([_, to]) = &field.number {
        return to.spells(cell);
    }
    if let Some([_, to]) = &field.date {
        return dates::spells(to, cell);
    }
    let word = match &field.marks {
        Some([from, _]) if from != "*" && unmarked(from, cell).is_some() => None,
        Some([_, to]) => unmarked(to, cell),
        None => Some(cell),
    };
    word.is_some_and(|word| match field.words.is_empty() {
        true => field.case.is_none_or(|case| case.apply(word) == word),
        false => field.words.values().any(|old| old == word),
    })
}

/// Whether only the new spelling explains the cell.
pub fn is_new(field: &Field, cell: &str) -> bool {
    is_value(field, cell) && !is_old(field, cell) && respelled(field, cell).is_some()
}

/// Cells that are still in the old spelling are kept, unless others could then be read in two ways.
pub fn respell(field: &Field, mut cells: Vec<&mut String>) -> Result<(), Mismatch> {
    cells.retain(|cell| is_value(field, cell));
    let results: Vec<_> = cells.iter().map(|cell| respelled(field, cell)).collect();
    let pairs = || cells.iter().zip(&results);
    let unread = || pairs().filter(|(_, result)| result.is_none()).map(|(cell, _)| cell);
    let shows_new = || pairs().any(|(cell, result)| result.is_some() && !is_old(field, cell));
    let about = |cell: &str, what: &str| format!("{:?} in {:?} {what}", excerpt(cell, 40), field.source());
    if let Some(cell) = unread().find(|cell| !is_old(field, cell)) {
        let why = about(cell, "is in no spelling that it knows");
        return Err(if shows_new() { Mismatch::Broken(why) } else { Mismatch::Unknown(why) });
    }
    if unread().next().is_some() {
        if !shows_new() {
            return Ok(());
        }
        let is_twofold = |(cell, result): &(&&mut String, &Option<String>)| {
            is_old(field, cell) && result.as_ref().is_some_and(|result| result != **cell)
        };
        if let Some((cell, _)) = pairs().find(is_twofold) {
            return Err(Mismatch::Broken(about(cell, "can be read in two ways")));
        }
    }
    for (cell, result) in cells.into_iter().zip(results) {
        if let Some(result) = result {
            *cell = result;
        }
    }
    Ok(())
}
