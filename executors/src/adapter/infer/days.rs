//! Reading new values as the dates that a column had.

use daylily_core::procedure::adapter::Field;
use jiff::civil::Date;

use super::values::{Fit, Known, Reading, sample, with_digits};
use crate::adapter::dates;

/// So many days beyond the usual dates are still near them.
const LEAST_MARGIN: i64 = 7;

/// The latest input's spelling. Earlier ones settle what it leaves open.
pub fn format_of(known: &Known) -> Option<&'static str> {
    let mut formats = dates::formats_of(&with_digits(known.inputs.first()?));
    // Only a name could tell times from other large numbers.
    formats.retain(|format| *format != "%s");
    for cells in known.inputs.iter().map(|cells| with_digits(cells)) {
        let fits = |format: &&str| cells.iter().all(|cell| dates::spells(format, cell));
        if formats.len() > 1 && formats.iter().any(fits) {
            formats.retain(fits);
        }
    }
    // Of an order that is still open, the one that puts the dates closest together is meant.
    formats.into_iter().min_by_key(|format| {
        let days = days_of(format, known.inputs.iter().map(|cells| &*cells[0]));
        days.last().zip(days.first()).map(|(last, first)| last - first)
    })
}

/// In order, as numbers of days.
fn days_of<'a>(format: &str, cells: impl Iterator<Item = &'a str>) -> Vec<i64> {
    let number = |day: Date| day.duration_since(Date::ZERO).as_hours() / 24;
    let mut days: Vec<_> = cells.filter_map(|cell| dates::day(format, cell)).map(number).collect();
    days.sort_unstable();
    days
}

pub fn read(known: &Known, old: &'static str, cells: &[&str]) -> Reading {
    let mut cells = cells.to_vec();
    cells.dedup();
    let mut formats = dates::formats_of(&sample(&cells));
    if formats.is_empty() || formats.contains(&old) {
        let unusual: Vec<_> = cells.iter().copied().filter(|cell| !dates::spells(old, cell)).collect();
        formats = if unusual.is_empty() { formats } else { dates::formats_of(&sample(&unusual)) };
    }
    formats.sort_by_key(|format| *format != old);
    let mut orders = Vec::new();
    formats.retain(|format| {
        !orders.contains(&dates::order(format)) && {
            orders.push(dates::order(format));
            true
        }
    });

    let usual: Vec<_> = known.inputs.iter().map(|cells| days_of(old, cells.iter().map(String::as_str))).collect();
    let (first, lasts) =
        (usual.iter().flatten().min(), usual.iter().filter_map(|days| days.last()).collect::<Vec<_>>());
    let margin = lasts.windows(2).map(|pair| 2 * (pair[0] - pair[1]).abs()).fold(LEAST_MARGIN, i64::max);
    let is_near = |format: &&str| {
        let near = first.zip(lasts.iter().max()).map(|(first, last)| first - margin..=*last + margin);
        near.is_some_and(|near| days_of(format, sample(&cells).into_iter()).iter().all(|day| near.contains(day)))
    };
    let near: Vec<_> = formats.iter().copied().filter(is_near).collect();
    let (format, fit) = match (&*formats, &*near) {
        ([], _) => return Reading::misfit("holds no dates in one spelling"),
        (_, [format]) => (*format, Fit::Close),
        ([format], _) => (*format, Fit::Loose),
        ([format, ..], _) if *format == old => (old, if near.is_empty() { Fit::Loose } else { Fit::Close }),
        _ => return Reading::twofold(format!("has dates like {} that can be read day first or month first", cells[0])),
    };
    let needs_time = dates::has_time(old) && !known.all().all(|cell| dates::is_midnight(old, cell));
    let loses_zone = dates::has_zone(format) && !dates::has_zone(old) && !format.ends_with('Z');
    if format == old {
        Reading::sure(fit, Field::default())
    } else if needs_time && !dates::has_time(format) {
        Reading::misfit("no longer has the time of day")
    } else if loses_zone || (dates::has_zone(old) && !dates::has_zone(format)) {
        Reading::twofold("has times whose time zone would have to be guessed".to_owned())
    } else {
        Reading::sure(fit, Field { date: Some([format, old].map(str::to_owned)), ..Field::default() })
    }
}
