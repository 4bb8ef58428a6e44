//! Reads `timestamp,value` tables as programs and spreadsheets export them.
//!
//! The delimiter, the columns and the spelling of dates and numbers are settled once for the whole table, from the
//! cells that can be read only one way. Where none settles it, that is an error and not a guess.

mod layout;
mod number;
mod record;
#[cfg(test)]
mod tests;
mod time;
mod unit;

use jiff::{Timestamp, tz::TimeZone};

use self::{layout::Layout, number::DecimalMark, time::DateOrder, unit::Scale};

/// One data row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// Counted from 1.
    pub line: usize,
    /// `None` when the row lacks a time or a finite number.
    pub point: Option<(Timestamp, f64)>,
    /// In a table that counts steps. Each then passes for a nanosecond, which keeps their order and makes no days.
    pub step: Option<f64>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    #[error(
        "line {line}: found no row with a time and a number; write rows such as `2024-01-31 09:00:00,12.5`, or name a column `step`"
    )]
    NoPoints { line: usize },
    #[error("line {line}: {value:?} could have the day or the month first; write dates as year-month-day")]
    AmbiguousDate { line: usize, value: String },
    #[error("line {line}: the mark in {value:?} could be for decimals or thousands; write numbers as 1234 or 1.2340")]
    AmbiguousNumber { line: usize, value: String },
    #[error("line {line}: {values:?} could each be the value; keep one such column, or name one `value` in a header")]
    AmbiguousColumn { line: usize, values: Vec<String> },
    #[error("line {line}: {value:?} is split over two cells; put the number in quotes, or write it without a comma")]
    SplitNumber { line: usize, value: String },
    #[error("line {line}: {value:?} cannot be compared with {first:?} above it; write all in one unit")]
    MixedUnits { line: usize, value: String, first: String },
    #[error("line {line}: a quote is never closed; close it or remove it")]
    OpenQuote { line: usize },
}

/// Reads every data row: all but blank lines, the header and what is above it. Times with no offset are in `zone`.
pub fn read(text: &str, zone: &TimeZone) -> Result<Vec<Row>, TableError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let Some(layout) = Layout::of(&text)? else { return Ok(Vec::new()) };
    let entries = record::split(&text, layout.delimiter)
        .skip_while(|record| record.line < layout.first_line)
        .map(|record| layout.entry(&record))
        .collect::<Result<Vec<_>, _>>()?;
    let order = DateOrder::of(entries.iter().map(|entry| (entry.line, entry.time.as_str())))?;
    let mark = DecimalMark::of(entries.iter().map(|entry| (entry.line, entry.value.as_str())), layout.delimiter)?;
    let (mut rows, mut scale) = (Vec::new(), Scale::default());
    for layout::Entry { line, time, value } in &entries {
        let step = layout.counts_steps.then(|| number::parse(time, mark)).flatten();
        let time = match layout.counts_steps {
            true => step.and_then(|step| Timestamp::from_nanosecond(step as i128).ok()),
            false => time::parse(time, order, zone),
        };
        let point = match time.zip(number::parse(value, mark)) {
            Some((time, number)) => Some((time, scale.apply(number, value, *line)?)),
            None => None,
        };
        rows.push(Row { line: *line, point, step });
    }
    Ok(rows)
}
