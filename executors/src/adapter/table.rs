//! Reading, converting and writing tables.

use std::iter::repeat_n;

use daylily_core::{
    procedure::adapter::{Adapter, CellKind, Form, Quoting},
    table::reader,
    words::count,
};

use super::{
    Converted, Mismatch,
    notes::{kind_of, lines_below},
    spelling,
    text::Text,
};

pub const MAX_CELLS: usize = 2_000_000;
pub const MAX_LINES_ABOVE: usize = 50;
/// So many rows show how a table is written.
const FIRST_ROWS: usize = 50;

pub type Row = Vec<String>;

#[derive(Clone)]
pub struct Table {
    /// As it was found.
    pub form: Form,
    pub above: Vec<String>,
    pub rows: Vec<Row>,
    pub below: Vec<Row>,
    pub is_whole: bool,
}

/// The rows, each with the place where it starts. Empty lines are skipped. Lines of words have at most `width` cells.
pub fn records(text: &str, separator: char, width: usize) -> Box<dyn Iterator<Item = (usize, Row)> + '_> {
    if separator == ' ' {
        let lines = text.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some((*end - line.len(), line.trim_end_matches(['\r', '\n'])))
        });
        let words = move |line: &str| line.splitn(width.max(1), ' ').map(str::to_owned).collect();
        return Box::new(lines.filter(|(_, line)| !line.is_empty()).map(move |(start, line)| (start, words(line))));
    }
    Box::new(reader(text, separator as u8).into_records().map_while(Result::ok).map(|record| {
        let rest = text.get(record.position().map_or(0, |position| position.byte() as usize)..).unwrap_or_default();
        let start = text.len() - rest.trim_start_matches(['\r', '\n']).len();
        (start, record.iter().take(MAX_CELLS + 1).map(str::to_owned).collect())
    }))
}

/// A quote that comes after padding is one that the reader has taken for content.
pub fn unpadded(cell: &str) -> &str {
    let trimmed = cell.trim();
    let inner = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed)
}

/// What most of each column's first cells hold.
pub fn kinds(rows: &[Row], width: usize) -> Vec<Option<CellKind>> {
    let kind_at = |place: usize| {
        let kinds: Vec<_> = rows.iter().take(FIRST_ROWS).filter_map(|row| kind_of(row.get(place)?)).collect();
        let is_most = |kind: &CellKind| kinds.iter().filter(|it| *it == kind).count() * 2 > kinds.len();
        (!kinds.is_empty()).then(|| [CellKind::Number, CellKind::Date].into_iter().find(is_most).unwrap_or_default())
    };
    (0..width).map(kind_at).collect()
}

impl Table {
    /// `None` unless the text has the separator and the columns of `form`.
    pub fn read(text: &Text, form: &Form) -> Option<Self> {
        let (content, separator, width) = (&*text.content, form.separator(), form.width());
        let is_header = |row: &Row| row.iter().map(|cell| unpadded(cell)).eq(&form.columns);
        let line_start = |line: usize| content.split_inclusive('\n').take(line).map(str::len).sum::<usize>();
        // Lines above may hold anything, such as a lone quote, so each is tried by itself.
        let lines = if form.has_header() && form.above > 0 {
            0..=MAX_LINES_ABOVE
        } else {
            form.above.into()..=form.above.into()
        };
        let start = lines.map(line_start).find(|start| {
            let first = records(&content[*start..], separator, width).next();
            first.is_some_and(|(skipped, row)| {
                skipped == 0 && row.len() == width && (!form.has_header() || is_header(&row))
            })
        })?;
        let (above, body) = content.split_at(start);
        let (mut rows, mut starts, mut cells) = (Vec::new(), Vec::new(), 0);
        for (start, row) in records(body, separator, width).skip(form.has_header().into()) {
            cells += row.len();
            if cells > MAX_CELLS {
                break;
            }
            starts.push(start);
            rows.push(row);
        }
        let notes = if separator == ' ' { 0 } else { lines_below(&rows, width, text.form.open_end) };
        let below = rows.split_off(rows.len() - notes);
        let first = &rows[..rows.len().min(FIRST_ROWS)];
        let end_of = |row: usize| starts.get(row).copied().unwrap_or(body.len());
        let is_padded = |row: &Row| row.iter().any(|cell| cell.trim().len() < cell.len());
        let form = Form {
            separator: form.separator,
            quoting: quoting(&body[end_of(0)..end_of(first.len())], first, separator),
            padded: separator != ' ' && first.iter().filter(|row| is_padded(row)).count() * 2 > first.len(),
            above: above.lines().count() as u8,
            below: below.len() as u8,
            columns: form.columns.clone(),
            kinds: form.kinds.clone(),
            ..text.form.clone()
        };
        if form.padded {
            rows.iter_mut().flatten().for_each(|cell| *cell = unpadded(cell).to_owned());
        }
        Some(Self {
            form,
            above: above.lines().map(str::to_owned).collect(),
            rows,
            below,
            is_whole: cells <= MAX_CELLS,
        })
    }

    pub fn column(&self, place: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| row.get(place).map(String::as_str))
    }

    /// With no header to go by, the columns must hold what the form says, from the first row on.
    fn has_kinds(&self) -> bool {
        let agrees = |rows: &[Row]| {
            let found = kinds(rows, self.form.width());
            found.iter().zip(&self.form.kinds).all(|(found, kind)| found.is_none_or(|found| found == *kind))
        };
        let first = &self.rows[..self.rows.len().min(1)];
        self.form.has_header() || (agrees(&self.rows) && (self.form.separator() == ' ' || agrees(first)))
    }

    /// The lines around the rows are kept where `form` has as many, and are otherwise left empty.
    pub fn write(&self, form: &Form) -> String {
        let (mut text, end) = (String::new(), form.line_end.as_str());
        match self.above.len() == usize::from(form.above) {
            true => text.extend(self.above.iter().flat_map(|line| [line, end])),
            false => text.extend(repeat_n(end, form.above.into())),
        }
        let keeps_below = self.below.len() == usize::from(form.below);
        let header = form.has_header().then_some(&form.columns);
        let rows = header.into_iter().chain(&self.rows).chain(self.below.iter().filter(|_| keeps_below));
        text += &written(rows, form);
        text.extend(repeat_n(end, if keeps_below { 0 } else { form.below.into() }));
        text.truncate(text.strip_suffix(end).filter(|_| form.open_end).unwrap_or(&text).len());
        text
    }
}

fn written<'a>(rows: impl Iterator<Item = &'a Row>, form: &Form) -> String {
    let style = match form.quoting {
        _ if form.separator() == ' ' => csv::QuoteStyle::Never,
        Quoting::Needed => csv::QuoteStyle::Necessary,
        Quoting::Text => csv::QuoteStyle::NonNumeric,
        Quoting::All => csv::QuoteStyle::Always,
    };
    let end = match form.line_end.as_str().as_bytes() {
        [byte] => csv::Terminator::Any(*byte),
        _ => csv::Terminator::CRLF,
    };
    let mut builder = csv::WriterBuilder::new();
    builder.delimiter(form.separator() as u8).quote_style(style).terminator(end).flexible(true);
    let mut writer = builder.from_writer(Vec::new());
    for row in rows {
        let pad = |(place, cell): (usize, &String)| if place > 0 { format!(" {cell}") } else { cell.clone() };
        // Writing to memory cannot fail.
        let _ =
            if form.padded { writer.write_record(row.iter().enumerate().map(pad)) } else { writer.write_record(row) };
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// How `rows` are quoted in `raw`, the text that they were read from.
fn quoting(raw: &str, rows: &[Row], separator: char) -> Quoting {
    let quotes = |text: &str| text.matches('"').count();
    let with =
        |quoting| quotes(&written(rows.iter(), &Form { separator: Some(separator), quoting, ..Form::default() }));
    match quotes(raw) {
        found if found == 0 || separator == ' ' || found <= with(Quoting::Needed) => Quoting::Needed,
        found if found >= with(Quoting::All) => Quoting::All,
        _ => Quoting::Text,
    }
}

/// Whether anything but the spelling of its cells tells the table from the form that the script knows.
fn is_laid_out_anew(Adapter { from, to, .. }: &Adapter, found: &Form) -> bool {
    fn shows<T: PartialEq>([from, to, found]: [T; 3]) -> bool {
        from != to && found != to
    }
    let forms = [from, to, found];
    (from.separator(), &from.columns, &from.kinds) != (to.separator(), &to.columns, &to.kinds)
        || shows(forms.map(|form| form.quoting))
        || shows(forms.map(|form| form.line_end))
        || shows(forms.map(|form| form.padded))
        || shows(forms.map(|form| form.open_end))
        || shows(forms.map(|form| form.above))
        || shows(forms.map(|form| form.below))
}

pub(super) fn convert(adapter: &Adapter, text: &Text) -> Converted {
    let Adapter { from, to, .. } = adapter;
    let Some(mut table) = Table::read(text, from).filter(Table::has_kinds) else { return Ok(None) };
    let (names, fields) = (from.names(), adapter.columns().collect::<Vec<_>>());
    let place_of = |source: &str| names.iter().position(|name| name == source);
    let places: Vec<_> = fields.iter().map(|field| place_of(field.source()).filter(|_| !field.empty)).collect();
    let is_spelled_anew = || {
        let mut respelled = fields.iter().zip(&places).filter(|(field, _)| field.respells());
        respelled.any(|(field, at)| at.is_some_and(|at| table.column(at).any(|cell| spelling::is_new(field, cell))))
    };
    let is_old_header = !from.has_header() && table.rows.first() == Some(&to.columns);
    if is_old_header || !(text.is_packed_anew(adapter) || is_laid_out_anew(adapter, &table.form) || is_spelled_anew()) {
        return Ok(None);
    }
    if let Some(flaw) = flaw(&table, adapter) {
        return Err(Mismatch::Broken(flaw));
    }
    let keeps_below = table.form.below == to.below;
    let rows = table.rows.iter_mut().chain(table.below.iter_mut().filter(|_| keeps_below));
    let mut rows: Vec<_> = rows.filter(|row| row.len() == names.len()).collect();
    for row in &mut rows {
        **row = places.iter().map(|place| place.map(|place| row[place].clone()).unwrap_or_default()).collect();
    }
    for (place, field) in fields.iter().enumerate() {
        spelling::respell(field, rows.iter_mut().map(|row| &mut row[place]).collect())?;
    }
    Ok(Some(table.write(to)))
}

fn flaw(table: &Table, Adapter { from, to, .. }: &Adapter) -> Option<String> {
    let (width, is_words) = (from.width(), from.separator() == ' ' && to.separator() == ' ');
    let uneven = table.rows.iter().enumerate().find(|(_, row)| row.len() != width && !is_words);
    if !table.is_whole {
        Some(format!("it has more than the limit of {MAX_CELLS} cells"))
    } else if let Some((place, row)) = uneven {
        Some(format!("row {} has {}, not {width}", place + 1, count(row.len(), "cell")))
    } else {
        let found = count(table.below.len(), "line");
        (table.form.below != from.below).then(|| format!("it has {found} below its rows, not {}", from.below))
    }
}
