//! Telling a table's rows from the notes and sums below them.

use std::sync::LazyLock;

use daylily_core::procedure::adapter::{CellKind, NumberStyle};
use regex::Regex;

use super::table::Row;

const MAX_LINES_BELOW: usize = 10;

static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^\[?([0-9]{1,4}[-/. ]([0-9]{1,2}|[A-Za-z]{3,9})[-/. ]|[A-Za-z]{3,9} [0-9]{1,2},? )[0-9]{1,4}";
    Regex::new(pattern).expect("the pattern is a constant")
});

/// `None` for a blank.
pub fn kind_of(cell: &str) -> Option<CellKind> {
    let cell = cell.trim();
    // A code like `Q1` is text, and a sum like `EUR 12` is a number.
    let is_code = cell.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "_-".contains(c)).len() < cell.len()
        && cell.starts_with(char::is_alphabetic)
        && !cell.contains(' ');
    match cell {
        "" => None,
        _ if DATE.is_match(cell) => Some(CellKind::Date),
        _ if value_of(cell).is_some() && !is_code => Some(CellKind::Number),
        _ => Some(CellKind::Text),
    }
}

fn value_of(cell: &str) -> Option<f64> {
    ['.', ','].into_iter().find_map(|point| Some(NumberStyle::of(&[cell], point)?.read(cell)?.value()))
}

/// How many of the last rows are no data.
pub fn lines_below(rows: &[Row], width: usize, open_end: bool) -> usize {
    let is_note_at =
        |place: &usize| is_note(&rows[*place], &rows[..*place], width, open_end && place + 1 == rows.len());
    (1..rows.len()).rev().take(MAX_LINES_BELOW).take_while(is_note_at).count()
}

/// A row that was cut off must not pass for a note, since dropping it would hide that the file is incomplete.
fn is_note(row: &Row, earlier: &[Row], width: usize, may_be_cut: bool) -> bool {
    const SUM_WORDS: [&str; 8] = ["total", "totals", "subtotal", "sum", "summe", "gesamt", "totaal", "合计"];
    let filled = row.iter().filter(|cell| !cell.trim().is_empty()).count();
    let says_sum = row.iter().any(|cell| {
        cell.to_lowercase().split(|c: char| !c.is_alphabetic()).take(3).any(|word| SUM_WORDS.contains(&word))
    });
    let starts_oddly = kind_of(&row[0]) == Some(CellKind::Text)
        && row[0].chars().filter(|c| c.is_alphabetic()).count() > 2
        && kind_of(&earlier[0][0]).is_some_and(|kind| kind != CellKind::Text);
    if filled == 0 {
        return true;
    }
    if row.len() != width {
        let is_comment = row[0].starts_with('#') && !earlier[0][0].starts_with('#');
        return is_comment || starts_oddly || (!may_be_cut && (says_sum || row.len() == 1));
    }
    let column = |place: usize| earlier.iter().filter(|row| row.len() == width).map(move |row| row[place].trim());
    let lacks_a_cell = (0..width).any(|at| row[at].trim().is_empty() && column(at).all(|cell| !cell.is_empty()));
    let is_sum_at = |place: usize| {
        let sum = || column(place).filter_map(value_of).sum::<f64>();
        value_of(row[place].trim()).is_some_and(|value| value != 0.0 && (value - sum()).abs() < 0.006)
    };
    let is_sum = || earlier.len() > 1 && (0..width).any(is_sum_at);
    let is_odd = lacks_a_cell || starts_oddly;
    (says_sum && is_odd) || (starts_oddly && filled == 1) || ((says_sum || is_odd) && is_sum())
}
