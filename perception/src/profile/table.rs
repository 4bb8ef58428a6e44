//! Separated values, perhaps with a header, and with other lines above and below.

use csv::StringRecord;
use daylily_core::{
    expectation::{Kind, Measure, Part},
    table::{Dialect, reader},
    words::shorten,
};
use daylily_signal_schema::redact;

use super::{
    content::Text,
    fields::{Fields, ROWS_SAMPLED, repeats},
    share, text,
    values::Cell,
};

const FIRST_ROWS: usize = 30;

/// The first records, the last one, and some that are spread evenly between them. It also counts them all.
fn sample(text: &str, separator: u8) -> (Vec<StringRecord>, usize) {
    let step = text.bytes().filter(|byte| *byte == b'\n').count().div_ceil(ROWS_SAMPLED).max(1);
    let (mut reader, mut kept, mut count) = (reader(text, separator), Vec::new(), 0);
    let (mut next, mut last) = (StringRecord::new(), StringRecord::new());
    while reader.read_record(&mut next).unwrap_or(false) {
        kept.extend((count > 0 && (count <= FIRST_ROWS || count % step == 0)).then(|| last.clone()));
        std::mem::swap(&mut next, &mut last);
        count += 1;
    }
    kept.push(last);
    (kept, count)
}

fn is_header(record: &StringRecord) -> bool {
    let is_name = |cell| matches!(Cell::read(cell), Cell::Text(name) if name.len() <= 60 && !name.contains('='));
    record.iter().skip(1).all(is_name) && (is_name(&record[0]) || record[0].is_empty())
}

/// `None` if it is no table.
pub fn read(content: Text<'_>, part: &mut Part) -> Option<Kind> {
    let Dialect { separator, width, .. } = Dialect::of(content.text).filter(|it| it.other_rows < it.rows.max(2))?;
    let (all, count) = sample(content.text, separator);
    let above = all.iter().position(|record| record.len() == width)?;
    // Sentences with a comma in them are no table, so a result's header must have a number or a date under it.
    let has_values =
        |row: &StringRecord| row.iter().any(|cell| matches!(Cell::read(cell), Cell::Number(..) | Cell::Date(_)));
    let header =
        Some(&all[above]).filter(|it| is_header(it) && (!content.is_result || all[above..].iter().any(has_values)));
    let rows = &all[above + usize::from(header.is_some())..];
    // A few lines of a result are better known by their numbers, unless they name their columns.
    if content.is_result && (all.len() == 1 || (header.is_none() && all.len() <= text::MAX_SHORT_LINES)) {
        return None;
    }
    let separator_name = match separator {
        b',' => "a comma",
        b'|' => "a bar",
        b';' => "a semicolon",
        _ => "a tab",
    };
    part.set(Measure::Separator, separator_name);
    if let Some(header) = header {
        let names: Vec<_> = header.iter().collect();
        part.set(Measure::Header, shorten(&redact(&names.join(", ")), 1000));
    }
    let Some(last) = rows.last() else { return Some(Kind::Empty) };

    let mut fields = Fields::default();
    let name =
        |place: usize| header.map_or(format!("column {}", place + 1), |header| format!("\"{}\"", header[place].trim()));
    let names: Vec<_> = (0..width).map(name).collect();
    let sampled = || rows.iter().filter(|row| row.len() == width);
    sampled().flat_map(|row| names.iter().zip(row)).for_each(|(name, cell)| fields.add(name, Cell::read(cell)));
    fields.describe(part);
    part.set(Measure::Keys, fields.names());
    part.set(Measure::Rows, (count + rows.len() - all.len()) as f64 * content.scale);
    part.values
        .extend(repeats(content.text.lines().filter(|line| !line.is_empty())).map(|it| (Measure::Repeats, it.into())));

    let first_lines = || content.text.lines().take(FIRST_ROWS).filter(|line| !line.is_empty());
    let is_quoted = share(first_lines().map(|line| line.starts_with('"'))) > Some(0.9);
    let is_padded = share(sampled().flatten().map(|cell| cell.trim().len() < cell.len())) > Some(0.3);
    part.set(
        Measure::Quoting,
        match (is_quoted, is_padded) {
            (true, _) => "quotes on every row",
            (_, true) => "spaces around values",
            _ => "plain",
        },
    );
    let has_footer = rows.len() > 2 && content.is_whole() && is_footer(last, &rows[..rows.len() - 1], width);
    part.set(
        Measure::Frame,
        match (above > 0, has_footer) {
            (true, true) => "a table with lines above and below",
            (true, false) => "a table with lines above",
            (false, true) => "a table with a line below",
            (false, false) => "a table alone",
        },
    );
    let is_cut_off = last.len() < width && content.is_whole() && !content.text.ends_with(['\n', '\r']);
    Some(if is_cut_off && !is_footer_text(last) { Kind::CutOff } else { Kind::Text })
}

/// Whether it is unlike the rows above it in a column where those all agree.
fn is_footer(last: &StringRecord, others: &[StringRecord], width: usize) -> bool {
    let sort = |row: &StringRecord, place| row.get(place).map(|cell| Cell::read(cell).sort());
    let differs = |place| {
        let usual = sort(&others[0], place);
        sort(last, place) != usual && others.iter().take(ROWS_SAMPLED).all(|row| sort(row, place) == usual)
    };
    (0..width).any(differs)
}

fn is_footer_text(last: &StringRecord) -> bool {
    last.len() == 1 && matches!(Cell::read(&last[0]), Cell::Text(text) if text.contains(' '))
}
