//! Where in a table the times and the values are.

use std::cmp::Reverse;

use super::{
    TableError, number,
    record::{self, Record},
    time,
};

/// In order of preference: a comma or a space may also be part of a cell.
const DELIMITERS: [u8; 5] = *b"\t;|, ";
/// The layout is settled from this many records at the top, and this many columns at the left.
const SAMPLE_RECORDS: usize = 1000;
const SAMPLE_COLUMNS: usize = 64;

pub struct Layout {
    pub delimiter: u8,
    pub first_line: usize,
    time: usize,
    /// The time of day, where it has a column apart from the date.
    clock: Option<usize>,
    value: usize,
    /// Whether a header says that no column follows the value.
    value_is_last: bool,
}

/// The two cells of a data row that matter.
pub struct Entry {
    pub line: usize,
    pub time: String,
    pub value: String,
}

impl Layout {
    /// `None` for a table that is empty, or only a header.
    pub fn of(text: &str) -> Result<Option<Self>, TableError> {
        let sample = |delimiter| (delimiter, record::split(text, delimiter).take(SAMPLE_RECORDS).collect::<Vec<_>>());
        let (delimiter, records) = DELIMITERS
            .into_iter()
            .map(sample)
            .min_by_key(|(_, records)| Reverse(records.iter().filter(|record| holds_point(record)).count()))
            .unwrap_or_default();
        let Some(start) = records.iter().position(holds_point) else {
            return match &records[..] {
                [] => Ok(None),
                [only] if only.cells().any(names_time) => Ok(None),
                [first, ..] => Err(TableError::NoPoints { line: first.line }),
            };
        };
        let (above, data) = records.split_at(start);
        let columns = 0..data.iter().map(Record::width).max().unwrap_or(0).min(SAMPLE_COLUMNS);
        let count = |column, test: fn(&str) -> bool| data.iter().filter(|record| test(record.cell(column))).count();
        let header = header(above, data[0].cells().filter(|cell| !cell.is_empty()).count());
        let name = |column| header.map_or("", |header| header.cell(column));

        // A large value looks like an epoch time, so a spelled-out date or a telling name goes first.
        let time = columns
            .clone()
            .filter(|&column| count(column, time::is_time) > 0)
            .min_by_key(|&column| {
                Reverse((
                    2 * count(column, time::is_date) > data.len(),
                    names_time(name(column)),
                    count(column, time::is_time),
                ))
            })
            .unwrap_or(0);
        let clock = Some(time + 1).filter(|&column| 2 * count(column, time::is_clock) > data.len());

        let others = columns.filter(|&column| column != time);
        let most = others.clone().map(|column| count(column, number::is_number)).max().unwrap_or(0);
        let mut numeric: Vec<_> =
            others.clone().filter(|&column| 2 * count(column, number::is_number) > most).collect();
        // An unnamed column among named ones is a row number.
        if numeric.iter().any(|&column| !name(column).is_empty()) {
            numeric.retain(|&column| !name(column).is_empty());
        }
        let value = match (others.clone().find(|&column| name(column).eq_ignore_ascii_case("value")), &numeric[..]) {
            (Some(column), _) | (None, &[column]) => column,
            (None, []) => return Err(TableError::NoPoints { line: data[0].line }),
            (None, _) => {
                let shown = header.unwrap_or(&data[0]);
                let values = numeric.iter().map(|&column| shown.cell(column).to_owned()).collect();
                return Err(TableError::AmbiguousColumn { line: shown.line, values });
            }
        };

        let is_data = |record: &&Record| {
            number::is_number(record.cell(value)) || (record.width() > 1 && time::is_time(record.cell(time)))
        };
        let first_line =
            header.map_or_else(|| above.iter().find(is_data).unwrap_or(&data[0]).line, |header| header.line + 1);
        let value_is_last = header.is_some_and(|header| header.width() == value + 1);
        Ok(Some(Self { delimiter, first_line, time, clock, value, value_is_last }))
    }

    pub fn entry(&self, record: &Record) -> Result<Entry, TableError> {
        let (line, value) = (record.line, record.cell(self.value));
        // A note may span lines, but one that holds whole rows has swallowed them.
        let is_row = |text: &str| text.split(char::from(self.delimiter)).nth(self.time).is_some_and(time::is_time);
        if record.cells().any(|cell| cell.lines().skip(1).any(is_row)) {
            return Err(TableError::OpenQuote { line });
        }
        let next = record.cell(self.value + 1);
        if self.value_is_last && self.delimiter == b',' && number::is_number(value) && number::is_number(next) {
            return Err(TableError::SplitNumber { line, value: format!("{value},{next}") });
        }
        let time = match self.clock {
            Some(clock) => format!("{} {}", record.cell(self.time), record.cell(clock)),
            None => record.cell(self.time).to_owned(),
        };
        Ok(Entry { line, time, value: value.to_owned() })
    }
}

fn holds_point(record: &Record) -> bool {
    let cells = || record.cells().take(SAMPLE_COLUMNS).enumerate();
    record.width() > 1
        && cells().any(|(at, cell)| {
            time::is_time(cell) && cells().any(|(other, cell)| other != at && number::is_number(cell))
        })
}

/// Of the rows of words above the first point, the last that names a time, or else the last that is as wide as the
/// data. Those before it are titles, and those after it are junk.
fn header(above: &[Record], width: usize) -> Option<&Record> {
    let names = |record: &Record| record.cells().filter(|cell| !cell.is_empty()).count();
    let mut wordy = above.iter().rev().filter(|record| {
        names(record) > 1 && !record.cells().any(|cell| time::is_time(cell) || number::is_number(cell))
    });
    wordy
        .clone()
        .find(|record| record.cells().any(names_time))
        .or_else(|| wordy.find(|record| names(record) + 1 >= width))
}

fn names_time(name: &str) -> bool {
    let name = name.to_lowercase();
    let first_word = name.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    matches!(first_word, Some("timestamp" | "time" | "date" | "datetime" | "ts" | "epoch"))
}
