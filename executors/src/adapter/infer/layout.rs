//! Finding how a text is encoded, and where and how a table is written in it.

use std::collections::HashSet;

use daylily_core::{
    procedure::adapter::{CellKind, Encoding, Form},
    table::Dialect,
};

use super::{commonest, names::squashed, share};
use crate::adapter::{
    json::Json,
    notes::kind_of,
    table::{MAX_LINES_ABOVE, Row, Table, kinds, records, unpadded},
    text::Text,
};

const ROWS_READ: usize = 120;
const MAX_WORDS: usize = 10;
const OTHER_ENCODINGS: [Encoding; 7] = {
    use Encoding::*;
    [EucKr, Big5, Gbk, ShiftJis, Windows1251, Windows1250, Windows1252]
};

fn foreign_words(text: &Text) -> impl Iterator<Item = &str> {
    text.content.split(|c: char| c.is_ascii() && !c.is_alphabetic()).filter(|word| !word.is_ascii()).take(10_000)
}

/// Of the encodings that do not show themselves, the one in which most words are those of `others`. With no such
/// word, text that has only an accent or a sign here and there is taken to be Western.
pub fn encoding_of(bytes: &[u8], others: &[Text]) -> Option<Encoding> {
    let western = Text::decode(bytes, Encoding::Windows1252);
    if western.form.encoding != Encoding::Windows1252 {
        return Some(western.form.encoding);
    }
    let known: HashSet<_> =
        others.iter().filter(|text| text.form.encoding != Encoding::Windows1252).flat_map(foreign_words).collect();
    let shared = |encoding| foreign_words(&Text::decode(bytes, encoding)).filter(|word| known.contains(word)).count();
    let best =
        OTHER_ENCODINGS.into_iter().map(|encoding| (shared(encoding), encoding)).max_by_key(|(shared, _)| *shared);
    let is_western = |word: &str| {
        let foreign = word.chars().filter(|c| !c.is_ascii()).count();
        foreign == 1 || foreign * 2 <= word.chars().count()
    };
    let looks_western = share(foreign_words(&western), is_western) > 0.9;
    best.filter(|(shared, _)| *shared > 0)
        .map(|(_, encoding)| encoding)
        .or(looks_western.then_some(Encoding::Windows1252))
}

fn is_other_content(text: &Text) -> bool {
    let start = text.content.trim_start();
    start.starts_with('<') || start.contains('\0') || Json::read(start).is_some()
}

/// The table with separators that the text holds. `known` are the names that its header may have.
pub fn separated(text: &Text, known: &[String]) -> Option<Table> {
    if is_other_content(text) {
        return None;
    }
    let Dialect { separator, width, .. } = Dialect::of(&text.content)?;
    let separator = char::from(separator);
    let rows: Vec<_> = records(&text.content, separator, 0).take(ROWS_READ).collect();
    at_best_start(text, separator, width, &rows, known)
        .filter(|table| table.rows.is_empty() || share(&table.rows, |row| row.len() == width) >= 0.5)
}

/// The text as lines of words. Unless `width` is given, it is the number of words that nearly every line has.
pub fn worded(text: &Text, width: Option<usize>, known: &[String]) -> Option<Table> {
    let mut widths: Vec<_> = records(&text.content, ' ', MAX_WORDS).take(ROWS_READ).map(|(_, row)| row.len()).collect();
    widths.sort_unstable();
    let width = width.or(widths.get(widths.len() / 10).copied()).filter(|_| !is_other_content(text))?;
    at_best_start(text, ' ', width, &records(&text.content, ' ', width).take(ROWS_READ).collect::<Vec<_>>(), known)
}

fn at_best_start(text: &Text, separator: char, width: usize, rows: &[(usize, Row)], known: &[String]) -> Option<Table> {
    let known: HashSet<_> = known.iter().map(|name| squashed(name)).filter(|name| !name.is_empty()).collect();
    let is_known = |row: &Row| share(row, |cell| known.contains(&squashed(cell))) >= 0.5;
    let is_filled = |row: &Row| share(row, |cell| !cell.trim().is_empty()) > 0.5;
    let full: Vec<_> = rows.iter().filter(|(_, row)| row.len() == width).collect();
    let first = full.iter().position(|(_, row)| is_known(row)).or(full.iter().position(|(_, row)| is_filled(row)))?;
    let ((start, first), rest) =
        (full[first], full[first + 1..].iter().map(|(_, row)| row.clone()).collect::<Vec<_>>());
    let is_typed = |kind: Option<CellKind>| kind.is_some_and(|kind| kind != CellKind::Text);
    let has_header = is_known(first)
        || (!first.iter().any(|cell| is_typed(kind_of(cell))) && kinds(&rest, width).into_iter().any(is_typed));
    let mut form = Form {
        separator: Some(separator).filter(|separator| *separator != ','),
        above: Some(text.content[..*start].lines().count()).filter(|lines| *lines <= MAX_LINES_ABOVE)? as u8,
        ..Form::default()
    };
    match has_header {
        true => form.columns = first.iter().map(|cell| unpadded(cell).to_owned()).collect(),
        false => form.kinds = vec![CellKind::Text; width],
    }
    let mut table = Table::read(text, &form).filter(|_| form.names().iter().collect::<HashSet<_>>().len() == width)?;
    if !has_header {
        table.form.kinds = kinds(&table.rows, width).into_iter().map(Option::unwrap_or_default).collect();
    }
    Some(table)
}

/// The tables of good inputs, each with its place. A first row that most of them share is a header, whatever it holds.
pub fn tables(texts: &[Text]) -> Vec<(usize, Table)> {
    let read = |known: &[String]| -> Vec<_> {
        let table = |text| separated(text, known).or_else(|| worded(text, None, known));
        texts.iter().enumerate().filter_map(|(place, text)| Some((place, table(text)?))).collect()
    };
    let tables = read(&[]);
    let bare = tables.iter().map(|(_, table)| table).filter(|table| !table.form.has_header() && table.rows.len() > 1);
    let firsts: Vec<_> = bare.map(|table| &table.rows[0]).collect();
    let is_shared = |row: &&&Row| firsts.iter().filter(|other| other == row).count() * 2 > tables.len().max(2);
    commonest(&firsts).filter(is_shared).map(|header| read(header)).unwrap_or(tables)
}
