//! Text into cells.

use csv::StringRecord;
use daylily_core::table::reader;

pub struct Record {
    pub line: usize,
    pub cells: StringRecord,
}

impl Record {
    /// A missing cell is empty.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim().trim_matches(['"', '\''])
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|column| self.cell(column))
    }
}

/// The records that are not blank, of text whose lines end in `\n`.
pub fn split(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let records = reader(text, delimiter).into_records().flatten().filter_map(move |cells| {
        // The reader's position is from before the empty lines that it skipped.
        let position = cells.position()?;
        let rest = text.get(position.byte() as usize..)?;
        let line = position.line() as usize + rest.bytes().take_while(|&byte| byte == b'\n').count();
        Some(Record { line, cells })
    });
    records.filter(|record| record.cells().any(|cell| !cell.is_empty()))
}
