//! The adapter between tables.

use daylily_core::procedure::adapter::{Adapter, CellKind, Encoding, Field, Form};

use super::{
    Draft, Extent, commonest, layout,
    matching::{Given, matches, mentioned},
    names::{Likeness, of_columns},
    values::Known,
};
use crate::adapter::{
    table::{Table, kinds},
    text::Text,
};

/// An input with no foreign letters does not show that it is in an older encoding.
fn visible(form: &Form) -> Form {
    let is_marked = matches!(form.encoding, Encoding::Utf8Bom | Encoding::Utf16Le | Encoding::Utf16Be);
    Form { encoding: if is_marked { form.encoding } else { Encoding::Utf8 }, ..form.clone() }
}

pub(super) fn draft(old: &[Text], new: &Text, earlier: &[Adapter]) -> Option<Draft> {
    let good = layout::tables(old);
    let forms: Vec<_> = good.iter().map(|(_, table)| visible(&table.form)).collect();
    let usual = commonest(&forms)?;
    let readings = match layout::separated(new, &usual.columns) {
        Some(table) if usual.separator() != ' ' || table.form.separator() != ',' => vec![table],
        _ => (0..2).filter_map(|more| layout::worded(new, Some(usual.width() + more), &usual.columns)).collect(),
    };
    let drafts = readings.iter().filter_map(|table| {
        // A form that good runs have had is one that the script knows.
        let form = forms.iter().find(|form| **form == visible(&table.form)).unwrap_or(usual);
        between(&good, form, table, earlier)
    });
    drafts.min_by_key(|draft| draft.gaps.len())
}

fn between(good: &[(usize, Table)], form: &Form, new: &Table, earlier: &[Adapter]) -> Option<Draft> {
    let (models, old): (Vec<_>, Vec<_>) =
        good.iter().filter(|(_, table)| visible(&table.form) == *form).map(|(place, table)| (*place, table)).unzip();
    let encoding = old.iter().map(|table| table.form.encoding).find(|it| *it != Encoding::Utf8).unwrap_or_default();
    let (from, to) = (new.form.clone(), Form { encoding, ..form.clone() });
    let column_of = |(place, name)| Known::new(name, old.iter().map(|table| table.column(place).collect()));
    let known: Vec<_> = to.names().into_iter().enumerate().map(column_of).collect();
    let given =
        from.names().into_iter().enumerate().map(|(place, name)| Given { name, cells: new.column(place).collect() });
    let (given, mentioned) = (given.collect::<Vec<_>>(), mentioned(&known));
    let found = matches("column", &known, &given, earlier, |old, new| {
        let (was, is) = (&known[old].name, &given[new].name);
        let were_together = good.iter().any(|(_, it)| it.form.columns.contains(was) && it.form.columns.contains(is));
        match from.has_header() && to.has_header() {
            true if was != is && were_together => Likeness::Distinct,
            true => of_columns(was, is, &|unit| mentioned.contains(unit)),
            false if old == new && known.len() == given.len() => Likeness::SamePlace,
            false => Likeness::Unlike,
        }
    });
    if found.iter().filter(|found| found.given.is_some()).count() * 3 < known.len() {
        return None;
    }
    let extent = |table: &Table| Extent::of(table.rows.iter());
    let flaw = extent(new).flaw(&old.iter().map(|table| extent(table)).collect::<Vec<_>>());
    let flaw = flaw.or_else(|| doubt_about_ends(new, &to, &known).map(str::to_owned));
    let (fields, gaps): (Vec<_>, Vec<_>) =
        found.into_iter().map(|found| (Field { empty: found.given.is_none(), ..found.field }, found.gap)).unzip();
    let fields = fields.into_iter().filter(|field| *field != Field::named(&field.name)).collect();
    Some(Draft { from, to, fields, gaps: gaps.into_iter().flatten().collect(), models, flaw })
}

/// The first row may be a header that was not recognised, and the last may have been cut off within its last cell.
fn doubt_about_ends(new: &Table, to: &Form, known: &[Known]) -> Option<&'static str> {
    let is_all_text = kinds(&new.rows, new.form.width()).iter().flatten().all(|kind| *kind == CellKind::Text);
    let is_seen = |cell: &String| known.iter().any(|known| known.all().any(|old| old == cell));
    if to.has_header() && !new.form.has_header() && is_all_text && !new.rows.first()?.iter().any(is_seen) {
        return Some("its first row could be a header or data");
    }
    let (last, others) = new.rows.split_last().filter(|_| new.form.open_end && !to.open_end && new.below.is_empty())?;
    let cell = last.last()?;
    let pattern = |cell: &str| cell.replace(|c: char| c.is_ascii_digit(), "9");
    let is_usual = others.iter().filter_map(|row| row.last()).any(|other| pattern(other) == pattern(cell));
    (!is_usual && !is_seen(cell)).then_some("its last row seems to be cut off")
}
