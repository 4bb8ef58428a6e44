//! What an adapter undoes, in plain words.

use daylily_core::{
    procedure::adapter::{Adapter, Compression, Field, Form, JsonType},
    words::{count, list, shorten},
};
use jiff::{civil::date, fmt::strtime, tz::TimeZone};

use super::Inferred;
use crate::adapter::text::Text;

const ROWS_SHOWN: usize = 3;
const WIDTH: usize = 160;

pub(super) fn first_rows(text: &Text, form: &Form) -> Vec<String> {
    match form.json {
        Some(_) => vec![shorten(&text.content.split_whitespace().take(WIDTH).collect::<Vec<_>>().join(" "), WIDTH)],
        None => {
            text.content.lines().skip(form.above.into()).take(ROWS_SHOWN).map(|line| shorten(line, WIDTH)).collect()
        }
    }
}

impl Inferred {
    /// Clauses, such as "the separator is ';', not ','".
    pub fn changes(&self) -> Vec<String> {
        let Adapter { from, to, fields, .. } = &self.adapter;
        let noun = if to.json.is_some() { "key" } else { "column" };
        let mut changes = of_form(from, to);
        let is_renamed = |field: &&Field| field.from.is_some() && from.has_header() == to.has_header();
        let renamed = fields.iter().filter(is_renamed);
        changes.extend(renamed.map(|field| format!("the {noun} {:?} is now {:?}", field.name, field.source())));
        if from.has_header() && to.has_header() {
            let sources: Vec<_> =
                self.adapter.columns().filter(|it| !it.empty).map(|it| it.source().to_owned()).collect();
            let (kept, added): (Vec<_>, Vec<_>) = from.columns.iter().partition(|name| sources.contains(name));
            changes.extend(
                (!added.is_empty()).then(|| format!("it also has {}", list(added.iter().map(|it| format!("{it:?}"))))),
            );
            changes.extend((!kept.into_iter().eq(&sources)).then(|| "the columns are in another order".to_owned()));
        }
        changes.extend(
            fields
                .iter()
                .filter_map(|field| Some(format!("the {noun} {:?} has {}", field.source(), of_values(field)?))),
        );
        changes.extend(self.gaps.iter().map(|gap| format!("{}, but the script does not use it", gap.why)));
        changes
    }
}

fn of_form(from: &Form, to: &Form) -> Vec<String> {
    let said = |form: &Form| {
        let either = |is_so: bool, yes: &str, no: &str| if is_so { yes } else { no }.to_owned();
        [
            match form.compression {
                Compression::None => "it is not compressed".to_owned(),
                other => format!("it is compressed with {other}"),
            },
            format!("it is in {}", form.encoding),
            format!("it is written {}", form.json.unwrap_or_default()),
            format!("the separator is {:?}", form.separator()),
            format!("quotes are {}", form.quoting),
            either(form.padded, "its cells are padded", "its cells are not padded"),
            format!("its lines end in {}", form.line_end),
            either(form.open_end, "its last line has no end", "its last line has an end"),
            format!("it has {} above the table", count(form.above.into(), "line")),
            format!("it has {} below the rows", count(form.below.into(), "line")),
            either(form.has_header(), "it has a header", "it has no header"),
        ]
    };
    said(from).into_iter().zip(said(to)).filter(|(now, before)| now != before).map(|(now, _)| now).collect()
}

fn of_values(field: &Field) -> Option<String> {
    let example = |format: &String| {
        let time = date(2001, 12, 31).at(18, 30, 0, 0).to_zoned_datetime(TimeZone::UTC);
        time.and_then(|time| strtime::format(format, &time)).unwrap_or_default()
    };
    let words = field.words.iter().filter(|(new, old)| new != old).map(|(new, old)| format!("{new} for {old}"));
    Some(match field {
        Field { number: Some([from, to]), .. } => format!("numbers like {from}, not {to}"),
        Field { date: Some([from, to]), .. } => format!("dates like {}, not {}", example(from), example(to)),
        Field { marks: Some([from, to]), .. } => {
            format!("words like {}, not {}", from.replace('*', "word"), to.replace('*', "word"))
        }
        Field { case: Some(_), .. } => "its words in other capitals".to_owned(),
        _ if !field.words.is_empty() => list(words),
        _ => match field.json_type? {
            JsonType::Text => "values that are no longer text",
            JsonType::Number => "its numbers as text",
            JsonType::Boolean => "true and false as text",
        }
        .to_owned(),
    })
}
