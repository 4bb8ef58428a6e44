//! Telling how the cells of a table are separated, and reading its rows.
//!
//! Sniffing crates such as `csv-nose` can take a decimal comma for the separator.

use csv::{Reader, ReaderBuilder, StringRecord};

/// Of two that fit equally well, the later one is taken, since a comma may also be part of a cell.
const SEPARATORS: [u8; 4] = *b",|;\t";
const ROWS_SEARCHED: usize = 1000;
const ROWS_TO_DECIDE: usize = 120;
const MAX_COLUMNS: usize = 500;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub width: usize,
    /// How many of the rows that were looked at have that width, and how many have another.
    pub rows: usize,
    pub other_rows: usize,
}

impl Dialect {
    /// The separator by which the most of the first rows are equally wide. `None` if no row has two cells.
    pub fn of(text: &str) -> Option<Self> {
        Self::of_rows(text, |_| true)
    }

    /// The same, for a caller that can tell the table's rows from other lines.
    pub fn of_rows(text: &str, is_row: impl Fn(StringRecord) -> bool) -> Option<Self> {
        let fit = |separator| {
            let records = reader(text, separator).into_records().map_while(Result::ok).take(ROWS_SEARCHED);
            let widths = records.filter_map(|record| Some(record.len()).filter(|_| is_row(record)));
            let widths: Vec<_> = widths.take(ROWS_TO_DECIDE).collect();
            let with = |width: usize| widths.iter().filter(|other| **other == width).count();
            let possible = widths.iter().copied().filter(|width| (2..=MAX_COLUMNS).contains(width));
            // Counting cells keeps a short table from being outvoted by the notes above it.
            let width = possible.max_by_key(|width| with(*width) * width)?;
            Some(Self { separator, width, rows: with(width), other_rows: widths.len() - with(width) })
        };
        let present = SEPARATORS.into_iter().filter(|separator| text.as_bytes().contains(separator));
        present.filter_map(fit).max_by_key(|dialect| (dialect.rows, dialect.width))
    }
}

/// Reading cannot fail: the input is text in memory, and rows may have any width.
pub fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}
