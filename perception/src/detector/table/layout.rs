//! Where in a table the times and the values are.

use std::cmp::Reverse;

use daylily_core::table::Dialect;

use super::{
    TableError, number,
    record::{self, Record},
    time,
};

/// The layout is settled from this many records at the top, and this many columns at the left.
const SAMPLE_RECORDS: usize = 1000;
const SAMPLE_COLUMNS: usize = 64;
/// What training logs call their counters, the finest first.
const STEP_NAMES: [&str; 5] = ["step", "iteration", "iter", "batch", "epoch"];

pub struct Layout {
    pub delimiter: u8,
    pub first_line: usize,
    /// Whether the column of times holds step numbers instead.
    pub counts_steps: bool,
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
        let is_row = |cells| {
            let record = Record { line: 0, cells };
            holds_point(&record) || has_numbers(&record)
        };
        let delimiter = Dialect::of_rows(text, is_row).map_or(b' ', |dialect| dialect.separator);
        let records: Vec<_> = record::split(text, delimiter).take(SAMPLE_RECORDS).collect();
        if let Some(layout) = Self::of_steps(delimiter, &records) {
            return layout.map(Some);
        }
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

        let value = value_column(columns.filter(|&column| column != time), header, data)?;

        let is_data = |record: &&Record| {
            number::is_number(record.cell(value)) || (record.width() > 1 && time::is_time(record.cell(time)))
        };
        let first_line =
            header.map_or_else(|| above.iter().find(is_data).unwrap_or(&data[0]).line, |header| header.line + 1);
        let value_is_last = header.is_some_and(|header| header.width() == value + 1);
        Ok(Some(Self { delimiter, first_line, counts_steps: false, time, clock, value, value_is_last }))
    }

    /// `None` unless a header names a counter, and no column holds times.
    fn of_steps(delimiter: u8, records: &[Record]) -> Option<Result<Self, TableError>> {
        let (above, data) = records.split_at(records.iter().position(has_numbers)?);
        let header = above.last()?;
        let columns = 0..header.width().min(SAMPLE_COLUMNS);
        let counters = columns.clone().filter_map(|column| Some((step_rank(header.cell(column))?, column)));
        let (_, step) = counters.min()?;
        // A large number looks like a time too, so it takes a telling name.
        let holds_times = |column| {
            let is_named = words(header.cell(column)).iter().any(|word| names_time(word));
            data.iter().map(|row| row.cell(column)).any(|cell| time::is_date(cell) || is_named && time::is_time(cell))
        };
        if columns.clone().any(holds_times) {
            return None;
        }
        Some(value_column(columns.filter(|&column| column != step), Some(header), data).map(|value| Self {
            delimiter,
            first_line: header.line + 1,
            counts_steps: true,
            time: step,
            clock: None,
            value,
            value_is_last: header.width() == value + 1,
        }))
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

/// The column named `value`, or else the only one of `others` that holds numbers and is no counter.
fn value_column(
    others: impl Iterator<Item = usize> + Clone,
    header: Option<&Record>,
    data: &[Record],
) -> Result<usize, TableError> {
    let name = |column| header.map_or("", |header| header.cell(column));
    let numbers = |column| data.iter().filter(|record| number::is_number(record.cell(column))).count();
    let others = others.filter(|&column| step_rank(name(column)).is_none());
    let most = others.clone().map(numbers).max().unwrap_or(0);
    let mut numeric: Vec<_> = others.clone().filter(|&column| 2 * numbers(column) > most).collect();
    // An unnamed column among named ones is a row number.
    if numeric.iter().any(|&column| !name(column).is_empty()) {
        numeric.retain(|&column| !name(column).is_empty());
    }
    match (others.clone().find(|&column| name(column).eq_ignore_ascii_case("value")), &numeric[..]) {
        (Some(column), _) | (None, &[column]) => Ok(column),
        (None, []) => Err(TableError::NoPoints { line: data[0].line }),
        (None, _) => {
            let shown = header.unwrap_or(&data[0]);
            let values = numeric.iter().map(|&column| shown.cell(column).to_owned()).collect();
            Err(TableError::AmbiguousColumn { line: shown.line, values })
        }
    }
}

/// By the last word, as in `train/global_step`. A `loss_step` or a `time per step` is no counter.
fn step_rank(name: &str) -> Option<usize> {
    let words = words(name);
    let (last, before) = words.split_last()?;
    let is_plain = before.iter().all(|word| ["global", "train", "trainer"].contains(&word.as_str()));
    STEP_NAMES.iter().position(|known| known == last).filter(|_| is_plain)
}

fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn has_numbers(record: &Record) -> bool {
    record.cells().filter(|cell| number::is_number(cell)).count() > 1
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
    matches!(words(name).first().map(String::as_str), Some("timestamp" | "time" | "date" | "datetime" | "ts" | "epoch"))
}
